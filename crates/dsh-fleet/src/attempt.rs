//! One worker's try at one task.

use eval_report::Ending;
use host_eval::Venue;
use kernel::{CancellationToken, Fault};
use launch::Launch;
use seam_session::SessionId;
use serde_json::json;

use crate::bucket::{self, Bucket, Key, Order, Receipt};
use crate::history::History;
use crate::temporal::CLIENT_KEY;

/// What a worker's attempts share.
pub(crate) struct Site {
    bucket: Bucket,
    venue: Venue,
}

impl Site {
    pub(crate) async fn new(launch: &Launch, bucket: Bucket) -> Result<Self, Fault> {
        History::require_git().await?;
        let mut hidden = Vec::from_iter(session_objects::folder_of(&bucket.url(""), launch));
        hidden.extend(launch.var(CLIENT_KEY).map(|file| launch.path(file.as_ref())));
        Ok(Self { bucket, venue: Venue::new(launch, hidden)? })
    }

    /// Succeeds once the task has its result, whoever has stored it.
    pub(crate) async fn attempt(
        &self,
        key: &Key,
        epoch: u64,
        stop: &CancellationToken,
    ) -> Result<(), Fault> {
        let name = format!("{} {}", key.batch, key.task);
        match self.run(key, epoch, stop).await {
            Ok(Some(ending)) => console::note(&format!("{name} {ending}")),
            Ok(None) => {}
            Err(fault) => {
                console::note(&format!("{name} has not finished here: {fault}"));
                return Err(fault);
            }
        }
        Ok(())
    }

    /// A result is stored only after the log has been written to its end, which a worker that is
    /// fenced off cannot do.
    async fn run(
        &self,
        key: &Key,
        epoch: u64,
        stop: &CancellationToken,
    ) -> Result<Option<Ending>, Fault> {
        let bucket = &self.bucket;
        if bucket.has(&key.receipt()).await? {
            return Ok(None);
        }
        let Order { mut job, input } = bucket.order(key).await?;
        let scratch = self.venue.hidden_folder()?;
        job.task.folder = scratch.path().join("task");
        let (archive, folder) = (bucket.get(&bucket::blob(&input)).await?, job.task.folder.clone());
        tokio::task::spawn_blocking(move || eval_suite::unpack(&archive, &folder)).await??;

        let stage = self.venue.stage(&job.task).await?;
        let history =
            History { git: scratch.path().join("git"), workspace: stage.workspace().into() };
        history.begin().await?;
        let logs = json!({ "url": bucket.url(&key.work("logs")), "epoch": epoch });
        let snapshots = json!({ "url": bucket.url(&key.work("snapshots")), "git": history.git });
        let rows = json!([
            { "name": "session-objects", "config": logs },
            { "name": "fleet-snapshots", "config": snapshots },
        ]);
        let off = ["session-persistence-jsonl", "session-retention"];
        let mut patch = Vec::from(off.map(|id| json!({ "id": id, "disabled": true })));
        patch.push(json!({ "insert": rows }));

        let ending = match stage.run(&job, session_of(key), patch, stop).await {
            Ending::Broken { cause } => return Err(cause.into()),
            Ending::Cancelled => return Err("it was stopped".into()),
            finished => finished,
        };
        let patch = match history.patch().await? {
            changes if changes.is_empty() => None,
            changes => Some(bucket.put_blob(changes).await?),
        };
        let receipt = Receipt { trial: job.ended(&input, ending), patch };
        bucket.put(&key.receipt(), serde_json::to_vec(&receipt)?).await?;
        Ok(Some(receipt.trial.ending))
    }
}

fn session_of(key: &Key) -> SessionId {
    let digest = eval_suite::digest(format!("{}/{}", key.batch, key.task));
    format!("session-{digest}").as_str().into()
}
