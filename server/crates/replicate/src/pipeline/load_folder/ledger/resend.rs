//! For packs, which may meet a table that has some of their loads already, or lacks earlier ones.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Action, Ledger, Plan, Seen, Step, digests};
use crate::connectors::files::{Entry, Folder};

impl Ledger {
    /// Loads again what is left of the files that were loaded, under the same labels.
    pub fn plan_again(&self, folder: &mut Folder, files: &[Entry], is_keyed: bool) -> Plan {
        let mut present = HashMap::new();
        for entry in files {
            match digests(folder, entry, [entry.size].into()) {
                Ok(found) => present.extend(found.into_iter().flatten().map(|(digest, _)| (digest, entry))),
                Err(fault) => return Plan { fault: Some(fault), ..Plan::default() },
            }
        }
        let (mut plan, mut lacking) = (Plan::default(), Vec::new());
        for load in self.loads.iter().rev() {
            // An older file would overwrite the rows of one that is gone.
            let entry = present.get(&load.digest).filter(|_| !is_keyed || lacking.is_empty());
            match entry.map(|entry| folder.survey(entry, None)).transpose().map(Option::flatten) {
                Ok(Some(piece)) => {
                    let (entry, seen) = (piece.entry.clone(), Seen { digest: load.digest.clone(), stamp: None });
                    plan.steps.push(Step {
                        entry,
                        seen,
                        action: Action::Load { piece, load: load.clone(), replaced: None },
                    });
                }
                Ok(None) => lacking.push(&load.path),
                Err(fault) => return Plan { fault: Some(fault), ..plan },
            }
        }
        plan.steps.reverse();
        plan.warnings.extend(lacking.first().map(|latest| {
            let others =
                if lacking.len() > 1 { format!(" and {} before it", lacking.len() - 1) } else { String::new() };
            format!(
                "The snapshot lacks the rows of {latest}{others}, as that file is gone or has changed. Hosts that have \
                 them keep them. To send them to the others, put the files back."
            )
        }));
        plan
    }

    /// The labels whose rows must go before these steps. A pack may meet a table that has its own loads already.
    pub fn removals<'a>(&'a self, steps: &'a [Step], is_packed: bool, resends: bool) -> BTreeSet<&'a String> {
        let kept: HashSet<_> = self.loads.iter().map(|load| &load.label).collect();
        let mut labels = BTreeSet::from_iter(self.retired.iter().filter(|label| resends && !kept.contains(label)));
        for step in steps {
            if let Action::Load { load, replaced, .. } = &step.action {
                labels.extend(replaced.iter().chain(is_packed.then_some(&load.label)));
            }
        }
        labels
    }
}
