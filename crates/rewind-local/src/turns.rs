//! Follows each agent's steps, so that a span is open whenever one can change files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use kernel::{Band, CancellationToken, Fault, Next};
use parking_lot::Mutex;
use seam_agent::{Agent, TurnEnding};
use seam_llm::{ChunkStream, LlmStream};
use seam_session::{Declaration, Impact, Session, ToolKind};
use seam_tools::{Execute, Output};

use crate::LocalRewind;
use crate::authors::Claim;
use crate::spans::{CoveredFiles, Snapshot, Snapshotted};
use crate::work::Work;

/// A model that answers sooner is not kept waiting by a look at the files.
const HEAD_START: Duration = Duration::from_millis(100);
/// A look at so few files takes no time worth hiding.
const FEW_FILES: usize = 2000;

type Shared = tokio::sync::Mutex<Work>;

/// The snapshot that is taken while the model gives its first answer. It reads the files that
/// have changed since the last turn, so that the one before the first change has little to do.
#[derive(Default)]
struct Early {
    snapshot: Mutex<Option<Snapshot>>,
    is_begun: AtomicBool,
    ended: CancellationToken,
}

#[derive(Default)]
struct Current(Mutex<Arc<Early>>);

#[derive(Default)]
struct Warned(AtomicBool);

/// The session whose log has the spans of `session`.
fn owner(session: &Session) -> &Session {
    Some(session.root()).filter(|root| root.workspace() == session.workspace()).unwrap_or(session)
}

/// `None` if the call itself changes no file. What a subagent or a program calls comes by itself.
fn claim(declared: &Declaration, root: &Path) -> Option<Claim> {
    let files = declared.writes.iter().map(|path| real(path));
    let files = files.map(|real| real.strip_prefix(root).map_or(real.clone(), PathBuf::from));
    let is_total = match (declared.impact, declared.kind) {
        (Impact::ReadOnly | Impact::Session, _) => return None,
        (Impact::Sandboxed, ToolKind::Delegate | ToolKind::Program) => return None,
        (Impact::Sandboxed, ToolKind::Edit) => declared.writes.is_empty(),
        _ => true,
    };
    Some(Claim {
        is_total,
        files: files.filter(|it| it.to_str().is_some_and(|it| !it.is_empty())).collect(),
        has_jobs: false,
    })
}

/// `path` with no links, though its end need not exist.
fn real(path: &Path) -> PathBuf {
    let resolve =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(resolve).map_or(path.into(), |real| real.components().collect())
}

impl LocalRewind {
    pub(crate) fn watch_turns(self: &Arc<Self>) -> Result<(), Fault> {
        let [asking, calling, stepping, ending] = [(); 4].map(|()| self.clone());
        self.ctx.around(move |request, next| asking.clone().begin_early(request, next))?;
        self.ctx.in_band(Band::First).around(move |call, next| calling.clone().hold(call, next))?;
        self.ctx.in_band(Band::First).around(move |step: seam_agent::PreStep, next| {
            let this = stepping.clone();
            async move {
                this.end_step(&step.agent).await?;
                next.run(step).await
            }
        })?;
        self.ctx.on_parallel(move |turn| ending.clone().finish(turn))?;
        Ok(())
    }

    async fn begin_early(
        self: Arc<Self>,
        asked: LlmStream,
        next: Next<LlmStream>,
    ) -> Result<ChunkStream, Fault> {
        let (session, is_step) = (asked.request.session.clone(), asked.request.purpose.is_none());
        let (chunks, early) = (next.run(asked).await?, session.local::<Current>().0.lock().clone());
        let is_owner = owner(&session).id() == session.id();
        if is_step && is_owner && session.is_stored() && !early.is_begun.swap(true, Relaxed) {
            self.ctx.clone().spawn("snapshot", |stop| async move {
                let work = async {
                    tokio::time::sleep(HEAD_START).await;
                    if session.local::<Shared>().lock().await.open.is_none() {
                        let scope = self.scope(
                            session.workspace(),
                            session.read(|all: &CoveredFiles| all.0.clone()),
                        );
                        let taken = self.take(scope, early.ended.clone()).await;
                        *early.snapshot.lock() = taken.ok().map(|(snapshot, _)| snapshot);
                    }
                };
                stop.run_until_cancelled(early.ended.run_until_cancelled(work)).await;
                Ok(())
            })?;
        }
        Ok(chunks)
    }

    /// Holds a call that can change files until they have been kept. If they cannot be, the work
    /// goes on: that is said once, and again by a rewind.
    async fn hold(self: Arc<Self>, call: Execute, next: Next<Execute>) -> Result<Output, Fault> {
        let (session, cancel) = (call.0.agent.session(), call.0.cancel());
        let owner = owner(session);
        if let Some(claim) =
            claim(&call.0.declared, &owner.workspace()).filter(|_| owner.is_stored())
        {
            let shared = owner.local::<Shared>();
            if let Some(mut work) = cancel.run_until_cancelled(shared.lock()).await {
                self.prepare_or_warn(owner, &mut work, &claim, cancel).await;
                work.steps.entry(session.id().clone()).or_default().add(&claim);
                work.open.iter_mut().for_each(|open| open.tally.claim.add(&claim));
            }
        }
        let (made, mut output) = (call.0.clone(), next.run(call).await?);
        if let Some(command) = made.declared.command.as_ref().filter(|_| made.depth == 0) {
            let said = seam_session::Block::text_of(&output.content);
            self.changed_by(command, &said, &made).await.iter().for_each(|note| output.note(note));
        }
        Ok(output)
    }

