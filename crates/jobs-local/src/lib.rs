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
}

impl Default for LocalJobs {
    fn default() -> Self {
        Self { max_concurrent_jobs_per_owner: 10 }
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

impl Jobs for LocalJobs {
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
