//! A session as it is now.

use std::path::PathBuf;

use seam_agent::Target;
use seam_jobs::JobState;
use seam_llm::{Budget, CallConfig, Spend};
use seam_sandbox::{Mode, Network};
use seam_session::{MessageId, Seq, SessionId, TurnEndReason};

use crate::{Ask, Todo};

/// All that a host shows around a conversation.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct State {
    /// The number of entries that this follows from.
    pub next_seq: Seq,
    /// The folder that the user has given the session.
    pub workspace: PathBuf,
    /// The folder that relative paths start from.
    pub cwd: PathBuf,
    /// The model of the next request.
    pub model: CallConfig,
    /// How hard it thinks, if that is set or its default is known.
    pub effort: Option<String>,
    /// Whether the model was chosen for this session, rather than being the default.
    pub is_model_chosen: bool,
    /// The model's window, if its provider is known.
    pub context_window: Option<u64>,
    /// The tokens of the last request and its reply, unless a summary has replaced them.
    pub context_used: Option<u64>,
    /// The preset, if one was chosen.
    pub preset: Option<String>,
    /// What the agent may do.
    pub terms: Terms,
    /// What has been spent.
    pub spend: Spend,
    /// Whether plan mode is on.
    pub is_planning: bool,
    /// The checklist.
    pub todos: Vec<Todo>,
    /// The goal.
    pub goal: Option<Goal>,
    /// The user's messages that the model has not read, in the order in which it will.
    pub queued: Vec<Queued>,
    /// The jobs of this run, oldest first.
    pub jobs: Vec<Job>,
    /// The subagents that are at work.
    pub children: Vec<Child>,
    /// The reply that is being written.
    pub draft: Option<Draft>,
    /// Whether another terminal or a browser has it too, so that this host's leaving must not end it.
    pub is_shared: bool,
}

/// What a session's agent may do.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Terms {
    /// The profile that it last ran under, if that is logged.
    pub profile: Option<String>,
    /// Its permission preset, if the profile has such.
    pub permission: Option<String>,
    /// The sandbox mode of that preset.
    pub mode: Option<Mode>,
    /// The network, if it is not as the mode has it.
    pub network: Option<Network>,
    /// More folders that it may write in.
    pub folders: Vec<PathBuf>,
    /// Its own limits on spending.
    pub budget: Budget,
}

/// What the agent works towards.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Goal {
    /// In the user's or the model's words.
    pub objective: String,
    /// `active`, `paused`, `blocked` or `complete`.
    pub phase: String,
    /// The command that tells whether it is met.
    pub check: Option<String>,
}

/// A message that waits.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Queued {
    /// Its id.
    pub id: MessageId,
    /// When it will be read.
    pub target: Target,
    /// The start of its words.
    pub excerpt: String,
}

/// Work in the background.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Job {
    /// Its id.
    pub id: String,
    /// What it does.
    pub label: String,
    /// How far it is.
    pub state: JobState,
}

/// A subagent.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Child {
    /// Its id.
    pub id: SessionId,
    /// What it is for.
    pub label: String,
}

/// A reply so far.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Draft {
    /// The length of the log when it was asked for.
    pub as_of: Seq,
    /// The thinking.
    pub reasoning: String,
    /// The answer.
    pub text: String,
}

/// What a session that is in memory is doing.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Activity {
    /// Whether a turn or a command runs.
    pub is_running: bool,
    /// What waits for the user, oldest first.
    pub asks: Vec<Ask>,
}

/// A session that has no more work.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Rest {
    /// How the turn of the last queued message has ended, unless that message was discarded.
    pub reason: Option<TurnEndReason>,
    /// The length of its log.
    pub next_seq: Seq,
    /// The jobs that still run.
    pub jobs: Vec<Job>,
}

/// What a user can choose from.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Choices {
    /// The models whose provider lacks nothing.
    pub models: Vec<seam_llm::UsableModel>,
    /// The permission presets, from the one that allows the least.
    pub permissions: Vec<String>,
}
