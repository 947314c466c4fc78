//! The terminal UI. It reads the session's events and holds no agent logic.
//!
//! What is finished is printed once, into the terminal's own scrollback. Below it, a few live rows
//! are drawn again as they change, so a frame costs the same however long the session is.

mod asking;
mod compose;
mod conversation;
mod dialog;
mod first_run;
mod input;
mod invariant;
mod para;
mod requests;
mod screen;
mod status;
mod transcript;
mod ui;
mod user;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use conversation::Conversation;
use first_run::Verdict;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_client::Client;
use seam_credentials::Credentials;
use seam_desk::SessionFlags;
use seam_host::Host;
use seam_llm::Llm;
use seam_session::Failure;
use ui::Ui;

const EXAMPLES: &str = "\
Examples:
  dsh
  dsh --continue
  dsh --permission read-only \"how is login handled?\"

Inside, /keys lists the keys and /help the commands.";

/// Work with the agent in this terminal.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, args_override_self = true)]
struct Args {
    /// The first thing to say
    prompt: Vec<String>,
    #[command(flatten)]
    session: SessionFlags,
}

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Whether the bell rings when the agent asks something, or ends a long turn.
    bell: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { bell: true }
    }
}

kernel::needs! {
    /// What the host reaches. All but the client is for the first run's set-up.
    pub struct Services {
        ctx: Ctx,
        launch: Use<Launch>,
        client: Use<dyn Client>,
        llm: Use<dyn Llm>,
        credentials: Late<dyn Credentials>,
    }
}

/// Provides the host.
pub struct Tui {
    with: Services,
    config: Config,
    wants_restart: AtomicBool,
}

impl Plugin for Tui {
    const NAME: &'static str = "host-tui";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = Services;

    async fn start(ctx: Ctx, with: Services, config: Config) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(Self { with, config, wants_restart: false.into() }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for Tui {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let args = match console::parse_args(&self.with.launch) {
            Ok(Some(args)) => args,
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        };
        let is_capable = self.with.launch.var("TERM") != Some("dumb");
        if !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && is_capable) {
            let fix = "in a script or a pipe, use `dsh headless \"task\"`";
            return console::fail("USAGE", format!("this profile needs a terminal; {fix}"));
        }
        match self.serve(args, stop).await {
            Ok(()) => 0,
            Err(failure) => console::fail(&failure.code, &failure),
        }
    }

    fn is_long_running(&self) -> bool {
        true
    }

    fn wants_restart(&self) -> bool {
        self.wants_restart.load(Ordering::Relaxed)
    }
}

impl Tui {
    async fn serve(&self, args: Args, stop: CancellationToken) -> Result<(), Failure> {
        let mut ui = Ui::open(&self.with.launch, self.config.bell, stop).map_err(Fault::from)?;
        let verdict = self.prepare(&mut ui, &args.session).await?;
        self.wants_restart.store(verdict == Verdict::Restart, Ordering::Relaxed);
        if verdict != Verdict::Ready {
            return Ok(());
        }
        let mut conversation =
            Conversation::open(&self.with, &ui.user(), args.session, None).await?;
        conversation.submit(args.prompt.join(" "), seam_client::Delivery::Steer);
        let ending = loop {
            match conversation.run(&mut ui).await {
                Ok(Some(next)) => {
                    std::mem::replace(&mut conversation, next).close().await.map(drop)?
                }
                ending => break ending.map(drop),
            }
        };
        // Closing can take a while, and the user should have their terminal back meanwhile.
        drop(ui);
        if let Some(id) = conversation.close().await? {
            console::note(&format!("\nTo go on: dsh --session-id {id}"));
        }
        Ok(ending?)
    }
}
