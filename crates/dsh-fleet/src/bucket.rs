//! What the fleet keeps in its store. The paths and the JSON are a stored format.

use std::sync::Arc;

use eval_report::Trial;
use host_eval::Job;
use kernel::Fault;
use launch::Launch;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use session_objects::ObjectSessions;

use crate::args::Selection;

/// A later format gets another folder, so no version misreads another's objects.
const FORMAT: &str = "v1";

/// A batch, as it was first submitted.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) fingerprint: String,
    /// For a sweep, the suite's name.
    pub(crate) suite: Option<String>,
    pub(crate) tasks: Vec<String>,
}

/// All that a worker needs to know of a task.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) job: Job,
    /// The digest of the archive of the task's folder.
    pub(crate) input: String,
}

/// The one result of a task whose agent has finished.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub(crate) trial: Trial,
    /// The digest of its patch, unless it has changed nothing.
    pub(crate) patch: Option<String>,
}

/// Names a task. It is all that Temporal learns of one.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) batch: String,
    pub(crate) task: String,
}

impl Key {
    pub(crate) fn order(&self) -> String {
        format!("batches/{}/orders/{}.json", self.batch, self.task)
    }

    pub(crate) fn receipt(&self) -> String {
        format!("batches/{}/results/{}.json", self.batch, self.task)
    }

    /// Where its `logs` or its `snapshots` are.
    pub(crate) fn work(&self, part: &str) -> String {
        format!("batches/{}/work/{}/{part}", self.batch, self.task)
    }
}

pub(crate) fn manifest(batch: &str) -> String {
    format!("batches/{batch}/batch.json")
}

pub(crate) fn blob(digest: &str) -> String {
    format!("blobs/{digest}")
}

/// Objects that are written once.
#[derive(Clone)]
pub(crate) struct Bucket {
    url: String,
    objects: Arc<dyn ObjectStore>,
}

impl Bucket {
    pub(crate) fn open(launch: &Launch) -> Result<Self, Fault> {
        let fix = "set DSH_FLEET_STORE to a folder that all machines share, or s3://BUCKET/PREFIX";
        let url = launch.var("DSH_FLEET_STORE").ok_or(fix)?.trim();
        let folder = session_objects::folder_of(url, launch);
        let url = folder.map_or(url.into(), |folder| folder.to_string_lossy().into_owned());
        Self::at(format!("{}/{FORMAT}", url.trim_end_matches('/')), launch)
    }

    pub(crate) fn at(url: String, launch: &Launch) -> Result<Self, Fault> {
        Ok(Self { objects: session_objects::connect(&url, launch)?, url })
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.url)
    }

    pub(crate) fn sessions(&self, key: &Key) -> ObjectSessions {
        ObjectSessions::new(Arc::new(PrefixStore::new(self.objects.clone(), key.work("logs"))), 0)
    }

    pub(crate) async fn has(&self, path: &str) -> Result<bool, Fault> {
        match self.objects.head(&Path::from(path)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => Ok(found.map(|_| true)?),
        }
    }

    async fn find(&self, path: &str) -> Result<Option<Vec<u8>>, Fault> {
        match self.objects.get(&Path::from(path)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?.into())),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Vec<u8>, Fault> {
        let fix = "give every machine the same DSH_FLEET_STORE";
        Ok(self.find(path).await?.ok_or_else(|| format!("{} is missing; {fix}", self.url(path)))?)
    }

    pub(crate) async fn read<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Fault> {
        let parsed = self.find(path).await?.map(|json| serde_json::from_slice(&json)).transpose();
        Ok(parsed.map_err(|error| format!("{} is damaged: {error}", self.url(path)))?)
    }

    pub(crate) async fn order(&self, key: &Key) -> Result<Order, Fault> {
        Ok(serde_json::from_slice(&self.get(&key.order()).await?)?)
    }

    /// What is there already stays.
    pub(crate) async fn put(&self, path: &str, bytes: Vec<u8>) -> Result<(), Fault> {
        match self.objects.put_opts(&Path::from(path), bytes.into(), PutMode::Create.into()).await {
            Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Stores `bytes` once, under their digest.
    pub(crate) async fn put_blob(&self, bytes: Vec<u8>) -> Result<String, Fault> {
        let digest = eval_suite::digest(&bytes);
        if !self.has(&blob(&digest)).await? {
            self.put(&blob(&digest), bytes).await?;
        }
        Ok(digest)
    }

    pub(crate) async fn select(&self, wanted: Selection) -> Result<(Manifest, Vec<Key>), Fault> {
        let Selection { batch, ids } = wanted;
        eval_suite::check_name(&batch)?;
        let found: Option<Manifest> = self.read(&manifest(&batch)).await?;
        let found = found.ok_or_else(|| format!("{} has no batch `{batch}`", self.url))?;
        if let Some(unknown) = ids.iter().find(|id| !found.tasks.contains(id)) {
            let hint = text::did_you_mean(unknown, found.tasks.iter().map(String::as_str));
            return Err(format!("the batch has no task `{unknown}`{hint}").into());
        }
        let chosen = found.tasks.iter().filter(|task| ids.is_empty() || ids.contains(task));
        let keys = chosen.map(|task| Key { batch: batch.clone(), task: task.clone() }).collect();
        Ok((found, keys))
    }
}
