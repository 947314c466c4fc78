//! `dsh schedule`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_client::{Client, Closing, Open, Which};
use seam_host::Host;
use seam_session::{SessionId, TurnEnd};

use crate::{LONGEST_NAP, Schedules, marker, nap};

/// Prompts that agents have scheduled.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  dsh schedule list\n  dsh schedule serve")]
enum Args {
    /// Show when each session is next due
    List,
    /// Keep running, and open each session when it is due
    Serve,
}

kernel::needs! {
    /// Provides the host.
    pub struct ScheduleCommand {
        launch: Use<Launch>,
        client: Use<dyn Client>,
    }
}

impl Plugin for ScheduleCommand {
    const NAME: &'static str = "host-schedule";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for ScheduleCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args(&self.launch) {
            Err(cause) => console::fail("USAGE", cause),
            Ok(None) => 0,
            Ok(Some(Args::List)) => {
                let lines = marker::all(&self.launch)
                    .into_iter()
                    .map(|it| format!("{:.0}  {}", it.due_at, it.session_id));
                console::answer(&Vec::from_iter(lines).join("\n"))
            }
            Ok(Some(Args::Serve)) => stop.run_until_cancelled(self.serve()).await.unwrap_or(0),
        }
    }

    fn is_long_running(&self) -> bool {
        true
    }
}

impl ScheduleCommand {
    async fn serve(&self) -> u8 {
        loop {
            let now = Timestamp::now();
            for due in marker::all(&self.launch).into_iter().take_while(|it| it.due_at <= now) {
                self.wake(&due.session_id)
                    .await
                    .unwrap_or_else(|fault| console::warn(format!("{}: {fault}", due.session_id)));
            }
            let later =
                marker::all(&self.launch).into_iter().map(|it| it.due_at).find(|due| *due > now);
            tokio::time::sleep(nap(later).clamp(Duration::from_millis(100), LONGEST_NAP)).await;
        }
    }

    async fn wake(&self, id: &SessionId) -> Result<(), Fault> {
        let opened = match self
            .client
            .open(Open { which: Which::Woken(id.clone()), ..Open::default() })
            .await
        {
            // Whoever has it open fires it.
            Err(failure) if failure.code == "SESSION_LOCKED" => return Ok(()),
            Err(failure) if failure.code == "SESSION_NOT_FOUND" => {
                return Ok(marker::save(&self.launch, id, None)?);
            }
            opened => opened?,
        };
        self.client.wait(id).await?;
        let log = self.client.read(id, 0).await;
        self.client.close(id, Closing::Keep).await?;
        let log = log?;
        marker::save(&self.launch, id, log.fold::<Schedules>().soonest())?;
        let new = log.entries.iter().rev().take_while(|entry| entry.seq() >= opened.from);
        match { new }.find_map(|entry| entry.read::<TurnEnd>()) {
            Some(end) => Ok(console::out(&format!("{id}: {}", serde_json::json!(end.reason)))?),
            None => Err("nothing fired; enable the row tool-schedule".into()),
        }
    }
}
