//! The `subagents` service.

use async_trait::async_trait;
use kernel::{Ctx, Effect, Fault};
use seam_agent::Agent;
use seam_session::{Failure, SessionId};

use crate::{Answer, Brief, Provider, Setup};

/// A child, for a list.
pub struct Listed {
    /// Its id.
    pub id: SessionId,
    /// What it is for.
    pub label: String,
    /// Whether it is at work.
    pub is_running: bool,
}

/// Starts, bounds and tracks children.
#[async_trait]
pub trait Subagents: Send + Sync + 'static {
    /// Logs a new child, which has not run yet.
    fn create(&self, parent: &Agent, brief: Brief) -> Result<SessionId, Fault>;

    /// Runs a child once there is room, and gives its answer. Dropping this stops the child.
    async fn ask(
        &self,
        parent: &Agent,
        id: &SessionId,
        prompt: String,
        setup: Option<Setup>,
    ) -> Result<Answer, Failure>;

    /// Like [`Subagents::ask`], for a prompt that a crash may have interrupted. What the child has
    /// finished is not done again.
    async fn ask_again(
        &self,
        parent: &Agent,
        id: &SessionId,
        prompt: String,
    ) -> Result<Answer, Failure>;

    /// Fails if `parent` cannot have another child at work now.
    fn check_room(&self, parent: &Agent) -> Result<(), String>;

    /// Says `text` to a child. One that is not at work starts, and its answer comes as a message.
    fn tell(&self, parent: &Agent, id: &SessionId, text: String) -> Result<(), Fault>;

    /// Asks a child to stop. Returns whether it was at work.
    fn interrupt(&self, parent: &Agent, id: &SessionId) -> Result<bool, Fault>;

    /// `parent`'s children, oldest first.
    fn list(&self, parent: &Agent) -> Vec<Listed>;

    /// `parent`'s children that are at work.
    fn running(&self, parent: &Agent) -> Vec<Listed>;

    /// As `register`, for a provider that is boxed.
    fn add(
        &self,
        ctx: &Ctx,
        name: &str,
        provider: Box<dyn Provider>,
    ) -> Result<Effect, kernel::Error>;
}

impl kernel::Service for dyn Subagents {
    const KEY: &'static str = "subagents";
}

impl dyn Subagents {
    /// Offers a way to run children.
    pub fn register(
        &self,
        ctx: &Ctx,
        name: &str,
        provider: impl Provider,
    ) -> Result<Effect, kernel::Error> {
        self.add(ctx, name, Box::new(provider))
    }
}
