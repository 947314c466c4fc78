//! Prices each request, and sends none once the run's budget is used up.

mod budget;
mod command;
mod invariant;
mod price;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use kernel::{Ctx, Fault, Next, Plugin, Service};
use seam_llm::{Chunk, ChunkStream, LlmStream, Request, RequestCost};
use seam_session::Usage;

pub use budget::BudgetGuard;
use price::Price;

/// Wraps every request.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CostMeter {
    /// Prices by `provider/model`.
    prices: BTreeMap<String, Price>,
}

impl Service for CostMeter {
    const KEY: &'static str = "costMeter";
}

impl Plugin for CostMeter {
    const NAME: &'static str = "cost-meter";
    const PROVIDES: &'static [&'static str] = &[Self::KEY];
    type Config = Self;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), meter: Self) -> Result<(), Fault> {
        if let Some((model, _)) = meter.prices.iter().find(|(_, price)| !price.is_valid()) {
            return Err(format!("the price of `{model}` is negative").into());
        }
        let meter = Arc::new(meter);
        ctx.provide(meter.clone())?;
        command::register(&ctx)?;
        ctx.around(move |event, next| meter.clone().wrap(event, next))?;
        Ok(())
    }
}

fn model_of(request: &Request) -> String {
    request.header.config.name()
}

impl CostMeter {
    async fn wrap(
        self: Arc<Self>,
        event: LlmStream,
        next: Next<LlmStream>,
    ) -> Result<ChunkStream, Fault> {
        let (request, sent, mut first_token_ms) = (event.request.clone(), Instant::now(), None);
        let metered = next.run(event).await?.map(move |chunk| {
            if !matches!(chunk, Ok(Chunk::Usage(_))) {
                first_token_ms.get_or_insert_with(|| sent.elapsed().as_millis() as u64);
            }
            if let Ok(Chunk::Usage(usage)) = &chunk {
                let cost = self.cost(&request, *usage, first_token_ms);
                request.session.append(&cost)?;
                for above in std::iter::successors(request.session.parent(), |it| it.parent()) {
                    above.append(&seam_llm::DelegatedCost(cost.clone()))?;
                }
            }
            chunk
        });
        Ok(metered.boxed())
    }

    fn cost(&self, request: &Request, usage: Usage, first_token_ms: Option<u64>) -> RequestCost {
        let (config, price) = (&request.header.config, self.prices.get(&model_of(request)));
        RequestCost {
            at: request.session.step(),
            provider: config.provider.clone(),
            model: config.model.clone(),
            purpose: request.purpose.clone(),
            usage,
            usd: price.and_then(|price| price.of(&usage, jiff::Timestamp::now())),
            first_token_ms,
        }
    }
}
