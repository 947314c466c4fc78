//! One provider's settings.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use seam_llm::RetryPolicy;
use seam_wire::{CacheRetention, Modality, Quirks, ThinkingFormat};
use serde::{Deserialize, Deserializer, de};

use crate::known::PROVIDERS;

/// Reads the providers and refuses one that could serve nothing, before any row has started.
pub(crate) fn usable<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<BTreeMap<String, Provider>, D::Error> {
    let providers = BTreeMap::<String, Provider>::deserialize(input)?;
    let known = || PROVIDERS.iter().map(|known| known.id);
    for (id, provider) in &providers {
        let flaw = if id.is_empty() || id.contains('/') {
            "needs an id with no `/`".into()
        } else if provider.base_url.is_none() && !known().any(|known| known == id) {
            format!("needs a `baseURL`{}", text::did_you_mean(id, known()))
        } else if provider.models.iter().any(|model| model.id.is_empty()) {
            "has a model with no `id`".into()
        } else {
            continue;
        };
        return Err(de::Error::custom(format!("provider `{id}` {flaw}")));
    }
    Ok(providers)
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Provider {
    /// The wire: `openai-completions` (the default), `openai-responses`, `anthropic-messages`,
    /// `google-generative-ai` or `ollama-chat`.
    pub(crate) api: Option<String>,
    /// The API's root.
    #[serde(rename = "baseURL", deserialize_with = "http_client::web_address")]
    #[schemars(with = "Option<String>")]
    pub(crate) base_url: Option<String>,
    /// The name of the credential that holds the key. A local server needs none.
    pub(crate) api_key_env: Option<String>,
    /// A shell command that prints the key. It runs once, and again when the key is refused.
    pub(crate) api_key_command: Option<String>,
    /// The kind of local server that it is, unless its port is the usual one.
    pub(crate) server: Option<crate::local::Server>,
    /// The tokens of thinking for each effort, for a model that takes a budget.
    pub(crate) thinking_budgets: BTreeMap<String, u64>,
    /// More headers for each request.
    pub(crate) headers: BTreeMap<String, String>,
    /// The models, with their own limits. Any other id is passed on too.
    pub(crate) models: Vec<Model>,
    /// The same, by id.
    pub(crate) model_overrides: BTreeMap<String, Model>,
    /// The effort, unless a session chooses one.
    pub(crate) reasoning: Option<String>,
    /// The window of a model that has none of its own.
    pub(crate) default_context_window: Option<NonZeroU64>,
    /// The output limit of a model that has none of its own.
    pub(crate) default_max_tokens: Option<NonZeroU64>,
    /// The input of a model that has none of its own.
    pub(crate) default_input: Option<Vec<Modality>>,
    /// How the server departs from its wire's standard.
    pub(crate) compat: Compat,
    /// How long a server that takes cache breakpoints keeps a prefix.
    pub(crate) cache_retention: Option<CacheRetention>,
    /// How long the stream may be silent.
    pub(crate) stream_idle_timeout_ms: Option<NonZeroU64>,
    /// Which failed requests are sent again, and when.
    pub(crate) retry_policy: RetryPolicy,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Model {
    /// The id that the API knows it by.
    pub(crate) id: String,
    /// The most tokens of input and output together.
    pub(crate) context_window: Option<NonZeroU64>,
    /// The most output tokens of one reply.
    pub(crate) max_tokens: Option<NonZeroU64>,
    /// What it can read.
    pub(crate) input: Option<Vec<Modality>>,
    /// The tool that it is offered for changing files.
    pub(crate) edit_format: Option<EditFormat>,
    /// The efforts that it has.
    pub(crate) reasoning_efforts: Option<Efforts>,
    /// How it departs from its provider.
    pub(crate) compat: Compat,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EditFormat {
    /// `edit`.
    Replace,
    /// `apply_patch`.
    Patch,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected `false`, or efforts such as `{off: null, high: high}`")]
pub(crate) enum Efforts {
    /// Whether it thinks at all.
    Any(bool),
    /// Each effort's name on the wire; with none, no effort is sent.
    Named(BTreeMap<String, Option<String>>),
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Compat {
    /// How the effort is spelled.
    thinking_format: Option<ThinkingFormat>,
    /// Whether an effort can be sent at all.
    pub(crate) supports_reasoning_effort: Option<bool>,
    /// Whether every earlier reply must come back with its reasoning.
    requires_reasoning_content_on_assistant_messages: Option<bool>,
    /// The name of the output limit in chat completions.
    max_tokens_field: Option<MaxTokensField>,
    /// Whether the server takes `stream_options`.
    supports_usage_in_streaming: Option<bool>,
    /// Asks a gateway for chat completions to cache.
    cache_control_format: Option<CacheControlFormat>,
    /// Whether a result has to name its tool.
    requires_tool_result_name: Option<bool>,
    /// Whether a user message may not follow a result.
    requires_assistant_after_tool_result: Option<bool>,
    /// Whether earlier reasoning comes back as text.
    requires_thinking_as_text: Option<bool>,
    /// The arguments of the `thinkingFormat` `chat-template`.
    chat_template_kwargs: Option<serde_json::Map<String, serde_json::Value>>,
    /// Whether the server can keep a cache for an hour.
    pub(crate) supports_long_cache_retention: Option<bool>,
    /// Whether the model takes a temperature.
    pub(crate) supports_temperature: Option<bool>,
    /// Whether a model on Messages takes an effort in place of a budget.
    force_adaptive_thinking: Option<bool>,
    /// Whether thinking with no signature comes back.
    allow_empty_signature: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CacheControlFormat {
    Anthropic,
}

impl Compat {
    pub(crate) fn apply_to(&self, quirks: &mut Quirks) {
        if let Some(format) = self.thinking_format {
            quirks.thinking = format;
            quirks.replays_reasoning |= format == ThinkingFormat::Deepseek;
        }
        for (set, quirk) in [
            (
                self.requires_reasoning_content_on_assistant_messages
                    .or(self.allow_empty_signature.filter(|it| *it)),
                &mut quirks.replays_reasoning,
            ),
            (self.requires_tool_result_name, &mut quirks.needs_result_names),
            (self.requires_assistant_after_tool_result, &mut quirks.needs_reply_after_results),
            (self.requires_thinking_as_text, &mut quirks.replays_reasoning_as_text),
            (self.supports_reasoning_effort.map(|it| !it), &mut quirks.lacks_effort_levels),
        ] {
            *quirk = set.unwrap_or(*quirk);
        }
        quirks.template_arguments.extend(self.chat_template_kwargs.clone().unwrap_or_default());
        if let Some(is_adaptive) = self.force_adaptive_thinking {
            quirks.thinking =
                if is_adaptive { ThinkingFormat::Standard } else { ThinkingFormat::Budget };
        }
        if let Some(field) = self.max_tokens_field {
            quirks.limits_completion_tokens = field == MaxTokensField::MaxCompletionTokens;
        }
        if let Some(is_supported) = self.supports_usage_in_streaming {
            quirks.lacks_stream_options = !is_supported;
        }
        if let Some(CacheControlFormat::Anthropic) = self.cache_control_format {
            quirks.cache = CacheRetention::Short;
        }
    }
}
