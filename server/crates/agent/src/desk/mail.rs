//! Takes orders in, and finds out from them whether the folder has gone back in time.

use std::collections::HashSet;

use anyhow::Result;
use jobdeck_model::{job::Task, time::Timestamp, work::AttemptId};
use jobdeck_pack::{
    link::{Visits, Welcome},
    mail::Orders,
};
use uuid::Uuid;

use super::{Desk, Held, Way, orders::Wish};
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
        (self.held, self.is_fresh) = (Some(held), true);
        self.journal.add(Line::Contact(Timestamp::now()));
        self.note_orders();
        self.drop_packs();
        Ok(true)
    }

    pub(super) fn note_orders(&mut self) {
        let Some(held) = &self.held else { return };
        let Orders { number, receipt, .. } = held.orders;
        for errand in held.orders.errands.iter().filter(|errand| errand.assignment.is_some()) {
            if matches!(self.journal.memory.fate(errand.attempt), Some(&Fate::Returned { since }) if since < errand.since)
            {
                self.journal.add(Line::Page(errand.attempt, None));
            }
        }
        if self.journal.has_missed(receipt) || receipt < self.journal.memory.doubt {
            let doubtful = held.errands().filter(|(_, wish)| !is_safe_to_repeat(wish));
            self.lose(doubtful.map(|(errand, _)| errand.attempt).collect());
        }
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
        let was_at_work = self.journal.memory.at_work().map(|(attempt, _)| attempt).collect();
        // The first line writes the file anew, after which it passes for an original.
        self.journal.add(Line::Doubt(self.journal.coming_receipt()));
        self.lose(was_at_work);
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
            self.lose(restored.doubtful.into_iter().collect());
            self.journal.add(Line::Receipt(restored.receipt.max(self.journal.memory.receipt)));
        }
        self.journal.add(Line::Visits(Visits { last: self.journal.memory.visits.next, next: None }));
        self.journal.stamp();
        self.journal.try_sync();
    }

    /// Spares those whose result is known, or will be.
    fn lose(&mut self, attempts: HashSet<AttemptId>) {
        for attempt in attempts.into_iter().filter(|attempt| !self.progress.contains_key(attempt)) {
            let subject = match self.journal.memory.pages.get(&attempt) {
                Some(Page { fate: Fate::Ended(_) | Fate::Lost, .. }) => continue,
                page => page.map(|page| page.subject.clone()).unwrap_or_default(),
            };
            tracing::warn!("run {} may have run before the data folder was restored; it is not started", attempt.run);
            self.journal.add(Line::Page(attempt, Some(Page { subject, fate: Fate::Lost })));
        }
    }
}

/// Packs are read and applied by their marks, so a second try of that repeats nothing.
fn is_safe_to_repeat(wish: &Wish) -> bool {
    wish.assignment().is_some_and(|it| it.shipping.is_some() && it.job.spec.tasks.iter().all(Task::is_replication))
}
