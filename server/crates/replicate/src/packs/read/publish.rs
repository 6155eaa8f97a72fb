//! How a shipment's cargo becomes the stream's next packs.

use std::mem;

use jobdeck_model::{
    pack::{PackNews, Share},
    replication::{Deletes, Mode},
};

use super::{
    cargo::{Cargo, Load},
    has_all_tasks,
    shipment::{Progress, Shipment},
    survey,
};
use crate::{
    Error, Event, Result, connectors,
    packs::content::{Extent, Table},
    pipeline::{Context, is_chosen},
};

impl Shipment {
    /// Whether no host needs the packs before it.
    pub fn is_self_contained(&self, cargo: &Cargo) -> bool {
        let progress = self.progress();
        let replaces = |load: &Load| load.table.extent == Extent::Whole && load.table.deletes == Deletes::Hard;
        let has_all = has_all_tasks(&self.work) && progress.planned == cargo.loads.len();
        progress.state.mark.is_none() || (has_all && !cargo.loads.is_empty() && cargo.loads.iter().all(replaces))
    }

    /// Moves the stream on by one pack.
    pub fn publish(&self, mut cargo: Cargo, mut snapshot: Option<(Cargo, &[Share])>) -> Result<()> {
        let (is_snapshot, mut progress) = (self.is_self_contained(&cargo), self.progress());
        let (mark, follows) = (progress.state.next_mark(), progress.state.mark.filter(|_| !is_snapshot));
        if cargo.loads.iter().all(|load| load.table.extent != Extent::Edits) && mem::take(&mut progress.reloads) {
            // Not even a reload deletes what has been collected.
            let is_kept = |table: &Table| self.work.collects() && table.deletes == Deletes::Ignore;
            let chosen = |table: &&Table| is_chosen(&self.work.options.tasks, &table.task) && !is_kept(table);
            for table in cargo.loads.iter().map(|load| &load.table).filter(chosen) {
                progress.state.tables.entry(table.destination.to_string()).or_default().reloaded = Some(mark.at);
            }
        }
        self.complete(&mut cargo, &self.shares, &mut progress)?;
        self.writer.hold(&cargo, &self.shares, mark, follows)?;
        if let Some((cargo, shares)) = &mut snapshot {
            self.complete(cargo, shares, &mut progress)?;
            self.writer.hold(cargo, shares, mark, None)?;
        }
        (progress.state.mark, progress.has_published) = (Some(mark), true);
        progress.snapshot = progress.snapshot.or((is_snapshot || snapshot.is_some()).then_some(mark));
        self.writer.commit(&progress.state)?;
        drop(progress);
        self.tell();
        Ok(())
    }

    /// At the stream's present mark.
    pub fn add_snapshot(&self, mut cargo: Cargo, shares: &[Share]) -> Result<()> {
        let mut progress = self.progress();
        let mark = progress.state.mark.expect("a stream's first pack is a snapshot");
        self.complete(&mut cargo, shares, &mut progress)?;
        // A capture's state may be another run's.
        if self.work.settings.mode != Mode::Cdc {
            self.writer.save(&progress.state)?;
        }
        self.writer.add_snapshot(&cargo, shares, mark)?;
        progress.snapshot = Some(mark);
        drop(progress);
        self.tell();
        Ok(())
    }

    /// A capture's positions have moved on without any change.
    pub fn save(&self) -> Result<()> {
        self.writer.save(&self.progress().state)
    }

    pub fn tell(&self) {
        let progress = self.progress();
        let news = progress.state.mark.map(|mark| PackNews::Written { mark, snapshot: progress.snapshot });
        news.into_iter().for_each(|news| (self.listener)(Event::Packs(news)));
    }

    /// Adds what the state says of each table. A host's table is looked at again, since it may have been replaced while
    /// it was read.
    fn complete(&self, cargo: &mut Cargo, shares: &[Share], progress: &mut Progress) -> Result<()> {
        shares
            .iter()
            .filter_map(|share| cargo.fault(share.id))
            .for_each(|fault| progress.warn(fault.clone(), &self.listener));
        let (mut source, options) = (None, Context::new(&self.work, self.listener.clone()).options(false));
        for Load { planned, table, .. } in &mut cargo.loads {
            let mut kept = progress.state.tables.get_mut(&table.destination.to_string());
            table.reloaded = kept.as_ref().and_then(|kept| kept.reloaded);
            if !survey::is_needed(&self.work, planned) {
                continue;
            }
            let source = match &mut source {
                Some(source) => source,
                none => none.insert(connectors::connect(&self.work.source, &options)?),
            };
            let saved = kept.as_ref().and_then(|kept| kept.origin.as_ref());
            let origin =
                survey::origin(&self.work, planned, &mut **source, saved).map_err(|it| it.in_table(&table.task))?;
            if saved.is_some_and(|saved| saved.since != origin.since) {
                return Err(Error::passing("It has been replaced by another. Run again.").in_table(&table.task));
            }
            kept.iter_mut().for_each(|kept| kept.origin = Some(origin.clone()));
            table.origin = Some(origin);
        }
        Ok(())
    }
}
