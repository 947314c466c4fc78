//! Providers that are nothing but a URL, a wire and some settings.

mod catalog;
mod config;
mod invariant;
mod known;
mod local;
mod model;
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
        let clients = std::sync::Arc::new(http_client::Clients::new(&launch));
        let means =
            std::sync::Arc::new(route::Means { ctx: ctx.clone(), credentials, transport, clients });
        // One with no URL of its own leaves its id to a plugin, unless the user has set it up.
        let is_there = |it: &&known::Known| {
            it.has_url()
                || providers.contains_key(it.id)
                || launch.var(&it.url_variable()).is_some()
        };
        let built_in = Vec::from_iter(known::PROVIDERS.iter().filter(is_there));
        let built_in =
            Vec::from_iter(built_in.iter().map(|it| (it.id.to_owned(), providers.remove(it.id))));
        for (id, config) in
            built_in.into_iter().chain(providers.into_iter().map(|(id, it)| (id, Some(it))))
        {
            llm.register(&ctx, &id, Route::new(&id, config, &launch, means.clone()))?;
        }
        Ok(())
    }
}
