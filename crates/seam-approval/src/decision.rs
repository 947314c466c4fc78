//! What the log says of how a question was answered.

use std::collections::BTreeMap;

use seam_session::CallId;
use serde::{Deserialize, Serialize};

/// How a call was settled.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// By rules.
    Allowed,
    /// For this call.
    AllowedOnce,
    /// Until the session's mode is set again, or it is resumed.
    AllowedForSession,
    /// In every session of the workspace.
    AllowedAlways,
    /// By a person, a rule or the policy.
    Rejected,
    /// The turn was stopped first.
    Cancelled,
    /// Nobody could be asked.
    Unavailable,
}

/// A question has its answer. Only the provider knows the type of a rule's verdict.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decided<V = serde_json::Value> {
    /// The call that has waited.
    pub call_id: CallId,
    /// The answer.
    pub outcome: Outcome,
    /// What the person said in rejecting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What they have allowed from now on.
    #[serde(default = "BTreeMap::new", skip_serializing_if = "BTreeMap::is_empty")]
    pub rules: BTreeMap<String, V>,
}

impl<V: Serialize + serde::de::DeserializeOwned + Send + 'static> seam_session::LogEvent
    for Decided<V>
{
    const TYPE: &'static str = "approval/decided";
}
