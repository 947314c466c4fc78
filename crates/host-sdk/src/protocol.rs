//! The messages, and their JSON Schema.

use std::num::NonZeroU64;
use std::path::PathBuf;

use schemars::{JsonSchema, SchemaGenerator};
use seam_agent::ModelSelected;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Initialize {
    /// The absolute workspace of new sessions.
    pub(crate) cwd: PathBuf,
    pub(crate) provider: String,
    pub(crate) model: String,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) max_tokens: Option<NonZeroU64>,
    /// The permission preset of new sessions, such as `read-only`.
    pub(crate) permission: Option<String>,
    #[serde(default)]
    pub(crate) capabilities: Capabilities,
}

impl Initialize {
    pub(crate) fn selection(&self) -> ModelSelected {
        ModelSelected {
            provider: Some(self.provider.clone()),
            model: Some(self.model.clone()),
            reasoning_effort: self.reasoning_effort.clone(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Command {
    pub(crate) session_id: String,
    /// A slash command, such as `/permission read-only`.
    pub(crate) line: String,
}

/// The additions that the client understands.
#[derive(Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Capabilities {
    /// It wants `session.delta`.
    pub(crate) deltas: bool,
    /// It answers `approval/request`.
    pub(crate) approvals: bool,
    /// It answers `question/request`.
    pub(crate) questions: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Named {
    pub(crate) session_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Prompt {
    pub(crate) session_id: String,
    pub(crate) content_blocks: Vec<Content>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(crate) enum Content {
    Text {
        text: String,
    },
    Image {
        /// The file in base64. Its type is read from its content.
        data: String,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SetDirectory {
    pub(crate) session_id: String,
    /// Absolute, or relative to the current one.
    pub(crate) path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fork {
    pub(crate) session_id: String,
    /// How many turns to copy; by default all that have ended.
    pub(crate) turns: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Logged<'a> {
    pub(crate) session_id: &'a str,
    /// An entry of the session's log.
    #[schemars(with = "Value")]
    pub(crate) event: &'a RawValue,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StatusChanged<'a> {
    pub(crate) session_id: &'a str,
    #[schemars(extend("enum" = ["running", "idle"]))]
    pub(crate) status: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Delta<'a> {
    pub(crate) session_id: &'a str,
    #[schemars(extend("enum" = ["text", "reasoning"]))]
    pub(crate) kind: &'a str,
    pub(crate) text: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Family<'a> {
    pub(crate) parent_session_id: &'a str,
    pub(crate) child_session_id: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChildFinished<'a> {
    #[serde(flatten)]
    pub(crate) family: Family<'a>,
    pub(crate) provider: &'a str,
    pub(crate) agent_id: &'a str,
    #[schemars(extend("enum" = ["ok", "error"]))]
    pub(crate) status: &'a str,
    pub(crate) stop_reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_assistant_message: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ApprovalWanted<'a> {
    pub(crate) session_id: &'a str,
    /// The call: `callId`, `tool`, `arguments`, `action`, `declared`, `diff`, `reason`, `sandbox`, `choices`, `rules`.
    #[schemars(with = "Value")]
    pub(crate) request: &'a seam_approval::ApprovalPrompt,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AnswersWanted<'a> {
    pub(crate) session_id: &'a str,
    pub(crate) questions: &'a [seam_question::Question],
}

#[derive(Deserialize)]
pub(crate) struct Answers {
    pub(crate) answers: Vec<seam_question::UserAnswer>,
}

/// The schema of each method's parameters, under its name in `$defs`.
pub(crate) fn schema() -> Value {
    let settings = schemars::generate::SchemaSettings::draft2020_12();
    let mut generator = settings.with(|it| it.inline_subschemas = true).into_generator();
    let of: &mut SchemaGenerator = &mut generator;
    let nothing = json!({ "type": "object" });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The parameters of the dsh SDK protocol",
        "$defs": {
            "initialize": of.subschema_for::<Initialize>(),
            "session/prompt": of.subschema_for::<Prompt>(),
            "session/steer": of.subschema_for::<Prompt>(),
            "session/command": of.subschema_for::<Command>(),
            "session/resume": of.subschema_for::<Named>(),
            "session/wait": of.subschema_for::<Named>(),
            "session/cancel": of.subschema_for::<Named>(),
            "session/close": of.subschema_for::<Named>(),
            "session/fork": of.subschema_for::<Fork>(),
            "session/list": nothing,
            "session/working-directory/get": of.subschema_for::<Named>(),
            "session/working-directory/set": of.subschema_for::<SetDirectory>(),
            "shutdown": nothing,
            "session.event": of.subschema_for::<Logged>(),
            "session.status": of.subschema_for::<StatusChanged>(),
            "session.delta": of.subschema_for::<Delta>(),
            "subagent.started": of.subschema_for::<Family>(),
            "subagent.finished": of.subschema_for::<ChildFinished>(),
            "question/request": of.subschema_for::<AnswersWanted>(),
            "approval/request": of.subschema_for::<ApprovalWanted>(),
        },
    })
}
