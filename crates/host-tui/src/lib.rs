//! The terminal UI. It reads the session's events and holds no agent logic.
//!
//! What is finished is printed once, into the terminal's own scrollback. Below it, a few live rows
//! are drawn again as they change, so a frame costs the same however long the session is.

mod asking;
mod attach;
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
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use conversation::Conversation;
use first_run::Verdict;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_client::{Client, Closing};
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
  dsh attach
  dsh --permission read-only \"how is login handled?\"

Inside, /keys lists the keys and /help the commands.";

/// Work with the agent in this terminal.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, args_override_self = true)]
struct Args {
    /// The first thing to say
    prompt: Vec<String>,
    /// Join a session that is running; `dsh attach [ID]` stands for this
    #[arg(long, value_name = "ID", conflicts_with_all = ["session_id", "latest"])]
    #[expect(
        clippy::option_option,
        reason = "this is how clap writes a flag whose value is optional"
    )]
    attach: Option<Option<String>>,
    /// With `dsh attach`: list what is running, what waits for an answer, and what is done
    #[arg(long, requires = "attach")]
    list: bool,
    #[command(flatten)]
    session: SessionFlags,
}

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Whether the bell rings when the agent asks something, or ends a long turn.
    bell: bool,
    /// Whether the terminal is then also asked for a notification on the desktop.
    notify: bool,
    /// Whether the session goes on when the terminal closes or an SSH connection drops.
    detach_on_hangup: bool,
    /// A detached session that has had no work for this long is closed, and its process ends.
    idle_seconds: NonZeroU32,
}

const IDLE_SECONDS: NonZeroU32 = NonZeroU32::new(300).unwrap();

impl Default for Config {
    fn default() -> Self {
        Self { bell: true, notify: true, detach_on_hangup: false, idle_seconds: IDLE_SECONDS }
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
        let args: Args = match console::parse_args(&self.with.launch) {
            Ok(Some(args)) => args,
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        };
        if args.list {
            let listing = attach::listing(&*self.with.client).await;
            return listing.map_or_else(
                |failure| console::fail(&failure.code, &failure),
                |text| console::answer(&text),
            );
        }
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
    async fn serve(&self, mut args: Args, stop: CancellationToken) -> Result<(), Failure> {
        // Whoever attaches has asked for a session that outlives its terminals.
        let detach_on_hangup = self.config.detach_on_hangup || args.attach.is_some();
        let config = Config { detach_on_hangup, ..self.config.clone() };
        let mut ui = Ui::open(&self.with.launch, config, stop).map_err(Fault::from)?;
        let (user, mut folder) = (ui.user(), self.with.launch.cwd.clone());
        if let Some(start) = &args.attach {
            let chosen =
                ui.draw_during(attach::choose(&*self.with.client, &user, start.as_deref())).await;
            let Some(Some(session)) = chosen.map_err(Fault::from)?.transpose()? else {
                return Ok(());
            };
            (args.session.session_id, folder) = (Some(session.id.to_string()), session.workspace);
        }
        let verdict = self.prepare(&mut ui, &args.session).await?;
        self.wants_restart.store(verdict == Verdict::Restart, Ordering::Relaxed);
        if verdict != Verdict::Ready {
            return Ok(());
        }
        let mut conversation =
            Conversation::open(&self.with, &user, args.session, folder, None).await?;
        conversation.submit(args.prompt.join(" "), seam_client::Delivery::Steer);
        let closing = |keeps_running| {
            if keeps_running {
                Closing::Detach(self.config.idle_seconds)
            } else {
                Closing::DiscardIfUnused
            }
        };
        let ending = loop {
            match conversation.run(&mut ui).await {
                Ok(conversation::Ending { next: Some(next), keeps_running }) => {
                    std::mem::replace(&mut conversation, next)
                        .close(closing(keeps_running))
                        .await?;
                }
                ending => break ending.map(|ending| ending.keeps_running),
            }
        };
        // A terminal that has hung up can fail a draw before its signal comes.
        let keeps_running = ending.as_ref().map_or(ui.detaches(), |keeps_running| *keeps_running);
        conversation.stop_answering();
        // Closing can take a while, and the user should have their terminal back meanwhile.
        drop(ui);
        match conversation.close(closing(keeps_running)).await? {
            Some(id) if keeps_running => console::note(&format!(
                "\nThe session goes on, even if your shell says \"Stopped\".\nTo come back: dsh attach {}",
                attach::short(&id)
            )),
            Some(id) => console::note(&format!("\nTo go on: dsh --session-id {id}")),
            None => {}
        }
        Ok(ending.map(drop)?)
    }
}
