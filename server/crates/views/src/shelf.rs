//! Where records lie: by ascending id, in pages, so that adding or removing one moves no more than a page.

use std::cmp::Ordering;

use crate::record::{Layout, Record, SLOT, id_in};

const PAGE_RECORDS: usize = 512;

pub struct Shelf {
    common_bytes: usize,
    rare_bytes: usize,
    /// None is empty.
    pages: Vec<Page>,
    /// The records' rare parts, by slot. Slot 0 is blank, and serves all that have none.
    rare: Vec<u8>,
    free_slots: Vec<i64>,
}

struct Page {
    /// No id in the page is lower, and every id in the pages before it is.
    floor: u64,
    records: Vec<u8>,
}

impl Shelf {
    pub fn new(&Layout { common_bytes, rare_bytes, .. }: &Layout) -> Self {
        Self { common_bytes, rare_bytes, pages: Vec::new(), rare: vec![0; rare_bytes], free_slots: Vec::new() }
    }

    pub fn find(&self, id: u64) -> Option<Record<'_>> {
        let (page, Ok(start)) = self.locate(id) else { return None };
        Some(self.record(&self.pages[page].records[start..][..self.common_bytes]))
    }

    /// From the start of the page that `id` belongs to.
    pub fn records_near(&self, id: u64) -> impl DoubleEndedIterator<Item = Record<'_>> {
        let pages = self.pages[self.page_of(id)..].iter();
        pages.flat_map(|page| page.records.chunks_exact(self.common_bytes)).map(|common| self.record(common))
    }

    pub fn put(&mut self, record: Record<'_>) {
        let (id, size) = (record.id(), self.common_bytes);
        let (page, start) = match self.locate(id) {
            (page, Ok(start)) => {
                self.free_slot(page, start);
                (page, start)
            }
            (page, Err(start)) => self.make_room(id, page, start),
        };
        let slot = record.rare.iter().any(|&byte| byte != 0).then(|| self.fill_slot(record.rare));
        let common = &mut self.pages[page].records[start..][..size];
        common.copy_from_slice(record.common);
        SLOT.write(common, slot);
    }

    /// `ids` ascend, and are all here.
    pub fn remove(&mut self, mut ids: &[u64]) {
        let size = self.common_bytes;
        while let Some(&first) = ids.first() {
            let page = self.page_of(first);
            let ceiling = self.pages.get(page + 1).map_or(u64::MAX, |next| next.floor);
            let here;
            (here, ids) = ids.split_at(ids.partition_point(|&id| id < ceiling));
            let mut kept = Vec::with_capacity(self.pages[page].records.len() - here.len() * size);
            for common in self.pages[page].records.chunks_exact(size) {
                match here.binary_search(&id_in(common)) {
                    Ok(_) => self.free_slots.extend(SLOT.read(common)),
                    Err(_) => kept.extend_from_slice(common),
                }
            }
            // What is left joins the page before if it fits, so that a few old runs do not each keep a page.
            let before = page.checked_sub(1).map(|before| &mut self.pages[before].records);
            if let Some(before) = before.filter(|before| before.len() + kept.len() <= PAGE_RECORDS * size) {
                before.reserve_exact(kept.len());
                before.append(&mut kept);
            }
            if kept.is_empty() {
                self.pages.remove(page);
            } else {
                self.pages[page].records = kept;
            }
        }
    }

    #[inline]
    fn record<'a>(&'a self, common: &'a [u8]) -> Record<'a> {
        let slot = SLOT.read(common).unwrap_or(0) as usize;
        Record { common, rare: &self.rare[slot * self.rare_bytes..][..self.rare_bytes] }
    }

    fn page_of(&self, id: u64) -> usize {
        self.pages.partition_point(|page| page.floor <= id).saturating_sub(1)
    }

    /// The page, and the byte in it at which the record starts or would start.
    fn locate(&self, id: u64) -> (usize, Result<usize, usize>) {
        let size = self.common_bytes;
        // Most changes, and all while the history is read, are to the last record or come after it.
        if let Some(Page { records, .. }) = self.pages.last() {
            match id.cmp(&id_in(&records[records.len() - size..])) {
                Ordering::Equal => return (self.pages.len() - 1, Ok(records.len() - size)),
                Ordering::Greater => return (self.pages.len() - 1, Err(records.len())),
                Ordering::Less => {}
            }
        }
        let page = self.page_of(id);
        let records = self.pages.get(page).map_or(&[][..], |page| &page.records);
        let (mut low, mut high) = (0, records.len() / size);
        while low < high {
            let middle = (low + high) / 2;
            match id_in(&records[middle * size..]) {
                found if found == id => return (page, Ok(middle * size)),
                found if found < id => low = middle + 1,
                _ => high = middle,
            }
        }
        (page, Err(low * size))
    }

    /// Ids are given out in ascending order, so no page has to be split. Only a run's deliveries can swell one.
    fn make_room(&mut self, id: u64, mut page: usize, mut start: usize) -> (usize, usize) {
        let full = PAGE_RECORDS * self.common_bytes;
        if self.pages.get(page).is_none_or(|found| start == found.records.len() && start >= full) {
            (page, start) = ((page + 1).min(self.pages.len()), 0);
            self.pages.insert(page, Page { floor: id, records: Vec::with_capacity(full) });
        }
        let Page { floor, records } = &mut self.pages[page];
        *floor = id.min(*floor);
        records.reserve_exact(full.saturating_sub(records.len()));
        records.splice(start..start, std::iter::repeat_n(0, self.common_bytes));
        (page, start)
    }

    fn free_slot(&mut self, page: usize, start: usize) {
        self.free_slots.extend(SLOT.read(&self.pages[page].records[start..]));
    }

    fn fill_slot(&mut self, rare: &[u8]) -> i64 {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.rare.resize(self.rare.len() + rare.len(), 0);
            (self.rare.len() / rare.len() - 1) as i64
        });
        self.rare[slot as usize * rare.len()..][..rare.len()].copy_from_slice(rare);
        slot
    }
}
