//! The provider `deepseek-official`.

mod config;
mod invariant;

use std::time::Duration;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Use};
use launch::Launch;
use seam_credentials::Credentials;
use seam_llm::{Adapter, ChunkStream, Llm, ModelInfo, Offer, Request, code};
use seam_session::Failure;
use seam_wire::{Endpoint, Modality, ThinkingFormat, Transport, unsupported};

pub use config::Config;
use config::{Api, Thinking};

const PUBLIC_URL: &str = "https://api.deepseek.com";
const EFFORTS: &[&str] = &["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const TEXT_MODEL: &str = "deepseek-v4-pro";
const MODELS: [&str; 2] = ["deepseek-flash", TEXT_MODEL];

/// Registers the adapter.
pub struct DeepSeek {
    ctx: Ctx,
    doubt: std::sync::Once,
    config: Config,
    base_url: String,
    credentials: Use<dyn Credentials>,
    transport: Use<dyn Transport>,
}

impl Plugin for DeepSeek {
    const NAME: &'static str = "llm-deepseek-api-key";
    type Config = Config;
    type Needs = (Use<dyn Llm>, Use<dyn Transport>, Use<dyn Credentials>, Use<Launch>);

    async fn start(
        ctx: Ctx,
        (llm, transport, credentials, launch): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        let base_url = config
            .base_url
            .as_deref()
            .or(launch.var("DEEPSEEK_BASE_URL"))
            .unwrap_or(PUBLIC_URL)
            .into();
        llm.register(
            &ctx,
            "deepseek-official",
            Self {
                ctx: ctx.clone(),
                doubt: std::sync::Once::new(),
                config,
                base_url,
                credentials,
                transport,
            },
        )?;
        Ok(())
    }
}

#[async_trait]
impl Adapter for DeepSeek {
    fn model(&self, id: &str) -> ModelInfo {
        let config = &self.config;
        let listed = config.models.iter().find(|model| model.id == id);
        let window = listed.and_then(|model| model.context_window);
        let mut info = ModelInfo::new(window.unwrap_or(config.default_context_window).get());
        info.max_tokens =
            Some(listed.and_then(|model| model.max_tokens).unwrap_or(config.max_tokens).get());
        info.reasoning_effort = Some(match config.thinking {
            Thinking::Enabled => config.reasoning_effort.name().into(),
            Thinking::Disabled => "off".into(),
        });
        let input = listed.and_then(|model| model.input_modalities.as_ref());
        info.takes_images =
            input.map_or(id != TEXT_MODEL, |kinds| kinds.contains(&Modality::Image));
        info.retry = config.retry_policy.clone();
        info
    }

    async fn learn(&self, model: Option<&str>) {
        let is_foreign = |id: &&str| {
            !id.starts_with("deepseek") && !self.config.models.iter().any(|it| it.id == *id)
        };
        if let Some(id) = model.filter(is_foreign).filter(|_| self.base_url == PUBLIC_URL) {
            let id = text::excerpt(id, 200);
            self.doubt.call_once(|| {
                self.ctx.warn(format!(
                    "DeepSeek has no known model `{id}`; `dsh models {id}` finds its PROVIDER/NAME"
                ))
            });
        }
    }

    async fn offer(&self) -> Offer {
        let mut offer = Offer::default();
        offer.models = match &*self.config.models {
            [] => MODELS.map(String::from).into(),
            listed => listed.iter().map(|model| model.id.clone()).collect(),
        };
        offer.url = Some(self.base_url.clone());
        offer.key_name = Some(self.config.api_key_env.clone());
        offer.obstacle = self.key().await.err();
        offer
    }

    async fn stream(&self, request: Request) -> Result<ChunkStream, Failure> {
        let config = &request.header.config;
        if let Some(effort) =
            config.reasoning_effort.as_deref().filter(|effort| !EFFORTS.contains(effort))
        {
            return Err(unsupported(format!(
                "DeepSeek has no effort `{effort}`; use off, low, high or max"
            )));
        }
        let (api, other) = self.protocols();
        let mut endpoint = Endpoint::new(api, &self.base_url);
        (endpoint.key, endpoint.key_command) =
            (self.key().await?, self.config.api_key_command.clone());
        endpoint.idle_timeout = Duration::from_millis(self.config.stream_idle_timeout_ms.get());
        endpoint.quirks.thinking = ThinkingFormat::Deepseek;
        endpoint.quirks.replays_reasoning = true;
        endpoint.quirks.takes_images = self.model(&config.model).takes_images;
        self.transport.stream(endpoint, request).await.map_err(|mut failure| {
            if failure.status == Some(404) {
                failure.message += &format!(
                    "; for the other protocol, run `dsh config set llm-deepseek.api {other}`"
                );
            }
            failure
        })
    }
}

impl DeepSeek {
    /// The wire in use, and the other one.
    fn protocols(&self) -> (&'static str, &'static str) {
        let (chat, messages) = ("openai-completions", "anthropic-messages");
        let root = self.base_url.trim().trim_end_matches('/').trim_end_matches("/v1");
        match self.config.api {
            Some(Api::AnthropicMessages) => (messages, chat),
            None if root.ends_with("/anthropic") => (messages, chat),
            Some(Api::OpenaiCompletions) | None => (chat, messages),
        }
    }

    async fn key(&self) -> Result<Option<String>, Failure> {
        if self.config.api_key_command.is_some() {
            return Ok(None);
        }
        self.credentials.require(&self.config.api_key_env).await.map(Some).map_err(|mut failure| {
            if failure.code == code::MISSING_CREDENTIAL {
                failure.message +=
                    "; `dsh models` lists other providers, and `dsh demo` needs no key";
            }
            failure
        })
    }
}