    /// Takes the look at the files that would otherwise follow at the end of the step.
    async fn changed_by(
        &self,
        command: &str,
        output: &str,
        call: &seam_tools::Invocation,
    ) -> Option<String> {
        let (session, shared) =
            (call.agent.session(), owner(call.agent.session()).local::<Shared>());
        let mut work = call.cancel().run_until_cancelled(shared.lock()).await?;
        work.open.as_ref().filter(|open| {
            open.tally.seen.len() <= FEW_FILES || !shell_parts::only_looks(command)
        })?;
        let ended = work.steps.insert(session.id().clone(), self.idle_claim(&call.agent))?;
        let _ = work.open.as_ref()?.tally.neighbours.tell(&ended);
        self.look(&mut work, &call.agent.ctx().closing()).await.ok()?;
        let open = work.open.as_mut()?;
        let changed = std::mem::take(&mut open.tally.by_command);
        let files = changed.iter().map(|(how, name)| (*how, open.scope.root.join(name))).collect();
        call.agent.ctx().emit(&seam_fs::FilesAltered { agent: call.agent.clone(), files });
        crate::changed::note(changed, output)
    }

    fn idle_claim(&self, agent: &Agent) -> Claim {
        let mut jobs = self.with.jobs.get().into_iter().flat_map(|jobs| jobs.list(agent));
        Claim { has_jobs: jobs.any(|job| !job.state().status.is_over()), ..Claim::default() }
    }

    async fn prepare_or_warn(
        &self,
        owner: &Session,
        work: &mut Work,
        claim: &Claim,
        stop: &CancellationToken,
    ) {
        let turn = Some(owner.step().turn);
        if work.failed_turn != turn
            && let Err(cause) = self.prepare(owner, work, claim, stop).await
            && !stop.is_cancelled()
        {
            work.failed_turn = turn;
            if !owner.local::<Warned>().0.swap(true, Relaxed) {
                self.ctx.warn(format!("files cannot be rewound: {cause}"));
            }
        }
    }

    /// What changes from now until the agent's next call is not its work.
    async fn end_step(self: Arc<Self>, agent: &Agent) -> Result<(), Fault> {
        let (session, shared) = (agent.session(), owner(agent.session()).local::<Shared>());
        let (mut work, idle) = (shared.lock().await, self.idle_claim(agent));
        let ended = work.steps.insert(session.id().clone(), idle).filter(|claim| !claim.is_empty());
        // Again, for those whose own command has begun meanwhile.
        let _ = work
            .open
            .as_ref()
            .zip(ended.as_ref())
            .map(|(open, claim)| open.tally.neighbours.tell(claim));
        let has_called = ended.is_some();
        let Some(files) =
            work.open.as_ref().filter(|_| has_called).map(|open| open.tally.seen.len())
        else {
            return Ok(());
        };
        // After a look that fails, the changes stay the step's until the next.
        if files <= FEW_FILES {
            let _ = self.look(&mut work, &agent.ctx().closing()).await;
            return Ok(());
        }
        let (shared, session, step) = (shared.clone(), session.clone(), session.step());
        agent.ctx().spawn("look at files", |stop| async move {
            if stop.run_until_cancelled(tokio::time::sleep(HEAD_START)).await.is_some()
                && session.step().step <= step.step + 1
            {
                let mut work = shared.lock().await;
                if work.claim().is_empty() {
                    let _ = self.look(&mut work, &stop).await;
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    async fn finish(self: Arc<Self>, ending: Arc<TurnEnding>) -> Result<(), Fault> {
        let (session, stop) = (ending.0.session(), self.ctx.closing());
        let (owner, early) =
            (owner(session), std::mem::take(&mut *session.local::<Current>().0.lock()));
        early.ended.cancel();
        let (shared, is_owner) = (owner.local::<Shared>(), owner.id() == session.id());
        if !is_owner {
            self.clone().end_step(&ending.0).await?;
        }
        let mut work = shared.lock().await;
        work.steps.remove(session.id());
        // An agent that is in a turn has a step here, and ends the span when its turn ends.
        if !owner.is_stored() || !(is_owner || work.steps.is_empty()) {
            return Ok(());
        }
        self.close(owner, &mut work, &stop).await.inspect_err(|_| work.open = None)?;
        let (turn, running) = (Some(owner.step().turn), work.claim());
        // A slow command's work belongs to the turn that began it.
        let mut jobs = self.with.jobs.get().into_iter().flat_map(|jobs| jobs.list(&ending.0));
        let is_overdue = jobs.any(|job| job.is_overdue() && !job.state().status.is_over());
        if !running.is_empty() || is_overdue {
            self.prepare_or_warn(owner, &mut work, &running, &stop).await;
            work.open.iter_mut().for_each(|open| open.tally.claim.has_jobs |= is_overdue);
        } else if is_owner && work.last_turn != turn && work.failed_turn != turn {
            owner.append(&Snapshotted::Unchanged(early.snapshot.lock().take()))?;
        }
        Ok(())
    }
}
