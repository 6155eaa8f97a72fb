//! A firing meets the job's earlier runs, host by host.

use std::collections::HashMap;

use jobdeck_model::{
    lifecycle::Action,
    run::{Delivery, Leg, Run, RunId},
    schedule::Overlap,
    status::Status,
    time::Timestamp,
};

use crate::Engine;

/// An unfinished delivery of an earlier run.
#[derive(Clone, Copy)]
struct Earlier {
    run: RunId,
    position: usize,
    is_recurring: bool,
    is_queued: bool,
    /// As far as is known it has not started, and its host is away.
    is_stranded: bool,
}

impl Engine {
    pub(super) fn queue_firing(&mut self, id: RunId, time: Timestamp, overlap: Overlap) {
        let mut earlier = self.earlier(id, overlap);
        for position in 0..self.ledger[id].deliveries.len() {
            let delivery = &self.ledger[id].deliveries[position];
            let (leg, mut own) = (delivery.leg, earlier.remove(&key(delivery)).unwrap_or_default());
            own.sort_by_key(|it| it.run);
            // A later apply brings the earlier ones' packs too. The last stays, in case this run's read fails.
            let spared = own.last().filter(|_| leg == Leg::Apply).map(|last| last.run);
            let makes_way = |it: &mut Earlier| match leg {
                Leg::Apply => it.is_queued && Some(it.run) != spared,
                _ => it.is_stranded || overlap == Overlap::Replace,
            };
            let actions: &[_] =
                if overlap == Overlap::Replace { &[Action::Kill, Action::Skip] } else { &[Action::Skip] };
            for Earlier { run, position, is_stranded, .. } in own.extract_if(.., |it| it.is_recurring && makes_way(it))
            {
                let actions = if is_stranded { &[Action::Skip] } else { actions };
                self.halt_delivery(run, position, actions, |_| format!("Overlap: replaced by run {id}"));
            }
            let obstacle = match overlap {
                _ if leg == Leg::Apply => None,
                Overlap::Skip => own.first().map(|it| format!("Overlap: run {} had not ended", it.run)),
                Overlap::QueueOne => {
                    own.iter().find(|it| it.is_queued).map(|it| format!("Overlap: run {} was already queued", it.run))
                }
                Overlap::QueueAll | Overlap::Replace => None,
            };
            match obstacle {
                Some(reason) => self.step(id, position, Action::Skip, &reason),
                None => self.make_due(id, position, time),
            }
        }
    }

    fn earlier(&self, id: RunId, overlap: Overlap) -> HashMap<(String, Leg), Vec<Earlier>> {
        let (job, mut found) = (self.ledger[id].job.id, HashMap::<_, Vec<_>>::new());
        let runs: Vec<&Run> = match overlap {
            Overlap::QueueAll => Vec::new(),
            Overlap::Skip => self.ledger.unfinished_of(job).collect(),
            Overlap::QueueOne | Overlap::Replace => self.ledger.recurring_of(job).collect(),
        };
        for (run, delivery) in runs.into_iter().flat_map(|run| run.deliveries.iter().map(move |it| (run, it))) {
            let is_queued = delivery.status == Status::Queued && !run.has_begun(delivery);
            if is_queued || run.has_begun(delivery) && !delivery.status.has_ended() && !is_recalled(delivery) {
                let is_away = self.roster.get(&delivery.host).is_some_and(|host| !host.is_connected);
                let is_carried = delivery.status == Status::Unknown && delivery.route.is_some() && !run.streams();
                found.entry(key(delivery)).or_default().push(Earlier {
                    run: run.id,
                    position: delivery.position as usize,
                    is_recurring: run.fired.is_some(),
                    is_queued,
                    is_stranded: is_away && (is_queued || is_carried),
                });
            }
        }
        found
    }
}

fn is_recalled(delivery: &Delivery) -> bool {
    delivery.recalled_as.is_some_and(Status::has_ended)
}

fn key(delivery: &Delivery) -> (String, Leg) {
    (delivery.subject().into(), delivery.leg)
}
