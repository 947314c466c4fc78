//! The `llm` service: the one way to a model.

use async_trait::async_trait;
use kernel::{Ctx, Effect, Event, Waterfall};
use seam_session::Failure;

use crate::{Adapter, CallConfig, ChunkStream, ModelInfo, Offer, Request};

/// Wraps a model request. A listener may watch or replace the stream; if it changes the
/// request, the check refuses it.
pub struct LlmStream {
    /// The request.
    pub request: Request,
    /// The scope that it is made in.
    pub scope: Ctx,
}

impl Event for LlmStream {
    const NAME: &'static str = "llm/stream";
    type Mode = Waterfall;
    type Out = ChunkStream;
}

/// Routes requests to adapters by provider id.
#[async_trait]
pub trait Llm: Send + Sync + 'static {
    /// What is known of the model that `config` names.
    fn model(&self, ctx: &Ctx, config: &CallConfig) -> Result<ModelInfo, Failure>;

    /// Has the provider `id` [ask its server](Adapter::learn).
    async fn learn(&self, ctx: &Ctx, id: &str, model: Option<&str>);

    /// The offer of the provider `id`, if there is one.
    async fn offer(&self, ctx: &Ctx, id: &str) -> Option<Offer>;

    /// Each provider's id and offer.
    async fn offers(&self, ctx: &Ctx) -> Vec<(String, Offer)>;

    /// Sends `request` through the middleware of `ctx`'s scope, the check and the adapter.
    async fn stream(&self, ctx: &Ctx, request: Request) -> Result<ChunkStream, Failure>;

    /// As `register`, for an adapter that is boxed.
    fn add(&self, ctx: &Ctx, id: &str, adapter: Box<dyn Adapter>) -> Result<Effect, kernel::Error>;
}

impl kernel::Service for dyn Llm {
    const KEY: &'static str = "llm";
}

/// A model that a user can pick.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct UsableModel {
    /// `PROVIDER/NAME`.
    pub name: String,
    /// Its [window and price](ModelInfo::summary).
    pub summary: String,
}

impl dyn Llm {
    /// As [`Llm::model`], once the server has been asked.
    pub async fn learnt_model(&self, ctx: &Ctx, config: &CallConfig) -> Result<ModelInfo, Failure> {
        self.learn(ctx, &config.provider, Some(&config.model)).await;
        self.model(ctx, config)
    }

    /// As [`Llm::offers`], once the local servers that are set up have been asked for their models.
    pub async fn learnt_offers(&self, ctx: &Ctx) -> Vec<(String, Offer)> {
        let mut offers = self.offers(ctx).await;
        for (id, offer) in offers.iter_mut().filter(|(_, it)| it.is_local && it.is_configured) {
            self.learn(ctx, id, None).await;
            *offer = self.offer(ctx, id).await.unwrap_or_default();
        }
        offers
    }

    /// The models of each provider that lacks nothing.
    pub async fn usable_models(&self, ctx: &Ctx) -> Vec<UsableModel> {
        let offers = self.learnt_offers(ctx).await;
        let ready = offers.iter().filter(|(_, offer)| offer.obstacle.is_none());
        let configs = ready.flat_map(|(provider, offer)| {
            offer.models.iter().chain(&offer.catalog).map(|model| CallConfig::new(provider, model))
        });
        let usable = |config: CallConfig| {
            Some(UsableModel {
                name: config.name(),
                summary: self.model(ctx, &config).ok()?.summary(),
            })
        };
        configs.filter_map(usable).collect()
    }

    /// Serves the provider `id` with `adapter`.
    pub fn register(
        &self,
        ctx: &Ctx,
        id: &str,
        adapter: impl Adapter,
    ) -> Result<Effect, kernel::Error> {
        self.add(ctx, id, Box::new(adapter))
    }
}
