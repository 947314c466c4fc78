//! What a host can require of a turn before it ends.

use seam_session::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Agent;

/// Holds an agent's answers to a JSON Schema.
pub trait StructuredAnswers: Send + Sync + 'static {
    /// Says what is wrong with `schema`, if anything is.
    fn check(&self, schema: &Value) -> Result<(), Failure>;

    /// From now on a turn of `agent` either logs an [`AnswerAccepted`] or fails.
    fn require(&self, agent: &Agent, schema: &Value) -> Result<(), Failure>;
}

impl kernel::Service for dyn StructuredAnswers {
    const KEY: &'static str = "structuredAnswers";
}

/// The turn's answer fits the schema.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AnswerAccepted {
    /// The answer.
    pub value: Value,
}

seam_session::log_events!(AnswerAccepted => "answer/accepted");

/// Keeps agents going until an objective is met.
pub trait Goals: Send + Sync + 'static {
    /// Sets the user's goal. With a `check`, it is met only when that command succeeds.
    fn set(&self, agent: &Agent, objective: &str, check: Option<&str>)
    -> Result<(), kernel::Fault>;
}

impl kernel::Service for dyn Goals {
    const KEY: &'static str = "goals";
}

/// Plan mode is on or off from here on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanModeSet {
    /// Whether it is on.
    pub active: bool,
}

seam_session::log_events!(PlanModeSet => "plan/mode");
