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

impl dyn Llm {
    /// Each listed model whose provider lacks nothing, as `PROVIDER/NAME`.
    pub async fn usable_models(&self, ctx: &Ctx) -> Vec<String> {
        let ready =
            self.offers(ctx).await.into_iter().filter(|(_, offer)| offer.obstacle.is_none());
        let names = |(provider, offer): (String, Offer)| {
            offer.models.into_iter().map(move |model| format!("{provider}/{model}"))
        };
        ready.flat_map(names).collect()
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
