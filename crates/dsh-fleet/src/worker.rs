//! `worker`: polls Temporal until it is told to stop.

use std::num::NonZeroU16;
use std::time::Duration;

use kernel::{CancellationToken, Fault};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::Fleet;
use crate::attempt::Site;
use crate::bucket::Bucket;
use crate::temporal::Temporal;
use crate::workflow::{Activities, TaskWorkflow};

const WORKFLOW_SLOTS: usize = 16;
/// An activity hears of a cancel only in the answer to a heartbeat.
const HEARTBEAT_AT_LEAST_EVERY: Duration = Duration::from_secs(2);

impl Fleet {
    pub(crate) async fn work(
        &self,
        bucket: Bucket,
        slots: NonZeroU16,
        stop: &CancellationToken,
    ) -> Result<u8, Fault> {
        let site = Site::new(&self.launch, bucket).await?;
        let Some(temporal) = stop.run_until_cancelled(self.temporal()).await.transpose()? else {
            return Ok(1);
        };
        // A worker cannot move between threads, so it gets one of its own.
        let (runtime, stop) = (tokio::runtime::Handle::current(), stop.clone());
        let serve = move || runtime.block_on(serve(temporal, site, slots.get().into(), stop));
        tokio::task::spawn_blocking(serve).await?.map(|()| 0)
    }
}

async fn serve(
    Temporal { client, queue }: Temporal,
    site: Site,
    slots: usize,
    stop: CancellationToken,
) -> Result<(), Fault> {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(&queue)
        .register_workflow::<TaskWorkflow>()?
        .register_activities(Activities(site))
        .tuner(tuner.build())
        // A history is a few events, and a cached one would tie its task to a worker that can die.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT_AT_LEAST_EVERY)
        .graceful_shutdown_period(Duration::ZERO);
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, client, options.build())?;
    let shut_down = worker.shutdown_handle();
    console::note(&format!("Working on the queue {queue}, with {slots} slot(s)."));
    let until_stopped = async {
        stop.cancelled().await;
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ended = worker.run() => Ok(ended.map_err(|error| format!("the worker has failed: {error}"))?),
        never = until_stopped => never,
    }
}
