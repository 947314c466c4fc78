//! Where a model is, and how its server departs from the standard.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use seam_attachments::Attachments;
use serde::Deserialize;
use serde_json::{Value, json};

/// Where and how to reach a model. It has no `Debug`: it holds the key.
#[derive(Clone)]
#[non_exhaustive]
pub struct Endpoint {
    /// The name of the wire.
    pub api: String,
    /// The URL that the wire's path is added to.
    pub base_url: String,
    /// The base URL's query, which follows the wire's path.
    pub query: Option<String>,
    /// The API key, if the provider needs one.
    pub key: Option<String>,
    /// A shell command that prints the key, and outranks `key`.
    pub key_command: Option<String>,
    /// More headers. They replace the wire's own of the same name.
    pub headers: Vec<(String, String)>,
    /// How long the stream may be silent.
    pub idle_timeout: Duration,
    /// How this provider departs from the wire's standard.
    pub quirks: Quirks,
    /// Where images are loaded from. The transport sets it.
    pub attachments: Option<Arc<dyn Attachments>>,
}

impl Endpoint {
    /// An endpoint with no key and no quirks.
    pub fn new(api: &str, base_url: &str) -> Self {
        let mut parts = base_url.trim().splitn(2, '?');
        Self {
            api: api.into(),
            base_url: parts.next().unwrap_or_default().trim_end_matches('/').into(),
            query: parts.next().map(Into::into),
            key: None,
            key_command: None,
            headers: Vec::new(),
            idle_timeout: Duration::from_secs(300),
            quirks: Quirks::default(),
            attachments: None,
        }
    }

    /// The key as an `authorization` header, or nothing.
    pub fn bearer(&self) -> Vec<(String, String)> {
        self.key.iter().map(|key| ("authorization".into(), format!("Bearer {key}"))).collect()
    }
}

/// How a model's server departs from its wire's standard.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Quirks {
    /// How the effort is spelled.
    pub thinking: ThinkingFormat,
    /// Every earlier reply must come back with its reasoning, signed or not, if only an empty one.
    pub replays_reasoning: bool,
    /// The model can see images.
    pub takes_images: bool,
    /// The output limit is called `max_completion_tokens`.
    pub limits_completion_tokens: bool,
    /// The server refuses `stream_options`.
    pub lacks_stream_options: bool,
    /// The server caches only what a request marks, and for this long.
    pub cache: CacheRetention,
    /// The server finds a session's cache by a `prompt_cache_key`.
    pub takes_cache_key: bool,
    /// A call's id has to be nine letters or digits.
    pub needs_short_call_ids: bool,
    /// A result has to name its tool.
    pub needs_result_names: bool,
    /// No user message may follow a result.
    pub needs_reply_after_results: bool,
    /// Earlier reasoning comes back as text.
    pub replays_reasoning_as_text: bool,
    /// The server refuses `reasoning_effort` beside its switch for thinking.
    pub lacks_effort_levels: bool,
    /// Arguments for the chat template, in which `{"$var": …}` stands for the effort.
    pub template_arguments: serde_json::Map<String, Value>,
    /// The tokens of thinking for each effort, where they differ from the usual ones.
    pub thinking_budgets: std::collections::BTreeMap<String, u64>,
    /// The model is served by Vertex AI, which has its own paths and sign-in.
    pub is_on_vertex: bool,
    /// The window that the server is to load the model with.
    pub window: Option<u64>,
}

/// How a request says how hard to think.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ThinkingFormat {
    /// The wire's own way.
    #[default]
    #[serde(alias = "openai")]
    Standard,
    /// A `thinking` switch beside the effort.
    #[serde(alias = "ant-ling")]
    Deepseek,
    /// `reasoning.enabled`, and the effort.
    Together,
    /// A `thinking` switch that keeps earlier reasoning, with no levels.
    Zai,
    /// `thinking` with the effort as its value.
    StringThinking,
    /// `chat_template_kwargs`, as `chatTemplateKwargs` gives them.
    ChatTemplate,
    /// `reasoning.effort`.
    Openrouter,
    /// `enable_thinking`, with no levels.
    Qwen,
    /// `chat_template_kwargs.enable_thinking`, with no levels.
    QwenChatTemplate,
    /// A number of tokens, as Claude before 4.6 and Gemini before 3 take.
    Budget,
}

/// How long a marked prefix is cached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CacheRetention {
    /// Nothing is marked.
    #[default]
    None,
    /// Five minutes.
    Short,
    /// An hour, at a higher price.
    Long,
}

impl CacheRetention {
    /// The value of a `cache_control` field.
    pub fn marker(self) -> Option<Value> {
        match self {
            Self::None => None,
            Self::Short => Some(json!({ "type": "ephemeral" })),
            Self::Long => Some(json!({ "type": "ephemeral", "ttl": "1h" })),
        }
    }
}

/// A kind of input, as configs name it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    /// Text.
    Text,
    /// Images.
    Image,
}
