//! Keeps the one process running, with every row loaded, under the sessions' terms.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use kernel::{Band, Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::{Agent, AgentStarted, PreStep};
use seam_code::{Guests, SharedGuest};
use seam_sandbox::{Confinement, SandboxPolicy};
use seam_session::{Progress, Session};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::process::Running;
use crate::terms::Terms;

const LOAD_LIMIT: Duration = Duration::from_secs(30);
const UNLOAD_LIMIT: Duration = Duration::from_secs(3);
const PING_EVERY: Duration = Duration::from_secs(2);
const MAX_RESTARTS: usize = 3;
const RESTART_WINDOW: Duration = Duration::from_secs(600);

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The names of the keys that Node plugins get. They share one process, so each gets all.
    pub(crate) keys: Vec<String>,
    /// How long the process may compute without waiting, before it counts as hung.
    busy_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { keys: Vec::new(), busy_ms: 30_000 }
    }
}

kernel::needs! {
    /// The services that it uses.
    pub struct Services {
        pub(crate) ctx: Ctx,
        pub(crate) launch: Use<Launch>,
        pub(crate) guests: Use<dyn Guests>,
        pub(crate) policy: Use<dyn SandboxPolicy>,
        pub(crate) processes: Use<seam_process::OwnProcesses>,
        pub(crate) credentials: Late<dyn seam_credentials::Credentials>,
    }
}

#[derive(Clone)]
struct Row {
    ctx: Ctx,
    file: PathBuf,
    config: Value,
}

/// Provides the process.
pub struct NodeHost {
    pub(crate) with: Services,
    pub(crate) config: Config,
    this: Weak<Self>,
    rows: Mutex<Vec<Row>>,
    agents: Mutex<Vec<Agent>>,
    crashes: Mutex<Vec<Instant>>,
    running: tokio::sync::Mutex<Option<Running>>,
}

impl Service for NodeHost {
    const KEY: &'static str = "nodeHost";
}

impl Plugin for NodeHost {
    const NAME: &'static str = "node-host";
    const PROVIDES: &'static [&'static str] = &[Self::KEY];
    type Config = Config;
    type Needs = Services;

    async fn start(ctx: Ctx, with: Services, config: Config) -> Result<(), Fault> {
        let (rows, agents, crashes, running) = Default::default();
        let host = Arc::new_cyclic(|this| Self {
            with,
            config,
            this: this.clone(),
            rows,
            agents,
            crashes,
            running,
        });
        ctx.provide(host.clone())?;
        let (starting, first) = (host.clone(), ctx.in_band(Band::First));
        first.on_serial(move |it: Arc<AgentStarted>| {
            let host = starting.clone();
            async move { host.serve(&it.0).await.map(|()| None) }
        })?;
        first.around(move |step: PreStep, next| {
            let host = host.clone();
            async move {
                host.serve(&step.agent).await?;
                next.run(step).await
            }
        })?;
        Ok(())
    }
}

impl Row {
    async fn send(&self, guest: &dyn SharedGuest, method: &str) -> Result<(), Fault> {
        let params = json!({ "row": self.ctx.row(), "file": self.file, "config": self.config });
        let late = |_| format!("it did not start in {LOAD_LIMIT:?}");
        Ok(timeout(LOAD_LIMIT, guest.request(method, params)).await.map_err(late)?.map(drop)?)
    }

    async fn load(&self, guest: &dyn SharedGuest) -> Result<(), Fault> {
        guest.serve_row(&self.ctx);
        self.send(guest, "row/load").await
    }
}

impl NodeHost {
    pub(crate) fn folders(&self) -> Vec<String> {
        self.rows.lock().iter().map(|row| row.file.to_string_lossy().into()).collect()
    }

    pub(crate) async fn load(&self, ctx: Ctx, file: &Path, config: Value) -> Result<(), Fault> {
        let row = Row { ctx: ctx.clone(), file: file.into(), config };
        // A reload tries a row's new file while the old one is at work.
        let is_trial = self.rows.lock().iter().any(|it| it.ctx.row() == ctx.row());
        if !is_trial {
            self.rows.lock().push(row.clone());
            let (host, id) = (self.this.upgrade().ok_or("it is unloading")?, ctx.row().to_owned());
            ctx.defer("node plugin", async move { host.unload(&id).await })?;
        }
        let mut running = self.running.lock().await;
        let guest = match &*running {
            Some(running) => running.guest.clone(),
            None => running.insert(self.begin().await?).guest.clone(),
        };
        drop(running);
        if is_trial { row.send(&*guest, "row/try").await } else { row.load(&*guest).await }
    }

