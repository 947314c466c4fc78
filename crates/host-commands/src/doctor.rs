//! `dsh doctor`: what works on this machine, what does not, and how to fix it.

mod keys;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::ModelChoice;
use seam_host::{Checkup, Finding, Health, Host};
use seam_llm::Llm;

/// Check the set-up, and say how to fix what is wrong.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  dsh doctor\n  dsh doctor --patch box.yml")]
struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The folder to work in
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
}

kernel::needs! {
    /// Provides the host.
    pub struct Doctor {
        ctx: Ctx,
        launch: Use<Launch>,
        llm: Late<dyn Llm>,
        choice: Late<dyn ModelChoice>,
    }
}

impl Plugin for Doctor {
    const NAME: &'static str = "host-doctor";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for Doctor {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args::<Args>(&self.launch) {
            Ok(None) => 0,
            Err(cause) => console::fail("USAGE", cause),
            Ok(Some(args)) => match stop.run_until_cancelled(self.report(args.json)).await {
                Some(Ok(is_well)) => u8::from(!is_well),
                Some(Err(fault)) => console::fail("DOCTOR", fault),
                None => 1,
            },
        }
    }
}

impl Doctor {
    async fn report(&self, as_json: bool) -> Result<bool, Fault> {
        let mut findings = Checkup::run(&self.ctx).await?;
        if let Some((llm, choice)) = self.llm.get().zip(self.choice.get()) {
            findings.push(keys::check(&self.ctx, &*llm, &*choice).await);
        }
        match as_json {
            true => console::out(&serde_json::to_string(&findings)?),
            false => findings.iter().try_for_each(|finding| console::out(&line(finding))),
        }?;
        Ok(findings.iter().all(|finding| finding.health != Health::Broken))
    }
}

fn line(Finding { area, health, what, fix, .. }: &Finding) -> String {
    let mark = match health {
        Health::Fine => "ok",
        Health::Weak => "warn",
        Health::Broken => "FAIL",
    };
    let fix = fix.as_ref().map(|fix| format!("\n{:16}fix: {fix}", ""));
    format!("{mark:6}{area:9} {what}{}", fix.unwrap_or_default())
}
