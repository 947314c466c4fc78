//! Messages, in a form that belongs to no provider.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{CallId, MessageId};

/// One message of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Message {
    /// Its id.
    pub id: MessageId,
    /// Who speaks.
    pub role: Role,
    /// What is said.
    pub content: Vec<Block>,
    /// Where it came from. The model does not see this.
    pub source: Source,
    /// For a tool result, the call that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<CallId>,
    /// For a tool result, whether the call failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_error: Option<bool>,
}

/// Who speaks in a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The system prompt.
    System,
    /// A person, or the harness on its own account.
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
}

/// A part of a [`Message`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Block {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// The model's thinking.
    Reasoning {
        /// The text; empty if the provider hides it.
        text: String,
        /// What the provider wants back with it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seal: Option<Seal>,
    },
    /// A picture, whose bytes are stored apart from the log.
    Image {
        /// Which one.
        attachment: Attachment,
    },
    /// The model's request to run a tool.
    ToolCall(ToolCall),
    /// A kind that this version does not know. It stays in the log and is not sent.
    #[serde(other)]
    Unknown,
}

impl Block {
    /// A text block.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// The text blocks of `content`, joined.
    pub fn text_of(content: &[Self]) -> String {
        let texts = content.iter().filter_map(|block| match block {
            Self::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

/// A provider's signature or encrypted form of some reasoning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    /// What only the wire that read it understands.
    pub data: Value,
    /// A fingerprint of the model and all that it had been shown. The seal holds only there.
    #[serde(default)]
    pub context: String,
}

impl Seal {
    /// A seal that is not bound to a context yet.
    pub fn new(data: Value) -> Self {
        Self { data, context: String::new() }
    }
}

/// A stored image.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    /// `sha256:` and the hash of its bytes in hex.
    pub attachment_id: String,
    /// Its format, such as `image/png`.
    pub media_type: String,
    /// Its width in pixels.
    pub width: u32,
    /// Its height in pixels.
    pub height: u32,
    /// Its size.
    pub bytes: u64,
}

/// The model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: CallId,
    /// The tool.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
}

/// Where a message came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// `user` for a person, `model`, `tool`, or a name for what the harness adds.
    pub kind: String,
    /// Whatever else the author wants to keep.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Source {
    /// The detail that marks a tool's result as instructions, which pruning leaves whole.
    pub const STANDING: &str = "standing";

    /// The detail with a line for the user, of a notice whose effect they would not understand.
    pub const TOLD: &str = "told";

    /// A source with no details.
    pub fn new(kind: &str) -> Self {
        Self { kind: kind.into(), details: Map::new() }
    }

    /// Adds a detail.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }
}

impl Message {
    /// A message with a fresh id.
    pub fn new(role: Role, source: Source, content: Vec<Block>) -> Self {
        Self { id: MessageId::random(), role, content, source, tool_call_id: None, is_error: None }
    }

    /// What a person says.
    pub fn user(text: impl Into<String>) -> Self {
        Self::notice(Source::new("user"), text)
    }

    /// What the harness tells the model, in the user's role.
    pub fn notice(source: Source, text: impl Into<String>) -> Self {
        Self::new(Role::User, source, vec![Block::text(text)])
    }

    /// The answer to a tool call.
    pub fn tool_result(call: &CallId, content: Vec<Block>, is_error: bool) -> Self {
        let message =
            Self::new(Role::Tool, Source::new("tool").with("callId", call.as_str()), content);
        Self { tool_call_id: Some(call.clone()), is_error: Some(is_error), ..message }
    }

    /// Its text blocks, joined.
    pub fn text(&self) -> String {
        Block::text_of(&self.content)
    }

    /// Its reasoning blocks.
    pub fn reasoning(&self) -> impl Iterator<Item = &str> {
        self.content.iter().filter_map(|block| match block {
            Block::Reasoning { text, .. } if !text.is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    /// Its tool calls.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolCall(call) => Some(call),
            _ => None,
        })
    }
}
