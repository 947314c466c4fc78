//! `dsh remote install`: copies this binary to the far side.

use std::env::consts::{ARCH, OS};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_host::Host;

use crate::RemoteWorld;
use crate::carrier::await_cue;
use crate::version::SameVersion;

/// Look after the machine that a `world-remote` row names. `dsh doctor` checks the link.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  dsh remote install --patch box.yml")]
enum Args {
    /// Copy this binary there
    Install,
}

/// Provides the host.
pub struct RemoteCommand {
    launch: Use<Launch>,
    world: Late<RemoteWorld>,
}

impl Plugin for RemoteCommand {
    const NAME: &'static str = "host-remote";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, Late<RemoteWorld>);

    async fn start(ctx: Ctx, (launch, world): Self::Needs, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(Self { launch, world }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for RemoteCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args::<Args>(&self.launch) {
            Ok(None) => 0,
            Err(cause) => console::fail("USAGE", cause),
            Ok(Some(Args::Install)) => match stop.run_until_cancelled(self.install()).await {
                Some(Err(fault)) => console::fail("REMOTE", fault),
                finished => u8::from(finished.is_none()),
            },
        }
    }
}

impl RemoteCommand {
    async fn install(&self) -> Result<(), Fault> {
        let world = self.world.get().ok_or("no `world-remote` row is active; add its --patch")?;
        // The copy replaces the old binary only once it has shown that it runs there.
        let script = format!(
            "d={}; trap 'rm -f \"$d.new\"' EXIT; mkdir -p \"${{d%/*}}\" && echo \"machine: $(uname -sm)\" \
             && cat >\"$d.new\" && chmod +x \"$d.new\" && v=$(\"$d.new\" --version) && mv \"$d.new\" \"$d\" \
             && echo \"installed: $d\"; exit",
            world.carrier.program()
        );
        let (mut stdio, machine) = world.carrier.run(&script, "machine: ").await?;
        let mut binary = tokio::fs::File::open(std::env::current_exe()?).await?;
        // If the far side stops reading, its last words below say why.
        let _ = tokio::io::copy(&mut binary, &mut stdio.writer).await;
        stdio.writer = Box::pin(tokio::io::sink());
        let Some(path) = await_cue(&mut stdio, "installed: ").await else {
            let (cause, version) = (stdio.epitaph, SameVersion::OURS);
            let fix = format!("put a build of dsh {version} for it on its PATH");
            return Err(format!(
                "this binary, for {OS} {ARCH}, did not install on {machine} ({cause}); {fix}"
            )
            .into());
        };
        Ok(console::out(&format!("installed dsh {} as {path}", SameVersion::OURS))?)
    }
}
