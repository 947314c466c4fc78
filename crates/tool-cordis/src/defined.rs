//! A session's plugins: what the log says should run, and what does.

use std::collections::{BTreeMap, HashMap};

use kernel::{Fault, FiberHandle, State};
use seam_agent::Agent;
use seam_code::{PluginDefined, ScriptPlugins};
use seam_session::{Entry, Projection};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Switched {
    pub(crate) name: String,
    pub(crate) running: bool,
}

seam_session::log_events!(Switched => "plugin/running");

/// Each plugin's source, and whether it should run.
#[derive(Default, Clone)]
pub(crate) struct Definitions(pub(crate) BTreeMap<String, (String, bool)>);

impl Projection for Definitions {
    fn apply(&mut self, entry: &Entry) {
        match (entry.read(), entry.read()) {
            (Some(PluginDefined { name, code: Some(code) }), _) => {
                drop(self.0.insert(name, (code, false)))
            }
            (Some(PluginDefined { name, .. }), _) => drop(self.0.remove(&name)),
            (_, Some(Switched { name, running })) => {
                drop(self.0.entry(name).and_modify(|it| it.1 = running))
            }
            _ => {}
        }
    }
}

type Mounted = tokio::sync::Mutex<HashMap<String, FiberHandle>>;

/// Starts and stops plugins until they are as the log says. One that fails is logged as stopped.
pub(crate) async fn sync(agent: &Agent, scripts: &dyn ScriptPlugins) -> Result<(), Fault> {
    let (session, ctx) = (agent.session(), agent.ctx());
    let mounted = session.local::<Mounted>();
    let mut mounted = mounted.lock().await;
    let wanted: Vec<_> = session.read(|Definitions(all)| {
        all.iter().filter(|(_, it)| it.1).map(|(name, _)| name.clone()).collect()
    });
    for (_, fiber) in Vec::from_iter(mounted.extract_if(|name, _| !wanted.contains(name))) {
        fiber.dispose().await?;
    }
    let mut failures = Vec::new();
    for name in wanted {
        if !mounted.contains_key(&name) {
            let code = session
                .read(|Definitions(all)| all.get(&name).map(|it| it.0.clone()))
                .unwrap_or_default();
            let fiber = ctx.mount_blueprint(scripts.blueprint(&name, &code).row(&name))?;
            mounted.insert(name.clone(), fiber);
            ctx.settled().await;
        }
        if mounted[&name].state() != State::Active
            && let Some(fiber) = mounted.remove(&name)
        {
            failures
                .push(format!("`{name}` is not running: {}", fiber.failure().unwrap_or_default()));
            fiber.dispose().await?;
            session.append(&Switched { name, running: false })?;
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}
