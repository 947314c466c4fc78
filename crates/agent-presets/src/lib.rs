//! Presets. Each is a scope between the root and its agents, which hides the standard rows that
//! it does without. Policy rows are never marked standard, so no preset can hide them.

mod invariant;
mod sources;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Late, Plugin, Scope, Service, Use};
use launch::Launch;
use loader::{Loader, Plan};
use seam_agent::{Agent, PresetInfo, PresetSelected, Presets, Status};
use seam_commands::{Call, Outcome, Spec};
use seam_host::{Checkup, Finding};
use sources::{Definition, STANDARD};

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
    running: tokio::sync::Mutex<HashMap<String, (Definition, Scope)>>,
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
        sources::all(&self.launch.home).into_iter().map(describe).collect()
    }

    fn copy(&self, original: &str, name: &str) -> Result<(), Fault> {
        sources::copy(&self.launch.home, original, name)
    }

    fn remove(&self, name: &str) -> Result<(), Fault> {
        let own = sources::all(&self.launch.home).get(name).and_then(sources::Source::folder);
        Ok(std::fs::remove_dir_all(own.ok_or("only a preset of your own can be deleted")?)?)
    }

    async fn prepare(&self, name: &str) -> Result<(), Fault> {
        self.scope_of(name).await.map(drop)
    }

    fn current(&self, agent: &Agent) -> String {
        agent.session().latest().map_or(STANDARD.into(), |PresetSelected { preset }| preset)
    }

    async fn select(&self, agent: &Agent, name: &str) -> Result<(), Fault> {
        let scope = self.scope_of(name).await?;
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
                let scope = self.scope_of(&self.current(agent)).await;
                agent
                    .ctx()
                    .rest_on(&scope.map_err(|it| format!("{it}; choose another with --preset"))?);
                Ok(())
            }
        }
    }
}

impl AgentPresets {
    fn plan(&self, name: &str, preset: &Definition) -> Result<Plan, Fault> {
        let loader = self.loader.get().ok_or("this program has no loader for presets")?;
        Ok(loader.plan_scope(name, &preset.file, &preset.rows)?)
    }

    async fn scope_of(&self, name: &str) -> Result<Scope, Fault> {
        let all = sources::all(&self.launch.home);
        let unknown = || format!("there is no preset `{name}`; there are {:?}", all.keys());
        let preset = all.get(name).ok_or_else(unknown)?.read(name)?;
        let mut running = self.running.lock().await;
        if let Some((_, scope)) = running.get(name).filter(|(mounted, _)| *mounted == preset) {
            return Ok(scope.clone());
        }
        let (plan, about) = (self.plan(name, &preset)?, preset.about.clone());
        let scope = self.ctx.base_scope(name, move |row| about.hides(row))?;
        match plan.mount(scope.ctx()).await {
            Ok(rows) => {
                plan.warnings.iter().chain(&rows.laggards()).for_each(|it| self.ctx.warn(it))
            }
            Err(problems) => return scope.dispose().await.and(Err(problems.into())),
        }
        running.insert(name.into(), (preset, scope.clone()));
        Ok(scope)
    }

    async fn command(self: Arc<Self>, call: Arc<Call>) -> Result<Outcome, Fault> {
        if let [name] = call.words()[..] {
            self.select(&call.agent, name).await?;
            return Ok(Outcome::Show(format!("The preset is now {name}.")));
        }
        let (mut text, mut lines) =
            (format!("The preset is {}.", self.current(&call.agent)), Vec::new());
        for PresetInfo { name, description, problem, .. } in self.list() {
            lines.extend(problem.is_none().then(|| format!("/preset {name}")));
            text += &format!(
                "\n  {name:10} {}",
                problem.map_or(description, |it| format!("BROKEN: {it}"))
            );
        }
        Ok(Outcome::Offer { text, lines })
    }
}
