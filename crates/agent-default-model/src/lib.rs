//! The configured model, unless the user has chosen another for the session.

mod command;
mod invariant;

use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Plugin, Service};
use seam_agent::{ModelChoice, ModelSelected};
use seam_llm::{CallConfig, Llm};
use seam_session::{Entry, Projection, Session};

/// Provides the model choice.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DefaultModel {
    /// The provider's id.
    provider: String,
    /// The model's id at that provider.
    model: String,
    /// How hard to think; by default, what the provider's row says.
    reasoning_effort: Option<String>,
}

impl Plugin for DefaultModel {
    const NAME: &'static str = "agent-default-model";
    const PROVIDES: &'static [&'static str] = &[<dyn ModelChoice>::KEY];
    type Config = Self;
    type Needs = Late<dyn Llm>;

    async fn start(ctx: Ctx, llm: Self::Needs, default: Self) -> Result<(), Fault> {
        let choice = Arc::new(default);
        ctx.provide::<dyn ModelChoice>(choice.clone())?;
        command::register(&ctx, choice, llm)
    }
}

impl ModelChoice for DefaultModel {
    fn current(&self, session: &Session) -> CallConfig {
        let chosen = session.read(|Chosen(chosen)| chosen.clone());
        let provider = chosen.provider.as_ref().unwrap_or(&self.provider);
        let mut config = CallConfig::new(provider, chosen.model.as_ref().unwrap_or(&self.model));
        let default_effort = self.reasoning_effort.clone().filter(|_| *provider == self.provider);
        config.reasoning_effort = chosen.reasoning_effort.or(default_effort);
        config
    }
}

#[derive(Default)]
struct Chosen(ModelSelected);

impl Projection for Chosen {
    fn apply(&mut self, entry: &Entry) {
        match entry.read::<ModelSelected>() {
            // An effort belongs to its model: another may not have it.
            Some(selected) if selected.model.is_some() => self.0 = selected,
            Some(selected) => self.0.reasoning_effort = selected.reasoning_effort,
            None => {}
        }
    }
}
