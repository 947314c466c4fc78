//! The web UI's server. Pages are drawn here, from the log, and one stream for each tab keeps
//! them current; the browser holds no state that a reload could lose.

mod answer;
mod appearance;
mod args;
mod asks;
mod assets;
mod composer;

mod frame;
mod guard;

mod arrangement;
mod door;
mod exposure;
mod images;
mod input;
mod invariant;
mod json;
mod listen;
mod mentions;
mod once;
mod pages;
mod plugin_routes;
mod request;
mod routes;
mod sessions;
mod sidebar;
mod stream;
mod thread;
mod uploads;
mod urls;
mod workspaces;

use std::num::NonZeroU32;
use std::sync::Arc;

use args::Args;
use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Current, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::Presets;
use seam_attachments::Attachments;
use seam_client::{Client, HostOptions};
use seam_desk::Desk;
use seam_fs::Search;
use seam_history::{Rewind, SessionExport, SessionSearch};
use seam_host::Host;
use seam_sandbox::SandboxPolicy;
use seam_settings::Settings;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// A session that is unused and unseen for this long leaves memory; by default 1800.
    idle_seconds: Option<NonZeroU32>,
}

/// Provides the host.
pub struct WebHost(Arc<App>);

kernel::needs! {
    /// Most is looked up at each use, so that a change of settings never restarts the host.
    pub struct Services {
        ctx: Ctx,
        launch: Use<Launch>,
        client: Use<dyn Client>,
        desk: Late<Desk>,
        policy: Current<dyn SandboxPolicy>,
        presets: Late<dyn Presets>,
        settings: Late<dyn Settings>,
        attachments: Late<dyn Attachments>,
        files: Late<dyn Search>,
        search: Late<dyn SessionSearch>,
        export: Late<dyn SessionExport>,
        rewind: Late<dyn Rewind>,
        library: Late<dyn seam_session::SessionLibrary>,
    }
}

/// What every request can reach.
struct App {
    services: Services,
    options: HostOptions,
    /// Marked after each change that a browser has posted.
    posted: tokio::sync::watch::Sender<()>,
    sent: once::Sent,
}

impl std::ops::Deref for App {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

impl Plugin for WebHost {
    const NAME: &'static str = "host-web";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = Services;

    async fn start(ctx: Ctx, services: Services, config: Config) -> Result<(), Fault> {
        appearance::register(&ctx, services.presets.clone())?;
        let idle_seconds = config.idle_seconds.or(NonZeroU32::new(1800));
        let options = HostOptions {
            answers_approvals: true,
            answers_questions: true,
            idle_seconds,
            ..HostOptions::default()
        };
        ctx.provide::<dyn Host>(Arc::new(Self(Arc::new(App {
            services,
            options,
            posted: Default::default(),
            sent: Default::default(),
        }))))?;
        Ok(())
    }
}

#[async_trait]
impl Host for WebHost {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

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

            () = stop.cancelled() => 0,
        };
        self.0.client.close_all().await.unwrap_or_else(|failure| self.0.ctx.warn(failure));
        code
    }

    fn is_long_running(&self) -> bool {
        true
    }
}
