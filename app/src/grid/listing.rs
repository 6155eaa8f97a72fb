//! A list as its URL asks for it: what a screen's search box, side bar and grid share.

use jobdeck_model::{filter::Filter, list::Sort};
use leptos::prelude::*;

use super::{Layout, ROW_HEIGHT, viewport::window_height, window_around};
use crate::{
    address::{History, ListLocation},
    feed::{FedRow, Pace, Query, View},
};

#[derive(Clone)]
pub struct Listing<R: FedRow> {
    pub location: ListLocation,
    pub view: View<R>,
    /// As typed, right or wrong.
    pub filter: Memo<String>,
    pub error: Signal<Option<String>>,
    pub sort: Memo<Sort>,
    pub total: Memo<u64>,
    pub layout: StoredValue<Layout>,
}

impl<R: FedRow> Copy for Listing<R> {}

impl<R: FedRow> Listing<R> {
    pub fn new(path: &'static str, pace: Pace) -> Self {
        Self::with_layout(path, pace, Layout::declared::<R>())
    }

    pub fn with_layout(path: &'static str, pace: Pace, layout: Layout) -> Self {
        let (location, default_sort) = (ListLocation::new(path), layout.sort);
        let filter = Memo::new(move |_| location.address.read().filter.clone());
        let mistake = Memo::new(move |_| Filter::parse(&filter.read(), R::COLUMNS).err());
        let sort = Memo::new(move |_| match location.address.read().sort.as_str() {
            "" => default_sort,
            text => Sort::parse::<R>(text).unwrap_or(default_sort),
        });
        // While the filter has a mistake, the last good one stays.
        let query = Memo::new(move |last: Option<&Query>| Query {
            filter: match *mistake.read() {
                None => filter.read().trim().into(),
                Some(_) => last.map(|last| last.filter.clone()).unwrap_or_default(),
            },
            sort: sort.get().text::<R>(),
        });
        let view = View::new(query.into(), pace, window_around(0, (window_height() / ROW_HEIGHT) as u64));
        let error = Signal::derive(move || mistake.get().or_else(|| view.refusal.get()));
        let total = Memo::new(move |_| view.with(|mirror| mirror.total));
        Self { location, view, filter, error, sort, total, layout: StoredValue::new(layout) }
    }

    pub fn is_answered(self) -> bool {
        self.view.answered.read().is_some()
    }

    pub fn set_filter(self, filter: String, history: History) {
        self.location.change(history, |address| address.filter = filter);
    }

    pub fn set_sort(self, sort: Sort) {
        let text = if sort == self.layout.read_value().sort { String::new() } else { sort.text::<R>() };
        self.location.change(History::Push, |address| address.sort = text);
    }
}
