use jobdeck_model::{
    host::Route,
    pack::{Mark, PackName, Stream},
    time::{Period, Timestamp},
};
use jobdeck_pack::{
    Arrival, Direction, Frame, Header, Line, Outgoing, Result, SealKey, Sealed, Shelf, SigningKey,
    mail::{Orders, VERSION},
};
use serde_json::value::to_raw_value;
use tempfile::TempDir;
use uuid::Uuid;

pub const STREAM: Stream = Stream { job: Uuid::from_u128(7), source: 0 };

pub struct End {
    pub dir: TempDir,
    pub shelf: Shelf,
    pub line: Line,
}

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32])
}

/// The server's end of a line to this host, and the host's.
pub fn ends(host: &str, id: u8) -> (End, End) {
    let end = |sends, own, other| {
        let dir = TempDir::new().unwrap();
        let line = Line {
            host: host.into(),
            host_id: id.into(),
            sends,
            seal_key: SealKey([id; 32]),
            earlier_key: None,
            own_key: key(own),
            other_key: key(other).public(),
        };
        End { shelf: Shelf::new(dir.path().join("packs")), dir, line }
    };
    (end(Direction::ToHost, 0, id), end(Direction::FromHost, id, 0))
}

pub fn name(number: u64) -> PackName {
    PackName { stream: STREAM, share: 0, mark: Mark { epoch: 1, number, at: Timestamp(5) }, is_snapshot: false }
}

pub fn header(name: PackName) -> Header {
    Header { name, follows: None, job: "prices".into(), content: to_raw_value(&["a table"]).unwrap() }
}

pub fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(bytes as u64).fill(&mut noise);
    noise
}

pub fn orders(number: u64) -> Orders {
    Orders {
        version: VERSION,
        number,
        receipt: 0,
        route: Route::Manual,
        pull_every: Period::seconds(60),
        storage: Some("a secret of the orders".into()),
        errands: Vec::new(),
        receipted: Vec::new(),
        questions: Vec::new(),
    }
}

impl End {
    pub fn write(&self, name: PackName, content: &[u8]) -> Outgoing {
        let mut draft = self.shelf.draft().unwrap();
        draft.write(0, &Frame::compress(content).unwrap()).unwrap();
        self.shelf.add([draft.finish(header(name), &self.line.own_key).unwrap()]).unwrap();
        self.line.pack(&self.shelf, name)
    }

    pub fn take(&self, sealed: Sealed) -> Result<String> {
        Ok(match self.line.open(sealed, &self.shelf)? {
            Arrival::Orders(orders) => format!("orders {}", orders.number),
            Arrival::Receipt(receipt) => format!("receipt {}", receipt.number),
            Arrival::Pack { name, is_new } => {
                format!("pack {}{}", name.mark.number, if is_new { "" } else { " again" })
            }
        })
    }

    pub fn take_bytes(&self, bytes: &[u8]) -> Result<String> {
        self.take(Sealed::from_bytes(bytes)?)
    }
}
