//! `dsh usage`: adds up what the logs say that each request took.

mod table;
mod totals;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::civil::Date;
use jiff::tz::Offset;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_host::Host;
use seam_session::{Failure, Sessions};
use serde_json::{Value, json};

use totals::Totals;

const GROUPINGS: [&str; 3] = ["day", "model", "project"];

/// Total the tokens, cost, time and failures of all sessions.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  dsh usage --by model --since 2026-12-01")]
struct Args {
    /// Show one grouping; by default, all three
    #[arg(long, value_parser = GROUPINGS)]
    by: Option<String>,
    /// Count from this day on, in UTC, such as 2026-12-01
    #[arg(long, value_name = "DAY")]
    since: Option<Date>,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true)]
    cwd: Option<String>,
}

/// Provides the host.
pub struct UsageCommand {
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
}

impl Plugin for UsageCommand {
    const NAME: &'static str = "host-usage";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, (launch, sessions): Self::Needs, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(Self { launch, sessions }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for UsageCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let args = match console::parse_args(&self.launch) {
            Ok(Some(args)) => args,
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        };
        match stop.run_until_cancelled(self.report(args)).await {
            Some(Ok(report)) => console::answer(&report),
            Some(Err(failure)) => console::fail(&failure.code, &failure),
            None => 1,
        }
    }
}

impl UsageCommand {
    async fn report(&self, args: Args) -> Result<String, Failure> {
        let (mut groups, mut total) =
            (GROUPINGS.map(|_| BTreeMap::<_, Totals>::new()), Totals::default());
        for session in self.sessions.list().await? {
            let uncounted =
                |error: &_| console::warn(format!("{} is not counted: {error}", session.id));
            let Ok(log) = self.sessions.read(&session.id).await.inspect_err(uncounted) else {
                continue;
            };
            let project = log.workspace().display().to_string();
            totals::count(&log, |time, model, amount| {
                let day = Offset::UTC
                    .to_datetime(
                        jiff::Timestamp::from_millisecond(time.cast_signed()).unwrap_or_default(),
                    )
                    .date();
                if args.since.is_none_or(|since| day >= since) {
                    total += amount;
                    for (group, name) in
                        groups.iter_mut().zip([day.to_string(), model.into(), project.clone()])
                    {
                        *group.entry(name).or_default() += amount;
                    }
                }
            });
        }
        let shown = GROUPINGS
            .into_iter()
            .zip(&groups)
            .filter(|(by, _)| args.by.as_ref().is_none_or(|chosen| chosen == by));
        if !args.json {
            return Ok(shown
                .map(|(by, group)| table::table(by, group, total))
                .collect::<Vec<_>>()
                .join("\n\n"));
        }
        let mut report = json!({ "total": total.to_json() });
        for (by, group) in shown {
            report[by] =
                group.iter().map(|(name, totals)| (name, totals.to_json())).collect::<Value>();
        }
        Ok(report.to_string())
    }
}
