//! `dsh sessions`. Each subcommand makes one [`Answer`], which is printed as text or as JSON.

mod args;
mod browse;
mod check;
mod invariant;
mod rewind;
mod show;
mod upkeep;

use std::sync::Arc;

use args::{Action, Args};
use async_trait::async_trait;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_client::Client;
use seam_history::{Limits, Retention, Rewind, SessionExport, SessionReplay, SessionSearch};
use seam_host::Host;
use seam_session::{Failure, Recording, SessionError, SessionId, Sessions};
use serde_json::{Value, json};

kernel::needs! {
    /// Provides the host.
    pub struct SessionsCommand {
        launch: Use<Launch>,
        sessions: Use<dyn Sessions>,
        client: Late<dyn Client>,
        search: Late<dyn SessionSearch>,
        export: Late<dyn SessionExport>,
        replay: Late<dyn SessionReplay>,
        rewind: Late<dyn Rewind>,
        retention: Late<dyn Retention>,
    }
}

impl Plugin for SessionsCommand {
    const NAME: &'static str = "host-sessions";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

struct Answer {
    text: String,
    json: Value,
    /// Set if the answer is bad news, so that the exit code says so too.
    failure: Option<Failure>,
}

impl Answer {
    fn new(text: impl Into<String>, json: impl serde::Serialize) -> Self {
        Self { text: text.into(), json: json!(json), failure: None }
    }
}

#[async_trait]
impl Host for SessionsCommand {
    fn arguments(_: &str) -> clap::Command {
        <args::Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let as_json =
            self.launch.args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json");
        let answer = match console::parse_args(&self.launch) {
            Ok(Some(args)) => self.answer(args, &stop).await,
            Ok(None) => return 0,
            Err(cause) => Err(Failure::new("USAGE", cause).into()),
        };
        let Answer { text, json, failure } = answer.unwrap_or_else(|fault| {
            let failure = Failure::from_fault(fault, "SESSIONS");
            let json = json!({ "type": "error", "code": failure.code, "message": failure.message });
            Answer { text: String::new(), json, failure: Some(failure) }
        });
        let printed = console::answer(&if as_json { json.to_string() } else { text });
        failure.map_or(printed, |failure| console::fail(&failure.code, &failure))
    }
}

impl SessionsCommand {
    async fn answer(&self, args: Args, stop: &CancellationToken) -> Result<Answer, Fault> {
        match args.action.unwrap_or(Action::List { here: false }) {
            Action::List { here } => unless(stop, self.list(here)).await,
            Action::Show { id, request: None } => Ok(show::whole(&self.read(&id).await?)),
            Action::Show { id, request: Some(number) } => {
                show::request(&self.read(&id).await?, number)
            }
            Action::Search { words, here, limit } => {
                unless(stop, self.search(&words.join(" "), here, limit.get())).await
            }
            Action::Fork { id, turn } => self.fork(&self.read(&id).await?, turn).await,
            Action::Adopt { id } => {
                let (id, profile) = (self.sessions.find(&id).await?, &self.launch.profile);
                present(&self.client)?.change(&id, seam_client::Change::AdoptProfile).await?;
                let text = format!(
                    "{} now needs only the restrictions of the profile {profile}.",
                    short(&id)
                );
                Ok(Answer::new(text, json!({ "id": id, "profile": profile })))
            }
            Action::Export(export) => self.export(export).await,
            Action::Replay { id } => self.replay(&self.read(&id).await?, stop).await,
            Action::Verify { id } => unless(stop, self.verify(id)).await,
            Action::Diff { id } => unless(stop, self.diff(&self.read(&id).await?)).await,
            Action::Rewind(rewind) => self.rewind(rewind, args.json, stop).await,
            Action::Prune { older_than: max_age_days, max_size: max_bytes, dry_run } => {
                let limits = Limits { max_age_days, max_bytes };
                Ok(upkeep::report(present(&self.retention)?.prune(limits, dry_run).await?, dry_run))
            }
            Action::Delete { id, dry_run } => {
                let id = self.sessions.find(&id).await?;
                Ok(upkeep::report(present(&self.retention)?.delete(&id, dry_run).await?, dry_run))
            }
        }
    }

    /// Reads a session, and warns of what it has lost.
    async fn read(&self, prefix: &str) -> Result<Recording, Fault> {
        // A whole id needs no listing.
        let log = match self.sessions.read(&prefix.into()).await {
            Err(SessionError::NotFound(_)) => {
                self.sessions.read(&self.sessions.find(prefix).await?).await?
            }
            log => log?,
        };
        if !log.skipped.is_empty() {
            console::warn(format!(
                "the log is damaged; see `dsh sessions verify {}`",
                short(&log.header.id)
            ));
        }
        Ok(log)
    }
}

fn present<S: Service + ?Sized>(service: &Late<S>) -> Result<Arc<S>, Failure> {
    service.get().ok_or_else(|| {
        Failure::new("CONFIG", format!("no row provides `{}`; see --dump-config", S::KEY))
    })
}

async fn unless<T>(
    stop: &CancellationToken,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    stop.run_until_cancelled(work).await.ok_or_else(|| Failure::new("ABORTED", "stopped"))?
}

/// Enough of a random id to type; a chosen one stays whole.
fn short(id: &SessionId) -> &str {
    id.as_str()
        .strip_prefix("session-")
        .filter(|uuid| uuid.len() == 36)
        .map_or(id.as_str(), |uuid| text::head(uuid, 8))
}

fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        _ => format!("{:.1} MiB", bytes as f64 / f64::from(0x10_0000)),
    }
}
