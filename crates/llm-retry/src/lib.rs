//! Sends a failed request again, as the provider's retry policy says.

mod invariant;

use std::time::Duration;

use kernel::{Ctx, Fault, Next, Plugin};
use seam_agent::{Recovery, RequestFailed};
use seam_llm::{Backoff, RetryMode, RetryScheduled};

/// A server that asks for a longer wait is taken to have said no.
const MAX_WAIT: Duration = Duration::from_secs(3600);

/// Listens for failed requests.
pub struct LlmRetry;

impl Plugin for LlmRetry {
    const NAME: &'static str = "llm-retry";
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.around(recover)?;
        Ok(())
    }
}

async fn recover(failed: RequestFailed, next: Next<RequestFailed>) -> Result<Recovery, Fault> {
    let RequestFailed { agent, failure, attempt, model, cancel, .. } = &failed;
    let policy = &model.retry;
    let delay = failure.retry_after.unwrap_or_else(|| back_off(&policy.backoff, *attempt));
    let has_retries_left = policy.mode == RetryMode::Always || *attempt <= policy.max_retries;
    if !policy.retryable_codes.contains(&failure.code) || !has_retries_left {
        return next.run(failed).await;
    }
    if delay > MAX_WAIT {
        let minutes = delay.as_secs().div_ceil(60);
        agent.ctx().warn(format!(
            "the provider asks for a wait of {minutes} minutes, which is too long to sit out"
        ));
        return next.run(failed).await;
    }
    let (session, delay_ms) = (agent.session(), delay.as_millis() as u64);
    session.append(&RetryScheduled {
        at: session.step(),
        retry: *attempt,
        delay_ms,
        failure: failure.clone(),
    })?;
    Ok(match cancel.run_until_cancelled(tokio::time::sleep(delay)).await {
        Some(()) => Recovery::Retry,
        None => Recovery::GiveUp(failed.failure),
    })
}

fn back_off(backoff: &Backoff, attempt: u32) -> Duration {
    let doubled =
        backoff.initial_delay_ms.saturating_mul(2u64.saturating_pow(attempt.saturating_sub(1)));
    let jitter = backoff.jitter_ratio.clamp(0.0, 1.0) * (2.0 * fastrand::f64() - 1.0);
    Duration::from_millis((doubled.min(backoff.max_delay_ms) as f64 * (1.0 + jitter)) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_cap() {
        let backoff = Backoff { jitter_ratio: 0.0, ..Backoff::default() };
        assert_eq!(
            [1, 2, 5, 6, 999].map(|n| back_off(&backoff, n).as_millis()),
            [500, 1000, 8000, 10_000, 10_000]
        );
    }
}
