//! Seals what goes between the server and one host, and opens what comes.

use std::{
    fs::File,
    io::{Cursor, Read, Write},
    path::PathBuf,
    sync::Arc,
};

use jobdeck_model::pack::PackName;
use serde::Serialize;

use crate::{
    Content, Direction, Error, Kind, Label, PublicKey, Result, SealKey, Sealed, Shelf, SigningKey,
    keys::SIGNATURE_BYTES,
    mail::{self, Orders, Receipt},
    seal::Sealer,
};

/// One end's view of it.
#[derive(Clone)]
pub struct Line {
    pub host: String,
    pub host_id: u64,
    /// Of what this end sends.
    pub sends: Direction,
    pub seal_key: SealKey,
    /// On a host: its token's secret, under which the server seals until the host has joined.
    pub earlier_key: Option<SealKey>,
    pub own_key: SigningKey,
    pub other_key: PublicKey,
}

pub enum Arrival {
    Orders(Orders),
    Receipt(Receipt),
    /// It is on the shelf now. If it is not new, it was there before.
    Pack {
        name: PackName,
        is_new: bool,
    },
}

/// A file to be sent. It is sealed only when it is read, so listing one costs nothing.
#[derive(Clone)]
pub struct Outgoing {
    pub label: Label,
    key: SealKey,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl Line {
    /// Orders of one number must always be the same. So must receipts.
    pub fn orders(&self, orders: &Orders) -> Outgoing {
        self.message(Content::Orders(orders.number), orders)
    }

    pub fn receipt(&self, receipt: &Receipt) -> Outgoing {
        self.message(Content::Receipt(receipt.number), receipt)
    }

    pub fn pack(&self, shelf: &Shelf, name: PackName) -> Outgoing {
        let (label, source) = (self.label(Content::Pack(name)), Source::File(shelf.path(name)));
        Outgoing { label, key: self.seal_key.clone(), source }
    }

    /// Opens a message, or puts a pack on the shelf.
    pub fn open(&self, sealed: Sealed, shelf: &Shelf) -> Result<Arrival> {
        let key = self.key_for(&sealed.label)?;
        match (sealed.label.content, self.sends) {
            (Content::Orders(_), Direction::FromHost) => self.read(sealed, key).map(Arrival::Orders),
            (Content::Receipt(_), Direction::ToHost) => self.read(sealed, key).map(Arrival::Receipt),
            (Content::Pack(name), _) if name.stream.source == self.source() => {
                let is_new = !shelf.has(name);
                if is_new {
                    let file = shelf.draft_file()?;
                    sealed.open(key, |it| file.as_file().write_all(it).map_err(Error::at("write", file.path())))?;
                    shelf.admit_file(file.as_file(), file.path(), name, &self.other_key)?;
                }
                Ok(Arrival::Pack { name, is_new })
            }
            _ => Err(Kind::Foreign.says("The file holds something that its sender has no right to send.")),
        }
    }

    /// Of the streams that the other end reads.
    fn source(&self) -> u64 {
        if self.sends == Direction::ToHost { self.host_id } else { 0 }
    }

    fn key_for(&self, label: &Label) -> Result<&SealKey> {
        let Label { host, .. } = label;
        if label.direction == self.sends {
            return Err(label.misdirected());
        }
        if label.host_id != self.host_id || *host != self.host {
            let relation = if label.direction == Direction::ToHost { "for" } else { "from" };
            return Err(Kind::Foreign.says(format!("The file is {relation} the host {host}, not {}.", self.host)));
        }
        self.earlier_key.iter().chain([&self.seal_key]).find(|key| key.id() == label.key).ok_or_else(|| {
            Kind::Foreign.says(format!("The file belongs to another agent of the name {host}, or to another server."))
        })
    }

    fn label(&self, content: Content) -> Label {
        Label::new(&self.host, self.host_id, self.sends, content, &self.seal_key)
    }

    /// Signed besides, since whoever has seen the join token may know the seal key.
    fn message(&self, content: Content, message: &impl Serialize) -> Outgoing {
        let json = serde_json::to_vec(message).expect("a message is JSON");
        let signed = [&self.own_key.sign(&self.purpose(content), &json)[..], &json].concat();
        Outgoing::of_bytes(self.label(content), &self.seal_key, signed)
    }

    fn read<T: serde::de::DeserializeOwned>(&self, sealed: Sealed, key: &SealKey) -> Result<T> {
        let purpose = self.purpose(sealed.label.content);
        match sealed.into_bytes(key)?.split_at_checked(SIGNATURE_BYTES) {
            Some((signature, json)) if self.other_key.has_signed(&purpose, json, signature) => mail::parse(json),
            _ => Err(Kind::Foreign.says("The file is not signed by the machine that it claims to come from.")),
        }
    }

    fn purpose(&self, content: Content) -> String {
        format!("{content} of host {}", self.host_id)
    }
}

impl Label {
    /// For a file that has come back to the side that sent it.
    pub fn misdirected(&self) -> Error {
        Kind::Foreign.says(match self.direction {
            Direction::ToHost => format!("The file is for the host {}. Put it in that host's inbox.", self.host),
            Direction::FromHost => {
                format!("The file is from the host {}. Put it in the server's folder `incoming`.", self.host)
            }
        })
    }
}

impl Outgoing {
    pub(crate) fn of_bytes(label: Label, key: &SealKey, bytes: Vec<u8>) -> Self {
        Self { label, key: key.clone(), source: Source::Bytes(bytes.into()) }
    }

    /// The sealed file's bytes, and how many they are.
    pub fn open(&self) -> Result<(impl Read + Send + use<>, u64)> {
        let (plain, bytes): (Box<dyn Read + Send>, _) = match &self.source {
            Source::Bytes(bytes) => (Box::new(Cursor::new(bytes.clone())), bytes.len() as u64),
            Source::File(path) => {
                let file = File::open(path).map_err(Error::at("read", path))?;
                let bytes = file.metadata().map_err(Error::at("read", path))?.len();
                (Box::new(file), bytes)
            }
        };
        let sealer = Sealer::new(&self.label, &self.key, plain, bytes);
        let size = sealer.size;
        Ok((sealer, size))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.0.read_to_end(&mut bytes).map_err(|fault| Kind::Passing.says(fault.to_string()))?;
        Ok(bytes)
    }
}
