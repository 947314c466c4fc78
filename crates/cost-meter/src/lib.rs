//! Prices each request, and sends none once the run's budget is used up.

mod budget;
mod command;
mod invariant;
mod price;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

pub use budget::BudgetGuard;
use futures::StreamExt;
use kernel::{Ctx, Fault, Late, Next, Plugin, Service};
use seam_llm::{
    CallConfig, Chunk, ChunkStream, DelegatedCost, Llm, LlmStream, Price, PriceWanted, RequestCost,
    TokensUsed,
};
use seam_session::SessionError;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Prices by `provider/model`. They outrank the catalog's.
    prices: BTreeMap<String, price::Price>,
}

/// Wraps every request.
pub struct CostMeter {
    ctx: Ctx,
    llm: Late<dyn Llm>,
}

impl Service for CostMeter {
    const KEY: &'static str = "costMeter";
}

impl Plugin for CostMeter {
    const NAME: &'static str = "cost-meter";
    const PROVIDES: &'static [&'static str] = &[Self::KEY];
    type Config = Config;
    type Needs = Late<dyn Llm>;

    async fn start(ctx: Ctx, llm: Self::Needs, Config { prices }: Config) -> Result<(), Fault> {
        if let Some((model, _)) = prices.iter().find(|(_, price)| !price.is_valid()) {
            return Err(format!("the price of `{model}` is negative").into());
        }
        ctx.on_bail(move |PriceWanted(name)| {
            Ok(prices.get(name).map(|price| price.at(jiff::Timestamp::now())))
        })?;
        let meter = Arc::new(Self { ctx: ctx.clone(), llm });
        ctx.provide(meter.clone())?;
        command::register(&ctx)?;
        let counter = meter.clone();
        ctx.on(move |used| Ok(counter.count(&counter.ctx, used, None)?))?;
        ctx.around(move |event, next| meter.clone().wrap(event, next))?;
        Ok(())
    }
}

impl CostMeter {
    fn price(&self, scope: &Ctx, config: &CallConfig) -> Option<Price> {
        self.llm.get()?.model(scope, config).ok()?.price
    }

    async fn wrap(
        self: Arc<Self>,
        event: LlmStream,
        next: Next<LlmStream>,
    ) -> Result<ChunkStream, Fault> {
        let (request, scope) = (event.request.clone(), event.scope.clone());
        let (sent, mut first_token_ms, mut is_counted) = (Instant::now(), None, false);
        let metered = next.run(event).await?.map(move |chunk| {
            let usage = match &chunk {
                Ok(Chunk::Usage(usage)) => Some(*usage),
                Ok(Chunk::Finish(_)) if !is_counted => None,
                _ => {
                    first_token_ms.get_or_insert_with(|| sent.elapsed().as_millis() as u64);
                    return chunk;
                }
            };
            is_counted = true;
            let (session, config) = (request.session.clone(), request.header.config.clone());
            let used = TokensUsed { session, config, purpose: request.purpose.clone(), usage };
            self.count(&scope, &used, first_token_ms)?;
            chunk
        });
        Ok(metered.boxed())
    }

    fn count(
        &self,
        scope: &Ctx,
        used: &TokensUsed,
        first_token_ms: Option<u64>,
    ) -> Result<(), SessionError> {
        let TokensUsed { session, config, purpose, usage } = used;
        let cost = RequestCost {
            at: session.step(),
            provider: config.provider.clone(),
            model: config.model.clone(),
            purpose: purpose.clone(),
            usage: usage.unwrap_or_default(),
            usd: usage.and_then(|usage| self.price(scope, config)?.of(&usage)),
            first_token_ms,
        };
        session.append(&cost)?;
        for above in std::iter::successors(session.parent(), |it| it.parent()) {
            above.append(&DelegatedCost(cost.clone()))?;
        }
        Ok(())
    }
}
