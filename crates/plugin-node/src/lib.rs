//! Runs plugins that were written for DeepSeek Harness, all in one Node process, on the real
//! Cordis kernel. The process starts with the first row that needs it.

mod host;
mod invariant;
mod process;
mod terms;

use std::path::PathBuf;

pub use host::NodeHost;
use kernel::{Ctx, Fault, Plugin, Use};
use serde_json::Value;

/// The settings of one plugin.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NodePlugin {
    /// Its module.
    file: PathBuf,
    /// Passed to its `apply`.
    config: Value,
}

impl Plugin for NodePlugin {
    const NAME: &'static str = "plugin-node";
    type Config = Self;
    type Needs = Use<NodeHost>;

    async fn start(ctx: Ctx, host: Self::Needs, Self { file, config }: Self) -> Result<(), Fault> {
        let file = host.with.launch.path(&file);
        seam_code::identify(&ctx, &file, |file| std::fs::read(file).ok())?;
        host.load(ctx, &file, config).await
    }
}
