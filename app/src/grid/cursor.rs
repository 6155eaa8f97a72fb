//! The row that the keyboard is on.

use jobdeck_model::feed::Mirror;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use super::Viewport;
use crate::feed::{AnyRow, View};

#[derive(Clone, Copy)]
pub struct Cursor {
    view: View,
    viewport: Viewport,
    position: RwSignal<Option<u64>>,
    /// The row at that position, once it is known.
    id: StoredValue<Option<u64>>,
}

impl Cursor {
    pub fn new(view: View, viewport: Viewport) -> Self {
        let this = Self { view, viewport, position: RwSignal::new(None), id: StoredValue::new(None) };
        Effect::new(move || view.with(|mirror| this.follow_row(mirror)));
        this
    }

    pub fn position(self) -> Option<u64> {
        self.position.get()
    }

    pub fn id(self) -> Option<u64> {
        self.view.with(|mirror| id_at(mirror, self.position()?))
    }

    pub fn place(self, position: u64) {
        self.position.set(Some(position));
        self.id.set_value(self.view.with(|mirror| id_at(mirror, position)));
    }

    pub fn clear(self) {
        self.position.set(None);
        self.id.set_value(None);
    }

    /// Moves as the key says, and gives the row if the key opens it.
    pub fn press(self, event: &KeyboardEvent) -> Option<AnyRow> {
        let last = self.view.with(|mirror| mirror.total).checked_sub(1).filter(|_| !event.alt_key())?;
        let page = self.viewport.page_rows() as i64;
        let moved = |rows| self.position().map_or(self.viewport.first_seen(), |at| at.saturating_add_signed(rows));
        let position = match event.key().as_str() {
            "Enter" => return self.id().and_then(|id| self.view.with(|mirror| mirror.row(id).cloned())),
            "Home" => 0,
            "End" => last,
            _ if event.ctrl_key() || event.meta_key() => return None,
            "ArrowDown" | "j" => moved(1),
            "ArrowUp" | "k" => moved(-1),
            "PageDown" => moved(page),
            "PageUp" => moved(-page),
            _ => return None,
        };
        event.prevent_default();
        self.place(position.min(last));
        self.viewport.reveal(position.min(last));
        None
    }

    /// Stays on the same row when new ones push it down.
    fn follow_row(self, mirror: &Mirror<AnyRow>) {
        let Some(before) = self.position.get_untracked() else { return };
        let id = self.id.get_value();
        let found = mirror.ids.iter().position(|&other| Some(other) == id);
        let position = found.map_or(before, |index| mirror.offset + index as u64);
        self.id.set_value(id_at(mirror, position).or(id));
        if position != before {
            self.position.set(Some(position));
        }
    }
}

pub fn id_at(mirror: &Mirror<AnyRow>, position: u64) -> Option<u64> {
    mirror.ids.get(usize::try_from(position.checked_sub(mirror.offset)?).ok()?).copied()
}
