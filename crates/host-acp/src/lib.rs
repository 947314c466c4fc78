//! Lets an editor use dsh as its agent.

mod invariant;
mod permission;
mod prompt;
mod servers;
mod session;
mod settings;
mod updates;

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use async_trait::async_trait;
use jsonrpc::{Error, Peer, Request};
use kernel::{CancellationToken, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::{Agent, Agents, ModelChoice};
use seam_attachments::Attachments;
use seam_desk::Desk;
use seam_host::Host;
use seam_llm::Llm;
use seam_mcp::Mcp;
use seam_sandbox::Permissions;
use seam_session::Sessions;
use serde::Serialize;
use serde_json::Value;
use tokio::io::BufReader;
use tokio::sync::mpsc;

const MAX_LINE_BYTES: usize = 64 << 20;

/// Serve the Agent Client Protocol on stdin and stdout.
#[derive(clap::Parser)]
#[command(
    after_help = "Example:\n  dsh --profile acp   # as the command of an agent in your editor"
)]
struct Args {}

/// Provides the host.
pub struct Acp {
    ctx: Ctx,
    launch: Use<Launch>,
    sessions: Use<dyn Sessions>,
    agents: Use<Agents>,
    llm: Use<dyn Llm>,
    desk: Use<Desk>,
    attachments: Late<dyn Attachments>,
    permissions: Late<dyn Permissions>,
    choice: Late<dyn ModelChoice>,
    mcp: Late<dyn Mcp>,
}

impl Plugin for Acp {
    const NAME: &'static str = "host-acp";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = (
        (Use<Launch>, Use<dyn Sessions>, Use<Agents>, Use<dyn Llm>, Use<Desk>),
        (Late<dyn Attachments>, Late<dyn Permissions>, Late<dyn ModelChoice>, Late<dyn Mcp>),
    );

    async fn start(ctx: Ctx, needs: Self::Needs, (): ()) -> Result<(), Fault> {
        let ((launch, sessions, agents, llm, desk), (attachments, permissions, choice, mcp)) =
            needs;
        let host = Self {
            ctx: ctx.clone(),
            launch,
            sessions,
            agents,
            llm,
            desk,
            attachments,
            permissions,
            choice,
            mcp,
        };
        ctx.provide::<dyn Host>(Arc::new(host))?;
        Ok(())
    }
}

/// The one connection.
struct Server<'a> {
    host: &'a Acp,
    peer: Peer,
    open: Mutex<HashMap<acp::SessionId, Arc<session::Open>>>,
    /// Agents whose commands the editor has yet to hear of.
    newcomers: mpsc::UnboundedSender<Agent>,
}

#[async_trait]
impl Host for Acp {
    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args(&self.launch) {
            Ok(Some(Args {})) => {}
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        }
        let (peer, connection) = jsonrpc::connection(MAX_LINE_BYTES);
        let (newcomers, mut arrivals) = mpsc::unbounded_channel();
        let server = &Server { host: self, peer, open: Mutex::default(), newcomers };
        let input = BufReader::new(tokio::io::stdin());
        let announce = async {
            while let Some(agent) = arrivals.recv().await {
                server.announce_commands(&agent).await.unwrap_or_else(|it| self.ctx.warn(it));
            }
        };
        // In one task and in this order, so that an editor has a session's id before its commands.
        tokio::select! {
            biased;
            () = connection.serve(input, tokio::io::stdout(), |request| server.handle(request)) => {}
            () = stop.cancelled() => {}
            () = announce => {}
        }
        let open = std::mem::take(&mut *server.open.lock());
        let closed = futures::future::join_all(open.values().map(|it| it.agent.close())).await;
        closed.into_iter().find_map(Result::err).map_or(0, |fault| console::fail("STORAGE", fault))
    }

    fn is_long_running(&self) -> bool {
        true
    }
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(Error::INVALID_PARAMS, cause)
}

fn respond(response: Result<impl Serialize, Error>) -> Result<Value, Error> {
    serde_json::to_value(response?).map_err(Error::internal)
}

fn introduction(_: acp::InitializeRequest) -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_info(acp::Implementation::new("dsh", env!("CARGO_PKG_VERSION")))
        .agent_capabilities(capabilities)
}

impl Server<'_> {
    async fn handle(&self, request: Request) -> Result<Value, Error> {
        match &*request.method.clone() {
            "initialize" => respond(request.parse().map(introduction)),
            "session/new" => respond(self.create(request.parse()?).await),
            "session/load" => respond(self.load(request.parse()?).await),
            "session/resume" => respond(self.resume(request.parse()?).await),
            "session/list" => respond(self.list(request.parse()?).await),
            "session/close" => respond(self.close(request.parse()?).await),
            "session/prompt" => respond(self.prompt(request.parse()?).await),
            "session/cancel" => respond(self.cancel(request.parse()?)),
            "session/set_mode" => respond(self.set_mode(request.parse()?)),
            "session/set_config_option" => respond(self.set_option(request.parse()?).await),
            _ => Err(request.unknown()),
        }
    }

    async fn update(&self, agent: &Agent, update: acp::SessionUpdate) -> Result<(), Error> {
        let notice = acp::SessionNotification::new(updates::session_id(agent), update);
        self.peer.notify("session/update", notice).await
    }

    async fn announce_commands(&self, agent: &Agent) -> Result<(), Error> {
        let describe = |it: seam_commands::Spec| {
            let hint = Some(it.hint).filter(|hint| !hint.is_empty());
            let input = hint.map(acp::UnstructuredCommandInput::new);
            acp::AvailableCommand::new(it.name, it.description)
                .input(input.map(acp::AvailableCommandInput::Unstructured))
        };
        let commands = seam_commands::list(agent).await.map_err(Error::internal)?;
        let commands =
            acp::AvailableCommandsUpdate::new(commands.into_iter().map(describe).collect());
        self.update(agent, acp::SessionUpdate::AvailableCommandsUpdate(commands)).await
    }
}
