//! `status`. The store has the last word on a task, and Temporal tells the rest.

use std::collections::BTreeMap;

use eval_report::Ending;
use futures::{StreamExt, TryStreamExt, stream};
use kernel::Fault;
use serde_json::json;

use crate::Fleet;
use crate::args::Selection;
use crate::bucket::{Bucket, Key, Receipt};
use crate::temporal::{CALLS_AT_ONCE, Standing, Temporal};

pub(crate) enum State {
    Finished(Box<Receipt>),
    Without(Standing),
}

impl State {
    /// A word, and what more there is to say.
    pub(crate) fn describe(&self) -> (&'static str, String) {
        match self {
            Self::Finished(receipt) => ("finished", receipt.trial.ending.to_string()),
            Self::Without(Standing::Queued) => ("queued", String::new()),
            Self::Without(Standing::Running { worker, attempt }) => {
                ("running", format!("attempt {attempt}, on {worker}"))
            }
            Self::Without(Standing::Ended(Ending::Broken { cause })) => ("broken", cause.clone()),
            Self::Without(Standing::Ended(_)) => ("cancelled", String::new()),
            Self::Without(Standing::Unknown) => ("unknown", "submit the batch again".into()),
            Self::Without(Standing::Completed) => {
                ("unknown", "its result is in another store; submit it under a new --name".into())
            }
        }
    }
}

impl Fleet {
    /// Temporal is not asked about a task that has its result, so it may be down by then.
    pub(crate) async fn states(
        &self,
        bucket: &Bucket,
        keys: &[Key],
        waits: bool,
    ) -> Result<Vec<State>, Fault> {
        let connection = tokio::sync::OnceCell::new();
        let states: Vec<_> =
            keys.iter().map(|key| self.state(bucket, key, &connection, waits)).collect();
        stream::iter(states).buffered(CALLS_AT_ONCE).try_collect().await
    }

    async fn state(
        &self,
        bucket: &Bucket,
        key: &Key,
        connection: &tokio::sync::OnceCell<Temporal>,
        waits: bool,
    ) -> Result<State, Fault> {
        if let Some(receipt) = bucket.read(&key.receipt()).await? {
            return Ok(State::Finished(receipt));
        }
        let connect = || async {
            let temporal = self.temporal().await?;
            if waits {
                console::note(&format!("Waiting for {}; Ctrl-C leaves it running.", key.batch));
            }
            Ok::<_, Fault>(temporal)
        };
        let temporal = connection.get_or_try_init(connect).await?;
        let standing = if waits { temporal.end(key).await } else { temporal.standing(key).await? };
        let receipt = match standing {
            Standing::Queued | Standing::Running { .. } => None,
            _ => bucket.read(&key.receipt()).await?,
        };
        Ok(receipt.map_or(State::Without(standing), State::Finished))
    }

    pub(crate) async fn status(
        &self,
        bucket: &Bucket,
        tasks: Selection,
        as_json: bool,
    ) -> Result<u8, Fault> {
        let (_, keys) = bucket.select(tasks).await?;
        let (mut rows, mut lines, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (key, state) in keys.iter().zip(self.states(bucket, &keys, false).await?) {
            let (word, detail) = state.describe();
            *counts.entry(word).or_insert(0) += 1;
            lines.push(json!({ "id": key.task, "state": word, "detail": detail }).to_string());
            let detail = text::excerpt(detail.trim_start_matches("finished: "), 200);
            rows.push(vec![key.task.clone(), word.into(), detail]);
        }
        let counts: Vec<_> = counts.iter().map(|(word, count)| format!("{count} {word}")).collect();
        Ok(console::answer(&match as_json {
            true => lines.join("\n"),
            false => format!("{}\n\n{}", console::table(&rows), counts.join(", ")),
        }))
    }
}
