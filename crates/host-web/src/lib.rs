//! The web UI's server. Pages are drawn here, from the log, and one stream for each tab keeps
//! them current; the browser holds no state that a reload could lose.

mod answer;
mod appearance;
mod args;
mod asks;
mod assets;
mod composer;
mod facts;
mod frame;
mod guard;
mod hub;
mod images;
mod input;
mod invariant;
mod listen;
mod mentions;
mod pages;
mod request;
mod routes;
mod sessions;
mod shelf;
mod sidebar;
mod stream;
mod thread;
mod workspaces;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Current, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::{Agents, ModelChoice, Presets};
use seam_attachments::Attachments;
use seam_desk::Desk;
use seam_fs::Search;
use seam_history::{Rewind, SessionExport, SessionSearch};
use seam_host::Host;
use seam_jobs::Jobs;
use seam_llm::Llm;
use seam_sandbox::{Permissions, SandboxPolicy};
use seam_session::Sessions;
use seam_settings::Settings;

use args::Args;
use hub::Hub;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// A session that is unused and unseen for this long leaves memory; by default 1800.
    idle_seconds: Option<NonZeroU32>,
}

/// Provides the host.
pub struct WebHost(Arc<App>);

/// What every request can reach. Most is looked up at each use, so that a change of settings
/// never restarts the host.
struct App {
    ctx: Ctx,
    hub: Arc<Hub>,
    idle_limit: Duration,
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
    agents: Use<Agents>,
    desk: Use<Desk>,
    llm: Use<dyn Llm>,
    model: Current<dyn ModelChoice>,
    policy: Current<dyn SandboxPolicy>,
    permissions: Late<dyn Permissions>,
    presets: Late<dyn Presets>,
    settings: Late<dyn Settings>,
    attachments: Late<dyn Attachments>,
    files: Late<dyn Search>,
    jobs: Late<dyn Jobs>,
    search: Late<dyn SessionSearch>,
    export: Late<dyn SessionExport>,
    rewind: Late<dyn Rewind>,
}

impl Plugin for WebHost {
    const NAME: &'static str = "host-web";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = (
        (Use<Launch>, Use<dyn Sessions>, Use<Agents>, Use<Desk>, Use<dyn Llm>),
        (Current<dyn ModelChoice>, Current<dyn SandboxPolicy>),
        (Late<dyn Permissions>, Late<dyn Presets>, Late<dyn Settings>),
        (Late<dyn Attachments>, Late<dyn Search>, Late<dyn Jobs>),
        (Late<dyn SessionSearch>, Late<dyn SessionExport>, Late<dyn Rewind>),
    );

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let (
            (launch, sessions, agents, desk, llm),
            (model, policy),
            (permissions, presets, settings),
            (attachments, files, jobs),
            (search, export, rewind),
        ) = needs;
        appearance::register(&ctx, presets.clone())?;
        sessions::feedback::register(&ctx)?;
        let app = App {
            ctx: ctx.clone(),
            hub: Hub::listening(&ctx)?,
            idle_limit: Duration::from_secs(config.idle_seconds.map_or(1800, u32::from).into()),
            launch,
            sessions,
            agents,
            desk,
            llm,
            model,
            policy,
            permissions,
            presets,
            settings,
            attachments,
            files,
            jobs,
            search,
            export,
            rewind,
        };
        ctx.provide::<dyn Host>(Arc::new(Self(Arc::new(app))))?;
        Ok(())
    }
}

#[async_trait]
impl Host for WebHost {
    async fn run(&self, stop: CancellationToken) -> u8 {
        let args = match console::parse_args::<Args>(&self.0.launch) {
            Ok(Some(args)) => args,
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        };
        let code = tokio::select! {
            fault = listen::serve(self.0.clone(), args) => match fault {
                Ok(()) => 0,
                Err(fault) => console::fail("USAGE", fault),
            },
            () = self.0.release_idle() => 0,
            () = stop.cancelled() => 0,
        };
        self.0.release_all().await;
        code
    }

    fn is_long_running(&self) -> bool {
        true
    }
}
