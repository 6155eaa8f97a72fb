//! The rows of the next packs, encoded, and which share gets which.

use std::sync::Arc;

use jobdeck_pack::{PackWriter, Shelf, Spool, Spooled};

use super::shares::{EVERYONE, Shares};
use crate::{
    Result,
    packs::content::{Block, Contents, Extent, Table, VERSION},
    pipeline::Planned,
};

#[derive(Clone)]
pub struct Cargo {
    pub spool: Arc<Spool>,
    pub identity: String,
    pub loads: Vec<Load>,
    /// Between edits, for everyone.
    pub pauses: Lot,
    /// Tables so far.
    count: u32,
}

/// One table's part.
#[derive(Clone)]
pub struct Load {
    pub planned: Planned,
    /// Without what differs from share to share.
    pub table: Table,
    pub shares: Arc<Shares>,
    /// By group.
    pub lots: Vec<Lot>,
}

#[derive(Clone, Default)]
pub struct Lot {
    /// With their sections.
    frames: Vec<(Spooled, u32)>,
    pub rows: u64,
}

impl Cargo {
    pub fn new(shelf: &Shelf) -> Result<Self> {
        let spool = Arc::new(Spool::new(shelf)?);
        Ok(Self { spool, identity: String::new(), loads: Vec::new(), pauses: Lot::default(), count: 0 })
    }

    pub fn next_number(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    /// Those that a snapshot can take as they are.
    pub fn whole_tables(&self) -> Self {
        let loads = self.loads.iter().filter(|load| load.table.extent == Extent::Whole).cloned().collect();
        Self { loads, ..self.clone() }
    }

    pub fn has(&self, table: &Planned) -> bool {
        self.loads.iter().any(|load| load.table.destination == table.destination)
    }

    /// Why this share cannot have its rows.
    pub fn fault(&self, share: u64) -> Option<&String> {
        self.loads.iter().find_map(|load| load.shares.of(share).err())
    }

    pub fn write(&self, share: u64, draft: &mut PackWriter) -> Result<Contents> {
        let (identity, fault) = (self.identity.clone(), self.fault(share).cloned());
        let (mut contents, mut frames) =
            (Contents { version: VERSION, identity, tables: Vec::new(), fault }, Vec::new());
        if contents.fault.is_some() {
            return Ok(contents);
        }
        for load in &self.loads {
            let own = load.shares.of(share).ok().flatten();
            let lots = || [EVERYONE].into_iter().chain(own.map(|own| own.group)).map(|group| &load.lots[group]);
            frames.extend(lots().flat_map(|lot| &lot.frames));
            let (rows, share) =
                (lots().map(|lot| lot.rows).sum(), own.map(|own| own.values.clone()).unwrap_or_default());
            contents.tables.push(Table { rows, share, ..load.table.clone() });
        }
        frames.extend(&self.pauses.frames);
        frames.sort();
        frames.into_iter().try_for_each(|&(frame, section)| draft.write(section, &self.spool.get(frame)?))?;
        Ok(contents)
    }
}

impl Lot {
    pub fn put(&mut self, spool: &Spool, block: &Block) -> Result<()> {
        for frame in block.frames() {
            self.frames.push((spool.put(frame?)?, block.section));
        }
        Ok(())
    }
}
