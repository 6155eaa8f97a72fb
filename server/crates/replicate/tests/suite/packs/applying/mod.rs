//! What packs do to each destination.

mod captures;
mod collecting;
mod order;
mod tables;

use jobdeck_model::{
    pack::{Mark, PackNews},
    work::Part,
};
use jobdeck_replicate::{Event, Work};

use super::Line;
use crate::harness::{Place, Running};

const ITEMS: &str = "CREATE TABLE items (id integer PRIMARY KEY, name varchar(20), version integer);
    INSERT INTO items VALUES (1, 'ant', 1), (5, 'bee', 2)";

impl Line {
    /// Without a mark, it follows the shelf.
    fn applier_through(&self, through: Option<Mark>, to: &Place) -> Work {
        self.shipped(Part::Apply { share: 0, through }).changed(|work| work.destination.clone_from(&to.url))
    }

    /// Takes the pack off the shelf, and gives what puts it back.
    fn withhold(&self, mark: Mark) -> impl FnOnce() + use<> {
        let path = self.shelf().path(self.packs().into_iter().find(|pack| pack.mark == mark).unwrap());
        let aside = path.with_extension("aside");
        std::fs::rename(&path, &aside).unwrap();
        move || std::fs::rename(aside, path).unwrap()
    }

    /// Gives the error of an applier that finds a gap after this mark.
    #[track_caller]
    fn gap(&self, to: &Place, applied: Option<Mark>) -> String {
        let (outcome, events) = self.applier(0, to).attempt();
        assert_eq!(news(&events), Some(PackNews::Gap { applied }), "{outcome:?} in {}", to.url);
        outcome.unwrap_err()
    }
}

fn news(events: &[Event]) -> Option<PackNews> {
    events.iter().rev().find_map(|event| if let Event::Packs(news) = event { Some(news.clone()) } else { None })
}
