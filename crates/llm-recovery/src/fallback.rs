//! Hands a session to the next model of a list when its own stays down.

use std::sync::Arc;

use kernel::{Band, Ctx, Fault, Next, Plugin, Use};
use parking_lot::Mutex;
use seam_agent::{ModelSelected, Recovery, RequestFailed, RequestSettings};
use seam_llm::{CallConfig, HeaderLogged, Llm, code};
use seam_session::Step;

const OUTAGES: [&str; 6] = [
    code::OUTPUT_LIMIT_REFUSED,
    code::SERVER,
    code::TIMEOUT,
    code::TRANSPORT,
    code::RATE_LIMIT,
    code::QUOTA,
];

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The models that take over, in order, each as `PROVIDER/NAME`.
    models: Vec<String>,
}

/// Listens for failed requests.
pub struct ModelFallback {
    ctx: Ctx,
    llm: Use<dyn Llm>,
    models: Vec<CallConfig>,
}

/// The loop has settled on its model for the step, so the rest of that step needs this.
#[derive(Clone)]
struct Switch {
    at: Step,
    to: CallConfig,
    /// The attempts that other models have used up.
    attempts: u32,
    /// The names of the models that have failed in this step.
    down: Vec<String>,
}

fn switch_of(agent: &seam_agent::Agent) -> Option<Switch> {
    let session = agent.session();
    session.local::<Mutex<Option<Switch>>>().lock().clone().filter(|it| it.at == session.step())
}

impl Plugin for ModelFallback {
    const NAME: &'static str = "model-fallback";
    type Config = Config;
    type Needs = Use<dyn Llm>;

    async fn start(ctx: Ctx, llm: Self::Needs, Config { models }: Config) -> Result<(), Fault> {
        let named = |name: &String| match name.trim().split_once('/') {
            Some((provider, model)) if !model.is_empty() => Ok(CallConfig::new(provider, model)),
            _ => Err(format!("write the fallback model `{name}` as PROVIDER/NAME")),
        };
        let models: Vec<_> = models.iter().map(named).collect::<Result<_, _>>()?;
        if !models.is_empty() {
            let this = Arc::new(Self { ctx: ctx.clone(), llm, models });
            ctx.in_band(Band::First)
                .around(move |failed, next| this.clone().recover(failed, next))?;
            ctx.in_band(Band::First).around(|mut settings: RequestSettings, next| {
                settings.config = switch_of(&settings.agent).map_or(settings.config, |it| it.to);
                next.run(settings)
            })?;
        }
        Ok(())
    }
}

impl ModelFallback {
    async fn recover(
        self: Arc<Self>,
        mut failed: RequestFailed,
        next: Next<RequestFailed>,
    ) -> Result<Recovery, Fault> {
        if failed.purpose.is_some() {
            return next.run(failed).await;
        }
        let (agent, attempts, cancel) =
            (failed.agent.clone(), failed.attempt, failed.cancel.clone());
        let (used_up, mut down) =
            switch_of(&agent).map(|it| (it.attempts, it.down)).unwrap_or_default();
        failed.attempt = attempts.saturating_sub(used_up);
        let failure = match next.run(failed).await? {
            Recovery::GiveUp(failure)
                if OUTAGES.contains(&&*failure.code) && !cancel.is_cancelled() =>
            {
                failure
            }
            outcome => return Ok(outcome),
        };
        let session = agent.session();
        let from =
            session.latest::<HeaderLogged>().map(|it| it.header.config.name()).unwrap_or_default();
        down.push(from.clone());
        for model in self.models.iter().filter(|model| !down.contains(&model.name())) {
            let obstacle =
                self.llm.offer(agent.ctx(), &model.provider).await.and_then(|offer| offer.obstacle);
            let info = match obstacle.map_or(self.llm.learnt_model(agent.ctx(), model).await, Err) {
                Ok(info) => info,
                Err(cause) => {
                    self.ctx.warn(format!("{} cannot take over: {cause}", model.name()));
                    continue;
                }
            };
            let mut to = model.clone();
            (to.max_tokens, to.reasoning_effort) = (info.max_tokens, info.reasoning_effort);
            session.append(&ModelSelected::named(&to.name()))?;
            self.ctx
                .warn(format!("{} takes over from {from}, which stays down: {failure}", to.name()));
            *session.local::<Mutex<Option<Switch>>>().lock() =
                Some(Switch { at: session.step(), to, attempts, down: down.clone() });
            return Ok(Recovery::Retry);
        }
        Ok(Recovery::GiveUp(failure))
    }
}
