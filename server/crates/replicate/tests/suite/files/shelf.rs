//! A folder or a prefix in S3, as a person would handle it.

use std::{collections::HashMap, fs, ops::Deref, path::PathBuf};

use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, aws::AmazonS3Builder, path::Path, prefix::PrefixStore};

use crate::harness::Place;

pub struct Shelf(Place);

impl Deref for Shelf {
    type Target = Place;

    fn deref(&self) -> &Place {
        &self.0
    }
}

impl Shelf {
    pub fn local() -> Self {
        Self(Place::local("file:{}?"))
    }

    pub fn both() -> [Self; 2] {
        [Self::local(), Self(Place::at(jobdeck_testbed::Minio::bucket()))]
    }

    /// The same place, with more options in its URL.
    pub fn and(&self, options: &str) -> Place {
        Place::at(format!("{}&{options}", self.url))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let content = content.as_ref().to_vec();
        self.in_s3(async |store| _ = store.put(&key(name), content.clone().into()).await.unwrap()).unwrap_or_else(
            || {
                fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
                fs::write(self.path(name), &content).unwrap();
            },
        );
        self
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        self.in_s3(async |store| store.get(&key(name)).await.unwrap().bytes().await.unwrap().into())
            .unwrap_or_else(|| fs::read(self.path(name)).unwrap())
    }

    pub fn remove(&self, name: &str) -> &Self {
        self.in_s3(async |store| store.delete(&key(name)).await.unwrap())
            .unwrap_or_else(|| fs::remove_file(self.path(name)).unwrap());
        self
    }

    pub fn rename(&self, from: &str, to: &str) -> &Self {
        self.put(to, self.get(from)).remove(from)
    }

    /// The paths of a folder's files, hidden ones too, without the manifest.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let listed = self.in_s3(async |store| {
            store.list(Some(&key(folder))).map_ok(|object| object.location.to_string()).try_collect().await.unwrap()
        });
        let mut paths: Vec<String> = listed.unwrap_or_else(|| {
            let names = fs::read_dir(self.path(folder)).into_iter().flatten();
            names.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect()
        });
        paths.retain(|path| !path.ends_with("/_jobdeck.json"));
        paths.sort();
        paths
    }

    /// The rows that a program sees which takes every file of the table's folder, and knows nothing of manifests.
    pub fn globbed(&self, table: &str) -> Vec<String> {
        let copy = Self::local();
        self.files(table).iter().for_each(|path| _ = copy.put(path, self.get(path)));
        copy.rows(table)
    }

    fn in_s3<T>(&self, act: impl AsyncFnOnce(&dyn ObjectStore) -> T) -> Option<T> {
        let url = url::Url::parse(&self.url).ok().filter(|url| url.scheme() == "s3")?;
        let options: HashMap<_, _> = url.query()?.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let store = AmazonS3Builder::new()
            .with_endpoint(options["endpoint"])
            .with_access_key_id(options["access_key_id"])
            .with_secret_access_key(options["secret_access_key"])
            .with_bucket_name(url.host_str()?)
            .with_allow_http(true);
        let store = PrefixStore::new(store.build().unwrap(), url.path());
        Some(tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(act(&store)))
    }
}

fn key(name: &str) -> Path {
    Path::parse(name).unwrap()
}
