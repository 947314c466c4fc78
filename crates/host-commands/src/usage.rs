//! `dsh usage`: adds up what the logs say that each request took.

mod cache;
mod table;
mod totals;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use jiff::civil::Date;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_host::Host;
use seam_session::{Failure, Sessions, Summary};
use serde_json::{Value, json};

use cache::{Cache, Counted};
use totals::Totals;

const READS_AT_ONCE: usize = 4;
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
    async fn count(&self, sessions: &[Summary]) -> Cache {
        let file = self.launch.home.join(cache::FILE);
        let (mut earlier, mut counted, mut changed) =
            (cache::read(&file), Cache::new(), Vec::new());
        for session in sessions {
            match earlier.remove(&session.id).filter(|it| it.is_current(session)) {
                Some(known) => drop(counted.insert(session.id.clone(), known)),
                None => changed.push(session.clone()),
            }
        }
        if changed.is_empty() && earlier.is_empty() {
            return counted;
        }
        let mut progress = console::Progress::new("counting sessions", changed.len());
        let read = |session: Summary| {
            let sessions = self.sessions.clone();
            async move { (sessions.read(&session.id).await, session) }
        };
        let mut logs = stream::iter(changed).map(read).buffer_unordered(READS_AT_ONCE);
        while let Some((log, session)) = logs.next().await {
            progress.step();
            match log {
                Ok(log) => drop(counted.insert(session.id.clone(), Counted::of(&session, &log))),
                Err(error) => console::warn(format!("{} is not counted: {error}", session.id)),
            }
        }
        // Without it, the next run only takes longer.
        let _ = cache::write(&file, &counted);
        counted
    }

    async fn report(&self, args: Args) -> Result<String, Failure> {
        let (mut groups, mut total) =
            (GROUPINGS.map(|_| BTreeMap::<_, Totals>::new()), Totals::default());
        let sessions = self.sessions.list().await?;
        let counted = self.count(&sessions).await;
        for session in &sessions {
            let rows = counted.get(&session.id).into_iter().flat_map(|it| &it.rows);
            for (day, model, amount) in
                rows.filter(|row| args.since.is_none_or(|since| row.0 >= since))
            {
                total += *amount;
                let names =
                    [day.to_string(), model.clone(), session.workspace.display().to_string()];
                for (group, name) in groups.iter_mut().zip(names) {
                    *group.entry(name).or_default() += *amount;
                }
            }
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
