//! Lets a program drive many sessions over JSON-RPC on stdio.

mod invariant;
mod methods;
mod outgoing;
mod protocol;
mod table;

use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use jsonrpc::Peer;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_client::Client;
use seam_host::Host;
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::task::TaskTracker;

const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_OPEN_FILES: u64 = 1 << 16;

/// Serve the SDK protocol on stdin and stdout.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  dsh --profile sdk --schema")]
struct Args {
    /// Print the protocol's JSON Schema
    #[arg(long)]
    schema: bool,
}

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// A session that is unused for this long leaves memory; by default 1800.
    idle_seconds: Option<NonZeroU32>,
}

/// Provides the host.
pub struct Sdk {
    idle_seconds: Option<NonZeroU32>,
    launch: Use<Launch>,
    client: Use<dyn Client>,
}

impl Plugin for Sdk {
    const NAME: &'static str = "host-sdk";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = (Use<Launch>, Use<dyn Client>);

    async fn start(ctx: Ctx, (launch, client): Self::Needs, config: Config) -> Result<(), Fault> {
        let idle_seconds = config.idle_seconds.or(NonZeroU32::new(1800));
        ctx.provide::<dyn Host>(Arc::new(Self { idle_seconds, launch, client }))?;
        Ok(())
    }
}

/// How long requests may go on after the input has ended. A `session/wait` could take for ever.
const LAST_ANSWERS: std::time::Duration = std::time::Duration::from_secs(5);

/// The one connection.
struct Server<'a> {
    host: &'a Sdk,
    peer: Peer,
    setup: parking_lot::Mutex<Option<Arc<protocol::Initialize>>>,
    table: table::Table,
    /// The tasks that send each session's notifications.
    senders: TaskTracker,
    shut_down: CancellationToken,
}

#[async_trait]
impl Host for Sdk {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args(&self.launch) {
            Ok(Some(Args { schema: false })) => {}
            Ok(Some(_)) => return console::answer(&format!("{:#}", protocol::schema())),
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        }
        allow_more_open_files();
        let (peer, connection) = jsonrpc::connection(MAX_LINE_BYTES);
        let (setup, table, senders, shut_down) = Default::default();
        let server = &Server { host: self, peer, setup, table, senders, shut_down };
        let input = ReaderStream::with_capacity(tokio::io::stdin(), 64 << 10)
            .take_until(Box::pin(server.shut_down.cancelled()));
        let serving = connection
            .serve(StreamReader::new(input), tokio::io::stdout(), |request| server.handle(request));
        let abandoned = async {
            server.peer.closed().cancelled().await;
            tokio::time::sleep(LAST_ANSWERS).await;
        };
        tokio::select! {
            () = serving => {}
            () = abandoned => {}
            () = stop.cancelled() => {}
        }
        self.client
            .close_all()
            .await
            .map_or_else(|failure| console::fail(&failure.code, &failure), |()| 0)
    }

    fn is_long_running(&self) -> bool {
        true
    }
}

/// A running session holds a log, a connection and pipes, and the usual limit is 1,024 files.
fn allow_more_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(MAX_OPEN_FILES, |most| most.min(MAX_OPEN_FILES));
    // Where that is refused, a session that finds no room says so.
    let _ =
        setrlimit(Resource::Nofile, Rlimit { current: current.map(|it| it.max(wanted)), maximum });
}
