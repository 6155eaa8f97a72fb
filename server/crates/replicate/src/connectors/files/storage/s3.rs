//! S3 and its likes. Objects pass through temporary files, so memory stays flat and a reader can seek.

use std::{
    fs::File,
    io::{Seek, Write},
};

use futures_util::TryStreamExt;
use jobdeck_pack::storage::{Bucket, Client, if_present, local_fault, stamp};
use object_store::{Error as Fault, GetResult, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion, path::Path};

use super::{Entry, Listing, Lock, Opened, Storage, joined, name_of};
use crate::{
    Result,
    connectors::{
        CONNECT_TIMEOUT, Options, Trace,
        files::{formats::FileType, unwritable},
    },
};

struct S3 {
    client: Client,
    trace: Option<Trace>,
}

pub fn connect(bucket: Bucket, options: &Options) -> Result<(Box<dyn Storage>, Option<String>)> {
    let mut s3 = S3 { client: Client::new(bucket, CONNECT_TIMEOUT, options.timeout)?, trace: options.trace.clone() };
    let may_be_file = !options.is_writer && FileType::of(&s3.client.bucket.prefix).is_some();
    let is_file =
        may_be_file && s3.attempt("read", "", async |key| if_present(s3.client.store.head(key).await))?.is_some();
    let only_file = is_file.then(|| name_of(&s3.client.bucket.prefix).to_owned());
    if is_file {
        s3.client.bucket.prefix.truncate(s3.client.bucket.prefix.rfind('/').unwrap_or(0));
    }
    Ok((Box::new(s3), only_file))
}

impl S3 {
    fn attempt<T>(
        &self,
        doing: &str,
        path: &str,
        act: impl AsyncFnOnce(&Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let request = self.client.request(doing, path)?;
        self.trace.iter().for_each(|trace| trace(&request));
        Ok(self.client.attempt(doing, path, act)?)
    }

    fn get(&self, path: &str) -> Result<Option<GetResult>> {
        self.attempt("read", path, async |key| if_present(self.client.store.get(key).await))
    }
}

impl Storage for S3 {
    fn identity(&self) -> String {
        let Bucket { name, prefix, endpoint, .. } = &self.client.bucket;
        let own_host = endpoint.as_ref().filter(|url| !url.authority().ends_with(".amazonaws.com"));
        let host = own_host.map(|url| format!("{}/", url.authority().replace("localhost:", "127.0.0.1:")));
        format!("s3://{}{name}/{prefix}", host.unwrap_or_default()).trim_end_matches('/').into()
    }

    fn list(&self, folder: &str) -> Result<Listing> {
        let (found, own) = (
            self.attempt("list", folder, async |key| self.client.store.list_with_delimiter(Some(key)).await)?,
            self.client.key(folder)?,
        );
        let path = |key: &Path| joined(folder, name_of(key.as_ref()));
        // Some tools mark a folder by an object with the folder's own name.
        let files = found.objects.iter().filter(|object| object.location != own).map(|object| Entry {
            path: path(&object.location),
            size: object.size,
            stamp: stamp(object),
            is_settled: true,
        });
        Ok(Listing { files: files.collect(), folders: found.common_prefixes.iter().map(path).collect() })
    }

    fn open(&self, path: &str) -> Result<Option<Opened>> {
        let Some(object) = self.get(path)? else { return Ok(None) };
        let (mut file, stamp) = (tempfile::tempfile().map_err(unwritable)?, stamp(&object.meta));
        self.attempt("download", path, async |_| {
            let mut stream = object.into_stream();
            while let Some(bytes) = stream.try_next().await? {
                file.write_all(&bytes).map_err(local_fault)?;
            }
            Ok(())
        })?;
        Ok(Some(Opened { file, stamp }))
    }

    fn has_changed(&self, _: &Opened) -> bool {
        false
    }

    fn create(&self, _: &str) -> Result<File> {
        tempfile::tempfile().map_err(unwritable)
    }

    fn save(&self, path: &str, mut file: File) -> Result<()> {
        file.rewind().map_err(unwritable)?;
        let size = file.metadata().map_err(unwritable)?.len();
        self.attempt("write", path, async |key| self.client.upload(key, file, size).await)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let to = self.client.key(to)?;
        self.attempt("rename", from, async |from| self.client.store.rename(from, &to).await)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.attempt("remove", path, async |key| if_present(self.client.store.delete(key).await).map(drop))
    }

    fn load(&self, path: &str) -> Result<Option<(Vec<u8>, String)>> {
        let Some(object) = self.get(path)? else { return Ok(None) };
        let version = object.meta.e_tag.clone().unwrap_or_default();
        self.attempt("download", path, async |_| Ok(Some((object.bytes().await?.into(), version))))
    }

    fn swap(&self, path: &str, version: Option<&str>, content: &[u8]) -> Result<Option<String>> {
        let update = |tag: &str| PutMode::Update(UpdateVersion { e_tag: Some(tag.into()), version: None });
        let mode = version.map_or(PutMode::Create, update);
        let written = self.attempt("write", path, async |key| {
            match self.client.store.put_opts(key, content.to_vec().into(), mode.into()).await {
                Err(Fault::AlreadyExists { .. } | Fault::Precondition { .. }) => Ok(None),
                outcome => Ok(outcome?.e_tag),
            }
        })?;
        match written {
            Some(version) => Ok(Some(version)),
            // A request whose answer was lost is repeated, and then fails on its own work.
            None => Ok(self.load(path)?.filter(|(present, _)| present == content).map(|(_, version)| version)),
        }
    }

    /// S3 has no lock that ends with its process. Of two writers, the second to commit is refused by `swap`.
    fn try_lock(&self, _: &str) -> Result<Lock> {
        Ok(Lock::Held(None))
    }
}
