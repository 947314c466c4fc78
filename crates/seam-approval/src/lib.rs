//! Approval of tool calls. The [`Approval`] service sees every call, applies the user's rules and
//! logs the outcome; a UI answers by listening for [`ApprovalRequest`]. Anything but a clear yes
//! is a no.

mod decision;
mod invariant;
mod request;

use async_trait::async_trait;
use kernel::CancellationToken;
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_session::CallId;
use seam_tools::Declaration;
use serde::{Deserialize, Serialize};

pub use decision::{Decided, Outcome};
pub use request::{Action, Answer, ApprovalPrompt, ApprovalRequest, Span};

/// What a write would make of a file, given its content or `None` if it is new.
pub type Rewrite<'a> = &'a (dyn Fn(Option<&[u8]>) -> Option<Vec<u8>> + Sync);

/// One reason to ask before a call runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Concern {
    /// The reason, for a person.
    pub reason: String,
    /// Whether it is the sandbox's, about the wider mode that the call asks for.
    pub is_escalation: bool,
}

impl Concern {
    /// The reason of each.
    pub fn reasons(all: &[Self]) -> Vec<String> {
        all.iter().map(|concern| concern.reason.clone()).collect()
    }
}

/// A call that no guard has denied.
pub struct Review<'a> {
    /// Whose call.
    pub agent: &'a Agent,
    /// Its id.
    pub call_id: &'a CallId,
    /// Its tool.
    pub tool: &'a str,
    /// Its arguments, exactly as they will be used.
    pub arguments: &'a serde_json::Value,
    /// What it does.
    pub declared: &'a Declaration,
    /// For a call that writes one file, its effect.
    pub rewrite: Rewrite<'a>,
    /// Why guards and listeners want consent; empty if none does.
    pub concerns: &'a [Concern],
    /// The turn's cancellation.
    pub cancel: &'a CancellationToken,
}

/// The outcome of a [`Review`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    /// The call needs no consent.
    Pass,
    /// It has the consent that it needs, from a person or from their rule.
    Approved,
    /// It may not run; the text tells the model why.
    Refused(String),
    /// The turn was cancelled first.
    Cancelled,
}

/// Why there is no consent where no host can ask.
pub const NOBODY: &str = "nobody is available to give it";

impl Ruling {
    /// The refusal of a call that needs consent for `reason`, and lacks it for `cause`.
    pub fn without_consent(reason: &str, cause: &str) -> Self {
        Self::Refused(format!("this call needs approval ({reason}) and did not run: {cause}"))
    }

    /// The refusal of a call that needs consent for `reason`, with nobody to ask.
    pub fn unanswered(reason: &str) -> Self {
        Self::without_consent(reason, NOBODY)
    }
}

/// Decides which calls may run.
#[async_trait]
pub trait Approval: Send + Sync + 'static {
    /// Applies the rules, and asks if need be. A fault on the way is a refusal.
    async fn review(&self, call: Review<'_>) -> Ruling;

    /// The same for a connection that `call` has begun. A listed host needs no consent.
    async fn review_host(
        &self,
        call: Review<'_>,
        host: &seam_sandbox::Host,
        is_listed: bool,
    ) -> Ruling;

    /// The rules that "always" has saved, each with its workspace.
    async fn saved(&self) -> Result<Vec<(std::path::PathBuf, String)>, kernel::Fault> {
        Ok(Vec::new())
    }

    /// Takes one of them back.
    async fn forget(
        &self,
        _workspace: std::path::PathBuf,
        _rule: String,
    ) -> Result<(), kernel::Fault> {
        Err("this provider saves no answers".into())
    }

    /// Whether a rule forbids every command.
    fn forbids_commands(&self) -> bool {
        false
    }

    /// The policy of a session that has logged none in this run.
    fn default_policy(&self) -> Policy;
}

impl kernel::Service for dyn Approval {
    const KEY: &'static str = "approval";
}

/// Asks which restrictions the profile sets, each in a few words that are the same in every run. A
/// session logs them, and does not go on under another profile that lacks one.
pub struct RestrictionsWanted(pub Vec<String>);

impl kernel::Event for RestrictionsWanted {
    const NAME: &'static str = "policy/restrictions";
    type Mode = kernel::Waterfall;
    type Out = Vec<String>;
}

/// Asks for a digest of the code that this row runs, if that is the user's own. Two profiles can
/// give one id to different guards.
pub struct CodeWanted(pub String);

impl kernel::Event for CodeWanted {
    const NAME: &'static str = "policy/code";
    type Mode = kernel::Bail;
    type Out = String;
}

/// What happens to a call that needs consent, and has none from a rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// A person is asked.
    #[default]
    Ask,
    /// The same, and every edit and command needs consent.
    Always,
    /// It is rejected without asking.
    Never,
}

/// The session's policy, until it is set again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PolicySet {
    /// The policy.
    pub policy: Policy,
}

seam_session::log_events!(PolicySet => "approval/policy");
