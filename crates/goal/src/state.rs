//! A goal, as the log has it.

use kernel::Fault;
use seam_session::Session;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Active,
    Paused,
    Blocked,
    Complete,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Goal {
    pub(crate) id: String,
    pub(crate) revision: u64,
    pub(crate) objective: String,
    pub(crate) phase: Phase,
    #[serde(default)]
    pub(crate) rounds_started: u32,
    pub(crate) max_goal_rounds: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) check: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) blocked_reason: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Changed {
    pub(crate) operation: String,
    pub(crate) goal: Option<Goal>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Checked {
    pub(crate) passed: bool,
}

seam_session::log_events!(Changed => "goal/change", Checked => "goal/check");

impl Goal {
    pub(crate) fn new(
        session: &Session,
        objective: String,
        check: Option<String>,
        max_goal_rounds: u32,
    ) -> Self {
        // Derived from the log, so that a replay makes the same.
        let id = format!("goal-{}", session.step().turn.max(1));
        Self {
            id,
            revision: 1,
            objective,
            phase: Phase::Active,
            rounds_started: 0,
            max_goal_rounds,
            check,
            blocked_reason: None,
        }
    }

    pub(crate) fn of(session: &Session) -> Option<Self> {
        session.latest::<Changed>()?.goal
    }

    /// The goal, if it may drive turns: it has been set or taken up in this run, or it has a check
    /// of the user's, which a restart must not turn into a success.
    pub(crate) fn armed(session: &Session) -> Option<Self> {
        let is_owed = |goal: &Self| goal.check.is_some() && goal.phase == Phase::Active;
        session
            .latest_of_this_run::<Changed>()
            .map_or_else(|| Self::of(session).filter(is_owed), |changed| changed.goal)
    }

    pub(crate) fn log(self, session: &Session, operation: &str) -> Result<Self, Fault> {
        session.append(&Changed { operation: operation.into(), goal: Some(self.clone()) })?;
        Ok(self)
    }

    pub(crate) fn moved_to(self, phase: Phase, blocked_reason: Option<String>) -> Self {
        Self { phase, blocked_reason, revision: self.revision + 1, ..self }
    }
}
