//! One job and its state.

use kernel::CancellationToken;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::Job;

/// Where a job is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    /// It is at work.
    Running,
    /// It has been asked to end.
    Stopping,
    /// It ended well.
    Completed,
    /// It ended because it was asked to.
    Killed,
    /// It ended badly.
    Failed,
}

impl JobStatus {
    /// Whether the job has ended.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Running | Self::Stopping)
    }
}

impl std::fmt::Display for JobStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A job's status, with the job's own words on its end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct JobState {
    /// The status.
    pub status: JobStatus,
    /// Set once it is over.
    pub detail: Option<String>,
}

/// A job that [`Jobs`](crate::Jobs) has taken charge of.
pub struct JobHandle {
    /// Its id, unique in the session.
    pub id: String,
    /// What kind of work it is.
    pub kind: String,
    /// What it does.
    pub label: String,
    /// Fires once it has ended and its agent has been told.
    pub reported: CancellationToken,
    job: Box<dyn Job>,
    state: watch::Sender<JobState>,
}

impl JobHandle {
    /// A handle on a job that has just started.
    pub fn new(id: String, kind: &str, label: &str, job: Box<dyn Job>) -> Self {
        let state = watch::Sender::new(JobState { status: JobStatus::Running, detail: None });
        Self {
            id,
            kind: kind.into(),
            label: label.into(),
            reported: CancellationToken::new(),
            job,
            state,
        }
    }

    /// See [`Job::is_overdue`].
    pub fn is_overdue(&self) -> bool {
        self.job.is_overdue()
    }

    /// Its state now.
    pub fn state(&self) -> JobState {
        self.state.borrow().clone()
    }

    /// Its output since the last call.
    pub fn take_output(&self) -> String {
        self.job.take_output()
    }

    /// See [`Job::recent_output`].
    pub fn recent_output(&self) -> String {
        self.job.recent_output()
    }

    /// Waits for its end. A job that is being waited for is not announced as unattended.
    pub async fn ended(&self) {
        // The sender lives in `self`, so the wait cannot fail.
        let _ = self.state.subscribe().wait_for(|state| state.status.is_over()).await;
    }

    /// Waits until it has printed `text`, or has ended.
    pub async fn printed(&self, text: &str) {
        let mut ended = std::pin::pin!(self.ended());
        while !self.job.has_printed(text)
            && tokio::time::timeout(std::time::Duration::from_millis(20), &mut ended).await.is_err()
        {
        }
    }

    /// Asks it to end. Returns `false` if it has already.
    pub fn kill(&self) -> bool {
        let was_going = self.state.send_if_modified(|state| {
            let is_going = !state.status.is_over();
            state.status = if is_going { JobStatus::Stopping } else { state.status };
            is_going
        });
        if was_going {
            self.job.kill();
        }
        was_going
    }

    /// Follows the job to its end. Returns whether that comes as news to the agent.
    pub async fn run(&self, closing: &CancellationToken) -> bool {
        let outcome = self.job.ended().await;
        let was_asked = closing.is_cancelled() || self.state().status == JobStatus::Stopping;
        let is_news = !was_asked && self.state.receiver_count() == 0;
        let (status, detail) = match outcome {
            Ok(detail) | Err(detail) if was_asked => (JobStatus::Killed, detail),
            Ok(detail) => (JobStatus::Completed, detail),
            Err(detail) => (JobStatus::Failed, detail),
        };
        self.state.send_replace(JobState { status, detail: Some(detail) });
        is_news
    }
}
