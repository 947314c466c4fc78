//! Tells the resolver when the agent works, by which that tells the user's repositories from the
//! agent's.

use std::sync::atomic::{AtomicUsize, Ordering};

use kernel::Fault;
use seam_agent::Agent;
use seam_sandbox::SandboxPolicy;
use seam_session::Session;

use crate::ModePolicy;

/// A session's and its subagents'.
#[derive(Default)]
struct Work {
    has_begun: tokio::sync::Mutex<bool>,
    revision: AtomicUsize,
}

pub(crate) fn revision(session: &Session) -> usize {
    session.root().local::<Work>().revision.load(Ordering::Relaxed)
}

impl ModePolicy {
    /// Only the first call of a turn does anything, and the others wait for it.
    pub(crate) async fn begin_work(&self, session: &Session) -> Result<(), Fault> {
        let work = session.root().local::<Work>();
        let mut has_begun = work.has_begun.lock().await;
        if let Some(resolver) = self.with.resolver.get().filter(|_| !*has_begun) {
            let within = self.standing(session.root());
            let revision =
                tokio::task::spawn_blocking(move || resolver.begin_work(&within)).await?;
            work.revision.store(revision, Ordering::Relaxed);
            *has_begun = true;
        }
        Ok(())
    }

    /// The end of a subagent's turn does not hand the project back to the user.
    pub(crate) async fn end_work(&self, agent: &Agent) {
        if let Some(resolver) = self.with.resolver.get().filter(|_| agent.parent().is_none()) {
            let work = agent.session().local::<Work>();
            let mut has_begun = work.has_begun.lock().await;
            resolver.end_work(&self.standing(agent.session()));
            *has_begun = false;
        }
    }
}
