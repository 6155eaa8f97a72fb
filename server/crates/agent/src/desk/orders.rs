//! The newest orders, as the agent has understood them and keeps them on disk.

use std::{collections::HashSet, io::Write};

use anyhow::{Context, Result};
use jobdeck_model::work::{Assignment, AttemptId, Part};
use jobdeck_pack::mail::{self, Orders};
use jobdeck_runner::files;
use serde::{Deserialize, Serialize};

use crate::{Home, Identity, journal::Subject};

const FILE: &str = "orders.sealed";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Way {
    Link,
    Folder,
    Cloud,
}

pub struct Held {
    pub orders: Orders,
    pub came_by: Way,
    /// One for each errand.
    wishes: Vec<Wish>,
}

pub enum Wish {
    Start(Box<Assignment>),
    Stop,
    /// Holds the cure.
    Unreadable(String),
}

pub fn has_orders(home: &Home) -> bool {
    home.file(FILE).exists()
}

impl Held {
    pub fn new(orders: Orders, came_by: Way) -> Self {
        Self { wishes: orders.errands.iter().map(Wish::of).collect(), orders, came_by }
    }

    /// None also if they were lost in a power cut, or belong to earlier keys. The server sends them again.
    pub fn load(home: &Home, identity: &Identity) -> Result<Option<Self>> {
        let json = home.read(FILE)?.and_then(|sealed| identity.seal_key.open(&sealed));
        let saved = json.and_then(|json| serde_json::from_slice(&json).ok());
        Ok(saved.map(|(orders, came_by)| Self::new(orders, came_by)))
    }

    pub fn save(&self, home: &Home, identity: &Identity) -> Result<()> {
        let sealed = identity.seal_key.seal(&serde_json::to_vec(&(&self.orders, self.came_by))?);
        let saved = files::replace(&home.file(FILE), !self.come_again(), |file| file.write_all(&sealed));
        saved.map(drop).with_context(|| format!("cannot write {}", home.file(FILE).display()))
    }

    /// Whether nothing is done on them after a restart before a link has brought them anew.
    pub fn come_again(&self) -> bool {
        let Orders { route, errands, .. } = &self.orders;
        self.came_by == Way::Link && !route.is_carried() && errands.iter().all(|errand| !errand.is_carried)
    }

    /// The attempts of later orders that were handed over before these, and are not among them.
    pub fn had_closed(&self, later: &Orders) -> HashSet<AttemptId> {
        let open: HashSet<_> = self.orders.errands.iter().map(|errand| errand.attempt).collect();
        let old = later.errands.iter().filter(|errand| errand.since <= self.orders.number);
        old.map(|errand| errand.attempt).filter(|attempt| !open.contains(attempt)).collect()
    }

    pub fn errands(&self) -> impl Iterator<Item = (&mail::Errand, &Wish)> {
        self.orders.errands.iter().zip(&self.wishes)
    }
}

impl Wish {
    fn of(errand: &mail::Errand) -> Self {
        match errand.assignment.as_ref().map(|json| serde_json::from_str(json.get())) {
            None => Self::Stop,
            Some(Ok(assignment)) => Self::Start(assignment),
            Some(Err(error)) => {
                // The parser's other words may quote a secret.
                let words = error.to_string();
                let name = words.strip_prefix("unknown ").and_then(|rest| rest.split('`').nth(1));
                let what = name.map_or("what it is asked".into(), |name| format!("the setting `{name}`"));
                let version = env!("CARGO_PKG_VERSION");
                Self::Unreadable(format!("The host's Jobdeck {version} does not know {what}, so upgrade it."))
            }
        }
    }

    pub fn assignment(&self) -> Option<&Assignment> {
        match self {
            Self::Start(assignment) => Some(assignment),
            Self::Stop | Self::Unreadable(_) => None,
        }
    }

    pub fn subject(&self) -> Subject {
        self.assignment().map_or_else(Subject::default, |Assignment { job, options, shipping, .. }| Subject {
            job: job.spec.name.clone(),
            is_continuous: job.spec.streams(options),
            applies: shipping.as_ref().and_then(|shipping| match shipping.part {
                Part::Apply { share, .. } => Some((shipping.stream, share)),
                Part::Read { .. } => None,
            }),
        })
    }
}
