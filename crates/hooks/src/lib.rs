//! Hooks in the `hooks.json` format. They can add context and tighten policy, and never loosen it.

mod file;
mod fire;
mod invariant;
mod points;
mod run;
mod sources;
mod tool;
mod verdict;

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Plugin, Use};
use launch::Launch;
use seam_agent::ModelChoice;
use seam_fs::FileSystem;
use seam_process::{OwnProcesses, Processes};
use seam_sandbox::SandboxPolicy;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The one file to read. A relative path starts at the project's root.
    config_path: Option<PathBuf>,
    /// `CLAUDE_PLUGIN_ROOT`.
    plugin_root: Option<PathBuf>,
    /// `CLAUDE_PROJECT_DIR`; by default the project's root.
    project_dir: Option<PathBuf>,
    /// For a hook that sets no `timeout`.
    default_timeout_ms: NonZeroU64,
}

impl Default for Config {
    fn default() -> Self {
        let default_timeout_ms = const { NonZeroU64::new(600_000).unwrap() };
        Self { config_path: None, plugin_root: None, project_dir: None, default_timeout_ms }
    }
}

type Needs = (
    Use<Launch>,
    Use<OwnProcesses>,
    Use<dyn Processes>,
    Use<dyn FileSystem>,
    Use<dyn SandboxPolicy>,
    Late<dyn ModelChoice>,
);

/// Whose files a row reads.
#[derive(Clone, Copy, PartialEq)]
enum Flavour {
    Dsh,
    ClaudeCode,
    Codex,
}

struct Runner {
    ctx: Ctx,
    flavour: Flavour,
    config: Config,
    launch: Use<Launch>,
    own: Use<OwnProcesses>,
    world: Use<dyn Processes>,
    fs: Use<dyn FileSystem>,
    sandbox: Use<dyn SandboxPolicy>,
    model: Late<dyn ModelChoice>,
    /// By workspace, the files whose hooks run there. An agent that removed one would be rid of them.
    in_use: parking_lot::Mutex<std::collections::HashMap<PathBuf, Vec<PathBuf>>>,
}

fn start(ctx: Ctx, flavour: Flavour, needs: Needs, config: Config) -> Result<(), Fault> {
    let (launch, own, world, fs, sandbox, model) = needs;
    let in_use = Default::default();
    Arc::new(Runner { ctx, flavour, config, launch, own, world, fs, sandbox, model, in_use })
        .listen()
}

/// Runs the hooks of `$DSH_HOME/hooks.json` and the project's `.dsh/hooks.json`.
pub struct Hooks;

impl Plugin for Hooks {
    const NAME: &'static str = "hooks";
    type Config = Config;
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, config: Config) -> Result<(), Fault> {
        start(ctx, Flavour::Dsh, needs, config)
    }
}

/// Runs the hooks that were set up for Claude Code.
pub struct ClaudeCodeHooks;

impl Plugin for ClaudeCodeHooks {
    const NAME: &'static str = "hooks-claude-code";
    type Config = Config;
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, config: Config) -> Result<(), Fault> {
        start(ctx, Flavour::ClaudeCode, needs, config)
    }
}

/// Runs the hooks that were set up for Codex.
pub struct CodexHooks;

impl Plugin for CodexHooks {
    const NAME: &'static str = "hooks-codex";
    type Config = Config;
    type Needs = Needs;

    async fn start(ctx: Ctx, needs: Needs, config: Config) -> Result<(), Fault> {
        start(ctx, Flavour::Codex, needs, config)
    }
}
