//! One guest, from `initialize` to `shutdown` or its death.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use jsonrpc::{Error, Peer, Request};
use kernel::{Ctx, EffectGuard, Fault, Late, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_fs::FileSystem;
use seam_llm::Llm;
use seam_process::{Epitaph, Processes, Stdio};
use seam_prompt::Prompt;
use seam_sandbox::SandboxPolicy;
use seam_session::Failure;
use seam_tools::{Invocation, Tools};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::timeout;

use crate::after_death::DeathLoosensNothing;
use crate::protocol::{Emit, MAX_LINE_BYTES, Register, Token, VERSION};

const START_LIMIT: Duration = Duration::from_secs(10);
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(2);
const MAX_REGISTRATIONS: usize = 1000;

pub(crate) type Services = (
    Use<Launch>,
    Use<Tools>,
    Use<Prompt>,
    Use<dyn Llm>,
    Use<dyn SandboxPolicy>,
    Late<dyn FileSystem>,
    Late<dyn Processes>,
    (
        Late<seam_web::Web>,
        Late<dyn seam_subagent::Subagents>,
        Late<dyn seam_attachments::Attachments>,
    ),
);

/// Who has brought a guest.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Model,
    User,
    /// A plugin that runs several of the user's rows in it, and starts it again when it dies.
    Shared,
}

pub(crate) type Proceed = Arc<dyn Fn() -> BoxFuture<'static, Result<Value, Fault>> + Send + Sync>;

/// What the guest can reach while one invocation of it runs.
#[derive(Clone, Default)]
pub(crate) struct Occasion {
    pub(crate) agent: Option<Agent>,
    pub(crate) call: Option<Invocation>,
    pub(crate) next: Option<Proceed>,
    pub(crate) chunks: Option<UnboundedSender<Value>>,
}

impl Occasion {
    pub(crate) fn of(agent: &Agent) -> Self {
        Self { agent: Some(agent.clone()), ..Self::default() }
    }
}

pub(crate) struct Guest {
    pub(crate) ctx: Ctx,
    pub(crate) launch: Use<Launch>,
    pub(crate) tools: Use<Tools>,
    pub(crate) prompt: Use<Prompt>,
    pub(crate) llm: Use<dyn Llm>,
    pub(crate) policy: Use<dyn SandboxPolicy>,
    pub(crate) fs: Late<dyn FileSystem>,
    pub(crate) processes: Late<dyn Processes>,
    /// Whether the user has installed it. What a model has written may only call tools.
    pub(crate) is_users: bool,
    is_shared: bool,
    pub(crate) web: Late<seam_web::Web>,
    pub(crate) subagents: Late<dyn seam_subagent::Subagents>,
    pub(crate) attachments: Late<dyn seam_attachments::Attachments>,
    pub(crate) peer: Peer,
    pub(crate) epitaph: Epitaph,
    /// Fires once its death has been dealt with.
    pub(crate) gone: tokio_util::sync::CancellationToken,
    pub(crate) rows: Mutex<HashMap<String, Ctx>>,
    pub(crate) sessions: crate::sessions::Watched,
    pub(crate) registered: Mutex<HashMap<String, (Register, Vec<EffectGuard>)>>,
    pub(crate) occasions: Mutex<HashMap<Token, Occasion>>,
    last_token: AtomicU64,
    /// `Some` until it has started; after that, what it gets wrong is only a warning.
    start_faults: Mutex<Option<Vec<String>>>,
}

impl Guest {
    pub(crate) async fn admit(
        ctx: Ctx,
        services: Services,
        stdio: Stdio,
        config: Value,
        origin: Origin,
    ) -> Result<Arc<Self>, Fault> {
        let (launch, tools, prompt, llm, policy, fs, processes, (web, subagents, attachments)) =
            services;
        let Stdio { reader, writer, epitaph, .. } = stdio;
        let (peer, connection) = jsonrpc::connection(MAX_LINE_BYTES);
        let (registered, occasions, last_token, gone, rows, sessions) = Default::default();
        let start_faults = Mutex::new(Some(Vec::new()));
        let this = Arc::new(Self {
            ctx: ctx.clone(),
            launch,
            tools,
            prompt,
            llm,
            policy,
            fs,
            processes,
            is_users: origin != Origin::Model,
            is_shared: origin == Origin::Shared,
            web,
            subagents,
            attachments,
            gone,
            rows,
            sessions,
            peer,
            epitaph,
            registered,
            occasions,
            last_token,
            start_faults,
        });
        let (served, leaving) = (this.clone(), this.clone());
        ctx.spawn("plugin", |unload| async move {
            tokio::select! {
                () = connection.serve(reader, writer, |request| served.hear(request)) => {}
                () = served.peer.closed().cancelled() => {}
                () = unload.cancelled() => return Ok(()),
            }
            let outcome = served.died();
            served.gone.cancel();
            outcome
        })?;
        ctx.defer("shutdown", async move {
            // It is ended next, whether or not it answers.
            let _ = timeout(
                SHUTDOWN_LIMIT,
                seam_code::SharedGuest::request(&*leaving, "shutdown", json!({})),
            )
            .await;
            Ok(())
        })?;

        let optional = [
            ("fs", this.fs.awaited().await.is_some()),
            ("process", this.processes.awaited().await.is_some()),
        ];
        let services = ["tools", "commands", "systemPrompt", "llm", "storage", "ui"].into_iter();
        let services = Vec::from_iter(
            services.chain(optional.into_iter().filter_map(|(name, is)| is.then_some(name))),
        );
        let config = if config.is_null() { json!({}) } else { config };
        let hello = json!({ "protocol": VERSION, "row": ctx.row(), "config": config, "services": services });
        let answer = timeout(START_LIMIT, this.peer.request::<Value>("initialize", hello)).await;
        answer
            .map_err(|_| format!("it did not start in {START_LIMIT:?}"))?
            .map_err(|error| this.failure(error))?;
        let faults = this.start_faults.lock().take().unwrap_or_default();
        if faults.is_empty() { Ok(this) } else { Err(faults.join("; ").into()) }
    }

