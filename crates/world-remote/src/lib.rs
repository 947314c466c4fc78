//! Files and processes on another machine. Confinements travel with each request, and the far
//! side's own providers enforce them.

mod carrier;
mod far;
mod files;
mod install;
mod invariant;
mod link;
mod processes;
mod protocol;
mod version;
mod work;

use std::path::PathBuf;
use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_fs::{FileSystem, Search};
use seam_host::{Checkup, Finding, WorkspaceWanted};
use seam_process::{OwnProcesses, Processes};

use carrier::Carrier;
pub use far::FarSide;
pub use install::RemoteCommand;
use link::Link;
use protocol::Ask;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Runs a program on the far side once `sh` is appended, such as `[ssh, box]`.
    command: Vec<String>,
    /// The absolute folder to work in there.
    workspace: PathBuf,
    /// The far side's binary; by default `~/.dsh/bin/dsh`, or else `dsh` on `PATH`.
    program: Option<String>,
    /// The longest silence before the link counts as lost.
    #[serde(default = "half_a_minute")]
    timeout_ms: u64,
}

fn half_a_minute() -> u64 {
    30_000
}

/// Makes another machine the agent's world. It connects at the first use.
pub struct RemoteWorld {
    carrier: Carrier,
    /// The far user's, once there has been a link.
    home: std::sync::OnceLock<Option<PathBuf>>,
    link: tokio::sync::Mutex<Option<Arc<Link>>>,
}

impl Service for RemoteWorld {
    const KEY: &'static str = "remoteWorld";
}

impl Plugin for RemoteWorld {
    const NAME: &'static str = "world-remote";
    const PROVIDES: &'static [&'static str] =
        &[Self::KEY, <dyn FileSystem>::KEY, <dyn Search>::KEY, <dyn Processes>::KEY];
    type Config = Config;
    type Needs = (Use<Launch>, Use<OwnProcesses>);

    async fn start(
        ctx: Ctx,
        (launch, processes): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        if config.command.is_empty() || !config.workspace.is_absolute() {
            return Err("give a `command`, such as [ssh, box], and an absolute `workspace`".into());
        }
        let workspace = config.workspace.clone();
        let carrier = Carrier { ctx: ctx.clone(), config, processes, cwd: launch.cwd.clone() };
        let this = Arc::new(Self { carrier, home: Default::default(), link: None.into() });
        ctx.provide::<dyn FileSystem>(this.clone())?;
        ctx.provide::<dyn Search>(this.clone())?;
        ctx.provide::<dyn Processes>(this.clone())?;
        ctx.provide(this.clone())?;
        work::forward(&ctx, &this)?;
        let world = this.clone();
        ctx.on_bail(move |_: &seam_fs::HomeWanted| Ok(world.home.get().cloned().flatten()))?;
        ctx.on_bail(move |_: &WorkspaceWanted| Ok(Some(workspace.clone())))?;
        ctx.around(move |mut checkup: Checkup, next| {
            let this = this.clone();
            async move {
                checkup.findings.extend(this.examine().await.unwrap_or_else(|fault| {
                    vec![Finding::broken("remote", fault, "check `command` and `workspace`")]
                }));
                next.run(checkup).await
            }
        })?;
        Ok(())
    }
}

impl RemoteWorld {
    async fn link(&self) -> Result<Arc<Link>, String> {
        let mut link = self.link.lock().await;
        match link.clone().filter(|link| link.is_up()) {
            Some(link) => Ok(link),
            None => {
                let opened = Link::open(&self.carrier).await?;
                let home = opened.ask(Ask::Home).await?;
                self.home.get_or_init(|| home);
                Ok(link.insert(opened).clone())
            }
        }
    }

    async fn examine(&self) -> Result<Vec<Finding>, Fault> {
        let workspace = self.stat(&self.carrier.config.workspace).await?.real_path;
        let mut findings: Vec<Finding> = self.link().await?.ask(Ask::Checkup).await?;
        findings.iter_mut().for_each(|finding| finding.area = "remote".into());
        findings.insert(0, Finding::fine("remote", format!("working in {}", workspace.display())));
        Ok(findings)
    }
}
