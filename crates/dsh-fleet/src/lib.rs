//! `dsh`, with the plugins and commands of the fleet.

mod args;
mod attempt;
mod batch;
mod bucket;
mod collect;
mod history;
mod invariant;
mod snapshots;
mod status;
mod submit;
mod temporal;
mod worker;
mod workflow;

use std::sync::Arc;

use async_trait::async_trait;
use dsh_boot::{Command, Product};
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_credentials::Credentials;
use seam_host::Host;
use seam_session::SessionLibrary;

use args::{Args, Verb};
use bucket::Bucket;

/// What ships in `dsh-fleet`.
pub fn product() -> Product {
    let mut product = dsh::product();
    product.catalog = (product.catalog)
        .with::<session_objects::ObjectSessions>()
        .with::<snapshots::Snapshots>()
        .with::<Fleet>();
    let command = |(name, description)| Command { name, description, host: Fleet::NAME };
    product.hosts.push(dsh_boot::HostArguments::of::<Fleet>());
    product.commands.extend(args::VERBS.map(command));
    product
}

/// Provides the host of each of the fleet's commands.
struct Fleet {
    launch: Use<Launch>,
    library: Use<dyn SessionLibrary>,
    credentials: Late<dyn Credentials>,
}

impl Plugin for Fleet {
    const NAME: &'static str = "host-fleet";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, Use<dyn SessionLibrary>, Late<dyn Credentials>);

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (launch, library, credentials) = needs;
        ctx.provide::<dyn Host>(Arc::new(Self { launch, library, credentials }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for Fleet {
    fn arguments(_: &str) -> clap::Command {
        <args::Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let mut launch = Launch::clone(&self.launch);
        launch.args.insert(0, launch.command.clone().unwrap_or_default());
        let done = match console::parse_args(&launch) {
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
            Ok(Some(Args { verb, .. })) => self.carry_out(verb, &stop).await,
        };
        done.unwrap_or_else(|fault| {
            fault.to_string().lines().map(|line| console::fail("FLEET", line)).max().unwrap_or(1)
        })
    }
}

impl Fleet {
    async fn carry_out(&self, verb: Verb, stop: &CancellationToken) -> Result<u8, Fault> {
        let bucket = Bucket::open(&self.launch)?;
        let work = match verb {
            // It has to hand its tasks back before it ends.
            Verb::Worker { slots } => return self.work(bucket, slots, stop).await,
            Verb::Submit(args) => futures::FutureExt::boxed(self.submit(&bucket, args)),
            Verb::Status { tasks, json } => Box::pin(self.status(&bucket, tasks, json)),
            Verb::Logs { tasks, json } => Box::pin(collect::logs(&bucket, tasks, json)),
            Verb::Cancel(tasks) => Box::pin(self.cancel(&bucket, tasks)),
            Verb::Results(args) => Box::pin(self.results(&bucket, args)),
            Verb::Pull(tasks) => Box::pin(self.pull(&bucket, tasks)),
        };
        stop.run_until_cancelled(work).await.unwrap_or(Ok(1))
    }
}
