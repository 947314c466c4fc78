//! The one way in which a host opens, drives and watches a session.
//!
//! A host turns its user's wishes into calls of [`Client`], and its [`Update`]s into whatever the
//! user reads. Sessions are named by id and all that crosses is plain data, so the provider can be
//! in another process.

mod ask;
mod bytes;
mod input;
mod invariant;
mod open;
mod reading;
mod state;
mod update;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::stream::BoxStream;
use seam_agent::ModelSelected;
use seam_history::{RewindTo, Rewound};
use seam_session::{Failure, MessageId, Recording, Seq, SessionId, Summary};

pub use ask::{Answering, Ask, Response, Subject};
pub use input::{Change, Delivery, Input, Part, ShellOutput, Stop, Submitted};
pub use open::{Closing, HostOptions, Open, Opened, Which};
pub use reading::{Fact, Feedback, Reader, Todo, TodoStatus, TodosWritten};
pub use seam_commands::{ChangeList, NextCommand, Spec as Command};
pub use seam_desk::SessionFlags;
pub use state::{Activity, Child, Choices, Draft, Goal, Job, Queued, Rest, State, Terms};
pub use update::{Event, Follow, Update};

/// Opens, drives and watches sessions. A session that has been opened stays open to its host until
/// it is closed, even while the provider has let it leave memory.
#[async_trait]
pub trait Client: Send + Sync + 'static {
    /// Opens a session, or finds it open. After a refusal it is not locked.
    async fn open(&self, request: Open) -> Result<Opened, Failure>;

    /// Ends all work in a session and unlocks it. Returns whether its log is kept.
    async fn close(&self, id: &SessionId, closing: Closing) -> Result<bool, Failure>;

    /// Closes every open session.
    async fn close_all(&self) -> Result<(), Failure>;

    /// Runs a command, or gives the agent a message, which is stored before this returns.
    async fn submit(&self, id: &SessionId, input: Input) -> Result<Submitted, Failure>;

    /// Runs the user's own command, outside the sandbox. With `is_shared`, the model is told.
    async fn run_shell(
        &self,
        id: &SessionId,
        script: &str,
        is_shared: bool,
    ) -> Result<ShellOutput, Failure>;

    /// Changes something about a session.
    async fn change(&self, id: &SessionId, change: Change) -> Result<(), Failure>;

    /// Asks some work to stop. A session that is not in memory has none.
    async fn stop(&self, id: &SessionId, stop: Stop) -> Result<(), Failure>;

    /// Waits until the session has no work, and none will come of what it has started.
    async fn wait(&self, id: &SessionId) -> Result<Rest, Failure>;

    /// Answers what the agent has asked.
    async fn answer(
        &self,
        id: &SessionId,
        ask: &MessageId,
        response: Response,
    ) -> Result<(), Failure>;

    /// Copies the first `turns` turns, by default all that have ended, under the same terms.
    async fn fork(&self, id: &SessionId, turns: Option<u32>) -> Result<SessionId, Failure>;

    /// Takes an idle session back. It need not be open.
    async fn rewind(&self, id: &SessionId, to: RewindTo) -> Result<Rewound, Failure>;

    /// Closes a session, and deletes it with the files that only it needs.
    async fn delete(&self, id: &SessionId) -> Result<(), Failure>;

    /// What happens in a session, until it is closed. It need not be open yet.
    async fn follow(
        &self,
        id: &SessionId,
        follow: Follow,
    ) -> Result<BoxStream<'static, Update>, Failure>;

    /// A session's state, open or not; with `None`, the state that a new one would have.
    async fn state(&self, id: Option<&SessionId>) -> Result<State, Failure>;

    /// The models and permission presets that can be chosen.
    async fn choices(&self) -> Result<Choices, Failure>;

    /// Refuses a model or a permission preset that could not be chosen.
    async fn check(&self, model: &ModelSelected, permission: Option<&str>) -> Result<(), Failure>;

    /// The commands of a session, or those that a new one in `folder` would have.
    async fn commands(
        &self,
        id: Option<&SessionId>,
        folder: &Path,
    ) -> Result<Vec<Command>, Failure>;

    /// Up to `limit` files that can be mentioned, relative to the session's working directory.
    async fn files(&self, id: &SessionId, limit: usize) -> Result<Vec<PathBuf>, Failure>;

    /// The end of what a job has printed. The model still gets all that it has not read.
    async fn job_output(&self, id: &SessionId, job: &str) -> Result<String, Failure>;

    /// Every stored session, newest first.
    async fn list(&self) -> Result<Vec<Summary>, Failure>;

    /// A session's log, from the entry `from` on.
    async fn read(&self, id: &SessionId, from: Seq) -> Result<Recording, Failure>;

    /// Its last `count` entries before the entry `end`, in time that does not grow with the log.
    async fn tail(&self, id: &SessionId, end: Seq, count: usize) -> Result<Recording, Failure>;

    /// What each session that is in memory is doing, subagents included.
    async fn activity(&self) -> HashMap<SessionId, Activity>;

    /// Yields when the list of sessions, or the activity of one, may have changed.
    fn changes(&self) -> BoxStream<'static, ()>;
}

impl kernel::Service for dyn Client {
    const KEY: &'static str = "client";
}

/// The sessions of this process alone, for a provider of `client` to build on.
pub struct LocalSessions(pub std::sync::Arc<dyn Client>);

impl kernel::Service for LocalSessions {
    const KEY: &'static str = "localSessions";
}
