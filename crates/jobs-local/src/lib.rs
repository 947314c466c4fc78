//! Keeps each agent's background jobs, and logs their start and end.

mod invariant;

use std::sync::Arc;

use invariant::Started;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use parking_lot::Mutex;
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_jobs::{Job, JobHandle, JobStatus, JobUnattended, Jobs};
use seam_session::Sessions;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct JobStart {
    id: String,
    label: String,
}

#[derive(Serialize, Deserialize)]
struct JobEnd {
    id: String,
    status: JobStatus,
}

seam_session::log_events!(JobStart => "job/start", JobEnd => "job/end");

/// Keeps each agent's jobs.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LocalJobs {
    /// How many jobs of one session can run at once.
    max_concurrent_jobs_per_owner: usize,
    /// How long a headless run or a subagent that is done waits for a command that the default
    /// time limit has made a job.
    max_wait_seconds: u32,
}

impl Default for LocalJobs {
    fn default() -> Self {
        Self { max_concurrent_jobs_per_owner: 10, max_wait_seconds: 600 }
    }
}

impl Plugin for LocalJobs {
    const NAME: &'static str = "jobs-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Jobs>::KEY];
    type Config = Self;
    type Needs = Use<dyn Sessions>;

    async fn start(ctx: Ctx, sessions: Self::Needs, jobs: Self) -> Result<(), Fault> {
        sessions.enforce::<Started>(&ctx)?;
        ctx.provide::<dyn Jobs>(Arc::new(jobs))?;
        Ok(())
    }
}

type Table = Mutex<Vec<Arc<JobHandle>>>;

#[async_trait::async_trait]
impl Jobs for LocalJobs {
    async fn settle(&self, agent: &Agent) {
        use seam_session::{TurnEnd, TurnEndReason};
        let mut patience = std::time::Duration::from_secs(self.max_wait_seconds.into());
        loop {
            agent.quiet().await;
            let has_ended_well = matches!(
                agent.session().latest(),
                Some(TurnEnd { reason: TurnEndReason::Completed, .. })
            );
            let is_going = |job: &Arc<JobHandle>| job.is_overdue() && !job.reported.is_cancelled();
            match self.list(agent).into_iter().find(is_going).filter(|_| has_ended_well) {
                Some(job) => {
                    let (label, began) = (text::excerpt(&job.label, 80), std::time::Instant::now());
                    agent.ctx().warn(format!(
                        "waiting up to {} s for the job {} ({label})",
                        patience.as_secs(),
                        job.id
                    ));
                    if tokio::time::timeout(patience, job.reported.cancelled()).await.is_err() {
                        return agent.quiet().await;
                    }
                    patience = patience.saturating_sub(began.elapsed());
                }
                // One may have ended just as the agent fell quiet, and have woken it.
                None if futures::FutureExt::now_or_never(agent.quiet()).is_none() => {}
                None => return,
            }
        }
    }

    fn check_room(&self, agent: &Agent) -> Result<(), Fault> {
        let running = self.list(agent).iter().filter(|job| !job.state().status.is_over()).count();
        if running >= self.max_concurrent_jobs_per_owner {
            return Err(format!(
                "{running} jobs are running, which is the limit; end one with job_kill"
            )
            .into());
        }
        Ok(())
    }

    fn add(
        &self,
        agent: &Agent,
        kind: &str,
        label: &str,
        job: Box<dyn Job>,
    ) -> Result<Arc<JobHandle>, Fault> {
        self.check_room(agent)?;
        // Derived from the log, so that ids are unique across resumes and alike in a replay.
        let number = agent.session().read(Started::count) + 1;
        let id = format!("{kind}-{:016x}", number.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        agent.session().append(&JobStart { id: id.clone(), label: label.into() })?;
        let handle = Arc::new(JobHandle::new(id, kind, label, job));
        agent.session().local::<Table>().lock().push(handle.clone());

        let (owner, job) = (agent.clone(), handle.clone());
        agent.ctx().spawn("job", |_| async move {
            let _until_told = job.reported.clone().drop_guard();
            let is_news = job.run(&owner.ctx().closing()).await;
            owner.session().append(&JobEnd { id: job.id.clone(), status: job.state().status })?;
            if is_news {
                owner.ctx().emit(&JobUnattended { agent: owner.clone(), job });
            }
            Ok(())
        })?;
        Ok(handle)
    }

    fn list(&self, agent: &Agent) -> Vec<Arc<JobHandle>> {
        agent.session().local::<Table>().lock().clone()
    }
}