    async fn unload(&self, id: &str) -> Result<(), Fault> {
        let mut running = self.running.lock().await;
        self.rows.lock().retain(|row| row.ctx.row() != id);
        if let Some(Running { guest, .. }) = &*running {
            // What it has registered goes, whether or not it answers.
            let _ = timeout(UNLOAD_LIMIT, guest.request("row/unload", json!({ "row": id }))).await;
            guest.withdraw(Some(id));
        }
        let Some(last) = running.take_if(|_| self.rows.lock().is_empty()) else { return Ok(()) };
        self.agents.lock().clear();
        last.guest.withdraw(None);
        last.scope.dispose().await
    }

    fn terms(&self) -> Terms {
        let mut agents = self.agents.lock();
        agents.retain(|agent| !agent.ctx().closing().is_cancelled());
        let open =
            Vec::from_iter(agents.iter().map(|agent| self.with.policy.standing(agent.session())));
        Terms::of(&open).unwrap_or_else(|| {
            let Confinement { mode, network, .. } =
                self.with.policy.standing(&Session::in_memory::<Progress>());
            Terms { mode, network, workspaces: vec![self.with.launch.cwd.clone()] }
        })
    }

    /// Starts the process anew if it has other terms than the sessions now need.
    async fn serve(&self, agent: &Agent) -> Result<(), Fault> {
        if self.rows.lock().is_empty() {
            return Ok(());
        }
        if !self.agents.lock().iter().any(|it| {
            it.session().id() == agent.session().id() && !it.ctx().closing().is_cancelled()
        }) {
            self.agents.lock().push(agent.clone());
        }
        let (mut running, wanted) = (self.running.lock().await, self.terms());
        match running.as_mut().filter(|it| !it.terms.serves(&wanted)) {
            Some(running) => self.restart(running).await,
            None => Ok(()),
        }
    }

    async fn begin(&self) -> Result<Running, Fault> {
        let running = self.spawn(self.terms()).await?;
        let (host, watched) = (self.this.upgrade().ok_or("it is unloading")?, running.clone());
        self.with.ctx.spawn("node", |unload| async move {
            unload.run_until_cancelled(host.supervise(watched)).await;
            Ok(())
        })?;
        Ok(running)
    }

    /// The old process's guards deny until the new one has all its own.
    async fn restart(&self, running: &mut Running) -> Result<(), Fault> {
        let _change = self.with.ctx.begin_change();
        let late = |_| "the Node process does not end";
        running.kill.cancel();
        timeout(LOAD_LIMIT, running.guest.ended()).await.map_err(late)?;
        let (new, rows) = (self.begin().await?, self.rows.lock().clone());
        let loads = futures::future::join_all(rows.iter().map(|row| row.load(&*new.guest))).await;
        let failure = rows.iter().zip(loads).find_map(|(row, it)| {
            Some(format!("row `{}` does not start again: {}", row.ctx.row(), it.err()?))
        });
        let old = if failure.is_some() { new } else { std::mem::replace(running, new) };
        old.guest.withdraw(None);
        old.scope.dispose().await?;
        failure.map_or(Ok(()), |cause| Err(cause.into()))
    }

    fn supervise(self: Arc<Self>, watched: Running) -> futures::future::BoxFuture<'static, ()> {
        Box::pin(async move {
            let (guest, closing) = (&watched.guest, watched.scope.ctx().closing());
            let hang = async {
                loop {
                    tokio::time::sleep(PING_EVERY).await;
                    let limit = Duration::from_millis(self.config.busy_ms);
                    if guest.is_busy()
                        && timeout(limit, guest.request("ping", json!({}))).await.is_err()
                    {
                        return format!("it has computed for {limit:?} without a pause");
                    }
                }
            };
            let cause = tokio::select! {
                cause = guest.ended() => cause,
                cause = hang => cause,
                () = closing.cancelled() => return,
            };
            let mut running = self.running.lock().await;
            let Some(running) =
                running.as_mut().filter(|it| Arc::ptr_eq(&it.scope, &watched.scope))
            else {
                return;
            };
            let outcome = if self.may_restart() {
                self.restart(running).await
            } else {
                Err("it keeps failing".into())
            };
            watched.kill.cancel();
            self.with.ctx.warn(match outcome {
                Ok(()) => format!("the process of the Node plugins has ended ({cause}), and is started again"),
                Err(fault) => format!("the process of the Node plugins has ended ({cause}), and stays down since {fault}; its guards deny until dsh is restarted"),
            });
        })
    }

    fn may_restart(&self) -> bool {
        let mut crashes = self.crashes.lock();
        crashes.retain(|then| then.elapsed() < RESTART_WINDOW);
        crashes.push(Instant::now());
        crashes.len() <= MAX_RESTARTS
    }
}
