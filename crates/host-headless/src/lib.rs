//! Runs one task to its end. The answer alone goes to stdout, and all else to stderr.

mod activity;
mod args;

mod invariant;
mod json;

mod schema;
mod view;

use std::sync::Arc;
use std::time::Duration;

use args::Args;
use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::BoxStream;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_client::{Client, Closing, Follow, HostOptions, Input, Open, Stop, Submitted, Update};
use seam_host::Host;
use seam_session::{Failure, SessionId, TurnEndReason};
use view::View;

const COUNTDOWN_TICK: Duration = Duration::from_secs(1);

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Whether stderr shows each tool call; by default, if it is a terminal.
    show_activity: Option<bool>,
}

/// Provides the host.
pub struct Headless {
    config: Config,
    launch: Use<Launch>,
    client: Use<dyn Client>,
}

impl Plugin for Headless {
    const NAME: &'static str = "headless";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = (Use<Launch>, Use<dyn Client>);

    async fn start(ctx: Ctx, (launch, client): Self::Needs, config: Config) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(Self { config, launch, client }))?;
        Ok(())
    }
}

#[async_trait]
impl Host for Headless {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let args: Args = match console::parse_args(&self.launch) {
            Ok(Some(args)) => args,
            Ok(None) => return 0,
            Err(cause) => {
                return view::refuse(
                    &args::usage(cause),
                    self.launch.args.iter().any(|arg| arg == "--json"),
                );
            }
        };
        let opened = async { Ok::<_, Failure>((args.input().await?, self.open(&args).await?)) };
        let outcome = match stop.run_until_cancelled(opened).await {
            Some(Ok((input, id))) => self.carry_out(&id, input, args.json, &stop).await,
            Some(Err(failure)) => Err(failure),
            None => Ok(1),
        };
        outcome.unwrap_or_else(|failure| view::refuse(&failure, args.json))
    }
}

impl Headless {
    async fn open(&self, args: &Args) -> Result<SessionId, Failure> {
        let output_schema =
            args.output_schema.as_deref().map(|it| schema::read(it, &self.launch)).transpose()?;
        let (flags, folder) = (args.session.clone(), Some(self.launch.cwd.clone()));
        let options =
            HostOptions { output_schema, ends_when_quiet: true, ..HostOptions::default() };
        Ok(self.client.open(Open { flags, folder, options, ..Open::default() }).await?.id)
    }

    /// Closes the session, and returns the exit code.
    async fn carry_out(
        &self,
        id: &SessionId,
        input: Input,
        as_json: bool,
        stop: &CancellationToken,
    ) -> Result<u8, Failure> {
        let state = self.client.state(Some(id)).await?;
        let updates =
            self.client.follow(id, Follow { from: state.next_seq, ..Follow::default() }).await?;
        let submitted = self.until_signal(id, stop, self.client.submit(id, input)).await;
        if let Ok(Submitted::Sent(_)) = submitted {
            let mut view = View::begin(id, &state, as_json, self.config.show_activity);
            let outcome = self.converse(id, updates, &mut view, stop).await;
            return Ok(view.end(outcome));
        }
        let is_kept = self.client.close(id, Closing::DiscardIfUnused).await;
        let (submitted, kept) = (submitted?, is_kept?.then(|| id.clone()));
        Ok(view::report(submitted, kept, &state, as_json))
    }

    /// Waits for `work`, which a signal stops rather than drops.
    async fn until_signal<T>(
        &self,
        id: &SessionId,
        stop: &CancellationToken,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            outcome = &mut work => return outcome,
            () = stop.cancelled() => self.client.stop(id, Stop::turn("signal")).await?,
        }
        work.await
    }

    /// Shows each entry as it is logged, and closes the session when all work is over.
    async fn converse(
        &self,
        id: &SessionId,
        mut updates: BoxStream<'_, Update>,
        view: &mut View,
        stop: &CancellationToken,
    ) -> Result<(), Failure> {
        let mut work = std::pin::pin!(async {
            let rest = self.until_signal(id, stop, self.client.wait(id)).await;
            self.client.close(id, Closing::Keep).await.and(rest)
        });
        let rest = loop {
            tokio::select! {
                biased;
                rest = &mut work => break rest,
                Some(update) = updates.next() => view.show(update),
                () = tokio::time::sleep(COUNTDOWN_TICK), if view.is_counting_down() => view.tick(),
            }
            if view.is_broken() {
                self.client
                    .stop(id, Stop::Turn { cause: "stdout is closed".into(), keeps_queue: true })
                    .await?;
            }
        };
        while let Some(update) = updates.next().await {
            view.show(update);
        }
        let rest = rest?;
        rest.jobs.iter().for_each(|job| view.name_killed(job));
        match rest.reason {
            Some(TurnEndReason::Error { error }) => Err(error),
            _ => Ok(()),
        }
    }
}
