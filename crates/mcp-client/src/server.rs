//! One server's life: its start, its list of tools, its calls and its reconnects.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use jsonrpc::{Error, Peer, Request};
use kernel::{CancellationToken, Ctx, EffectGuard, Fault};
use parking_lot::Mutex;
use seam_mcp::{ServerConfig, Standing, Status};
use seam_session::Failure;
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::http::{self, Endpoint};
use crate::listing::{self, Listed};
use crate::tool::ServerTool;
use crate::transport::{MAX_MESSAGE_BYTES, Transport};
use crate::{Means, failure, oauth, stateless};

/// Newest first.
pub(crate) const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_NAME_BYTES: usize = 64;
const MAX_INSTRUCTIONS_BYTES: usize = 8 * 1024;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A connection that lasts this long also wipes the count of attempts.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Server {
    ctx: Ctx,
    config: ServerConfig,
    pub(crate) means: Arc<Means>,
    transport: Transport,
    state: watch::Sender<State>,
    woken_at: OnceLock<Instant>,
    named_as_slow: Once,
    offer: Mutex<Offer>,
    last_token: AtomicU64,
    progress: broadcast::Sender<u64>,
}

#[derive(Clone)]
enum State {
    Asleep,
    Starting,
    Ready(Link),
    Failed(Failure),
}

/// It outlasts a reconnect, so that the model's prefix does too.
#[derive(Default)]
struct Offer {
    tools: BTreeMap<String, (Arc<Listed>, EffectGuard)>,
    has_resources: bool,
    instructions: String,
}

#[derive(Clone)]
pub(crate) struct Link {
    peer: Peer,
    /// Cancel this to have the link replaced.
    stale: CancellationToken,
    /// Whether the server has no handshake.
    is_stateless: bool,
}

impl Link {
    /// What each request's parameters start from.
    fn params(&self) -> Value {
        if self.is_stateless { stateless::params() } else { json!({}) }
    }
}

