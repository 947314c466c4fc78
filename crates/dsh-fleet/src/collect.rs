//! `results`, `logs` and `pull`: what comes back from the store.

use std::path::PathBuf;

use eval_report::{Ending, Report, Trial};
use host_eval::Results;
use kernel::Fault;
use seam_session::{Recording, SessionError, SessionSource};
use serde_json::json;

use crate::Fleet;
use crate::args::{ResultsArgs, Selection};
use crate::bucket::{self, Bucket, Key};
use crate::status::State;
use crate::temporal::Standing;

impl Fleet {
    pub(crate) async fn results(&self, bucket: &Bucket, args: ResultsArgs) -> Result<u8, Fault> {
        let ResultsArgs { tasks, wait, reporting } = args;
        let name = tasks.batch.clone();
        let (manifest, keys) = bucket.select(tasks).await?;
        if manifest.suite.is_none() && reporting.has_threshold() {
            return Err("a threshold is for a sweep, and this batch is none".into());
        }
        let (results, mut fetched) = (reporting.results(&self.launch, &name)?, Vec::new());
        for (key, state) in keys.iter().zip(self.states(bucket, &keys, wait).await?) {
            fetched.push(fetch(bucket, key, state, &results).await?);
        }
        if let Some(suite) = manifest.suite {
            let trials = fetched.into_iter().map(|(trial, _)| trial).collect();
            return reporting.publish(&results, &Report::new(&suite, trials));
        }
        let show = if reporting.json { as_json } else { as_text };
        let printed = console::answer(&fetched.iter().map(show).collect::<String>());
        let is_partial = fetched.iter().any(|(trial, _)| trial.ending.run().is_none());
        Ok(if is_partial { host_eval::UNSCORED } else { printed })
    }

    pub(crate) async fn pull(&self, bucket: &Bucket, tasks: Selection) -> Result<u8, Fault> {
        let mut code = 0;
        for key in bucket.select(tasks).await?.1 {
            for log in logs_of(bucket, &key).await? {
                log.skipped.iter().for_each(|loss| console::warn(format!("{}: {loss}", key.task)));
                code |= match self.copy(&log).await {
                    Ok(()) => console::answer(&format!("{} {}", key.task, log.header.id)),
                    Err(fault) => console::fail("FLEET", format!("{}: {fault}", key.task)),
                };
            }
        }
        Ok(code)
    }

    /// An earlier copy gives way only if nothing has been added to it here.
    async fn copy(&self, log: &Recording) -> Result<(), Fault> {
        let id = &log.header.id;
        match self.library.read(id).await {
            Err(SessionError::NotFound(_)) => {}
            Ok(own) if own.entries.starts_with(&log.entries) => return Ok(()),
            Ok(own) if log.entries.starts_with(&own.entries) => self.library.remove(id).await?,
            Ok(_) => return Err(format!("{id} has gone on here; fork and delete it first").into()),
            Err(error) => return Err(error.into()),
        }
        Ok(self.library.put(log).await?)
    }
}

/// A task's record, and the file that its patch has been saved in.
type Fetched = (Trial, Option<PathBuf>);

async fn fetch(
    bucket: &Bucket,
    key: &Key,
    state: State,
    results: &Results,
) -> Result<Fetched, Fault> {
    let (word, detail) = state.describe();
    let ending = match state {
        State::Without(Standing::Ended(ending)) => ending,
        State::Without(Standing::Queued | Standing::Running { .. }) => {
            Ending::broken(format!("it is still {word}; add --wait"))
        }
        State::Without(_) => Ending::broken(detail),
        State::Finished(receipt) => {
            results.keep(&receipt.trial)?;
            let Some(digest) = &receipt.patch else { return Ok((receipt.trial, None)) };
            let file = results.folder_of(&receipt.trial.id).join("changes.patch");
            std::fs::write(&file, bucket.get(&bucket::blob(digest)).await?)?;
            return Ok((receipt.trial, Some(file)));
        }
    };
    Ok((bucket.order(key).await?.job.ended("", ending), None))
}

fn as_json((trial, patch): &Fetched) -> String {
    let mut line = json!(trial);
    line["patch"] = json!(patch);
    format!("{line}\n")
}

fn as_text((trial, patch): &Fetched) -> String {
    let mut lines = vec![format!("{} {}", trial.id, trial.ending)];
    lines.extend(trial.ending.run().map(|run| format!("  {}", text::excerpt(&run.answer, 400))));
    lines.extend(patch.iter().map(|file| format!("  git apply {}", file.display())));
    lines.join("\n") + "\n"
}

/// The agent's log, and then its subagents'.
async fn logs_of(bucket: &Bucket, key: &Key) -> Result<Vec<Recording>, Fault> {
    let (sessions, mut logs) = (bucket.sessions(key), Vec::new());
    for summary in sessions.list().await? {
        logs.push(sessions.read(&summary.id).await?);
    }
    logs.sort_by_key(|log| (log.header.parent_session.is_some(), log.header.created_at));
    Ok(logs)
}

pub(crate) async fn logs(bucket: &Bucket, tasks: Selection, as_json: bool) -> Result<u8, Fault> {
    let mut code = 0;
    for key in bucket.select(tasks).await?.1 {
        let logs = logs_of(bucket, &key).await?;
        if logs.is_empty() {
            console::note(&format!("{} has not begun.", key.task));
        }
        for log in logs {
            let mut text = String::new();
            if as_json {
                text.extend(log.entries.iter().flat_map(|entry| [entry.line(), "\n"]));
            } else {
                text += &format!("== {} {} ==\n", key.task, log.header.id);
                for passage in seam_history::transcript(&log) {
                    text += &format!("[{}]\n{}\n\n", passage.heading(), passage.text.trim_end());
                }
            }
            code |= console::answer(&text);
        }
    }
    Ok(code)
}
