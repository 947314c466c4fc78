//! An embedded JavaScript engine.
//!
//! A program has the language's built-ins, timers, and the module `dsh:rpc`, which exports
//! `request(method, params)`, `notify(method, params)`, `serve(handler)`, `pending()` and `describe(value)`.
//! Those speak JSON-RPC on its standard input and output; it can reach nothing else.

mod guests;
mod invariant;
mod script;

use std::time::Duration;

use kernel::{Blueprint, Ctx, Fault, Service};
use seam_process::Stdio;

pub use guests::{Guests, SharedGuest, identify};
pub use script::{Ran, Script};

/// What to run, and within what limits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Program {
    /// Modules by name. One whose name ends in `.ts` is TypeScript.
    pub modules: Vec<(String, String)>,
    /// Whether it may import files of this machine, by path.
    pub imports_files: bool,
    /// The most memory.
    pub memory_bytes: usize,
    /// How long it may compute without waiting for anything.
    pub busy_limit: Duration,
}

impl Program {
    /// The module that runs first.
    pub const MAIN: &str = "dsh:main";

    /// A program that is just `main`.
    pub fn new(main: &str, memory_bytes: usize, busy_limit: Duration) -> Self {
        let modules = vec![(Self::MAIN.into(), main.into())];
        Self { modules, imports_files: false, memory_bytes, busy_limit }
    }
}

/// Runs programs, each with a heap of its own.
pub trait Engine: Send + Sync + 'static {
    /// Starts `program`. It ends when its input does, when it is stopped, when it breaks a limit,
    /// or with `owner`.
    fn start(&self, owner: &Ctx, program: Program) -> Result<Stdio, Fault>;
}

impl Service for dyn Engine {
    const KEY: &'static str = "code";
}

/// Makes plugins of scripts that are not files.
pub trait ScriptPlugins: Send + Sync + 'static {
    /// The plugin that `source`, a TypeScript module, exports. A model may have written it, so it
    /// reaches the world only by calling tools.
    fn blueprint(&self, name: &str, source: &str) -> Blueprint;
}

impl Service for dyn ScriptPlugins {
    const KEY: &'static str = "scriptPlugins";
}

/// The model has written a plugin for its session, or with no code has forgotten one.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct PluginDefined {
    /// Its name.
    pub name: String,
    /// Its source.
    pub code: Option<String>,
}

seam_session::log_events!(PluginDefined => "plugin/defined");
