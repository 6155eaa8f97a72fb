//! Which files a table has taken in. Files are known by their content, so neither names nor times can mislead.

mod resend;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs::File,
    io::{self, Read},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::{
    Error, Result,
    connectors::files::{Columns, Entry, Folder, Piece, unreadable},
};

/// The claim's position.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ledger {
    /// Of all files so far.
    pub columns: Columns,
    /// Oldest first.
    loads: Vec<Load>,
    /// What the folder held when it was last looked at, by path.
    files: BTreeMap<String, Seen>,
    /// The labels of the loads that packs have replaced. A host that has missed such a pack still has their rows.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    retired: BTreeSet<String>,
}

/// What tells a file's load from earlier ones of its path.
#[derive(Clone, Copy, PartialEq)]
pub enum Labels {
    /// Nothing, since it replaces them.
    Corrected,
    Numbered,
    /// A pack's reader may lose its ledger while the table keeps its rows, and must then come to the same labels.
    ByContent,
}

/// One file's rows in the table.
#[derive(Clone, Serialize, Deserialize)]
pub struct Load {
    /// What the rows have in `_jobdeck_file`: the path, numbered if it has been used before.
    pub label: String,
    /// Where the file was last seen.
    path: String,
    size: u64,
    digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    digest: String,
    /// While the file has this stamp, it need not be read again.
    stamp: Option<String>,
}

/// What is to be done about one file.
pub struct Step {
    pub entry: Entry,
    seen: Seen,
    pub action: Action,
}

pub enum Action {
    /// Its content is in the table, perhaps from the load with this label, whose file has been renamed.
    Note {
        renamed: Option<String>,
    },
    Load {
        piece: Piece,
        load: Load,
        replaced: Option<String>,
    },
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub warnings: Vec<String>,
    /// Of the first bad file. The steps end before it.
    pub fault: Option<Error>,
}

impl Ledger {
    /// `files` are in the order in which they are to be loaded.
    pub fn plan(&self, folder: &mut Folder, files: &[Entry], labels: Labels) -> Plan {
        let (mut plan, mut present) = (Plan::default(), Vec::new());
        let known: HashSet<&str> = self.loads.iter().map(|load| &*load.digest).chain(self.last_digests()).collect();
        for entry in files {
            match self.look_at(folder, entry, &known) {
                Ok(Some((digest, piece))) => present.push((entry, digest, piece)),
                Ok(None) => {
                    plan.warnings.push(format!("{} is still being written, and waits for the next run.", entry.path))
                }
                Err(fault) => {
                    plan.fault = Some(fault);
                    break;
                }
            }
        }
        let mut planner =
            Planner::new(self, files, present.iter().map(|(entry, digest, _)| (&*entry.path, &**digest)).collect());
        for (entry, digest, piece) in &present {
            let action = match piece.clone().filter(|_| !planner.sources.contains_key(&**digest)) {
                None => planner.note(entry, digest, &mut plan.warnings),
                Some(piece) if piece.is_empty() => {
                    plan.warnings.push(format!("{} is empty.", entry.path));
                    continue;
                }
                Some(piece) => match planner.load(folder, piece, digest, labels) {
                    Ok(action) => action,
                    Err(fault) => return Plan { fault: Some(fault), ..plan },
                },
            };
            let seen = Seen { digest: digest.clone(), stamp: entry.is_settled.then(|| entry.stamp.clone()) };
            plan.steps.push(Step { entry: (*entry).clone(), seen, action });
        }
        plan
    }

    pub fn is_empty(&self) -> bool {
        self.loads.is_empty()
    }

    pub fn record(&mut self, steps: &[Step], is_packed: bool) {
        let (mut gone, mut moved, mut added) = (HashSet::new(), HashMap::new(), Vec::new());
        for Step { entry, seen, action } in steps {
            self.files.insert(entry.path.clone(), seen.clone());
            match action {
                Action::Note { renamed } => moved.extend(renamed.iter().map(|label| (label, &entry.path))),
                Action::Load { load, replaced, .. } => {
                    gone.extend(replaced);
                    added.push(load.clone());
                }
            }
        }
        self.retired.extend(gone.iter().filter(|_| is_packed).map(|&label: &&String| label.clone()));
        self.loads.retain(|load| !gone.contains(&load.label));
        for load in &mut self.loads {
            moved.get(&load.label).into_iter().for_each(|&path| load.path.clone_from(path));
        }
        self.loads.extend(added);
    }

    /// Their loads are remembered.
    pub fn forget_all_but(&mut self, files: &[Entry]) {
        self.files.retain(|path, _| files.binary_search_by(|entry| entry.path.cmp(path)).is_ok());
    }

    fn last_digests(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|seen| &*seen.digest)
    }

    /// The file's digest, and its columns if that is new. None if it changes meanwhile.
    fn look_at(
        &self,
        folder: &mut Folder,
        entry: &Entry,
        known: &HashSet<&str>,
    ) -> Result<Option<(String, Option<Piece>)>> {
        if let Some(seen) = self.files.get(&entry.path).filter(|seen| seen.stamp.as_ref() == Some(&entry.stamp)) {
            return Ok(Some((seen.digest.clone(), None)));
        }
        Ok(match digests(folder, entry, [entry.size].into())?.and_then(|mut all| all.pop()) {
            Some((digest, _)) if known.contains(&*digest) => Some((digest, None)),
            Some((digest, _)) => folder.survey(entry, None)?.map(|piece| (digest, Some(piece))),
            None => None,
        })
    }
}

