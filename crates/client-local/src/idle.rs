//! Frees the memory and the lock of a session that nobody uses.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use kernel::Fault;
use seam_agent::WorkExpected;

use crate::LocalClient;
use crate::live::Live;
use crate::slots::Slot;

impl LocalClient {
    /// The first limit that a session is given holds.
    pub(crate) fn release_when_idle(
        &self,
        live: &Arc<Live>,
        seconds: Option<std::num::NonZeroU32>,
    ) -> Result<(), Fault> {
        let (Some(seconds), Some(this)) = (seconds, self.this.upgrade()) else {
            return Ok(());
        };
        if live.has_idle_limit.swap(true, std::sync::atomic::Ordering::Relaxed) {
            return Ok(());
        }
        let (live, limit) = (live.clone(), Duration::from_secs(seconds.get().into()));
        self.with.ctx.spawn("idle release", |unload| async move {
            let (closing, mut seen) = (live.agent.ctx().closing(), (0, Instant::now()));
            loop {
                tokio::select! {
                    () = tokio::time::sleep(limit / 4) => {}
                    () = closing.cancelled() => return Ok(()),
                    () = unload.cancelled() => return Ok(()),
                }
                let session = live.agent.session();
                let mut slot = this.slots.lock(session.id()).await;
                if session.next_seq() != seen.0 || this.is_in_use(&live) {
                    seen = (session.next_seq(), Instant::now());
                } else if seen.1.elapsed() >= limit && !session.is_closed() {
                    live.agent.close().await.unwrap_or_else(|fault| this.with.ctx.warn(fault));
                    *slot = Slot::Released(session.next_seq(), live.options.clone());
                }
            }
        })?;
        Ok(())
    }

    fn is_in_use(&self, live: &Arc<Live>) -> bool {
        // The slot, the table of agents and the timer hold one each; any more is a request's.
        const STANDING_HOLDERS: usize = 3;
        let agent = &live.agent;
        let jobs = self.with.jobs.get().map(|jobs| jobs.list(agent)).unwrap_or_default();
        Arc::strong_count(live) > STANDING_HOLDERS
            || agent.quiet().now_or_never().is_none()
            || jobs.iter().any(|job| !job.state().status.is_over())
            || self.running.is_watched(agent.session().id())
            || !matches!(agent.ctx().bail(&WorkExpected(agent.clone())), Ok(None))
    }
}
