//! What Temporal runs for a task: one activity, tried again until a worker finishes it.
#![expect(unreachable_pub, reason = "Temporal's macros make public items")]

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use kernel::CancellationToken;
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ApplicationFailure, WorkflowContext, WorkflowResult,
};

use crate::attempt::Site;
use crate::bucket::Key;

/// Dead and stopped workers use up attempts too, so there are many more of them than of failures.
const MAX_ATTEMPTS: u32 = 20;
const LAST_ATTEMPT_TO_FAIL: u32 = 5;
const PULSE: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    pub(crate) key: Key,
    pub(crate) attempt_secs: u64,
    pub(crate) heartbeat_secs: u64,
}

#[workflow]
#[derive(Default)]
pub struct TaskWorkflow;

#[workflow_methods]
impl TaskWorkflow {
    #[run(name = "dsh-task-v1")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, ticket: Ticket) -> WorkflowResult<()> {
        let retries = RetryPolicy::builder()
            .maximum_attempts(MAX_ATTEMPTS)
            .maximum_interval(Duration::from_secs(60));
        let options =
            ActivityOptions::with_start_to_close_timeout(Duration::from_secs(ticket.attempt_secs))
                .heartbeat_timeout(Duration::from_secs(ticket.heartbeat_secs))
                .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
                .retry_policy(retries.build());
        Ok(ctx.execute_activity(Activities::attempt, ticket, options.build()).await?)
    }
}

pub struct Activities(pub(crate) Site);

#[activities]
impl Activities {
    /// A cancel can be the user's, this worker's shutdown, or the news that another has taken
    /// over. Each just stops the attempt: Temporal knows which it was.
    #[activity]
    pub async fn attempt(
        self: Arc<Self>,
        ctx: ActivityContext,
        ticket: Ticket,
    ) -> Result<(), ActivityError> {
        let (stop, attempt) = (CancellationToken::new(), ctx.info().attempt);
        let pulse = async {
            loop {
                // An empty payload always has a form.
                let _ = ctx.record_heartbeat(()).await;
                tokio::select! {
                    () = ctx.cancelled(), if !stop.is_cancelled() => stop.cancel(),
                    () = tokio::time::sleep(PULSE) => {}
                }
            }
        };
        let done = tokio::select! {
            done = self.0.attempt(&ticket.key, epoch(&ctx), &stop) => done,
            never = pulse => never,
        };
        done.map_err(|fault| match attempt {
            _ if stop.is_cancelled() => ActivityError::cancelled(),
            LAST_ATTEMPT_TO_FAIL.. => {
                ActivityError::application(ApplicationFailure::non_retryable(fault))
            }
            _ => ActivityError::application(ApplicationFailure::new(fault)),
        })
    }
}

/// It rises with each attempt and each new submission, by the server's clock alone.
fn epoch(ctx: &ActivityContext) -> u64 {
    let scheduled = ctx.info().scheduled_time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    scheduled.unwrap_or_default().as_millis() as u64 * 100 + u64::from(ctx.info().attempt)
}
