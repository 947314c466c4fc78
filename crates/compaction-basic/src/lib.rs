//! Keeps each request inside the model's window. History is masked, never deleted.

mod checkpoint;
mod command;
mod events;
mod invariant;
mod layout;
mod pass;
mod pruner;
mod summary;
mod window;

pub use pruner::HeadAndTail;

use std::num::NonZeroU64;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Band, CancellationToken, Ctx, Fault, Late, Next, Plugin, Service, Use};
use seam_agent::{Agent, Recovery, RequestFailed, RequestSettings};
use seam_context::{Compaction, Occupancy, Pruner};
use seam_llm::{CallConfig, HeaderLogged, Llm, ToolSpec, code};
use seam_session::Failure;

use layout::Layout;
use pass::Pass;
use window::{Learnt, Window};

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Whether history is compacted without being asked.
    auto: bool,
    /// The part of the window at which compaction starts, at the latest.
    #[schemars(range(min = 0.1, max = 1))]
    #[serde(deserialize_with = "ratio::<1, _>")]
    #[schemars(with = "f64")]
    threshold_ratio: f64,
    /// The room kept for output; by default a quarter of the window, and at most half.
    headroom_tokens: Option<NonZeroU64>,
    /// The part of the window that recent history keeps word for word.
    #[schemars(range(min = 0, max = 1))]
    #[serde(deserialize_with = "ratio::<0, _>")]
    #[schemars(with = "f64")]
    retain_ratio: f64,
    /// The same, in tokens.
    retain_tokens: Option<u64>,
    /// The summary's output cap; at most a tenth of the window.
    max_tokens: NonZeroU64,
    /// The provider that writes summaries; by default the session's.
    summarization_provider: Option<String>,
    /// The model that writes summaries; by default the session's.
    summarization_model: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            auto: true,
            threshold_ratio: 0.8,
            headroom_tokens: None,
            retain_ratio: 0.16,
            retain_tokens: None,
            max_tokens: const { NonZeroU64::new(8192).unwrap() },
            summarization_provider: None,
            summarization_model: None,
        }
    }
}

fn ratio<'de, const MIN_TENTHS: u8, D: serde::Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    let (ratio, least) =
        (<f64 as serde::Deserialize>::deserialize(from)?, f64::from(MIN_TENTHS) / 10.0);
    (least..=1.0)
        .contains(&ratio)
        .then_some(ratio)
        .ok_or_else(|| serde::de::Error::custom(format!("it must be from {least} to 1")))
}

/// Provides compaction, and applies it to each request.
pub struct Compactor {
    row: String,
    config: Config,
    llm: Use<dyn Llm>,
    pruner: Late<dyn Pruner>,
}

impl Plugin for Compactor {
    const NAME: &'static str = "compaction-basic";
    const PROVIDES: &'static [&'static str] = &[<dyn Compaction>::KEY];
    type Config = Config;
    type Needs = (Use<dyn Llm>, Late<dyn Pruner>);

    async fn start(ctx: Ctx, (llm, pruner): Self::Needs, config: Config) -> Result<(), Fault> {
        let this = Arc::new(Self { row: ctx.row().into(), config, llm, pruner });
        ctx.provide::<dyn Compaction>(this.clone())?;
        command::register(&ctx, this.clone())?;
        // Innermost, so that it sees the model that the other listeners have settled on.
        let fitter = this.clone();
        ctx.in_band(Band::Last).around(move |settings, next| fitter.clone().fit(settings, next))?;
        ctx.in_band(Band::First).around(move |failed, next| this.clone().recover(failed, next))?;
        Ok(())
    }
}

#[async_trait]
impl Compaction for Compactor {
    async fn compact(&self, agent: &Agent, cancel: &CancellationToken) -> Result<bool, Failure> {
        let Some(HeaderLogged { header, .. }) = agent.session().latest() else { return Ok(false) };
        self.pass(agent, &header.config, &header.tools, cancel)?.on_request().await
    }
}

impl Compactor {
    fn window(&self, agent: &Agent, model: &CallConfig) -> Result<Window, Failure> {
        let declared = self.llm.model(agent.ctx(), model)?.context_window;
        let tokens = Learnt::of(agent.session(), model).map_or(declared, |real| real.min(declared));
        Ok(Window::new(tokens, model.max_tokens, &self.config))
    }

    fn pass<'a>(
        &'a self,
        agent: &'a Agent,
        model: &'a CallConfig,
        tools: &'a [Arc<ToolSpec>],
        cancel: &'a CancellationToken,
    ) -> Result<Pass<'a>, Failure> {
        Ok(Pass {
            compactor: self,
            window: self.window(agent, model)?,
            agent,
            model,
            tools,
            cancel,
        })
    }

    async fn fit(
        self: Arc<Self>,
        mut settings: RequestSettings,
        next: Next<RequestSettings>,
    ) -> Result<CallConfig, Fault> {
        let pass =
            self.pass(&settings.agent, &settings.config, &settings.tools, &settings.cancel)?;
        if self.config.auto {
            pass.make_room().await?;
        }
        settings.config.max_tokens = pass.window.cap(pass.occupancy().tokens);
        next.run(settings).await
    }

    /// A refusal shows that the window is smaller than declared, or our count too low. Either
    /// way a smaller window cures it, and the retry then goes through [`Self::fit`].
    async fn recover(
        self: Arc<Self>,
        mut failed: RequestFailed,
        next: Next<RequestFailed>,
    ) -> Result<Recovery, Fault> {
        let session = failed.agent.session();
        let overflowed = failed.failure.code == code::CONTEXT_WINDOW_EXCEEDED;
        let Some(HeaderLogged { header, .. }) = overflowed.then(|| session.latest()).flatten()
        else {
            return next.run(failed).await;
        };
        let (occupancy, model) = (Occupancy::of(session, &header.tools), &header.config);
        let asked = occupancy.tokens + model.max_tokens.unwrap_or(0);
        let smaller =
            self.window(&failed.agent, model)?.after_refusal(asked, &failed.failure.message);
        let needed = match self.config.auto {
            true => Layout::of(session, occupancy).irreducible(),
            false => occupancy.tokens,
        };
        if needed < smaller {
            Learnt::set(session, model, smaller);
            return Ok(Recovery::Retry);
        }
        failed.failure.message += match self.config.auto {
            true => {
                "; the system prompt, tools and newest message do not fit the model's window \
                     even alone, so shorten the message or choose a larger model"
            }
            false => "; turn on `auto` in the row compaction-basic, or choose a larger model",
        };
        next.run(failed).await
    }
}