impl Server {
    pub(crate) fn new(ctx: &Ctx, config: ServerConfig, means: Arc<Means>) -> Result<Self, Fault> {
        let name = &config.server_name;
        if name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control)
        {
            return Err(format!("give the server a name of 1 to {MAX_NAME_BYTES} bytes").into());
        }
        Ok(Self {
            ctx: ctx.clone(),
            transport: Transport::new(&config, &means)?,
            config,
            means,
            state: watch::Sender::new(State::Asleep),
            woken_at: OnceLock::new(),
            named_as_slow: Once::new(),
            offer: Mutex::default(),
            last_token: AtomicU64::new(0),
            progress: broadcast::Sender::new(256),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.config.server_name
    }

    pub(crate) fn tools(&self) -> Vec<Arc<Listed>> {
        self.offer.lock().tools.values().map(|(tool, _)| tool.clone()).collect()
    }

    pub(crate) fn instructions(&self) -> String {
        self.offer.lock().instructions.clone()
    }

    pub(crate) fn has_resources(&self) -> bool {
        self.offer.lock().has_resources
    }

    pub(crate) fn endpoint(&self) -> Result<&Endpoint, Failure> {
        match &self.transport {
            Transport::Http(endpoint) => Ok(endpoint),
            Transport::Stdio(_) => Err(failure("only a server with a `url` is signed in to")),
        }
    }

    pub(crate) fn status(&self) -> Status {
        let standing = match self.state.borrow().clone() {
            State::Asleep | State::Starting => Standing::Starting,
            State::Ready(_) => Standing::Ready(self.tools().len()),
            State::Failed(failure) => Standing::Failed(failure),
        };
        Status { name: self.name().into(), target: self.transport.target(), standing }
    }

    pub(crate) fn wake(&self) {
        self.woken_at.get_or_init(|| {
            self.state.send_replace(State::Starting);
            Instant::now()
        });
    }

    /// Waits for the server until `patience` has passed since it was first woken.
    pub(crate) async fn allow_to_start(&self, patience: Duration) {
        self.wake();
        let left = patience.saturating_sub(self.woken_at.get().map_or(patience, Instant::elapsed));
        if timeout(left, self.link()).await.is_err() && self.tools().is_empty() {
            self.named_as_slow.call_once(|| self.warn("has not started; going on without it"));
        }
    }

    /// A working link, once there is one or the server has failed.
    pub(crate) async fn link(&self) -> Result<Link, Failure> {
        self.wake();
        let mut states = self.state.subscribe();
        loop {
            match &*states.borrow_and_update() {
                State::Ready(link)
                    if !link.stale.is_cancelled() && !link.peer.closed().is_cancelled() =>
                {
                    return Ok(link.clone());
                }
                State::Failed(cause) => return Err(self.blame(cause)),
                _ => {}
            }
            states.changed().await.map_err(failure)?;
        }
    }

    pub(crate) async fn restart(&self) {
        self.state.send_modify(|state| match state {
            State::Ready(link) => link.stale.cancel(),
            State::Failed(_) => *state = State::Starting,
            State::Asleep | State::Starting => {}
        });
        // The outcome is in the state.
        let _ = self.link().await;
    }

    /// Sends a request, and once more if the server had forgotten the session. One that may have
    /// run is repeated only if it `is_harmless`.
    pub(crate) async fn request(
        &self,
        method: &str,
        mut params: crate::params::Params,
        is_harmless: bool,
    ) -> Result<Value, Failure> {
        let token = self.last_token.fetch_add(1, Relaxed);
        let exchange = async {
            let mut may_repeat = true;
            loop {
                let link = self.link().await?;
                params.plain["_meta"] = link.params()["_meta"].take();
                params.plain["_meta"]["progressToken"] = token.into();
                let error = match link.peer.request::<Value>(method, &params).await {
                    Ok(result) if result["resultType"] == "input_required" => {
                        return Err(self.blame(&failure(
                            "it wants input from the user, which dsh cannot give",
                        )));
                    }
                    Ok(result) => return Ok(result),
                    Err(error) => error,
                };
                match error.code {
                    http::FORGOTTEN if may_repeat => link.stale.cancel(),
                    Error::CLOSED if may_repeat && is_harmless && link.stale.is_cancelled() => {}
                    _ => return Err(self.blame(&explain(error))),
                }
                may_repeat = false;
            }
        };
        tokio::select! {
            outcome = exchange => outcome,
            silence = self.silence(token) => Err(self.blame(&silence)),
        }
    }

    /// Returns once a call has gone too long with no report of progress.
    async fn silence(&self, token: u64) -> Failure {
        let (mut reports, limit) = (self.progress.subscribe(), self.config.tool_call_timeout_ms);
        let mut report = async || while reports.recv().await.is_ok_and(|of| of != token) {};
        while timeout(Duration::from_millis(limit), report()).await.is_ok() {}
        Failure::new("TIMEOUT", format!("no answer or progress in {limit} ms (toolCallTimeoutMs)"))
    }

    pub(crate) async fn supervise(self: Arc<Self>, unload: CancellationToken) -> Result<(), Fault> {
        let life = async {
            let mut states = self.state.subscribe();
            while states.wait_for(|state| matches!(state, State::Starting)).await.is_ok() {
                let cause = self.keep_up().await;
                *self.offer.lock() = Offer::default();
                // A command such as `dsh doctor` reports the failure itself.
                if self.means.launch.command.is_none() {
                    self.warn(format!("has failed: {cause}"));
                }
                self.state.send_replace(State::Failed(cause));
            }
        };
        unload.run_until_cancelled(life).await;
        self.state.send_replace(State::Failed(failure("it has been unloaded")));
        *self.offer.lock() = Offer::default();
        if let Ok(endpoint) = self.endpoint() {
            endpoint.end_session().await;
        }
        Ok(())
    }

    /// Connects, and reconnects, until that is hopeless.
    async fn keep_up(self: &Arc<Self>) -> Failure {
        let (mut has_worked, mut attempts, policy) = (false, 0, &self.config.reconnect);
        loop {
            let began = Instant::now();
            let outcome = self.connect().await;
            if let State::Ready(_) = self.state.send_replace(State::Starting) {
                has_worked = true;
                attempts *= u32::from(began.elapsed() < LONGEST_PAUSE);
            }
            // Its process is ended before this task is.
            if self.ctx.closing().is_cancelled() {
                return std::future::pending().await;
            }
            let Err(cause) = outcome else { continue };
            let may_retry = has_worked && policy.enabled && attempts < policy.max_attempts;
            if !may_retry || cause.code == oauth::SIGN_IN {
                return cause;
            }
            if attempts == 0 {
                self.warn(format!("is being connected again: {cause}"));
            }
            sleep(LONGEST_PAUSE.min(FIRST_PAUSE * 2u32.pow(attempts.min(10)))).await;
            attempts += 1;
        }
    }

    /// Runs one connection until it fails or goes stale.
    async fn connect(self: &Arc<Self>) -> Result<(), Failure> {
        let (peer, connection) = jsonrpc::connection(MAX_MESSAGE_BYTES);
        let connection = connection.with_bulky_member("structuredContent");
        peer.cancel_with("notifications/cancelled", "requestId");
        let (mut link, changed) =
            (Link { peer, stale: CancellationToken::new(), is_stateless: false }, Notify::new());
        let pipes = self.transport.open(&self.ctx, &self.means).await?;
        let (epitaph, limit) = (pipes.epitaph(), self.config.startup_timeout_ms);
        let talk = async {
            let slow = |_| {
                let said = epitaph.map_or("no answer".into(), |epitaph| epitaph.to_string());
                failure(format!("not ready in {limit} ms (startupTimeoutMs): {said}"))
            };
            let announces_changes =
                match timeout(Duration::from_millis(limit), self.greet(&mut link))
                    .await
                    .map_err(slow)?
                {
                    // The pipes know why.
                    Err(error) if error.code == Error::CLOSED => std::future::pending().await,
                    greeted => greeted.map_err(explain)?,
                };
            self.state.send_replace(State::Ready(link.clone()));
            let listening = futures::future::join(
                subscribe(&link, announces_changes),
                self.follow_changes(&link, &changed),
            );
            link.stale.run_until_cancelled(listening).await;
            Ok(())
        };
        tokio::select! {
            outcome = talk => outcome,
            end = pipes.serve(connection, |request| self.hear(request, &changed)) => Err(end),
        }
    }

    /// The handshake goes first: a server without one must refuse it, while older ones may ignore
    /// or die of any other first request.
    async fn introduce(&self, link: &mut Link) -> Result<Value, Error> {
        let hello = json!({ "protocolVersion": VERSIONS[0], "capabilities": {}, "clientInfo": stateless::client() });
        let answer: Value = match link.peer.request("initialize", hello).await {
            Err(refusal)
                if ![Error::CLOSED, Error::INTERNAL, http::UNAUTHORIZED]
                    .contains(&refusal.code) =>
            {
                let answer: Value = link
                    .peer
                    .request("server/discover", stateless::params())
                    .await
                    .map_err(|_| refusal)?;
                let versions = &answer["supportedVersions"];
                link.is_stateless = versions
                    .as_array()
                    .is_some_and(|all| all.iter().any(|it| it == stateless::VERSION));
                let unknown =
                    Error::internal(format!("dsh speaks none of its versions, {versions}"));
                return if link.is_stateless { Ok(answer) } else { Err(unknown) };
            }
            answer => answer?,
        };
        let Some(version) = VERSIONS.into_iter().find(|known| answer["protocolVersion"] == *known)
        else {
            return Err(Error::internal(format!(
                "dsh does not speak its version, {}",
                answer["protocolVersion"]
            )));
        };
        if let Ok(endpoint) = self.endpoint() {
            endpoint.speak(version);
        }
        link.peer.notify("notifications/initialized", json!({})).await.map(|()| answer)
    }

    /// Returns whether the server says when its tools change.
    async fn greet(self: &Arc<Self>, link: &mut Link) -> Result<bool, Error> {
        let answer = self.introduce(link).await?;
        let capabilities = &answer["capabilities"];
        self.offer.lock().has_resources = !capabilities["resources"].is_null();
        let instructions = answer["instructions"].as_str().unwrap_or_default().trim();
        self.offer.lock().instructions = text::head(instructions, MAX_INSTRUCTIONS_BYTES).into();
        if capabilities["tools"].is_null() {
            self.offer.lock().tools.clear();
            return Ok(false);
        }
        self.list_tools(link).await.map(|()| capabilities["tools"]["listChanged"] == true)
    }

    async fn follow_changes(self: &Arc<Self>, link: &Link, changed: &Notify) -> Infallible {
        let limit = Duration::from_millis(self.config.tool_call_timeout_ms);
        loop {
            changed.notified().await;
            let listed = timeout(limit, self.list_tools(link)).await;
            if let Err(error) = listed.unwrap_or_else(|_| Err(Error::internal("no answer"))) {
                self.warn(format!("keeps its old list of tools: {}", explain(error)));
            }
            sleep(FIRST_PAUSE).await;
        }
    }

    async fn list_tools(self: &Arc<Self>, link: &Link) -> Result<(), Error> {
        let mut fresh = BTreeMap::new();
        for written in listing::fetch(&link.peer, link.params()).await? {
            let name = written["name"].as_str().unwrap_or_default();
            let has =
                |patterns: &Vec<String>| patterns.iter().any(|it| text::fits_wildcard(it, name));
            if has(&self.config.disabled_tools)
                || !self.config.enabled_tools.as_ref().is_none_or(has)
            {
                continue;
            }
            let endpoint = self.endpoint().ok().filter(|_| link.is_stateless);
            let noted = endpoint.map_or(Ok(()), |it| it.mirror(name, &written["inputSchema"]));
            match noted.and_then(|()| Listed::read(self.name(), written)) {
                Ok(tool) => drop(fresh.entry(tool.spec.name.clone()).or_insert(Arc::new(tool))),
                Err(cause) => self.warn(format!("has a tool that is left out: {cause}")),
            }
        }
        let tools = &mut self.offer.lock().tools;
        tools.retain(|name, (old, _)| fresh.get(name) == Some(old));
        fresh.retain(|name, _| !tools.contains_key(name));
        for (name, listed) in fresh {
            let tool = ServerTool { server: self.clone(), listed: listed.clone() };
            match self.means.tools.register(&self.ctx, tool) {
                Ok(effect) => drop(tools.insert(name, (listed, effect.guard()))),
                Err(_) if self.ctx.closing().is_cancelled() => break,
                Err(cause) => self.warn(format!("has a tool that is left out: {cause}")),
            }
        }
        Ok(())
    }

    fn hear(&self, request: Request, changed: &Notify) -> Result<Value, Error> {
        match &*request.method {
            "ping" => {}
            "notifications/tools/list_changed" => changed.notify_one(),
            "notifications/progress" => {
                request.params["progressToken"].as_u64().map(|token| self.progress.send(token));
            }
            _ => return Err(request.unknown()),
        }
        Ok(json!({}))
    }

    fn warn(&self, what: impl std::fmt::Display) {
        self.ctx.warn(format!("the MCP server `{}` {what}", self.name()));
    }

    fn blame(&self, cause: &Failure) -> Failure {
        Failure::new(&cause.code, format!("MCP server `{}`: {cause}", self.name()))
    }
}

/// A server with no handshake tells of changes only while it is asked to.
async fn subscribe(link: &Link, announces_changes: bool) {
    let mut params = link.params();
    params["notifications"] = json!({ "toolsListChanged": true });
    if !(link.is_stateless && announces_changes) {
        return;
    }
    loop {
        // It ends with the stream, and how changes nothing.
        let _ = link.peer.request::<Value>("subscriptions/listen", &params).await;
        sleep(LONGEST_PAUSE).await;
    }
}

fn explain(error: Error) -> Failure {
    match error.code {
        http::UNAUTHORIZED => Failure::new(oauth::SIGN_IN, failure(error)),
        Error::CLOSED => failure("it went away during the call, which may or may not have run"),
        _ => failure(error),
    }
}
