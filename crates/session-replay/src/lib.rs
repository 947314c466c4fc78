//! Runs a recorded session through today's plugins, and compares each request with the recorded one.

mod compare;
mod invariant;
mod paths;
mod run;
mod scratch;
mod script;
mod understudy;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::Agents;
use seam_history::{FilesNeeded, Replayed, Rewind, SessionReplay};
use seam_llm::RequestCheck;
use seam_sandbox::SandboxPolicy;
use seam_session::{Failure, Recording, SessionHeader, SessionId, Sessions};

use compare::Comparer;
use run::Run;
use script::Script;
use understudy::{State, Understudy};

/// Provides the replay.
pub struct Replayer {
    ctx: Ctx,
    temp_root: PathBuf,
    sessions: Use<dyn Sessions>,
    agents: Use<Agents>,
    rewind: Late<dyn Rewind>,
    check: Use<dyn RequestCheck>,
    sandbox: Use<dyn SandboxPolicy>,
}

impl Plugin for Replayer {
    const NAME: &'static str = "session-replay";
    const PROVIDES: &'static [&'static str] = &[<dyn SessionReplay>::KEY];
    type Config = ();
    type Needs = (
        Use<Launch>,
        Use<dyn Sessions>,
        Use<Agents>,
        Late<dyn Rewind>,
        Use<dyn RequestCheck>,
        Use<dyn SandboxPolicy>,
    );

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (launch, sessions, agents, rewind, check, sandbox) = needs;
        let temp_root = launch.var("TMPDIR").unwrap_or("/tmp").into();
        ctx.provide::<dyn SessionReplay>(Arc::new(Self {
            ctx: ctx.clone(),
            temp_root,
            sessions,
            agents,
            rewind,
            check,
            sandbox,
        }))?;
        Ok(())
    }
}

#[async_trait]
impl SessionReplay for Replayer {
    async fn replay(&self, log: &Recording, stop: &CancellationToken) -> Result<Replayed, Fault> {
        let needs_snapshots =
            || Failure::new("CONFIG", "a replay needs the row `rewind`; enable it");
        let rewind = self.rewind.get().ok_or_else(needs_snapshots)?;
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("dsh-replay-")
            .permissions(private)
            .tempdir_in(&self.temp_root);
        let folder = folder
            .map_err(|error| format!("cannot make a scratch folder: {error}; check TMPDIR"))?;
        // Tools print the name of the folder that they run in.
        let scratch = folder
            .path()
            .canonicalize()?
            .join(log.workspace().file_name().unwrap_or("work".as_ref()));
        std::fs::create_dir(&scratch)?;

        let (script, cues) = Script::of(log, scratch.display().to_string());
        let comparer =
            Comparer::new([std::slice::from_ref(&script.scratch), &script.roots].concat())?;
        let state = State {
            progress: console::Progress::new("replaying requests", script.requests.len()),
            script,
            comparer,
            turn_offset: 0,
            outcome: Replayed { matched: 0, difference: None },
        }
        .into();
        let header = SessionHeader::new(SessionId::random(), scratch.clone());
        let understudy = Arc::new(Understudy {
            check: self.check.clone(),
            sandbox: self.sandbox.clone(),
            scratch,
            state,
        });
        let mut run = Run { replayer: self, rewind, log, header, understudy, agent: None };
        let played = stop.run_until_cancelled(run.play(cues)).await;
        if let Some(agent) = &run.agent {
            agent.close().await?;
        }
        self.tidy(run.header).await?;
        played.ok_or_else(|| Failure::new("ABORTED", "the replay was stopped"))??;
        Ok(run.understudy.outcome())
    }
}

impl Replayer {
    /// Removes the folders, such as that of its spills, which were made for the replay's session.
    async fn tidy(&self, header: SessionHeader) -> Result<(), Fault> {
        let (own, needs) = (header.id.file_stem(), Arc::default());
        self.ctx
            .serial(FilesNeeded { log: Recording::new(header), needs: Arc::clone(&needs) })
            .await?;
        let is_own = |path: &&PathBuf| path.ends_with(Path::new(&own)) && path.is_dir();
        Ok(needs.lock().keys().filter(is_own).try_for_each(std::fs::remove_dir_all)?)
    }
}
