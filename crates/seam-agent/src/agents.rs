//! The contracts by which agents are started and their turns are run.

use async_trait::async_trait;
use kernel::{CancellationToken, Fault, Service};
use seam_session::{Failure, Message, Session, TurnEndReason};

use crate::Agent;

/// A turn that has been opened.
#[non_exhaustive]
pub struct Turn {
    /// Whose it is.
    pub agent: Agent,
    /// Its number, from 1.
    pub number: u32,
    /// The input for its first step.
    pub input: Vec<Message>,
    /// Fires when the turn should end at once.
    pub cancel: CancellationToken,
}

impl Turn {
    /// Waits out a reload, and fails while a row that the tree cannot do without is down.
    pub async fn steady(&self) -> Result<(), Failure> {
        let steady = self.cancel.run_until_cancelled(self.agent.ctx().steady()).await;
        steady.transpose().map(drop).map_err(|down| Failure::new("PLUGIN_FAILED", down))
    }
}

/// Decides what happens in a turn.
#[async_trait]
pub trait AgentLoop: Send + Sync + 'static {
    /// Runs the turn's steps. The driver then logs the end of the turn, and of any step or call
    /// that is still open. A cancelled turn ends as aborted whatever this returns.
    async fn run(&self, turn: Turn) -> Result<TurnEndReason, Failure>;
}

impl Service for dyn AgentLoop {
    const KEY: &'static str = "agentLoop";
}

/// Starts agents. They end when its provider unloads.
#[async_trait]
pub trait AgentService: Send + Sync + 'static {
    /// Gives `session` an agent. It is idle until it gets input.
    async fn launch(&self, session: Session) -> Result<Agent, Fault>;

    /// The same, below `parent`: under its guards and listeners, and ending with it.
    async fn launch_below(&self, parent: &Agent, session: Session) -> Result<Agent, Fault>;
}

impl kernel::Service for dyn AgentService {
    const KEY: &'static str = "agents";
}

/// The `agents` service.
pub type Agents = dyn AgentService;
