//! One host's files of one direction in S3-compatible storage.

use std::{fs::File, io::Read, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use object_store::{GetOptions, GetRange, ObjectStore, ObjectStoreExt};

use super::{Carrier, Listed};
use crate::{
    Direction, Error, Kind, Result, Shelf,
    keys::digest,
    storage::{Bucket, Client, if_present, local_fault, stamp},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A bucket and prefix that hosts share. Its clones share their connections.
#[derive(Clone)]
pub struct Storage(Arc<Client>);

pub struct Cloud {
    client: Arc<Client>,
    folder: String,
    /// Keeps unfinished downloads.
    shelf: Shelf,
}

impl Storage {
    /// The URL must hold the credentials.
    pub fn new(url: &str) -> Result<Self> {
        let (bucket, _) = Bucket::parse(url, |_| None)?;
        Ok(Self(Client::new(bucket, CONNECT_TIMEOUT, None)?.into()))
    }

    /// The same for all URLs of one bucket, whatever their prefixes and keys.
    pub fn bucket(&self) -> String {
        let Bucket { name, endpoint, .. } = &self.0.bucket;
        format!("{}/{name}", endpoint.as_ref().map_or("", |url| url.authority()))
    }

    pub fn carrier(&self, host: &str, direction: Direction, shelf: &Shelf) -> Cloud {
        let direction = match direction {
            Direction::ToHost => "to-host",
            Direction::FromHost => "from-host",
        };
        Cloud { client: self.0.clone(), folder: format!("{host}/{direction}"), shelf: shelf.clone() }
    }
}

impl Cloud {
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }
}

impl Carrier for Cloud {
    fn place(&self) -> String {
        let Bucket { name, prefix, .. } = &self.client.bucket;
        format!("s3://{}/{}", format!("{name}/{prefix}").trim_end_matches('/'), self.folder)
    }

    fn list(&self) -> Result<Vec<Listed>> {
        self.client.attempt("list", &self.folder, async |key| {
            let found = self.client.store.list_with_delimiter(Some(key)).await?.objects;
            let listed = found.iter().filter(|object| object.location != *key).filter_map(|object| {
                Some(Listed { path: object.location.filename()?.into(), size: object.size, stamp: stamp(object) })
            });
            Ok(listed.collect())
        })
    }

    fn put(&self, name: &str, content: &mut dyn Read, size: u64) -> Result<()> {
        self.client.attempt("write", &self.path(name), async |key| self.client.upload(key, content, size).await)
    }

    fn get(&self, file: &Listed) -> Result<Option<File>> {
        let path = self.path(&file.path);
        let version = digest(format!("{path} {}", file.stamp).as_bytes());
        let mut partial = self.shelf.partial_file(&format!("download-{}", hex::encode(&version[..16])))?;
        let is_there = partial.length() >= file.size
            || self.client.attempt("download", &path, async |key| {
                let range = (partial.length() > 0).then(|| GetRange::Offset(partial.length()));
                let object = if_present(self.client.store.get_opts(key, GetOptions::new().with_range(range)).await)?;
                let Some(object) = object.filter(|object| stamp(&object.meta) == file.stamp) else { return Ok(false) };
                let mut stream = object.into_stream();
                while let Some(bytes) = stream.try_next().await? {
                    partial.append(&bytes).map_err(local_fault)?;
                }
                Ok(true)
            })?;
        Ok(is_there.then_some(partial.discard()?))
    }

    fn remove(&self, path: &str) -> Result<()> {
        let delete = async |key: &_| if_present(self.client.store.delete(key).await).map(drop);
        self.client.attempt("remove", &self.path(path), delete)
    }

    fn is_shared(&self) -> bool {
        true
    }

    /// A damaged file is removed, so that its sender puts it there again. A foreign one may be for someone else.
    fn set_aside(&self, path: &str, why: &Error) -> Result<()> {
        if why.kind == Kind::Foreign { Ok(()) } else { self.remove(path) }
    }
}
