//! Sessions for a program that has dsh inside it. A host uses `seam-client` instead.

mod flags;
mod invariant;

use std::path::Path;

use async_trait::async_trait;
use seam_agent::Agent;
use seam_sandbox::Mode;
use seam_session::{Failure, Session, SessionId};

pub use flags::SessionFlags;

/// Opens sessions as users ask for them. A bad flag is refused before anything is logged.
#[async_trait]
pub trait DeskService: Send + Sync + 'static {
    /// The session that `flags` ask for, by a user who is in `folder`. If it is new, it gets `id`.
    async fn open_as(
        &self,
        id: SessionId,
        flags: &SessionFlags,
        folder: &Path,
    ) -> Result<Session, Failure>;

    /// Gives a session from here its agent. The caller closes that.
    async fn start(&self, session: Session) -> Result<Agent, Failure>;

    /// An agent in `folder` whose session is stored nowhere. The caller closes it.
    async fn scratch_agent(&self, folder: &Path, mode: Option<Mode>) -> Result<Agent, Failure>;

    /// The agent that a stored session has in this process now.
    fn agent(&self, id: &SessionId) -> Option<Agent>;
}

/// The `desk` service.
pub type Desk = dyn DeskService;

impl kernel::Service for Desk {
    const KEY: &'static str = "desk";
}

impl Desk {
    /// The session that `flags` ask for, by a user who is in `folder`.
    pub async fn open(&self, flags: &SessionFlags, folder: &Path) -> Result<Session, Failure> {
        self.open_as(SessionId::random(), flags, folder).await
    }
}
