//! The adapter of one provider: what is built in, under what its config says.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::Use;
use launch::Launch;
use seam_credentials::Credentials;
use seam_llm::{Adapter, CallConfig, ChunkStream, ModelInfo, Offer, Request};
use seam_session::Failure;
use seam_wire::{CacheRetention, Endpoint, Modality, Quirks, Transport, unsupported};

use crate::config::{Efforts, Model, Provider};
use crate::known::{CHAT, Known, MESSAGES, PROVIDERS};

const DEFAULT_WINDOW: u64 = 262_144;
const DEFAULT_MAX_TOKENS: u64 = 32_000;
const EFFORTS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

pub(crate) struct Route {
    config: Provider,
    known: Option<&'static Known>,
    /// What all its models share. The key is added to a copy for each request.
    endpoint: Endpoint,
    key_name: Option<String>,
    needs_key: bool,
    credentials: Use<dyn Credentials>,
    transport: Use<dyn Transport>,
}

impl Route {
    pub(crate) fn new(
        id: &str,
        mut config: Provider,
        launch: &Launch,
        credentials: Use<dyn Credentials>,
        transport: Use<dyn Transport>,
    ) -> Self {
        let overrides = std::mem::take(&mut config.model_overrides);
        config.models.extend(overrides.into_iter().map(|(id, model)| Model { id, ..model }));
        let known = PROVIDERS.iter().find(|known| known.id == id);
        let variable = |suffix| known.map(|known| format!("{}_{suffix}", known.variables));
        let own_url = config.base_url.as_deref().or_else(|| launch.var(&variable("BASE_URL")?));
        let url = own_url.or(known.map(|known| known.url)).unwrap_or_default();
        let mut endpoint = Endpoint::new(
            config.api.as_deref().or(known.map(|known| known.api)).unwrap_or(CHAT),
            url,
        );
        endpoint.headers = config.headers.clone().into_iter().collect();
        if let Some(limit) = config.stream_idle_timeout_ms {
            endpoint.idle_timeout = Duration::from_millis(limit.get());
        }
        let is_public = own_url.is_none() && known.is_some_and(|known| !known.is_local());
        let needs_key = is_public || config.api_key_env.is_some();
        let key_name = config.api_key_env.clone().or_else(|| variable("API_KEY"));
        Self { config, known, endpoint, key_name, needs_key, credentials, transport }
    }

    fn listed(&self, id: &str) -> Option<&Model> {
        self.config.models.iter().rfind(|model| model.id == id)
    }

    async fn key(&self) -> Result<Option<String>, Failure> {
        match &self.key_name {
            Some(name) if self.needs_key => self.credentials.require(name).await.map(Some),
            Some(name) => Ok(self.credentials.get(name).await?.map(|found| found.value)),
            None => Ok(None),
        }
    }

    fn quirks(&self, id: &str) -> Quirks {
        let (config, listed, mut quirks) = (&self.config, self.listed(id), Quirks::default());
        if self.endpoint.api == MESSAGES {
            quirks.cache = CacheRetention::Short;
        }
        if let Some(known) = self.known {
            known.apply_to(&mut quirks, id);
        }
        for compat in [&config.compat].into_iter().chain(listed.map(|model| &model.compat)) {
            compat.apply_to(&mut quirks);
        }
        if let Some(input) =
            listed.and_then(|model| model.input.as_ref()).or(config.default_input.as_ref())
        {
            quirks.takes_images = input.contains(&Modality::Image);
        }
        if quirks.cache != CacheRetention::None {
            quirks.cache = config.cache_retention.unwrap_or(quirks.cache);
        }
        quirks
    }

    /// The effort as the server spells it.
    fn effort(&self, call: &CallConfig) -> Result<Option<String>, Failure> {
        let Some(effort) = &call.reasoning_effort else { return Ok(None) };
        let listed = self.listed(&call.model);
        let is_supported = listed
            .and_then(|model| model.compat.supports_reasoning_effort)
            .or(self.config.compat.supports_reasoning_effort);
        let only_off = vec![("off", None)];
        let names = match listed.and_then(|model| model.reasoning_efforts.as_ref()) {
            Some(Efforts::Named(names)) => {
                names.iter().map(|(ours, theirs)| (&**ours, theirs.as_deref())).collect()
            }
            Some(Efforts::Any(false)) => only_off,
            _ if is_supported == Some(false) => only_off,
            _ => EFFORTS.map(|name| (name, Some(name))).into(),
        };
        let found = names
            .iter()
            .find(|(ours, _)| ours == effort)
            .map(|(_, theirs)| theirs.map(String::from));
        found.ok_or_else(|| {
            let names: Vec<_> = names.iter().map(|(ours, _)| *ours).collect();
            unsupported(format!(
                "{} has no effort `{effort}`; its efforts are [{}]",
                call.model,
                names.join(", ")
            ))
        })
    }
}

#[async_trait]
impl Adapter for Route {
    fn model(&self, id: &str) -> ModelInfo {
        let (config, listed) = (&self.config, self.listed(id));
        let window =
            listed.and_then(|model| model.context_window).or(config.default_context_window);
        let built_in = self.known.map_or(DEFAULT_WINDOW, |known| known.window_of(id));
        let mut info = ModelInfo::new(window.map_or(built_in, NonZeroU64::get));
        let limit = listed.and_then(|model| model.max_tokens).or(config.default_max_tokens);
        // A well-known provider has a fitting default for each of its models; Messages has none.
        let needs_limit = self.known.is_none() || self.endpoint.api == MESSAGES;
        let fallback = needs_limit.then(|| DEFAULT_MAX_TOKENS.min(info.context_window.div_ceil(4)));
        info.max_tokens = limit.map(NonZeroU64::get).or(fallback);
        let thinks = !matches!(
            listed.and_then(|model| model.reasoning_efforts.as_ref()),
            Some(Efforts::Any(false))
        );
        info.reasoning_effort = config.reasoning.clone().filter(|_| thinks);
        info.takes_images = self.quirks(id).takes_images;
        let is_trained_so = || {
            ["gpt-4.1", "gpt-5", "gpt-oss", "codex"]
                .iter()
                .any(|it| id.rsplit('/').next().is_some_and(|id| id.starts_with(it)))
        };
        info.edits_by_patch = listed
            .and_then(|model| model.edit_format)
            .map_or_else(is_trained_so, |it| it == crate::config::EditFormat::Patch);
        info.retry = config.retry_policy.clone();
        info
    }

    async fn offer(&self) -> Offer {
        let mut offer = Offer::default();
        offer.models = self.config.models.iter().map(|model| model.id.clone()).collect();
        offer.url = Some(self.endpoint.base_url.clone());
        offer.key_name = self.key_name.clone();
        offer.obstacle = self.key().await.err();
        offer
    }

    async fn stream(&self, mut request: Request) -> Result<ChunkStream, Failure> {
        let effort = self.effort(&request.header.config)?;
        if effort != request.header.config.reasoning_effort {
            Arc::make_mut(&mut request.header).config.reasoning_effort = effort;
        }
        let mut endpoint = self.endpoint.clone();
        endpoint.quirks = self.quirks(&request.header.config.model);
        endpoint.key = self.key().await?;
        self.transport.stream(endpoint, request).await
    }
}
