//! The row that searchers and fetchers register with.

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Service};
use seam_web::Web;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The provider of searches; by default the first that is set up.
    search_provider: Option<String>,
    /// The provider of pages; by default the first.
    fetch_provider: Option<String>,
}

/// Provides the service.
pub struct WebRegistry;

impl Plugin for WebRegistry {
    const NAME: &'static str = "web";
    const PROVIDES: &'static [&'static str] = &[Web::KEY];
    type Config = Config;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), config: Config) -> Result<(), Fault> {
        ctx.provide(Arc::new(Web::new(config.search_provider, config.fetch_provider)))?;
        Ok(())
    }
}
