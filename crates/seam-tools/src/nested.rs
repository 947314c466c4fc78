//! What is logged of the calls that a tool makes. The model does not see them.

use seam_session::{CallId, CallStatus, Declaration};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool has begun a call of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NestedStarted {
    /// The call that makes it.
    pub parent_call_id: CallId,
    /// Its own id.
    pub call_id: CallId,
    /// Its tool.
    pub name: String,
    /// Its arguments.
    pub arguments: Value,
    /// What it does, as its tool says.
    #[serde(default)]
    pub declared: Declaration,
}

/// Such a call has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NestedEnded {
    /// The call that made it.
    pub parent_call_id: CallId,
    /// Its own id.
    pub call_id: CallId,
    /// Whether it failed.
    pub is_error: bool,
    /// How it has ended; logs of version 0.1.0 lack this.
    #[serde(default)]
    pub status: Option<CallStatus>,
    /// The start of its result's text.
    pub text: String,
}

seam_session::log_events!(NestedStarted => "tool/nested-call", NestedEnded => "tool/nested-result");
