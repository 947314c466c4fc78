//! Keeps the terminals that each session has open, of whatever kind.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Effect, Fault, Plugin, Registry, Service};
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_sandbox::Confinement;
use seam_terminal::{Opened, TerminalKind, Terminals};

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// How many terminals one session can have open.
    max_sessions: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_sessions: 16 }
    }
}

/// Keeps each session's terminals.
pub struct TerminalTable {
    config: Config,
    kinds: Registry<Box<dyn TerminalKind>>,
}

impl Plugin for TerminalTable {
    const NAME: &'static str = "terminal";
    const PROVIDES: &'static [&'static str] = &[<dyn Terminals>::KEY];
    type Config = Config;
    type Needs = ();

    async fn start(ctx: Ctx, (): (), config: Config) -> Result<(), Fault> {
        ctx.provide::<dyn Terminals>(Arc::new(Self {
            config,
            kinds: Registry::new("terminal kind"),
        }))?;
        Ok(())
    }
}

#[derive(Default)]
struct Table {
    ever_opened: usize,
    open: Vec<Arc<Opened>>,
}

#[async_trait]
impl Terminals for TerminalTable {
    async fn open(
        &self,
        agent: &Agent,
        kind: String,
        name: Option<String>,
        cwd: PathBuf,
        within: Confinement,
    ) -> Result<Arc<Opened>, Fault> {
        let provider = self.kinds.get(agent.ctx(), &kind).ok_or_else(|| {
            let kinds = self.kinds.visible(agent.ctx());
            format!("the types are {:?}", Vec::from_iter(kinds.iter().filter_map(|it| it.name())))
        })?;
        if self.list(agent).len() >= self.config.max_sessions {
            return Err(
                format!("{} terminals are open; close one", self.config.max_sessions).into()
            );
        }
        let terminal = provider.open(agent, cwd, within.clone()).await?;
        let table = agent.session().local::<Mutex<Table>>();
        let mut table = table.lock();
        table.ever_opened += 1;
        let id = format!("pty-{}", table.ever_opened);
        let opened = Arc::new(Opened { id, name, kind, within, terminal });
        table.open.push(opened.clone());
        Ok(opened)
    }

    fn list(&self, agent: &Agent) -> Vec<Arc<Opened>> {
        agent.session().local::<Mutex<Table>>().lock().open.clone()
    }

    fn get(&self, agent: &Agent, id: &str) -> Result<Arc<Opened>, String> {
        let open = self.list(agent);
        let ids = || Vec::from_iter(open.iter().map(|it| &it.id));
        let found = open.iter().find(|it| it.id == id).cloned();
        found.ok_or_else(|| format!("there is no such terminal; the open ones are {:?}", ids()))
    }

    async fn close(&self, agent: &Agent, id: &str) -> Result<(), String> {
        let terminal = &self.get(agent, id)?.terminal;
        agent.session().local::<Mutex<Table>>().lock().open.retain(|it| it.id != id);
        terminal.close();
        terminal.settle(false).await;
        Ok(())
    }

    fn register(
        &self,
        ctx: &Ctx,
        name: &str,
        kind: Box<dyn TerminalKind>,
    ) -> Result<Effect, kernel::Error> {
        self.kinds.insert(ctx, name, kind)
    }
}
