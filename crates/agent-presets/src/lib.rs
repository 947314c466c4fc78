//! Presets. Each is a scope between the root and its agents, which hides the standard rows that
//! it does without. Policy rows are never marked standard, so no preset can hide them.

mod agents;
mod invariant;
mod sources;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Late, Plugin, Scope, Service, Use};
use launch::Launch;
use loader::{Loader, Plan};
use seam_agent::{Agent, Bundle, PresetInfo, PresetSelected, Presets, Status};
use seam_commands::{Call, Outcome, Spec};
use seam_host::{Checkup, Finding};
use sources::{Definition, STANDARD};

use crate::agents::AgentFile;

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The preset of a new session; by default `standard`.
    default: Option<String>,
}

/// Provides the presets.
pub struct AgentPresets {
    ctx: Ctx,
    default: Option<String>,
    launch: Use<Launch>,
    loader: Late<Loader>,
    /// By the file that defines each.
    running: tokio::sync::Mutex<HashMap<String, (Definition, Scope)>>,
    warned: parking_lot::Mutex<HashSet<String>>,
}

impl Plugin for AgentPresets {
    const NAME: &'static str = "agent-presets";
    const PROVIDES: &'static [&'static str] = &[<dyn Presets>::KEY];
    type Config = Config;
    type Needs = (Use<Launch>, Late<Loader>);

    async fn start(ctx: Ctx, (launch, loader): Self::Needs, config: Config) -> Result<(), Fault> {
        let this = Arc::new(Self {
            ctx: ctx.clone(),
            default: config.default,
            launch,
            loader,
            running: Default::default(),
            warned: Default::default(),
        });
        ctx.provide::<dyn Presets>(this.clone())?;
        let commander = this.clone();
        let spec = Spec::new("preset", "[NAME]", "Show or switch the agent's tools and prompt");
        seam_commands::register(&ctx, spec, move |call| commander.clone().command(call))?;
        ctx.around(move |mut checkup: Checkup, next| {
            let problems = this.list().into_iter().filter_map(|preset| preset.problem);
            checkup
                .findings
                .extend(problems.map(|it| Finding::weak("presets", it, "mend or remove it")));
            for (path, agent) in this.agents(&this.launch.cwd) {
                let path = path.strip_prefix(&this.launch.cwd).unwrap_or(&path).display();
                checkup.findings.push(match agent {
                    Ok(it) if it.unused.is_empty() => {
                        Finding::fine("agents", format!("{path} is the preset {}", it.name))
                    }
                    Ok(it) => Finding::fine(
                        "agents",
                        format!(
                            "{path} is the preset {}; not used: {}",
                            it.name,
                            it.unused.join(", ")
                        ),
                    ),
                    Err(cause) => Finding::weak("agents", format!("{path} is not loaded"), cause),
                });
            }
            next.run(checkup)
        })?;
        Ok(())
    }
}

#[async_trait]
impl Presets for AgentPresets {
    fn list(&self) -> Vec<PresetInfo> {
        let describe = |(name, source): (String, sources::Source)| {
            let found = source.read(&name);
            let description =
                found.as_ref().map(|it| it.about.description.clone()).unwrap_or_default();
            let problem = found.and_then(|it| self.plan(&name, &it)).err().map(|it| it.to_string());
            PresetInfo { name, description, problem, folder: source.folder() }
        };
        self.sources().into_iter().map(describe).collect()
    }

    fn list_in(&self, workspace: &Path) -> Vec<PresetInfo> {
        let mut all = self.list();
        for (path, agent) in self.agents(workspace) {
            match agent {
                Ok(AgentFile { name, description, .. }) => {
                    all.push(PresetInfo { name, description, problem: None, folder: None })
                }
                Err(cause) => self.warn_once(format!("{} is not loaded: {cause}", path.display())),
            }
        }
        all
    }

    fn copy(&self, original: &str, name: &str) -> Result<(), Fault> {
        sources::copy(&self.launch.home, &Bundle::all(&self.ctx), original, name)
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        let own = self.sources().get(name).and_then(sources::Source::folder);
        Ok(std::fs::remove_dir_all(own.ok_or("only a preset of your own can be deleted")?)?)
    }

    async fn prepare(&self, name: &str) -> Result<(), Fault> {
        self.scope_of(name, &self.launch.cwd).await.map(drop)
    }

    fn current(&self, agent: &Agent) -> String {
        agent.session().latest().map_or(STANDARD.into(), |PresetSelected { preset }| preset)
    }

    async fn select(&self, agent: &Agent, name: &str) -> Result<(), Fault> {
        let scope = self.scope_of(name, &agent.session().root().workspace()).await?;
        // No step may be built from two presets.
        if *agent.status().borrow() == Status::Running {
            return Err("wait for the turn to end, or stop it".into());
        }
        agent.session().append(&PresetSelected { preset: name.into() })?;
        agent.ctx().rest_on(&scope);
        Ok(())
    }

