//! Tells the resolver when the agent works, by which that tells the user's repositories from the
//! agent's.

use std::sync::atomic::{AtomicUsize, Ordering};

use kernel::Fault;
use seam_agent::Agent;
use seam_sandbox::{SandboxPolicy, WorkBegins, WorkEnded};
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
        if !*has_begun {
            let resolver = self.with.resolver.get();
            let here = move |WorkBegins(within)| {
                let resolver = resolver.clone();
                let begin = move || resolver.map_or(0, |it| it.begin_work(&within));
                async { Ok(tokio::task::spawn_blocking(begin).await?) }
            };
            let begins = WorkBegins(self.standing(session.root()));
            work.revision.store(self.ctx.waterfall(begins, here).await?, Ordering::Relaxed);
            *has_begun = true;
        }
        Ok(())
    }

    /// The end of a subagent's turn does not hand the project back to the user.
    pub(crate) async fn end_work(&self, agent: &Agent) -> Result<(), Fault> {
        if agent.parent().is_some() {
            return Ok(());
        }
        let (work, resolver) = (agent.session().local::<Work>(), self.with.resolver.get());
        let mut has_begun = work.has_begun.lock().await;
        *has_begun = false;
        let here = move |WorkEnded(within)| {
            resolver.iter().for_each(|it| it.end_work(&within));
            async { Ok(()) }
        };
        self.ctx.waterfall(WorkEnded(self.standing(agent.session())), here).await
    }
}
