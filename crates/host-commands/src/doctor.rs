//! `dsh doctor`: what works on this machine, what does not, and how to fix it.

mod keys;
mod live;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::ModelChoice;
use seam_host::{Checkup, Finding, Health, Host};
use seam_llm::Llm;

/// Check the set-up, and say how to fix what is wrong.
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  dsh doctor\n  dsh doctor --live openai/gpt-5\n  dsh doctor --patch box.yml"
)]
struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also hold a short, paid conversation with this model, or else the default one
    #[arg(long, value_name = "MODEL", num_args = 0..=1, default_missing_value = "")]
    live: Option<String>,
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
        attachments: Late<dyn seam_attachments::Attachments>,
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
            Ok(Some(args)) => match stop.run_until_cancelled(self.report(args)).await {
                Some(Ok(is_well)) => u8::from(!is_well),
                Some(Err(fault)) => console::fail("DOCTOR", fault),
                None => 1,
            },
        }
    }
}

impl Doctor {
    async fn report(&self, args: Args) -> Result<bool, Fault> {
        let mut findings = Checkup::run(&self.ctx).await?;
        match (self.llm.get().zip(self.choice.get()), args.live) {
            (Some((llm, choice)), None) => {
                findings.push(keys::check(&self.ctx, &*llm, &*choice).await)
            }
            (Some((llm, choice)), Some(name)) => {
                let mut config =
                    choice.current(&seam_session::Session::in_memory::<seam_session::Progress>());
                if !name.is_empty() {
                    let (provider, model) =
                        name.split_once('/').unwrap_or((&config.provider, &name));
                    config = seam_llm::CallConfig::new(provider, model);
                }
                findings
                    .extend(live::check(&self.ctx, &*llm, self.attachments.get(), config).await);
            }
            (None, Some(_)) => return Err("--live needs a profile that has models".into()),
            (None, None) => {}
        }
        match args.json {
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
