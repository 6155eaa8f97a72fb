//! Blocking requests to a bucket, with errors that name the cure and no secret.

use std::{
    io::{self, Read},
    sync::LazyLock,
    time::Duration,
};

use object_store::{
    ClientOptions, Error as Fault, ObjectMeta, ObjectStoreExt, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder},
    path::Path,
};
use tokio::runtime::{self, Runtime};

use super::Bucket;
use crate::{Kind, Result};

/// The least that S3 takes as one part of an upload.
const PART_BYTES: u64 = 5 << 20;
const MAX_PARTS: u64 = 10_000;
const SILENCE: Duration = Duration::from_secs(120);
const RETRIES: usize = 4;

/// By S3's error code.
const CURES: [(&str, &str); 4] = [
    ("SignatureDoesNotMatch", "the secret key is wrong. Check `secret_access_key`."),
    ("InvalidAccessKeyId", "the access key is unknown. Check `access_key_id`."),
    ("NoSuchBucket", "there is no such bucket. Check its name, or create it."),
    ("AccessDenied", "access is denied. Check the key's permissions."),
];

/// Tends the sockets of all clients. A request's own work stays on its caller's thread.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| runtime::Builder::new_multi_thread().worker_threads(1).thread_name("s3").enable_all().build());

/// Several threads may use one at once.
pub struct Client {
    pub store: AmazonS3,
    pub bucket: Bucket,
}

impl Client {
    /// Sends nothing yet. `silence` is how long an answer may stall.
    pub fn new(bucket: Bucket, connect_timeout: Duration, silence: Option<Duration>) -> Result<Self> {
        let client = ClientOptions::new()
            .with_allow_http(bucket.endpoint.as_ref().is_some_and(|url| url.scheme() == "http"))
            .with_connect_timeout(connect_timeout)
            .with_timeout_disabled()
            .with_read_timeout(silence.unwrap_or(SILENCE));
        // Given a key, the library never asks a metadata address for one.
        let mut builder = AmazonS3Builder::new()
            .with_access_key_id(&bucket.key_id)
            .with_secret_access_key(&bucket.secret)
            .with_bucket_name(&bucket.name)
            .with_client_options(client)
            .with_disable_bulk_delete(true)
            .with_retry(RetryConfig { max_retries: RETRIES, retry_timeout: connect_timeout, ..RetryConfig::default() });
        builder = bucket.endpoint.iter().fold(builder, |builder, url| builder.with_endpoint(url.as_str()));
        builder = bucket.region.iter().fold(builder, AmazonS3Builder::with_region);
        builder = bucket.token.iter().fold(builder, AmazonS3Builder::with_token);
        let store = builder.build().map_err(|fault| Kind::Passing.says(with_causes("set up S3", &fault)))?;
        Ok(Self { store, bucket })
    }

    /// Of a path under the bucket's prefix.
    pub fn key(&self, path: &str) -> Result<Path> {
        let key = format!("{}/{path}", self.bucket.prefix);
        Path::parse(key.trim_matches('/')).map_err(|fault| Kind::Setting.says(format!("S3 refuses it: {fault}")))
    }

    /// Such as "read s3://bucket/key".
    pub fn request(&self, doing: &str, path: &str) -> Result<String> {
        Ok(format!("{doing} s3://{}/{}", self.bucket.name, self.key(path)?))
    }

    pub fn attempt<T>(
        &self,
        doing: &str,
        path: &str,
        act: impl AsyncFnOnce(&Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let (key, request) = (self.key(path)?, self.request(doing, path)?);
        let runtime = RUNTIME.as_ref().map_err(|fault| Kind::Passing.says(with_causes(&request, fault)))?;
        runtime.block_on(act(&key)).map_err(|fault| {
            let message = with_causes(&request, &fault);
            if let Some((_, cure)) = CURES.iter().find(|(code, _)| message.contains(&format!("<Code>{code}</Code>"))) {
                return Kind::Setting.says(format!("Cannot {request}: {cure}"));
            }
            // S3 may quote the request in its answer.
            let secrets = self.bucket.token.iter().chain([&self.bucket.secret]);
            Kind::Passing.says(secrets.fold(message, |message, secret| message.replace(secret, "***")))
        })
    }

    /// The object appears whole or not at all. Memory holds one part at a time.
    pub async fn upload(&self, key: &Path, mut content: impl Read, size: u64) -> object_store::Result<()> {
        let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS));
        let mut next = || {
            let mut bytes = Vec::with_capacity(part_bytes.min(size) as usize);
            (&mut content).take(part_bytes).read_to_end(&mut bytes).map(|_| bytes).map_err(local_fault)
        };
        let mut bytes = next()?;
        if (bytes.len() as u64) < part_bytes {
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
    }
}

fn with_causes(request: &str, fault: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(fault), |cause| cause.source()).map(ToString::to_string);
    let add = |message: String, cause| if message.contains(&cause) { message } else { format!("{message}: {cause}") };
    causes.fold(format!("Cannot {request}"), add)
}

/// Changes when the object does.
pub fn stamp(object: &ObjectMeta) -> String {
    let tag = object.e_tag.as_ref().map(|tag| tag.trim_matches('"').into());
    tag.unwrap_or_else(|| format!("{}-{}", object.last_modified.timestamp(), object.size))
}

pub fn local_fault(fault: impl std::error::Error + Send + Sync + 'static) -> Fault {
    Fault::Generic { store: "temporary file", source: fault.into() }
}

pub fn if_present<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(Fault::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}
