//! Tells an agent that has restarted from one whose folder was restored or copied.
//!
//! An agent names the last visit that was welcomed. A folder that names an older one has gone back in time. It is let
//! in, and the line of visits that it has lost is closed. A folder that goes on with a closed line is a second copy.

use jobdeck_pack::link::Visits;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const CLOSED_KEPT: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lineage {
    current: Option<Uuid>,
    closed: Vec<Uuid>,
}

impl Lineage {
    pub fn is_closed_to(&self, visits: Visits) -> bool {
        [visits.last, visits.next].iter().flatten().any(|visit| self.closed.contains(visit))
    }

    /// Keeps a twin out also when the first machine is away.
    pub fn refuse(&mut self, visits: Visits) {
        if visits.next != self.current && !self.is_closed_to(visits) {
            self.close(visits.next);
        }
    }

    /// True if the agent was restored. The numbers are those of the last receipt that it has written, and of the last
    /// that the server has taken in.
    pub fn welcome(&mut self, visits: Visits, written: u64, taken: u64) -> bool {
        let left = std::mem::replace(&mut self.current, visits.next);
        if left.is_none() || left == visits.last || left == visits.next {
            return written < taken;
        }
        self.close(left);
        // If the agent is ahead, it is the server that has gone back.
        written <= taken
    }

    /// A person has looked into it.
    pub fn pardon(&mut self) {
        self.closed.clear();
    }

    fn close(&mut self, visit: Option<Uuid>) {
        self.closed.splice(..0, visit);
        self.closed.truncate(CLOSED_KEPT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Default)]
    struct Folder {
        visits: Visits,
        receipt: u64,
    }

    #[derive(Clone, Default)]
    struct Server {
        lineage: Lineage,
        taken: u64,
    }

    impl Server {
        fn visit(&mut self, folder: &mut Folder) -> &'static str {
            folder.visits.next.get_or_insert_with(Uuid::new_v4);
            if self.lineage.is_closed_to(folder.visits) {
                return "twin";
            }
            let is_restored = self.lineage.welcome(folder.visits, folder.receipt, self.taken);
            folder.visits = Visits { last: folder.visits.next, next: None };
            self.taken = self.taken.max(folder.receipt) + 1;
            folder.receipt = self.taken;
            if is_restored { "restored" } else { "same" }
        }
    }

    fn joined() -> (Server, Folder) {
        let (mut server, mut folder) = (Server::default(), Folder::default());
        assert_eq!(server.visit(&mut folder), "same");
        (server, folder)
    }

    #[test]
    fn a_restart_or_a_lost_welcome_is_the_same_agent() {
        let (mut server, mut folder) = joined();
        assert_eq!(server.visit(&mut folder), "same");
        folder.visits.next = Some(Uuid::new_v4());
        assert!(!server.lineage.welcome(folder.visits, folder.receipt, server.taken));
        assert_eq!(server.visit(&mut folder), "same");
    }

    #[test]
    fn a_backup_can_be_restored_again_and_again() {
        let (mut server, backup) = joined();
        server.visit(&mut backup.clone());
        assert_eq!([server.visit(&mut backup.clone()), server.visit(&mut backup.clone())], ["restored"; 2]);
    }

    #[test]
    fn a_backup_from_within_the_last_visit_is_known_by_its_receipts() {
        let (mut server, mut backup) = joined();
        server.taken += 1;
        assert_eq!(server.visit(&mut backup), "restored");
    }

    #[test]
    fn a_restored_server_does_not_blame_the_agent() {
        let (mut server, mut folder) = joined();
        let mut backup = server.clone();
        server.visit(&mut folder);
        assert_eq!([backup.visit(&mut folder), backup.visit(&mut folder)], ["same"; 2]);
    }

    #[test]
    fn of_two_copies_that_take_turns_one_is_refused_until_a_pardon() {
        let (mut server, mut first) = joined();
        let mut second = first.clone();
        let turns = [&mut first, &mut second].map(|folder| server.visit(folder));
        assert_eq!(turns, ["same", "restored"]);
        assert_eq!([server.visit(&mut first), server.visit(&mut second)], ["twin", "same"]);
        server.lineage.pardon();
        assert_eq!(server.visit(&mut first), "restored");
    }

    #[test]
    fn a_twin_that_was_refused_stays_out_and_the_first_does_not() {
        let (mut server, mut first) = joined();
        let mut twin = Folder { visits: Visits { next: Some(Uuid::new_v4()), ..first.visits }, ..first };
        server.lineage.refuse(twin.visits);
        assert_eq!([server.visit(&mut twin), server.visit(&mut first)], ["twin", "same"]);
    }
}
