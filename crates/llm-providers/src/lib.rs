//! Providers that are nothing but a URL, a wire and some settings.

mod config;
mod invariant;
mod known;
mod route;

use std::collections::BTreeMap;

use kernel::{Ctx, Fault, Plugin, Use};
use launch::Launch;
use seam_credentials::Credentials;
use seam_llm::Llm;
use seam_wire::Transport;

use route::Route;

/// Registers the well-known providers, and those of its config.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Providers {
    /// By id. For a well-known id, what is left out stays as it is built in.
    #[serde(deserialize_with = "config::usable")]
    providers: BTreeMap<String, config::Provider>,
}

impl Plugin for Providers {
    const NAME: &'static str = "llm-pi-ai";
    type Config = Self;
    type Needs = (Use<dyn Llm>, Use<dyn Transport>, Use<dyn Credentials>, Use<Launch>);

    async fn start(
        ctx: Ctx,
        (llm, transport, credentials, launch): Self::Needs,
        Self { mut providers }: Self,
    ) -> Result<(), Fault> {
        for known in known::PROVIDERS {
            providers.entry(known.id.into()).or_default();
        }
        for (id, config) in providers {
            let route = Route::new(&id, config, &launch, credentials.clone(), transport.clone());
            llm.register(&ctx, &id, route)?;
        }
        Ok(())
    }
}
