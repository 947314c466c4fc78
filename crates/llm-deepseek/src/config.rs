//! The row's settings.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use seam_llm::RetryPolicy;
use seam_wire::Modality;
use serde::Deserialize;

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The name of the variable that holds the API key.
    pub(crate) api_key_env: String,
    /// A shell command that prints the key, in place of `apiKeyEnv`.
    pub(crate) api_key_command: Option<String>,
    /// The API's root; by default `DEEPSEEK_BASE_URL`, or else DeepSeek's own.
    #[serde(rename = "baseURL", deserialize_with = "http_client::web_address")]
    #[schemars(with = "Option<String>")]
    pub(crate) base_url: Option<String>,
    /// The protocol; by default Messages if the root ends in `/anthropic`, or else chat completions.
    pub(crate) api: Option<Api>,
    /// Whether the model thinks before it answers.
    pub(crate) thinking: Thinking,
    /// How hard it thinks.
    pub(crate) reasoning_effort: Effort,
    /// The most output tokens of one reply.
    pub(crate) max_tokens: NonZeroU64,
    /// The window of a model that `models` does not give one for.
    pub(crate) default_context_window: NonZeroU64,
    /// The models, with their own limits. Any other id is passed on too.
    pub(crate) models: Vec<Model>,
    /// How long the stream may be silent.
    pub(crate) stream_idle_timeout_ms: NonZeroU64,
    /// Which failed requests are sent again, and when.
    pub(crate) retry_policy: RetryPolicy,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Model {
    /// The id that the API knows it by.
    pub(crate) id: String,
    /// The most tokens of input and output together.
    pub(crate) context_window: Option<NonZeroU64>,
    /// The most output tokens of one reply.
    pub(crate) max_tokens: Option<NonZeroU64>,
    /// What it can read.
    pub(crate) input_modalities: Option<Vec<Modality>>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Api {
    OpenaiCompletions,
    AnthropicMessages,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Thinking {
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Effort {
    Off,
    Low,
    High,
    Max,
}

impl Effort {
    pub(crate) fn name(self) -> &'static str {
        ["off", "low", "high", "max"][self as usize]
    }
}

impl Default for Config {
    fn default() -> Self {
        let positive = |number| NonZeroU64::new(number).unwrap_or(NonZeroU64::MIN);
        Self {
            api_key_env: "DEEPSEEK_API_KEY".into(),
            api_key_command: None,
            base_url: None,
            api: None,
            thinking: Thinking::Enabled,
            reasoning_effort: Effort::High,
            max_tokens: positive(256_000),
            default_context_window: positive(1_000_000),
            models: Vec::new(),
            stream_idle_timeout_ms: positive(300_000),
            retry_policy: RetryPolicy::default(),
        }
    }
}
