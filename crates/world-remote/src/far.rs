//! The far end: serves this machine's providers on standard input and output. When that closes or
//! falls silent it returns, and unloading the tree ends every process.

mod held;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jsonrpc::{Error, Request};
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_fs::{FileSystem, FsError, Search};
use seam_host::{Checkup, Host};
use seam_process::Processes;
use seam_sandbox::Resolver;
use serde_json::{Value, to_value};
use tokio::io::{BufReader, stdin, stdout};
use tokio::sync::{mpsc, watch};

use crate::protocol::{Ask, Data, GREETING, MAX_LINE_BYTES, NOTE};
use crate::version::SameVersion;
use held::Held;

/// More than these go to standard error.
const QUEUED_NOTES: usize = 256;

/// Serve this machine's files and processes on stdio. A `world-remote` row starts this.
#[derive(clap::Parser)]
#[command(
    after_help = "Example:\n  ssh box dsh world   # what a row with `command: [ssh, box]` amounts to"
)]
struct Args {}

/// Provides the host of the profile `world`.
pub struct FarSide {
    ctx: Ctx,
    launch: Use<Launch>,
    fs: Use<dyn FileSystem>,
    search: Use<dyn Search>,
    processes: Use<dyn Processes>,
    resolver: Late<dyn Resolver>,
    held: Held,
    patience: watch::Sender<Duration>,
}

impl Plugin for FarSide {
    const NAME: &'static str = "host-world";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs =
        (Use<Launch>, Use<dyn FileSystem>, Use<dyn Search>, Use<dyn Processes>, Late<dyn Resolver>);

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let (launch, fs, search, processes, resolver) = needs;
        let (held, patience) = (Held::default(), watch::Sender::new(Duration::MAX));
        let this =
            Self { ctx: ctx.clone(), launch, fs, search, processes, resolver, held, patience };
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for FarSide {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args::<Args>(&self.launch) {
            Ok(Some(Args {})) => {}
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        }
        if let Err(error) = console::out(&format!("{GREETING}{}", SameVersion::OURS)) {
            return console::fail("OUTPUT", error);
        }
        let (peer, connection) = jsonrpc::connection(MAX_LINE_BYTES);
        let closed = peer.closed().clone();
        let handle = |request: Request| async {
            let [ask]: [Ask; 1] = request.parse()?;
            self.answer(ask).await.map_err(Error::internal)
        };
        let (sender, mut notes) = mpsc::channel(QUEUED_NOTES);
        console::take_notes(move |line| sender.try_send(line.to_owned()).is_ok());
        let forward = async move {
            while let Some(line) = notes.recv().await
                && peer.notify(NOTE, [line]).await.is_ok()
            {}
        };
        tokio::select! {
            () = forward => {}
            () = connection.serve(BufReader::new(stdin()), stdout(), handle) => {}
            () = closed.cancelled() => {}
            () = self.until_silent() => {}
            () = stop.cancelled() => {}
        }
        self.held.forget_processes();
        0
    }
}

impl FarSide {
    async fn until_silent(&self) {
        let mut pings = self.patience.subscribe();
        loop {
            let patience = *pings.borrow_and_update();
            if tokio::time::timeout(patience, pings.changed()).await.is_err() {
                return;
            }
        }
    }

    #[expect(clippy::unit_arg, reason = "an answer of nothing is still an answer")]
    async fn answer(&self, ask: Ask) -> Result<Value, Fault> {
        let (held, dropped) = (&self.held, CancellationToken::new());
        let _tell_a_search = dropped.drop_guard_ref();
        Ok(match ask {
            Ask::Ping { patience_ms } => {
                to_value(self.patience.send_modify(|it| *it = Duration::from_millis(patience_ms)))
            }
            Ask::Checkup => to_value(Checkup::run(&self.ctx).await?),
            Ask::Home => to_value(self.launch.user_home()),
            Ask::Stat(path) => to_value(self.fs.stat(&path).await),
            Ask::Open(path, within) => to_value(match self.fs.open(&path, &within).await {
                Ok(file) => Ok(held.keep_file(file).await?),
                Err(error) => Err::<_, FsError>(error),
            }),
            Ask::Read(handle) => to_value(held.read(handle).await?),
            Ask::Close(handle) => to_value(held.close(handle)),
            Ask::Write(path, Data(content), base, within) => {
                to_value(self.fs.write(&path, content.into(), base, &within).await)
            }
            Ask::List(folder, limit, within) => {
                to_value(self.fs.list(&folder, limit, &within).await)
            }
            Ask::Relocate(path, to, within) => {
                to_value(self.fs.relocate(&path, to.as_deref(), &within).await)
            }
            Ask::Glob(query) => to_value(self.search.glob(query, dropped.clone()).await),
            Ask::Grep(query) => to_value(self.search.grep(query, dropped.clone()).await),
            Ask::BeginWork(within) => {
                let resolver = self.resolver.get();
                let begin = move || resolver.map_or(0, |it| it.begin_work(&within));
                to_value(tokio::task::spawn_blocking(begin).await?)
            }
            Ask::EndWork(within) => {
                to_value(self.resolver.get().iter().for_each(|it| it.end_work(&within)))
            }
            Ask::TempFolder { owner } => {
                to_value(self.fs.temp_folder(&held.owner(&self.ctx, &owner)?).await?)
            }
            Ask::Spawn { owner, command } => {
                let process =
                    self.processes.spawn(&held.owner(&self.ctx, &owner)?, command).await?;
                to_value(held.keep_process(process))
            }
            Ask::Events(handle) => to_value(held.events(handle).await?),
            Ask::Input(handle, data) => to_value(held.process(handle)?.input(data).await),
            Ask::Signal(handle, signal) => {
                to_value(held.process(handle)?.signals.send(signal).await?)
            }
            Ask::Stop(handle) => to_value(held.process(handle)?.stop.cancel()),
            Ask::Release { owner } => to_value(held.release(&owner).await?),
        }?)
    }
}