    async fn equip(&self, agent: &Agent) -> Result<(), Fault> {
        let session = agent.session();
        let is_new = session.latest::<PresetSelected>().is_none() && session.step().turn == 0;
        match self.default.as_ref().filter(|_| is_new) {
            Some(default) => self.select(agent, default).await,
            None => {
                let scope = self.scope_of(&self.current(agent), &session.root().workspace()).await;
                agent.ctx().rest_on(&scope.map_err(|it| {
                    format!("{it}; choose another with --preset, or in the browser /preset NAME")
                })?);
                Ok(())
            }
        }
    }
}

impl AgentPresets {
    fn plan(&self, name: &str, preset: &Definition) -> Result<Plan, Fault> {
        let loader = self.loader.get().ok_or("this program has no loader for presets")?;
        Ok(loader.plan_scope(name, &preset.file, &preset.rows, preset.own_folder.as_deref())?)
    }

    fn sources(&self) -> BTreeMap<String, sources::Source> {
        sources::all(&self.launch.home, &Bundle::all(&self.ctx))
    }

    /// None takes the place of a preset, which an untrusted project could otherwise do.
    fn agents(&self, workspace: &Path) -> Vec<(PathBuf, Result<AgentFile, String>)> {
        let mut all = agents::all(&self.launch, &Bundle::all(&self.ctx), workspace);
        let mut names = HashSet::<String>::from_iter(
            (!all.is_empty()).then(|| self.sources().into_keys()).into_iter().flatten(),
        );
        for (_, agent) in &mut all {
            if let Some(name) = agent
                .as_ref()
                .ok()
                .map(|it| it.name.clone())
                .filter(|name| !names.insert(name.clone()))
            {
                *agent = Err(format!("a preset or an earlier file has the name {name}"));
            }
        }
        all
    }

    fn warn_once(&self, warning: String) {
        if self.warned.lock().insert(warning.clone()) {
            self.ctx.warn(warning);
        }
    }

    fn definition(&self, name: &str, workspace: &Path) -> Result<Definition, Fault> {
        if let Some(source) = self.sources().get(name) {
            return source.read(name);
        }
        let mut agents = self
            .agents(workspace)
            .into_iter()
            .filter_map(|(path, agent)| Some((path, agent.ok()?)));
        let Some((path, agent)) = agents.find(|(_, agent)| agent.name.eq_ignore_ascii_case(name))
        else {
            let names = Vec::from_iter(self.list_in(workspace).into_iter().map(|it| it.name));
            return Err(format!("there is no preset `{name}`; there are {names:?}").into());
        };
        if !agent.unused.is_empty() {
            self.warn_once(format!(
                "{}: dsh does not use its {}",
                path.display(),
                agent.unused.join(", ")
            ));
        }
        Ok(Definition::of_agent(&path, agent))
    }

    async fn scope_of(&self, name: &str, workspace: &Path) -> Result<Scope, Fault> {
        let preset = self.definition(name, workspace)?;
        let mut running = self.running.lock().await;
        if let Some((_, scope)) =
            running.get(&preset.file).filter(|(mounted, _)| *mounted == preset)
        {
            return Ok(scope.clone());
        }
        let (plan, about) = (self.plan(name, &preset)?, preset.about.clone());
        // A row that is off in this profile is no mistake, so only a near miss is taken for one.
        let rows = if about.without.is_empty() { Vec::new() } else { self.ctx.dump().fibers };
        for id in about.without.iter().filter(|id| rows.iter().all(|it| it.row != **id)) {
            if let Some(meant) = text::nearest(id, rows.iter().map(|it| &*it.row))
                .filter(|it| it.len().abs_diff(id.len()) <= 1)
            {
                self.ctx.warn(format!("the preset `{name}` is without `{id}`, which is no row here; did you mean `{meant}`?"));
            }
        }
        let scope = self.ctx.base_scope(name, move |row| about.hides(row))?;
        if let Some(agent) = &preset.agent {
            scope.ctx().mount_blueprint(agent.blueprint())?;
            self.ctx.settled().await;
        }
        match plan.mount(scope.ctx()).await {
            Ok(rows) => {
                plan.warnings.iter().chain(&rows.laggards()).for_each(|it| self.ctx.warn(it))
            }
            Err(problems) => return scope.dispose().await.and(Err(problems.into())),
        }
        running.insert(preset.file.clone(), (preset, scope.clone()));
        Ok(scope)
    }

    async fn command(self: Arc<Self>, call: Arc<Call>) -> Result<Outcome, Fault> {
        if let [name] = call.words()[..] {
            self.select(&call.agent, name).await?;
            return Ok(Outcome::Show(format!("The preset is now {name}.")));
        }
        let (current, mut lines) = (self.current(&call.agent), Vec::new());
        let mut text = format!("The preset is {current}.");
        for PresetInfo { name, description, problem, .. } in
            self.list_in(&call.agent.session().workspace())
        {
            match problem {
                Some(problem) => text += &format!("\n  {name:10} BROKEN: {problem}"),
                None => lines.push(
                    seam_commands::NextCommand::new(format!("/preset {name}"), description)
                        .current_if(name == current),
                ),
            }
        }
        Ok(Outcome::Offer { text, lines })
    }
}
