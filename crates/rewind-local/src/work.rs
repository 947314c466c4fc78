//! The span that is open in a session's log. Subagents that share its workspace share that too.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use kernel::{CancellationToken, Fault};
use seam_session::{Session, SessionId};

use crate::LocalRewind;
use crate::authors::{Claim, Tally};
use crate::scan::{self, Scope};
use crate::spans::{Covered, CoveredFiles, Snapshotted};
use crate::version::LEFT_OUT;

#[derive(Default)]
pub(crate) struct Work {
    pub(crate) open: Option<Open>,
    /// What the current step of each agent may change.
    pub(crate) steps: HashMap<SessionId, Claim>,
    /// The last turn that has had a span.
    pub(crate) last_turn: Option<u32>,
    /// The last turn for which no snapshot could be taken.
    pub(crate) failed_turn: Option<u32>,
}

pub(crate) struct Open {
    pub(crate) turn: u32,
    pub(crate) scope: Scope,
    pub(crate) tally: Tally,
}

impl Work {
    pub(crate) fn claim(&self) -> Claim {
        let mut all = Claim::default();
        self.steps.values().for_each(|claim| all.add(claim));
        all
    }
}

impl Open {
    /// Whether the span's first snapshot has `file` as it is, or knows that it is missing.
    fn has(&self, file: &Path) -> bool {
        let is_left_out = |path: &Path| {
            self.tally.seen.get(path.as_os_str()).is_some_and(|it| it.mode == LEFT_OUT)
        };
        self.scope.covered.contains(file)
            || (file.is_relative() && !file.ancestors().any(is_left_out))
    }
}

impl LocalRewind {
    /// Makes sure that all which `claim` allows to change has been kept, in a span of this turn.
    pub(crate) async fn prepare(
        &self,
        owner: &Session,
        work: &mut Work,
        claim: &Claim,
        stop: &CancellationToken,
    ) -> Result<(), Fault> {
        let (turn, root) = (owner.step().turn, owner.workspace());
        let files = BTreeSet::from_iter(
            claim.files.iter().filter(|file| !scan::is_never_kept(file)).cloned(),
        );
        let is_enough = |open: &Open| {
            open.turn == turn && open.scope.root == root && files.iter().all(|it| open.has(it))
        };
        let mut needs_new = !work.open.as_ref().is_some_and(is_enough);
        if !needs_new && work.open.as_ref().is_some_and(|open| open.tally.claim.is_empty()) {
            // What others have changed so far then counts as the state before the agent's change.
            needs_new = self.look(work, stop).await?;
        }
        if needs_new {
            self.close(owner, work, stop).await?;
        }
        for path in
            files.iter().filter(|file| !owner.read(|all: &CoveredFiles| all.0.contains(*file)))
        {
            owner.append(&Covered { path: path.clone() })?;
        }
        match &mut work.open {
            Some(open) => open.scope.covered.extend(files),
            None => {
                let scope = self.scope(root, owner.read(|all: &CoveredFiles| all.0.clone()));
                let (before, seen) = self.take(scope.clone(), stop.clone()).await?;
                let neighbours = crate::neighbours::Neighbours::from_now(
                    &self.vault.home,
                    &scope.root,
                    owner.id().as_str(),
                );
                owner.append(&Snapshotted::Before(before))?;
                let tally = Tally::new(seen, work.claim(), neighbours);
                (work.open, work.last_turn) = (Some(Open { turn, scope, tally }), Some(turn));
            }
        }
        work.open.iter().try_for_each(|open| open.tally.neighbours.tell(claim))?;
        Ok(owner.flush().await?)
    }

    /// Assigns what has changed since the last look. Returns whether any is not the agent's.
    pub(crate) async fn look(
        &self,
        work: &mut Work,
        stop: &CancellationToken,
    ) -> Result<bool, Fault> {
        let next = work.claim();
        let Some(open) = &mut work.open else { return Ok(false) };
        let (scope, stop) = (open.scope.clone(), stop.clone());
        Ok(open
            .tally
            .look(self.blocking(move |vault| scan::scan(vault, &scope, &stop)).await?, next))
    }

    /// Ends the open span, if there is one.
    pub(crate) async fn close(
        &self,
        owner: &Session,
        work: &mut Work,
        stop: &CancellationToken,
    ) -> Result<(), Fault> {
        let Some(scope) = work.open.as_ref().map(|open| open.scope.clone()) else { return Ok(()) };
        let (after, seen) = self.take(scope, stop.clone()).await?;
        let Some(Open { mut tally, .. }) = work.open.take() else { return Ok(()) };
        tally.look(seen, Claim::default());
        let authors = tally.finish();
        if authors != Default::default() {
            owner.append(&authors)?;
        }
        Ok(owner.append(&Snapshotted::After(after)).map(drop)?)
    }
}
