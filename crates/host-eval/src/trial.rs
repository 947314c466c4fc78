//! The inside of a trial. It reads a [`Brief`] from stdin and prints an [`Ending`].

mod agent;
mod harness;
mod proxy;
mod scripts;

use std::sync::Arc;

use async_trait::async_trait;
use eval_report::{Arm, Ending, Run};
use eval_suite::Task;
use kernel::{CancellationToken, Ctx, Event, Fault, Parallel, Plugin, Service, Use};
use launch::Launch;
use seam_desk::Desk;
use seam_fs::FileSystem;
use seam_host::Host;
use seam_process::Processes;
use seam_sandbox::SandboxPolicy;
use seam_session::{Session, SessionId, Sessions};
use seam_tools::Tools;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::score;

#[derive(Serialize, Deserialize)]
pub(crate) struct Brief {
    pub(crate) task: Task,
    pub(crate) arm: Arm,
    pub(crate) actor: Actor,
}

/// Who acts between the set-up and the verifier.
#[derive(Serialize, Deserialize)]
pub(crate) enum Actor {
    Agent(SessionId),
    Solution,
    Nobody,
    /// One of the ways in `cheats.sh`.
    Cheat(String),
}

/// A trial's set-up has run and its session is open, new or resumed. The agent has not begun.
pub struct SessionOpened(pub Session);

impl Event for SessionOpened {
    const NAME: &'static str = "eval/session-opened";
    type Mode = Parallel;
    type Out = ();
}

/// Run one trial, as stdin describes it. `dsh eval run` starts this.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  dsh eval run SUITE --tasks NAME   # to run one trial yourself")]
struct Args {}

kernel::needs! {
    /// Provides the host of `dsh eval trial`.
    pub struct TrialHost {
        ctx: Ctx,
        launch: Use<Launch>,
        sessions: Use<dyn Sessions>,
        desk: Use<Desk>,
        tools: Use<Tools>,
        policy: Use<dyn SandboxPolicy>,
        processes: Use<dyn Processes>,
        fs: Use<dyn FileSystem>,
llm: Use<dyn seam_llm::Llm>,
choice: Use<dyn seam_agent::ModelChoice>,
credentials: kernel::Late<dyn seam_credentials::Credentials>,
    }
}

impl Plugin for TrialHost {
    const NAME: &'static str = "host-trial";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for TrialHost {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args(&self.launch) {
            Ok(Some(Args {})) => {}
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        }
        let mut input = BufReader::new(tokio::io::stdin()).lines();
        let line = stop.run_until_cancelled(input.next_line()).await.and_then(|it| it.ok()?);
        let Ok(brief) = serde_json::from_str(&line.unwrap_or_default()) else {
            return console::fail("USAGE", "`dsh eval run` starts this command; use that");
        };
        let until_abandoned = async {
            while let Ok(Some(_)) = input.next_line().await {}
            stop.cancel();
            std::future::pending().await
        };
        let ending = tokio::select! {
            ending = self.play(&brief, &stop) => ending,
            never = until_abandoned => never,
        };
        let ending = match ending {
            _ if stop.is_cancelled() => Ending::Cancelled,
            Ok(run) => Ending::Finished(run.into()),
            Err(fault) => Ending::broken(fault),
        };
        console::answer(&serde_json::json!(ending).to_string())
    }
}

impl TrialHost {
    async fn play(&self, brief: &Brief, stop: &CancellationToken) -> Result<Run, Fault> {
        let scripts = scripts::Scripts { host: self, task: &brief.task, stop };
        scripts.set_up().await?;
        match (&brief.actor, &brief.arm.harness) {
            (Actor::Agent(_), Some(harness)) => {
                return self.run_harness(harness, brief, &scripts).await;
            }
            (Actor::Agent(session), None) => return self.converse(brief, session, &scripts).await,
            (Actor::Solution, _) => scripts.solve().await?,
            (Actor::Cheat(way), _) => scripts.cheat(way).await?,
            (Actor::Nobody, _) => {}
        }
        Ok(score::run(&[], &brief.task.red_lines, scripts.verify().await?)?)
    }
}
