//! `dsh eval`. A [`Sweep`] is a list of [`Job`]s. Each gets a [`Stage`], on which the binary runs
//! again with [`TrialHost`] as its host, so a trial has the arm's own tree and shares no state.

mod args;
mod capture;
mod check;
mod container;
mod fingerprint;
mod invariant;
mod results;
mod run;
mod score;
mod stage;
mod sweep;
mod trial;
mod waste;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_host::Host;
use seam_session::Sessions;

use args::{Args, Verb};
pub use results::{Reporting, Results, UNSCORED};
pub use stage::{Stage, Venue};
pub use sweep::{Job, Matrix, Sweep};
pub use trial::{SessionOpened, TrialHost};

/// Provides the host of `dsh eval`.
pub struct EvalCommand {
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
    rewind: kernel::Late<dyn seam_history::Rewind>,
    secrets: kernel::Late<dyn seam_credentials::Secrets>,
}

impl Plugin for EvalCommand {
    const NAME: &'static str = "host-eval";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = (
        Use<Launch>,
        Use<dyn Sessions>,
        kernel::Late<dyn seam_history::Rewind>,
        kernel::Late<dyn seam_credentials::Secrets>,
    );

    async fn start(
        ctx: Ctx,
        (launch, sessions, rewind, secrets): Self::Needs,
        (): (),
    ) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(Self { launch, sessions, rewind, secrets }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for EvalCommand {
    fn arguments(_: &str) -> clap::Command {
        <args::Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let done = match console::parse_args(&self.launch) {
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
            Ok(Some(Args { verb, .. })) => match verb {
                Verb::Run(args) => self.sweep(args, &stop).await,
                Verb::Check(args) => self.check(args, &stop).await,
                Verb::Capture(args) => self.capture(args, &stop).await,
                Verb::Waste(args) => self.waste(args).await,
                Verb::Score(args) => self.rescore(args).await,
            },
        };
        done.unwrap_or_else(|fault| {
            fault.to_string().lines().map(|line| console::fail("EVAL", line)).max().unwrap_or(1)
        })
    }
}
