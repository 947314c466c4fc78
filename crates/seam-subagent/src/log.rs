//! What a parent's log says of its children.

use std::path::PathBuf;

use seam_agent::ModelSelected;
use seam_session::{Failure, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How a child is set up. What is left out is as the parent has it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Brief {
    /// The provider.
    #[serde(rename = "mode")]
    pub provider: String,
    /// What it is for, in a few words.
    pub label: String,
    /// Where it starts.
    pub cwd: Option<PathBuf>,
    /// Its model.
    pub model: ModelSelected,
    /// Its preset.
    pub preset: Option<String>,
    /// Whether it gets a git worktree of its own.
    pub worktree: bool,
    /// A JSON Schema that its answer must fit.
    pub schema: Option<Value>,
}

impl Brief {
    /// A child like its parent.
    pub fn new(provider: &str, label: &str) -> Self {
        Self { provider: provider.into(), label: text::excerpt(label, 200), ..Self::default() }
    }
}

/// A child's last word.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Its last message.
    pub text: String,
    /// With a schema, the value that fits it.
    pub value: Option<Value>,
}

/// A child has been created.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildCreated {
    /// Its id; for a child in this process, its session's.
    pub child_id: SessionId,
    /// Its set-up.
    #[serde(flatten)]
    pub brief: Brief,
}

/// A child that keeps no log here has been given a prompt, or has done something.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildProgress {
    /// Its id.
    pub child_id: SessionId,
    /// `prompt`, or the child's own word for it.
    pub kind: String,
    /// What it was.
    pub text: String,
}

/// A child has stopped. A message can start it again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildSettled {
    /// Its id.
    pub child_id: SessionId,
    /// How.
    pub outcome: Result<Answer, Failure>,
}

seam_session::log_events!(
    ChildCreated => "subagent/catalog",
    ChildProgress => "subagent/progress",
    ChildSettled => "subagent/settled"
);