struct Planner<'a> {
    ledger: &'a Ledger,
    paths: HashSet<&'a str>,
    /// By path, of the files that could be read.
    digests: HashMap<&'a str, &'a str>,
    last_digests: HashSet<&'a str>,
    labels: HashSet<String>,
    /// The labels of the loads that a step has replaced or renamed.
    settled: HashSet<&'a str>,
    by_digest: HashMap<&'a str, &'a Load>,
    latest_by_path: HashMap<&'a str, &'a Load>,
    /// Their files were there last time and are not now, so they may have grown and been renamed.
    vanished: HashMap<&'a str, &'a Load>,
    /// The path of each content that this plan loads, by digest.
    sources: HashMap<&'a str, String>,
}

impl<'a> Planner<'a> {
    fn new(ledger: &'a Ledger, files: &'a [Entry], digests: HashMap<&'a str, &'a str>) -> Self {
        let present: HashSet<&str> = digests.values().copied().collect();
        let by_digest: HashMap<_, _> = ledger.loads.iter().map(|load| (&*load.digest, load)).collect();
        let vanished = ledger.last_digests().filter(|digest| !present.contains(digest));
        Self {
            ledger,
            paths: files.iter().map(|entry| &*entry.path).collect(),
            labels: ledger.loads.iter().map(|load| load.label.clone()).collect(),
            settled: HashSet::new(),
            latest_by_path: ledger.loads.iter().map(|load| (&*load.path, load)).collect(),
            vanished: vanished.filter_map(|digest| Some((digest, *by_digest.get(digest)?))).collect(),
            by_digest,
            digests,
            last_digests: ledger.last_digests().collect(),
            sources: HashMap::new(),
        }
    }

    fn note(&mut self, entry: &Entry, digest: &str, warnings: &mut Vec<String>) -> Action {
        let load = self.by_digest.get(digest).copied();
        let moved = load.filter(|_| self.last_digests.contains(digest));
        if let Some(load) = moved.filter(|load| !self.paths.contains(&*load.path) && self.settled.insert(&load.label)) {
            return Action::Note { renamed: Some(load.label.clone()) };
        }
        let is_as_before = self.ledger.files.get(&entry.path).is_some_and(|seen| seen.digest == digest);
        let has_made_room = moved.is_some_and(|load| self.digests.get(&*load.path).is_some_and(|&now| now != digest));
        let twin = self.sources.get(digest).or(load.map(|load| &load.label));
        if let Some(twin) = twin.filter(|_| !is_as_before && !has_made_room) {
            warnings.push(format!("{} was left out, since {twin} had the very same content.", entry.path));
        }
        Action::Note { renamed: None }
    }

    fn load(&mut self, folder: &Folder, piece: Piece, digest: &'a str, labels: Labels) -> Result<Action> {
        let Entry { path, size, .. } = piece.entry.clone();
        let namesake = self.latest_by_path.get(&*path).copied().filter(|load| !self.settled.contains(&*load.label));
        let replaced = match namesake.filter(|_| labels == Labels::Corrected) {
            None => self.grown_from(folder, &piece.entry, namesake)?,
            corrected => corrected,
        };
        if let Some(load) = replaced {
            self.settled.insert(&load.label);
            self.labels.remove(&load.label);
        }
        let first = if labels == Labels::ByContent { format!("{path} ({})", &digest[..8]) } else { path.clone() };
        let mut labels = [first].into_iter().chain((2..).map(|number| format!("{path} ({number})")));
        let label = labels.find(|label| self.labels.insert(label.clone())).unwrap_or_default();
        self.sources.insert(digest, path.clone());
        let load = Load { label, path, size, digest: digest.into() };
        Ok(Action::Load { piece, load, replaced: replaced.map(|load| load.label.clone()) })
    }

    /// The load whose content the file starts with. Under another name that must be whole lines, or else a file that
    /// happens to start alike could take a row away.
    fn grown_from(&self, folder: &Folder, entry: &Entry, namesake: Option<&'a Load>) -> Result<Option<&'a Load>> {
        let sizes = self.vanished.values().chain(&namesake).map(|load| load.size).filter(|&size| size < entry.size);
        let sizes: BTreeSet<u64> = sizes.collect();
        if sizes.is_empty() {
            return Ok(None);
        }
        let starts = digests(folder, entry, sizes)?.unwrap_or_default();
        let own = namesake.filter(|load| starts.iter().any(|(digest, _)| *digest == load.digest));
        let whole_lines = starts.iter().rev().filter(|(_, last)| *last == b'\n');
        let mut others = whole_lines.filter_map(|(digest, _)| self.vanished.get(&**digest).copied());
        Ok(own.or_else(|| others.find(|load| !self.settled.contains(&*load.label))))
    }
}

/// For each size, the digest of that many of the file's first bytes, and the last of them.
fn digests(folder: &Folder, entry: &Entry, sizes: BTreeSet<u64>) -> Result<Option<Vec<(String, u8)>>> {
    const BLOCK_BYTES: u64 = 256 * 1024;
    let read = |mut file: &File| -> io::Result<Vec<(String, u8)>> {
        let (mut hasher, mut done, mut block) = (Xxh3Default::new(), 0, Vec::new());
        let mut up_to = |size: u64| {
            while done < size {
                block.resize(BLOCK_BYTES.min(size - done) as usize, 0);
                file.read_exact(&mut block)?;
                hasher.update(&block);
                done += block.len() as u64;
            }
            Ok((format!("{:032x}", hasher.digest128()), block.last().copied().unwrap_or_default()))
        };
        sizes.iter().map(|&size| up_to(size)).collect()
    };
    folder.with_file(entry, |file| read(file).map_err(|fault| unreadable(&entry.path, &fault)))
}
