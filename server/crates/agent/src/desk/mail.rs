//! Takes orders in, and finds out from them whether the folder has gone back in time.

use std::collections::HashSet;

use anyhow::Result;
use jobdeck_model::{time::Timestamp, work::AttemptId};
use jobdeck_pack::{
    link::{Visits, Welcome},
    mail::{Errand, Orders},
};
use uuid::Uuid;

use super::{Desk, Held, Way};
use crate::journal::{Fate, Line, Page};

impl Desk {
    /// False if it has these, or newer ones.
    pub fn take_orders(&mut self, mut orders: Orders, way: Way) -> Result<bool> {
        let is_repeated = orders.number == self.journal.memory.orders && self.held.is_some() && way != Way::Link;
        self.is_fresh |= way == Way::Link;
        if orders.number < self.journal.memory.orders || is_repeated {
            return Ok(false);
        }
        for errand in orders.errands.iter_mut().filter(|errand| errand.may_finish && errand.assignment.is_none()) {
            // It goes on, and after a restart the runner takes it over by its assignment.
            if let Some(Fate::Started { .. }) = self.journal.memory.fate(errand.attempt) {
                let mut earlier = self.held.iter().flat_map(|held| &held.orders.errands);
                errand.assignment =
                    earlier.find(|it| it.attempt == errand.attempt).and_then(|it| it.assignment.clone());
            }
        }
        let held = Held::new(orders, way);
        match held.save(&self.home, &self.identity) {
            // A host whose disk is full must still hear of a kill.
            Err(error) if way == Way::Link => tracing::warn!("{error:#}"),
            saved => saved?,
        }
        self.answers.retain(|answer| held.orders.questions.iter().any(|question| question.id == answer.id));
        let closed = self.held.as_ref().map(|earlier| earlier.had_closed(&held.orders)).unwrap_or_default();
        (self.held, self.is_fresh) = (Some(held), true);
        self.journal.add(Line::Contact(Timestamp::now()));
        self.note_orders(&closed);
        self.drop_packs();
        Ok(true)
    }

    /// `closed` are attempts that the orders hold although earlier ones had dropped them, as after the server's restore.
    pub(super) fn note_orders(&mut self, closed: &HashSet<AttemptId>) {
        let Some(held) = self.held.take() else { return };
        let Orders { number, receipt, .. } = held.orders;
        let is_restored = self.journal.has_missed(receipt) || receipt < self.journal.memory.doubt;
        for &Errand { attempt, since, .. } in &held.orders.errands {
            match self.journal.memory.fate(attempt) {
                Some(&(Fate::Returned { since: last } | Fate::Lost { since: Some(last) })) if last < since => {
                    self.journal.add(Line::Page(attempt, None));
                }
                Some(Fate::Lost { since: None }) => self.lose(attempt, Some(since)),
                _ => {}
            }
            if is_restored || closed.contains(&attempt) {
                self.lose(attempt, Some(since));
            }
        }
        self.held = Some(held);
        if receipt > self.journal.memory.receipt {
            self.journal.add(Line::Receipt(receipt));
        }
        if number > self.journal.memory.orders {
            self.journal.add(Line::Orders(number));
        }
    }

    /// For a folder that was copied, or whose journal is damaged.
    pub(super) fn doubt_the_past(&mut self) {
        tracing::warn!("the data folder has been copied or restored, so work that may have run is not started");
        let was_at_work: Vec<_> = self.journal.memory.at_work().map(|(attempt, _)| attempt).collect();
        // The first line writes the file anew, after which it passes for an original.
        self.journal.add(Line::Doubt(self.journal.coming_receipt()));
        was_at_work.into_iter().for_each(|attempt| self.lose(attempt, None));
    }

    pub fn begin_visit(&mut self) -> Result<Visits> {
        let visits = self.journal.memory.visits;
        if visits.next.is_none() {
            self.journal.add(Line::Visits(Visits { next: Some(Uuid::new_v4()), ..visits }));
        }
        // Without it the server would take this host for a copy of itself.
        self.journal.sync()?;
        Ok(self.journal.memory.visits)
    }

    pub fn take_welcome(&mut self, welcome: Welcome) {
        self.is_fresh = false;
        // The server knows best what may have run, unless receipts made since have hidden the loss from it.
        if welcome.restored.is_some() || self.journal.last_receipt() < self.journal.memory.doubt {
            self.journal.add(Line::Doubt(0));
        }
        if let Some(restored) = welcome.restored {
            tracing::warn!("the server says that the data folder has been restored from a backup");
            restored.doubtful.into_iter().for_each(|attempt| self.lose(attempt, None));
            self.journal.add(Line::Receipt(restored.receipt.max(self.journal.memory.receipt)));
        }
        self.journal.add(Line::Visits(Visits { last: self.journal.memory.visits.next, next: None }));
        self.journal.stamp();
        self.journal.try_sync();
    }

    /// Spares an attempt whose result is known, or will be.
    fn lose(&mut self, attempt: AttemptId, since: Option<u64>) {
        let subject = match self.journal.memory.pages.get(&attempt) {
            _ if self.progress.contains_key(&attempt) => return,
            Some(Page { fate: Fate::Ended(_) | Fate::Lost { since: Some(_) }, .. }) => return,
            Some(Page { fate: Fate::Lost { .. }, subject }) => subject.clone(),
            page => {
                tracing::warn!(
                    "run {} may have run in a time that a restore has undone; it is not started",
                    attempt.run
                );
                page.map(|page| page.subject.clone()).unwrap_or_default()
            }
        };
        self.journal.add(Line::Page(attempt, Some(Page { subject, fate: Fate::Lost { since } })));
    }
}
