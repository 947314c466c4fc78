//! Background jobs. A tool hands any [`Job`] to [`Jobs`]; other plugins list, read and kill it
//! without knowing what it is.

mod handle;
mod invariant;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Emit, Event, Fault};
use seam_agent::Agent;

pub use handle::{JobHandle, JobState, JobStatus};

/// Work in the background. It must end when its agent does.
#[async_trait]
pub trait Job: Send + Sync + 'static {
    /// Waits for the end. Both sides give a few words on it, such as the exit code.
    async fn ended(&self) -> Result<String, String>;

    /// The output since the last call, bounded in size.
    fn take_output(&self) -> String;

    /// The end of its output, for a person. It takes nothing away.
    fn recent_output(&self) -> String {
        String::new()
    }

    /// Whether the output that has not been taken yet has this text.
    fn has_printed(&self, _text: &str) -> bool {
        false
    }

    /// Asks it to end.
    fn kill(&self);

    /// Whether the model had meant to wait for it, and only a default limit has made it a job.
    fn is_overdue(&self) -> bool {
        false
    }
}

/// A job has ended by itself, and nobody was waiting for it.
pub struct JobUnattended {
    /// Whose job.
    pub agent: Agent,
    /// The job.
    pub job: Arc<JobHandle>,
}

impl Event for JobUnattended {
    const NAME: &'static str = "jobs/unattended";
    type Mode = Emit;
    type Out = ();
}

/// Keeps each agent's jobs.
#[async_trait]
pub trait Jobs: Send + Sync + 'static {
    /// Fails if `agent` cannot have another running job.
    fn check_room(&self, agent: &Agent) -> Result<(), Fault>;

    /// Takes charge of `job`. `kind` starts its id, and `label` says what it does.
    fn add(
        &self,
        agent: &Agent,
        kind: &str,
        label: &str,
        job: Box<dyn Job>,
    ) -> Result<Arc<JobHandle>, Fault>;

    /// Waits until `agent` is quiet and has heard of the end of each overdue job, within a bound.
    /// For an agent that is about to be closed.
    async fn settle(&self, agent: &Agent);

    /// The jobs of this run of `agent`'s session, oldest first.
    fn list(&self, agent: &Agent) -> Vec<Arc<JobHandle>>;
}

impl kernel::Service for dyn Jobs {
    const KEY: &'static str = "jobs";
}

impl dyn Jobs {
    /// As [`Jobs::add`], for a job that is not boxed.
    pub fn adopt(
        &self,
        agent: &Agent,
        kind: &str,
        label: &str,
        job: impl Job,
    ) -> Result<Arc<JobHandle>, Fault> {
        self.add(agent, kind, label, Box::new(job))
    }
}
