//! Lets a program drive many sessions over JSON-RPC on stdio.

mod invariant;
mod methods;
mod outgoing;
mod protocol;
mod table;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use jsonrpc::Peer;
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::Agents;
use seam_attachments::Attachments;
use seam_desk::Desk;
use seam_fs::FileSystem;
use seam_host::Host;
use seam_llm::Llm;
use seam_session::Sessions;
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
    ctx: Ctx,
    idle_limit: Duration,
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
    agents: Use<Agents>,
    llm: Use<dyn Llm>,
    desk: Use<Desk>,
    attachments: Late<dyn Attachments>,
    fs: Late<dyn FileSystem>,
}

impl Plugin for Sdk {
    const NAME: &'static str = "host-sdk";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = Config;
    type Needs = (
        Use<Launch>,
        Use<dyn Sessions>,
        Use<Agents>,
        Use<dyn Llm>,
        Use<Desk>,
        Late<dyn Attachments>,
        Late<dyn FileSystem>,
    );

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let (launch, sessions, agents, llm, desk, attachments, fs) = needs;
        let idle_limit = Duration::from_secs(config.idle_seconds.map_or(1800, u32::from).into());
        let host = Self {
            ctx: ctx.clone(),
            idle_limit,
            launch,
            sessions,
            agents,
            llm,
            desk,
            attachments,
            fs,
        };
        ctx.provide::<dyn Host>(Arc::new(host))?;
        Ok(())
    }
}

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
        tokio::select! {
            () = serving => {}
            () = stop.cancelled() => {}
            () = server.release_idle() => {}
        }
        server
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
