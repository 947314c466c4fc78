//! Interactive terminals. A provider registers a [`TerminalKind`]; [`Terminals`] keeps those that
//! each session has open.

mod invariant;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Effect, Fault};
use seam_agent::Agent;
use seam_sandbox::Confinement;

pub use seam_process::{Exit, Signal};

/// Opens terminals of one kind.
#[async_trait]
pub trait TerminalKind: Send + Sync + 'static {
    /// Starts one in `cwd`. It ends with `agent` at the latest.
    async fn open(
        &self,
        agent: &Agent,
        cwd: PathBuf,
        within: Confinement,
    ) -> Result<Box<dyn Terminal>, Fault>;
}

/// Why a wait has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Settled {
    /// The shell shows its prompt.
    Prompt,
    /// Nothing has been printed for a while.
    Quiet,
    /// The time is up.
    Timeout,
    /// The terminal's program has ended.
    Exited,
}

/// A program on a terminal.
#[async_trait]
pub trait Terminal: Send + Sync + 'static {
    /// The program's id on its machine.
    fn process_id(&self) -> u32;

    /// How the program has ended, if it has.
    fn exit(&self) -> Option<Exit>;

    /// Types `text`.
    async fn type_in(&self, text: &str) -> Result<(), Fault>;

    /// Waits for a prompt since the last input, or for the program's end. With `is_impatient`,
    /// silence or the provider's time limit will do too. Safe to cancel.
    async fn settle(&self, is_impatient: bool) -> Settled;

    /// The text that has appeared since the last call, bounded in size.
    fn take_output(&self) -> String;

    /// The lines that are kept, oldest first.
    fn scrollback(&self) -> Vec<String>;

    /// Signals the job in the foreground.
    fn signal(&self, signal: Signal);

    /// Ends the program and its jobs.
    fn close(&self);
}

/// A terminal that a session has open.
pub struct Opened {
    /// Its id, such as `pty-1`.
    pub id: String,
    /// What the model has called it.
    pub name: Option<String>,
    /// Its kind.
    pub kind: String,
    /// What it was started under.
    pub within: Confinement,
    /// The terminal.
    pub terminal: Box<dyn Terminal>,
}

/// Keeps each session's terminals.
#[async_trait]
pub trait Terminals: Send + Sync + 'static {
    /// Opens a terminal for `agent`.
    async fn open(
        &self,
        agent: &Agent,
        kind: String,
        name: Option<String>,
        cwd: PathBuf,
        within: Confinement,
    ) -> Result<Arc<Opened>, Fault>;

    /// `agent`'s terminals, oldest first.
    fn list(&self, agent: &Agent) -> Vec<Arc<Opened>>;

    /// One of `agent`'s terminals.
    fn get(&self, agent: &Agent, id: &str) -> Result<Arc<Opened>, String>;

    /// Ends a terminal and forgets it.
    async fn close(&self, agent: &Agent, id: &str) -> Result<(), String>;

    /// Offers a kind of terminal.
    fn register(
        &self,
        ctx: &Ctx,
        name: &str,
        kind: Box<dyn TerminalKind>,
    ) -> Result<Effect, kernel::Error>;
}

impl kernel::Service for dyn Terminals {
    const KEY: &'static str = "terminals";
}
