//! The service that finds, creates and resumes sessions.

use async_trait::async_trait;
use kernel::{Ctx, Effect};

use crate::events::Reopening;
use crate::{
    Entry, Failure, Invariant, LogInvariant, Recording, Seq, Session, SessionError, SessionHeader,
    SessionId, Summary, Violation,
};

/// Whether an entry is a term that is still in force, given the entries that come after it.
pub type IsTerm = fn(&Entry, &[std::sync::Arc<Entry>]) -> bool;

/// Opens sessions, and closes those that are left when its provider unloads.
#[async_trait]
pub trait Sessions: Send + Sync + 'static {
    /// Starts a new session.
    async fn create(&self, header: SessionHeader) -> Result<Session, SessionError>;

    /// Starts a session that is stored nowhere.
    fn create_unstored(&self, header: SessionHeader) -> Session;

    /// Goes on from `log`, whose last turn has ended, in a session that is stored nowhere.
    fn resume_unstored(&self, log: Recording, how: Reopening) -> Result<Session, SessionError>;

    /// Starts a child of `parent`, which with `forks` has its finished turns.
    async fn create_child(
        &self,
        parent: &Session,
        id: SessionId,
        forks: bool,
    ) -> Result<Session, kernel::Fault>;

    /// Opens a stored child of `parent`.
    async fn resume_child(&self, parent: &Session, id: &SessionId)
    -> Result<Session, SessionError>;

    /// Every stored session, newest first. A foreign one gives way to its copy.
    async fn list(&self) -> Result<Vec<Summary>, SessionError>;

    /// The one session whose id is `prefix`, or starts with it. `session-` may be left out.
    async fn find(&self, prefix: &str) -> Result<SessionId, Failure>;

    /// Reads a session without opening it, so it may be running.
    async fn read(&self, id: &SessionId) -> Result<Recording, SessionError>;

    /// Reads [the end](SessionSource::tail) of a session, in time that does not grow with it.
    async fn tail(&self, id: &SessionId, end: Seq, count: usize)
    -> Result<Recording, SessionError>;

    /// Stores a new session that has the first `turns` turns of `log`, and its latest terms.
    async fn fork(&self, log: &Recording, turns: u32) -> Result<SessionId, Failure>;

    /// Deletes a closed session if this run has created it and it has had no turn, so that it is
    /// not taken for the latest. Returns whether it did.
    async fn discard_if_unused(&self, session: &Session) -> Result<bool, SessionError>;

    /// Opens a stored session, or a copy of a foreign one. A turn that a crash left open is
    /// closed as interrupted, and a damaged history is made valid.
    async fn reopen(&self, id: &SessionId, how: Reopening) -> Result<Session, SessionError>;

    /// Each entry of `log` that an invariant would have refused, and each message of its final
    /// history that a provider would.
    fn verify(&self, log: &Recording) -> Vec<(Seq, Violation)>;

    /// As `enforce`, for an invariant that is a value.
    fn add_invariant(&self, ctx: &Ctx, invariant: Invariant) -> Result<Effect, kernel::Error>;

    /// Marks entries as terms: a fork gets them even from the turns that it leaves out, so that
    /// going back never lifts a restriction.
    fn keep_in_forks(&self, ctx: &Ctx, is_term: IsTerm) -> Result<Effect, kernel::Error>;
}

impl kernel::Service for dyn Sessions {
    const KEY: &'static str = "sessions";
}

impl dyn Sessions {
    /// Makes every session keep `I` for as long as `ctx` lives. `ctx` must be in the root scope.
    pub fn enforce<I: LogInvariant>(&self, ctx: &Ctx) -> Result<Effect, kernel::Error> {
        self.add_invariant(ctx, Invariant::of::<I>())
    }

    /// [Reopens](Sessions::reopen) a session because a person has asked for it.
    pub async fn resume(&self, id: &SessionId) -> Result<Session, SessionError> {
        self.reopen(id, Reopening::Asked).await
    }
}
