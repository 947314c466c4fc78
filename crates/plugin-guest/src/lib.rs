//! Plugins from outside. A guest sends what it registers, and each becomes an ordinary effect of
//! its row, so it unloads as cleanly as a plugin in Rust.

mod adapter;
mod after_death;
mod guest;
mod invariant;
mod listeners;
mod models;
mod protocol;
mod reach;
mod registrations;
mod sessions;
mod shared;
mod storage;
mod ui;
mod web;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kernel::{Blueprint, Ctx, Fault, Plugin, Service, Use};
use schemars::JsonSchema;
use seam_code::{Engine, Program, ScriptPlugins};
use seam_process::{Command, Input, OwnProcesses};
use seam_sandbox::Network;
use serde::Deserialize;
use serde_json::Value;

use guest::{Guest, Services};

pub use shared::SharedGuests;

/// The settings of a script.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScriptPlugin {
    /// A JavaScript or TypeScript module.
    file: PathBuf,
    /// Passed to its `apply`.
    config: Value,
    /// Its heap.
    memory_mb: usize,
    /// How long it may compute without waiting.
    busy_ms: u64,
    #[serde(skip)]
    source: Option<String>,
}

impl Default for ScriptPlugin {
    fn default() -> Self {
        Self {
            file: PathBuf::new(),
            config: Value::Null,
            memory_mb: 128,
            busy_ms: 5000,
            source: None,
        }
    }
}

impl Plugin for ScriptPlugin {
    const NAME: &'static str = "plugin-script";
    type Config = Self;
    type Needs = (Services, Use<dyn Engine>);

    async fn start(ctx: Ctx, (services, engine): Self::Needs, this: Self) -> Result<(), Fault> {
        let file = if this.source.is_some() { this.file } else { services.0.path(&this.file) };
        let name = file.to_string_lossy();
        let main = format!(
            "import {{ host }} from 'dsh:guest'; host(() => import({}))",
            Value::from(&*name)
        );
        let (memory, busy) =
            (this.memory_mb.saturating_mul(1 << 20), Duration::from_millis(this.busy_ms));
        let mut program = Program::new(&main, memory, busy);
        program.modules.push(("dsh:guest".into(), include_str!("../js/guest.js").into()));
        for module in ["dsh", "@deepseek-ai/dsh-tools"] {
            program.modules.push((module.into(), "export { defineTool } from 'dsh:guest'".into()));
        }
        program.imports_files = this.source.is_none();
        let is_users = this.source.is_none();
        if is_users {
            identify(&ctx, &name)?;
        }
        program.modules.extend(this.source.map(|source| (name.into_owned(), source)));
        // A scope of its own ends last, after the plugin has undone its effects.
        let stdio = engine.start(ctx.scope(ctx.row())?.ctx(), program)?;
        let origin = if is_users { guest::Origin::User } else { guest::Origin::Model };
        Guest::admit(ctx, services, stdio, this.config, origin).await.map(drop)
    }
}

/// The settings of a program.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessPlugin {
    /// An executable file.
    file: Option<PathBuf>,
    /// In place of `file`: a program on `PATH`, and its arguments.
    command: Vec<String>,
    /// Passed to it in `initialize`.
    config: Value,
}

impl Plugin for ProcessPlugin {
    const NAME: &'static str = "plugin-process";
    type Config = Self;
    type Needs = (Services, Use<OwnProcesses>);

    async fn start(ctx: Ctx, (services, processes): Self::Needs, this: Self) -> Result<(), Fault> {
        let (launch, policy) = (&services.0, &services.4);
        let file = this.file.map(|file| launch.path(&file).to_string_lossy().into_owned());
        let mut words = file.into_iter().chain(this.command);
        let program = words.next().ok_or("give a `file` or a `command`")?;
        identify(&ctx, &program)?;
        // It changes things through the protocol, as a script does. A model adapter needs the network.
        let mut within = policy.read_only(&launch.cwd);
        within.network = Network::On;
        let mut command = Command::new(&program, launch.cwd.clone(), within);
        (command.args, command.input) = (words.collect(), Input::Pipe);
        let process = processes.spawn(ctx.scope(ctx.row())?.ctx(), command).await?;
        Guest::admit(ctx, services, process.into_stdio(), this.config, guest::Origin::User)
            .await
            .map(drop)
    }
}

fn identify(ctx: &Ctx, file: &str) -> Result<(), Fault> {
    seam_code::identify(ctx, file.as_ref(), |file| std::fs::read(file).ok())
}

/// Provides plugins for scripts that are not files.
pub struct InMemoryScripts;

impl Plugin for InMemoryScripts {
    const NAME: &'static str = "script-plugins";
    const PROVIDES: &'static [&'static str] = &[<dyn ScriptPlugins>::KEY];
    type Config = ();
    type Needs = ();

    async fn start(ctx: Ctx, (): (), (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn ScriptPlugins>(Arc::new(Self))?;
        Ok(())
    }
}

impl ScriptPlugins for InMemoryScripts {
    fn blueprint(&self, name: &str, source: &str) -> Blueprint {
        let (file, source) = (format!("{name}.ts").into(), Some(source.into()));
        Blueprint::of::<ScriptPlugin>(ScriptPlugin { file, source, ..ScriptPlugin::default() })
    }
}
