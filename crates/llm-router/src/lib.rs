//! The `llm` service: the one way to a model.

use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use kernel::{Ctx, Effect, Fault, Plugin, Registered, Registry, Service, Use};
use seam_llm::{
    Adapter, CallConfig, ChunkStream, Llm, LlmStream, ModelInfo, Offer, Request, RequestCheck, code,
};
use seam_session::Failure;

mod invariant;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The only providers that may be used.
    only_providers: Option<Vec<String>>,
}

/// Routes requests to adapters by provider id.
#[derive(Clone)]
pub struct Router {
    adapters: Registry<Box<dyn Adapter>>,
    check: Use<dyn RequestCheck>,
    only: Option<Arc<[String]>>,
}

impl Plugin for Router {
    const NAME: &'static str = "llm";
    const PROVIDES: &'static [&'static str] = &[<dyn Llm>::KEY];
    type Config = Config;
    type Needs = Use<dyn RequestCheck>;

    async fn start(ctx: Ctx, check: Self::Needs, config: Config) -> Result<(), Fault> {
        ctx.provide::<dyn Llm>(Arc::new(Self {
            adapters: Registry::new("provider"),
            check,
            only: config.only_providers.map(Into::into),
        }))?;
        Ok(())
    }
}

impl Router {
    async fn send(&self, ctx: &Ctx, request: Request) -> Result<ChunkStream, Fault> {
        self.check.check(&request)?;
        let adapter = self.adapter(ctx, &request.header.config.provider)?;
        let unloading = || Failure::new(code::TRANSPORT, "the model's adapter is being unloaded");
        let lease = adapter.lease().ok_or_else(unloading)?;
        let opening = lease.run(async { Ok(adapter.stream(request).await?) });
        let chunks = lease.closing().run_until_cancelled(opening).await.ok_or_else(unloading)??;
        Ok(chunks.take_until(async move { lease.closing().cancelled().await }).boxed())
    }

    fn adapter(&self, ctx: &Ctx, id: &str) -> Result<Arc<Registered<Box<dyn Adapter>>>, Failure> {
        if let Some(only) = self.only.as_ref().filter(|only| !only.iter().any(|it| it == id)) {
            let message = format!(
                "the provider `{id}` is not allowed here; `llm.onlyProviders` has [{}]",
                only.join(", ")
            );
            return Err(Failure::new(code::UNKNOWN_PROVIDER, message));
        }
        self.adapters.get(ctx, id).ok_or_else(|| {
            let adapters = self.adapters.visible(ctx);
            let known: Vec<_> = adapters.iter().filter_map(|adapter| adapter.name()).collect();
            let hint = text::did_you_mean(id, known.iter().copied());
            let message = format!(
                "there is no provider `{id}`{}",
                if hint.is_empty() { "; `dsh models` lists them" } else { &hint }
            );
            Failure::new(code::UNKNOWN_PROVIDER, message)
        })
    }
}

#[async_trait]
impl Llm for Router {
    fn model(&self, ctx: &Ctx, config: &CallConfig) -> Result<ModelInfo, Failure> {
        let mut info = self.adapter(ctx, &config.provider)?.model(&config.model);
        info.price = ctx.bail(&seam_llm::PriceWanted(config.name()))?.or(info.price);
        Ok(info)
    }

    async fn learn(&self, ctx: &Ctx, id: &str, model: Option<&str>) {
        if let Ok(adapter) = self.adapter(ctx, id) {
            adapter.learn(model).await;
        }
    }

    async fn offer(&self, ctx: &Ctx, id: &str) -> Option<Offer> {
        Some(self.adapter(ctx, id).ok()?.offer().await)
    }

    async fn offers(&self, ctx: &Ctx) -> Vec<(String, Offer)> {
        let mut offers = Vec::new();
        for adapter in self.adapters.visible(ctx) {
            let id = adapter.name().unwrap_or_default();
            if self.only.as_ref().is_none_or(|only| only.iter().any(|it| it == id)) {
                offers.push((id.into(), adapter.offer().await));
            }
        }
        offers
    }

    async fn stream(&self, ctx: &Ctx, request: Request) -> Result<ChunkStream, Failure> {
        let llm = self.clone();
        let send = move |LlmStream { request, scope }| {
            let llm = llm.clone();
            async move { llm.send(&scope, request).await }
        };
        Ok(ctx.waterfall(LlmStream { request, scope: ctx.clone() }, send).await?)
    }

    fn add(&self, ctx: &Ctx, id: &str, adapter: Box<dyn Adapter>) -> Result<Effect, kernel::Error> {
        self.adapters.insert(ctx, id, adapter)
    }
}
