//! S3 and its likes. Objects pass through temporary files, so memory stays flat and a reader can seek.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    time::Duration,
};

use futures_util::TryStreamExt;
use object_store::{
    ClientOptions, Error as Fault, GetResult, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    UpdateVersion,
    aws::{AmazonS3, AmazonS3Builder},
    path::Path,
};
use tokio::runtime::{self, Runtime};

use super::{Entry, Listing, Lock, Opened, Storage, joined, name_of};
use crate::{
    Error, Result,
    connectors::{
        CONNECT_TIMEOUT, Options, Trace,
        files::{address::Bucket, formats::FileType, unwritable},
    },
};

/// The least that S3 takes as one part of an upload.
const UPLOAD_BYTES: u64 = 5 << 20;
const SILENCE: Duration = Duration::from_secs(120);
const RETRIES: usize = 4;

struct S3 {
    store: AmazonS3,
    runtime: Runtime,
    bucket: Bucket,
    trace: Option<Trace>,
}

pub fn connect(bucket: Bucket, options: &Options) -> Result<(Box<dyn Storage>, Option<String>)> {
    let client = ClientOptions::new()
        .with_allow_http(bucket.endpoint.as_ref().is_some_and(|url| url.scheme() == "http"))
        .with_connect_timeout(CONNECT_TIMEOUT)
        .with_timeout_disabled()
        .with_read_timeout(options.timeout.unwrap_or(SILENCE));
    // Given a key, the library never asks a metadata address for one.
    let mut builder = AmazonS3Builder::new()
        .with_access_key_id(&bucket.key_id)
        .with_secret_access_key(&bucket.secret)
        .with_bucket_name(&bucket.name)
        .with_client_options(client)
        .with_disable_bulk_delete(true)
        .with_retry(RetryConfig { max_retries: RETRIES, retry_timeout: CONNECT_TIMEOUT, ..RetryConfig::default() });
    builder = bucket.endpoint.iter().fold(builder, |builder, url| builder.with_endpoint(url.as_str()));
    builder = bucket.region.iter().fold(builder, AmazonS3Builder::with_region);
    builder = bucket.token.iter().fold(builder, AmazonS3Builder::with_token);
    let store = builder.build().map_err(|fault| Error::caused("Cannot set up S3", &fault))?;
    let runtime = runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|fault| Error::caused("Cannot set up S3", &fault))?;
    let mut s3 = S3 { store, runtime, bucket, trace: options.trace.clone() };

    let may_be_file = !options.is_writer && FileType::of(&s3.bucket.prefix).is_some();
    let is_file = may_be_file && s3.attempt("read", "", async |key| if_present(s3.store.head(key).await))?.is_some();
    let only_file = is_file.then(|| name_of(&s3.bucket.prefix).to_owned());
    if is_file {
        s3.bucket.prefix.truncate(s3.bucket.prefix.rfind('/').unwrap_or(0));
    }
    Ok((Box::new(s3), only_file))
}

/// By S3's error code.
const CURES: [(&str, &str); 4] = [
    ("SignatureDoesNotMatch", "the secret key is wrong. Check `secret_access_key`."),
    ("InvalidAccessKeyId", "the access key is unknown. Check `access_key_id`."),
    ("NoSuchBucket", "there is no such bucket. Check its name, or create it."),
    ("AccessDenied", "access is denied. Check the key's permissions."),
];

impl S3 {
    fn key(&self, path: &str) -> Result<Path> {
        Path::parse(joined(&self.bucket.prefix, path)).map_err(|fault| Error::usage(format!("S3 refuses it: {fault}")))
    }

    fn attempt<T>(
        &self,
        doing: &str,
        path: &str,
        act: impl AsyncFnOnce(&Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let key = self.key(path)?;
        let request = format!("{doing} s3://{}/{key}", self.bucket.name);
        self.trace.iter().for_each(|trace| trace(&request));
        self.runtime.block_on(act(&key)).map_err(|fault| {
            let message = Error::caused(format!("Cannot {request}"), &fault).to_string();
            if let Some((_, cure)) = CURES.iter().find(|(code, _)| message.contains(&format!("<Code>{code}</Code>"))) {
                return Error::new(format!("Cannot {request}: {cure}"));
            }
            // S3 may quote the request in its answer.
            let secrets = self.bucket.token.iter().chain([&self.bucket.secret]);
            Error::passing(secrets.fold(message, |message, secret| message.replace(secret, "***")))
        })
    }

    fn get(&self, path: &str) -> Result<Option<GetResult>> {
        self.attempt("read", path, async |key| if_present(self.store.get(key).await))
    }
}

impl Storage for S3 {
    fn identity(&self) -> String {
        let Bucket { name, prefix, endpoint, .. } = &self.bucket;
        let own_host = endpoint.as_ref().filter(|url| !url.authority().ends_with(".amazonaws.com"));
        let host = own_host.map(|url| format!("{}/", url.authority().replace("localhost:", "127.0.0.1:")));
        format!("s3://{}{name}/{prefix}", host.unwrap_or_default()).trim_end_matches('/').into()
    }

    fn list(&self, folder: &str) -> Result<Listing> {
        let (found, own) = (
            self.attempt("list", folder, async |key| self.store.list_with_delimiter(Some(key)).await)?,
            self.key(folder)?,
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
        let next = || {
            let mut bytes = Vec::with_capacity(UPLOAD_BYTES as usize);
            (&file).take(UPLOAD_BYTES).read_to_end(&mut bytes).map(|_| bytes).map_err(local_fault)
        };
        self.attempt("write", path, async |key| {
            let mut bytes = next()?;
            if (bytes.len() as u64) < UPLOAD_BYTES {
                return self.store.put(key, bytes.into()).await.map(drop);
            }
            let mut upload = self.store.put_multipart(key).await?;
            let outcome = async {
                while !bytes.is_empty() {
                    upload.put_part(std::mem::take(&mut bytes).into()).await?;
                    bytes = next()?;
                }
                upload.complete().await.map(drop)
            }
            .await;
            if outcome.is_err() {
                upload.abort().await.ok();
            }
            outcome
        })
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let to = self.key(to)?;
        self.attempt("rename", from, async |from| self.store.rename(from, &to).await)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.attempt("remove", path, async |key| if_present(self.store.delete(key).await).map(drop))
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
            match self.store.put_opts(key, content.to_vec().into(), mode.into()).await {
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

fn stamp(object: &ObjectMeta) -> String {
    let tag = object.e_tag.as_ref().map(|tag| tag.trim_matches('"').into());
    tag.unwrap_or_else(|| format!("{}-{}", object.last_modified.timestamp(), object.size))
}

fn local_fault(fault: std::io::Error) -> Fault {
    Fault::Generic { store: "temporary file", source: fault.into() }
}

fn if_present<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(Fault::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}
