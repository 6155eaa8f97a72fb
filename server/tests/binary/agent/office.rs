//! Stands in for a server, so that a test can write any orders to a manual host.

use std::{fs, process::Command};

use jobdeck_model::{
    host::Route,
    work::{AttemptId, Notice, Report},
};
use jobdeck_pack::{
    Arrival, Content, Direction, JoinRequest, JoinToken, Line, SealKey, Sealed, Shelf, SigningKey,
    mail::{Receipt, Record},
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::harness::{Agent, Server, wait_for};

pub struct Office<'a> {
    pub agent: Agent<'a>,
    line: Line,
}

/// Adds the run's number to the file `starts`, and then does `more`.
pub fn errand(run: u64, more: &str) -> Value {
    let (attempt, at) = (AttemptId { run, uuid: Uuid::nil(), delivery: 0, number: 1 }, "2027-01-01T00:00:00Z");
    let spec = json!({"name": "job", "tasks": [{"run": format!("echo {run} >> starts\n{more}")}]});
    let actor = json!({"user": "admin", "via": "api"});
    let job = json!({"id": 1, "uuid": Uuid::nil(), "version": 1, "saved_by": actor, "saved_at": at, "spec": spec});
    let assignment = json!({
        "attempt": attempt, "host": "till", "boot": "", "job": job, "params": {}, "options": {}, "connections": {},
        "user": "admin", "planned_at": at, "planned_date": "2027-01-01",
    });
    json!({
        "attempt": attempt, "since": run, "assignment": assignment, "may_finish": false, "is_carried": true,
        "packs": [], "log_length": 0,
    })
}

pub fn withdrawn(mut errand: Value, may_finish: bool) -> Value {
    (errand["assignment"], errand["may_finish"]) = (Value::Null, may_finish.into());
    errand
}

pub fn orders(number: u64, errands: &[Value]) -> Value {
    json!({
        "version": 1, "number": number, "receipt": 0, "route": "manual", "pull_every": "1h", "errands": errands,
        "receipted": [], "questions": [],
    })
}

impl<'a> Office<'a> {
    /// The server need not be running.
    pub fn open(server: &'a Server) -> Self {
        let (agent, own_key) = (server.prepare_agent("till"), SigningKey::from_seed(&[7; 32]));
        let token = JoinToken {
            server: agent.relay.url(),
            server_key: own_key.public(),
            ca: None,
            host: agent.name.clone(),
            host_id: 1,
            route: Route::Manual,
            storage: None,
            secret: SealKey::generate(),
        };
        agent.relay.cut();
        agent.start_with(&["--join", &token.to_string()]);
        let request = wait_for("a request to join", || outbox(&agent, |content| content == Content::Join));
        let JoinRequest { key, seal_key } =
            JoinRequest::open(Sealed::from_bytes(&request).unwrap(), &token.secret).unwrap();
        let (host, sends) = (token.host, Direction::ToHost);
        Self { agent, line: Line { host, host_id: 1, sends, seal_key, earlier_key: None, own_key, other_key: key } }
    }

    pub fn seal(&self, orders: &Value) -> Vec<u8> {
        self.line.orders(&serde_json::from_str(&orders.to_string()).unwrap()).to_bytes().unwrap()
    }

    pub fn put(&self, name: &str, bytes: &[u8]) {
        let path = self.agent.dir().join("inbox").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn send(&self, orders: &Value) {
        self.put(&format!("orders-{}.key.sealed", orders["number"]), &self.seal(orders));
    }

    #[track_caller]
    pub fn receipt_when(&self, holds: impl Fn(&Receipt) -> bool) -> Receipt {
        wait_for("a receipt", || {
            let bytes = outbox(&self.agent, |content| matches!(content, Content::Receipt(_)))?;
            match self.line.open(Sealed::from_bytes(&bytes).unwrap(), &Shelf::new("unused")).unwrap() {
                Arrival::Receipt(receipt) => Some(receipt).filter(&holds),
                _ => None,
            }
        })
    }

    /// Waits for a receipt that answers these orders with these words.
    #[track_caller]
    pub fn hears(&self, orders: u64, expected: &str) -> Receipt {
        self.receipt_when(|receipt| receipt.orders == orders && words(receipt) == expected)
    }

    /// Of the stopped agent's folder, or back to it. The files are written in place, as by a machine's snapshot.
    pub fn copy_in_place(&self, is_back: bool) {
        let mut ends = [self.agent.dir().join("."), self.agent.dir().with_extension("backup").join("")];
        if is_back {
            ends = [ends[1].join("."), self.agent.dir()];
        }
        fs::remove_file(self.agent.dir().join("agent/control.sock")).ok();
        assert!(Command::new("cp").arg("-a").args(ends).status().unwrap().success());
    }
}

fn outbox(agent: &Agent, is_wanted: impl Fn(Content) -> bool) -> Option<Vec<u8>> {
    let paths = fs::read_dir(agent.dir().join("outbox")).ok()?.flatten().map(|entry| entry.path());
    let wanted = paths.filter_map(|path| Some((Content::of_file(path.to_str()?).filter(|&it| is_wanted(it))?, path)));
    fs::read(wanted.max()?.1).ok()
}

fn words(receipt: &Receipt) -> String {
    let word = |record: &Record| match record {
        Record::Report(Report { ending, .. }) => ending.as_ref().map_or("running".into(), |it| it.status.to_string()),
        Record::Notice(Notice::Waiting(_)) => "waiting".into(),
        Record::Notice(Notice::Parked(_)) => "parked".into(),
        Record::Notice(notice) => format!("{notice:?}").to_lowercase(),
    };
    receipt.entries.iter().map(|entry| word(&entry.record)).collect::<Vec<_>>().join(" ")
}
