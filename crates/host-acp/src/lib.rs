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
use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_client::Client;
use seam_host::Host;
use seam_session::{Failure, SessionId};
use serde::Serialize;
use serde_json::Value;
use tokio::io::BufReader;
use tokio::sync::mpsc;

/// The protocol's code for "authentication required", at which an editor offers to sign in.
const SIGN_IN: i64 = -32000;
const MAX_LINE_BYTES: usize = 64 << 20;

/// Serve the Agent Client Protocol on stdin and stdout.
#[derive(clap::Parser)]
#[command(
    after_help = "Example:\n  dsh --profile acp   # as the command of an agent in your editor"
)]
struct Args {}

kernel::needs! {
    /// Provides the host.
    pub struct Acp {
        launch: Use<Launch>,
        client: Use<dyn Client>,
    }
}

impl Plugin for Acp {
    const NAME: &'static str = "host-acp";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

/// The one connection.
struct Server<'a> {
    client: &'a Use<dyn Client>,
    peer: Peer,
    open: Mutex<HashMap<acp::SessionId, Arc<session::Open>>>,
    /// Sessions whose commands the editor has yet to hear of.
    newcomers: mpsc::UnboundedSender<SessionId>,
}

#[async_trait]
impl Host for Acp {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        match console::parse_args(&self.launch) {
            Ok(Some(Args {})) => {}
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        }
        let (peer, connection) = jsonrpc::connection(MAX_LINE_BYTES);
        let (newcomers, mut arrivals) = mpsc::unbounded_channel();
        let server = &Server { client: &self.client, peer, open: Mutex::default(), newcomers };
        let input = BufReader::new(tokio::io::stdin());
        let announce = async {
            while let Some(id) = arrivals.recv().await {
                server.announce_commands(&id, &self.launch.cwd).await.unwrap_or_else(console::warn);
            }
        };
        // In one task and in this order, so that an editor has a session's id before its commands.
        tokio::select! {
            biased;
            () = connection.serve(input, tokio::io::stdout(), |request| server.handle(request)) => {}
            () = stop.cancelled() => {}
            () = announce => {}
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

fn invalid(cause: impl ToString) -> Error {
    Error::new(Error::INVALID_PARAMS, cause)
}

fn refusal(failure: Failure) -> Error {
    let code = match &*failure.code {
        "SESSION_NOT_FOUND" => session::NOT_FOUND,
        seam_llm::code::MISSING_CREDENTIAL | seam_llm::code::AUTH => SIGN_IN,
        "USAGE" | "UNKNOWN_COMMAND" | "UNKNOWN_PROVIDER" | "COMMAND" | "BUSY" => {
            Error::INVALID_PARAMS
        }
        _ => Error::INTERNAL,
    };
    Error::new(code, failure)
}

fn respond(response: Result<impl Serialize, Error>) -> Result<Value, Error> {
    serde_json::to_value(response?).map_err(Error::internal)
}

fn introduction(request: acp::InitializeRequest) -> acp::InitializeResponse {
    // An editor adds these arguments to its command for dsh, and the last `--face` counts.
    let setup = acp::AuthMethodTerminal::new("terminal", "Set up a model in the terminal")
        .args(vec!["--face=tui".into()]);
    let stored = acp::AuthMethodAgent::new("stored-key", "Use a stored key")
        .description("Run `dsh auth set PROVIDER` in a terminal, and then choose this.");
    let in_terminal =
        request.client_capabilities.auth.terminal.then_some(acp::AuthMethod::Terminal(setup));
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
        .auth_methods(in_terminal.into_iter().chain([acp::AuthMethod::Agent(stored)]).collect())
}

impl Server<'_> {
    async fn handle(&self, request: Request) -> Result<Value, Error> {
        match &*request.method.clone() {
            "initialize" => respond(request.parse().map(introduction)),
            "authenticate" => respond(self.authenticate().await),
            "session/new" => respond(self.create(request.parse()?).await),
            "session/load" => respond(self.load(request.parse()?).await),
            "session/resume" => respond(self.resume(request.parse()?).await),
            "session/list" => respond(self.list(request.parse()?).await),
            "session/close" => respond(self.close(request.parse()?).await),
            "session/prompt" => respond(self.prompt(request.parse()?).await),
            "session/cancel" => respond(self.cancel(request.parse()?).await),
            "session/set_mode" => respond(self.set_mode(request.parse()?).await),
            "session/set_config_option" => respond(self.set_option(request.parse()?).await),
            _ => Err(request.unknown()),
        }
    }

    /// Keys are stored outside the editor, so this only looks whether one is there now.
    async fn authenticate(&self) -> Result<acp::AuthenticateResponse, Error> {
        let provider = self.client.state(None).await.map_err(refusal)?.model.provider;
        let usable = self.client.choices().await.map_err(refusal)?.models;
        match usable.iter().any(|it| it.name.split('/').next() == Some(&provider)) {
            true => Ok(acp::AuthenticateResponse::new()),
            false => Err(Error::new(
                SIGN_IN,
                format!("there is no key yet; run `dsh auth set {provider}` in a terminal"),
            )),
        }
    }

    async fn announce_commands(
        &self,
        id: &SessionId,
        folder: &std::path::Path,
    ) -> Result<(), Error> {
        let describe = |it: seam_client::Command| {
            let hint = Some(it.hint).filter(|hint| !hint.is_empty());
            let input = hint.map(acp::UnstructuredCommandInput::new);
            acp::AvailableCommand::new(it.name, it.description)
                .input(input.map(acp::AvailableCommandInput::Unstructured))
        };
        let commands = self.client.commands(Some(id), folder).await.map_err(refusal)?;
        let commands =
            acp::AvailableCommandsUpdate::new(commands.into_iter().map(describe).collect());
        updates::send(&self.peer, id, acp::SessionUpdate::AvailableCommandsUpdate(commands)).await
    }
}
