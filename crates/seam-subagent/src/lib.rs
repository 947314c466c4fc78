//! Agents that other agents start. A [`Provider`] runs a child until it has nothing more to do;
//! [`Subagents`] bounds, tracks and logs them.

mod invariant;
mod log;
mod service;

use async_trait::async_trait;
use kernel::{CancellationToken, Fault};
use seam_agent::Agent;
use seam_session::SessionId;
use tokio::sync::mpsc;

pub use log::{Answer, Brief, ChildCreated, ChildProgress, ChildSettled};
pub use service::{Listed, Subagents};

/// Registers things in a child's scope before its first turn.
pub type Setup = Box<dyn Fn(&Agent) -> Result<(), Fault> + Send + Sync>;

/// One stretch of a child's work.
pub struct Activation {
    /// Whose child.
    pub parent: Agent,
    /// Its id.
    pub id: SessionId,
    /// Its set-up.
    pub brief: Brief,
    /// What it is asked.
    pub prompt: String,
    /// Whether a crash may have interrupted this very prompt, so that some or all is done.
    pub is_retry: bool,
    /// What its parent says meanwhile. What is left unread starts another activation.
    pub messages: mpsc::Receiver<String>,
    /// For a child in this process.
    pub setup: Option<Setup>,
    /// Fires when it should stop. The provider then ends it, and returns.
    pub cancel: CancellationToken,
}

/// One way to run a child. The child never has more rights than its parent.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// Runs the child until it has nothing more to do.
    async fn run(&self, activation: &mut Activation) -> Result<Answer, Fault>;

    /// Whether a child remembers, and so can be sent messages.
    fn takes_messages(&self) -> bool;
}
