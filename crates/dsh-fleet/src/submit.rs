//! `submit` and `cancel`. Each step of a submission can be repeated, so one that is cut short is
//! finished by the next.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use kernel::Fault;

use crate::Fleet;
use crate::args::{Selection, SubmitArgs};
use crate::batch::Batch;
use crate::bucket::{self, Bucket, Key, Manifest, Order};
use crate::temporal::{CALLS_AT_ONCE, Temporal};
use crate::workflow::Ticket;

impl Fleet {
    pub(crate) async fn submit(&self, bucket: &Bucket, args: SubmitArgs) -> Result<u8, Fault> {
        args.name.as_deref().map_or(Ok(()), eval_suite::check_name)?;
        if !self.launch.patches.is_empty() {
            return Err("patches do not travel with a task; give --patch to the workers".into());
        }
        let batch = Batch::read(&args, &self.launch)?;
        let temporal = self.temporal().await?;
        let orders = store_inputs(&batch, bucket).await?;
        let fingerprint = eval_suite::digest(serde_json::to_vec(&orders)?);
        let name = args.name.unwrap_or_else(|| fingerprint[..12].into());
        let tasks = orders.iter().map(|order| order.job.id.clone()).collect();
        let manifest = Manifest { fingerprint, suite: batch.suite, tasks };
        bucket.put(&bucket::manifest(&name), serde_json::to_vec(&manifest)?).await?;
        if bucket.read(&bucket::manifest(&name)).await? != Some(manifest) {
            return Err(format!("another batch is called `{name}`; choose a new --name").into());
        }

        let starts = stream::iter(orders).map(|order| {
            let key = Key { batch: name.clone(), task: order.job.id.clone() };
            start(order, key, args.heartbeat, bucket, &temporal)
        });
        let started: Vec<_> = starts.buffer_unordered(CALLS_AT_ONCE).try_collect().await?;
        let (new, all) = (started.iter().filter(|is_new| **is_new).count(), started.len());
        console::note(&format!("Started {new} of {all} task(s); {} had been before.", all - new));
        Ok(console::answer(&name))
    }

    pub(crate) async fn cancel(&self, bucket: &Bucket, tasks: Selection) -> Result<u8, Fault> {
        let ((_, keys), temporal) = (bucket.select(tasks).await?, self.temporal().await?);
        let asked = stream::iter(keys).map(|key| temporal.cancel(key));
        let asked: Vec<_> = asked.buffer_unordered(CALLS_AT_ONCE).try_collect().await?;
        let count = asked.iter().filter(|was_open| **was_open).count();
        Ok(console::answer(&format!("Asked {count} task(s) to stop.")))
    }
}

/// Where the files were on this machine is no part of an order, so it does not change the digest.
async fn store_inputs(batch: &Batch, bucket: &Bucket) -> Result<Vec<Order>, Fault> {
    let (mut inputs, mut orders) = (HashMap::new(), Vec::new());
    for mut job in batch.jobs.clone() {
        let folder = std::mem::take(&mut job.task.folder);
        if !inputs.contains_key(&folder) {
            inputs.insert(folder.clone(), bucket.put_blob(batch.pack(&folder)?).await?);
        }
        orders.push(Order { job, input: inputs[&folder].clone() });
    }
    Ok(orders)
}

/// Whether the task was started now. Temporal forgets old workflows, and the store does not.
async fn start(
    order: Order,
    key: Key,
    heartbeat_secs: u64,
    bucket: &Bucket,
    temporal: &Temporal,
) -> Result<bool, Fault> {
    if bucket.has(&key.receipt()).await? {
        return Ok(false);
    }
    bucket.put(&key.order(), serde_json::to_vec(&order)?).await?;
    let attempt_secs = order.job.task.limits.for_trial().as_secs() + 600;
    temporal.start(Ticket { key, attempt_secs, heartbeat_secs }).await
}