    /// Calls the handler that the guest has registered as `id`.
    pub(crate) async fn invoke(
        self: &Arc<Self>,
        id: &str,
        input: Value,
        occasion: Occasion,
    ) -> Result<Value, Failure> {
        if let Some(agent) = &occasion.agent {
            self.catch_up(agent).await;
        }
        let token = self.last_token.fetch_add(1, Relaxed) + 1;
        let session = occasion.agent.as_ref().map(Agent::session);
        let session = session.map(|session| json!({ "id": session.id(), "cwd": session.cwd() }));
        self.occasions.lock().insert(token, occasion);
        let _until_answered = Lent { guest: self, token };
        let params = json!({ "id": id, "token": token, "session": session, "input": input });
        self.peer.request("invoke", params).await.map_err(|error| self.failure(error))
    }

    pub(crate) fn occasion(&self, token: Token) -> Result<Occasion, &'static str> {
        self.occasions.lock().get(&token).cloned().ok_or("that call is over")
    }

    pub(crate) fn failure(&self, error: Error) -> Failure {
        let code = error.data.as_ref().and_then(|data| data["code"].as_str());
        match error.code {
            Error::CLOSED => Failure::new(
                "PLUGIN_FAILED",
                format!("the plugin `{}` has ended ({})", self.ctx.row(), self.epitaph),
            ),
            _ => Failure::new(code.unwrap_or("PLUGIN_FAILED"), text::head(&error.message, 4000)),
        }
    }

    /// What needs no waiting is done here and now, so that it takes effect in the order sent.
    fn hear(self: &Arc<Self>, request: Request) -> BoxFuture<'static, Result<Value, Error>> {
        let done: Result<(), Fault> = match &*request.method {
            "register" => request.parse().map_err(Fault::from).and_then(|it| self.register(it)),
            "unregister" => {
                self.registered.lock().remove(request.params["id"].as_str().unwrap_or_default());
                Ok(())
            }
            "chunk" => request.parse().map_err(Fault::from).map(|Emit { token, chunk }| {
                // The reader may have gone, as after a cancel.
                let _ = self.occasion(token).ok().and_then(|it| it.chunks).map(|it| it.send(chunk));
            }),
            "log" => {
                self.log(&request.params);
                Ok(())
            }
            _ => return self.clone().reach(request).boxed(),
        };
        // A shared guest waits for the answer, and knows which of its rows to blame.
        if let (Err(fault), false) = (&done, self.is_shared) {
            match &mut *self.start_faults.lock() {
                Some(faults) => faults.push(fault.to_string()),
                None => self.ctx.warn(fault),
            }
        }
        std::future::ready(done.map(|()| Value::Null).map_err(Error::internal)).boxed()
    }

    fn register(self: &Arc<Self>, register: Register) -> Result<(), Fault> {
        if self.registered.lock().len() >= MAX_REGISTRATIONS {
            return Err(format!("a plugin may register {MAX_REGISTRATIONS} things").into());
        }
        let ctx = match (&register.session, &register.row) {
            (Some(session), _) => self.sessions.agent(session)?.ctx().clone(),
            (None, Some(row)) => {
                self.rows.lock().get(row).cloned().ok_or("it serves no such row")?
            }
            (None, None) => self.ctx.clone(),
        };
        let effects = self
            .bind(&ctx, &register.id, register.what.clone())?
            .into_iter()
            .map(kernel::Effect::guard)
            .collect();
        self.registered.lock().insert(register.id.clone(), (register, effects));
        Ok(())
    }

    fn log(&self, params: &Value) {
        let text = text::head(params["text"].as_str().unwrap_or_default(), 2000);
        match params["level"].as_str() {
            Some("warn") => self
                .rows
                .lock()
                .get(params["row"].as_str().unwrap_or_default())
                .unwrap_or(&self.ctx)
                .warn(text),
            _ => tracing::debug!(row = self.ctx.row(), "{text}"),
        }
    }

    fn died(&self) -> Result<(), Fault> {
        // While it starts, `initialize` reports it; while it unloads, that is as it should be.
        if self.start_faults.lock().is_some() || self.ctx.closing().is_cancelled() {
            return Ok(());
        }
        let mut registered = self.registered.lock();
        registered.retain(|_, (it, _)| DeathLoosensNothing::check(&it.what).is_err());
        if self.is_shared {
            return Ok(());
        }
        let ending = format!("it has ended ({})", self.epitaph);
        let kept =
            registered.values().find_map(|(it, _)| DeathLoosensNothing::check(&it.what).err());
        self.ctx.warn(format!("{ending}; {}", kept.ok_or(ending.clone())?));
        Ok(())
    }
}

struct Lent<'a> {
    guest: &'a Guest,
    token: Token,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.guest.occasions.lock().remove(&self.token);
    }
}
