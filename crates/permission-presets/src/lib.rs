//! Presets that set the sandbox mode and the approval policy together, and log both.

mod command;
mod invariant;
mod notice;

use std::collections::BTreeMap;
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use schemars::JsonSchema;
use seam_agent::{Agent, AgentStarted};
use seam_approval::{Approval, Policy, PolicySet};
use seam_sandbox::{Mode, ModeSet, PermissionChosen, Permissions, SandboxPolicy};
use seam_session::Session;
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Preset {
    /// What calls may change.
    sandbox: Mode,
    /// What happens to a call that needs consent.
    approval: Policy,
}

impl Preset {
    /// What holds in a new run of a session that had this. Full access says `never` because nothing
    /// needs approval; under a sandbox, `never` is a restriction.
    fn held_within(self, default: Self) -> Self {
        let refuses =
            |it: Self| it.approval == Policy::Never && it.sandbox != Mode::DangerFullAccess;
        let narrower = if self.sandbox < default.sandbox { self } else { default };
        let approval = match () {
            () if refuses(self) || refuses(default) => Policy::Never,
            () if [self.approval, default.approval].contains(&Policy::Always) => Policy::Always,
            () => narrower.approval,
        };
        Self { approval, ..narrower }
    }
}

/// Settings.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Presets besides the four built-in ones.
    presets: BTreeMap<String, Preset>,
    /// The one that sessions start with; by default, what the sandbox and approval rows say.
    default_preset: Option<String>,
}

/// Provides the presets.
pub struct PermissionPresets {
    presets: BTreeMap<String, Preset>,
    default_preset: Option<String>,
    sandbox: Use<dyn SandboxPolicy>,
    approval: Late<dyn Approval>,
}

impl Plugin for PermissionPresets {
    const NAME: &'static str = "permission-presets";
    const PROVIDES: &'static [&'static str] = &[<dyn Permissions>::KEY];
    type Config = Config;
    type Needs = (Use<dyn SandboxPolicy>, Late<dyn Approval>);

    async fn start(
        ctx: Ctx,
        (sandbox, approval): Self::Needs,
        Config { presets, default_preset }: Config,
    ) -> Result<(), Fault> {
        let mut this = Self { presets, default_preset, sandbox, approval };
        for (sandbox, approval) in [
            (Mode::ReadOnly, Policy::Ask),
            (Mode::WorkspaceWrite, Policy::Ask),
            (Mode::DangerFullAccess, Policy::Never),
        ] {
            this.presets.entry(sandbox.to_string()).or_insert(Preset { sandbox, approval });
        }
        let careful = Preset { sandbox: Mode::WorkspaceWrite, approval: Policy::Always };
        this.presets.entry("workspace-ask".into()).or_insert(careful);
        this.default_preset.as_ref().map(|name| this.find(name)).transpose()?;
        if let Some(most) = this.sandbox.max_mode() {
            this.presets.retain(|_, preset| preset.sandbox <= most);
            this.default_preset.take_if(|name| !this.presets.contains_key(name));
        }
        let this = Arc::new(this);
        ctx.provide::<dyn Permissions>(this.clone())?;
        command::register(&ctx, this.clone())?;
        ctx.around(notice::add)?;
        ctx.on_serial(move |started: Arc<AgentStarted>| {
            std::future::ready(this.begin_run(&started.0).map(|()| None))
        })?;
        Ok(())
    }
}

impl Permissions for PermissionPresets {
    fn apply(&self, session: &Session, name: &str) -> Result<(), Fault> {
        log(session, name, self.find(name)?)
    }

    fn default_name(&self) -> String {
        self.default_preset.clone().unwrap_or_else(|| self.name_of(self.default()).into())
    }

    fn current(&self, session: &Session) -> (String, Mode) {
        match session.latest_of_this_run() {
            Some(ModeSet { mode }) => (
                session.latest().map_or(mode.to_string(), |PermissionChosen { preset }| preset),
                mode,
            ),
            None => {
                let (name, preset) = self.at_start(session);
                (name, preset.sandbox)
            }
        }
    }

    fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.presets.keys().cloned());
        names.sort_by_key(|name| command::width(self.presets[name]));
        names
    }
}

impl PermissionPresets {
    fn begin_run(&self, agent: &Agent) -> Result<(), Fault> {
        let session = agent.session();
        if session.parent().is_some() || session.latest_of_this_run::<ModeSet>().is_some() {
            return Ok(());
        }
        let (name, preset) = self.at_start(session);
        if preset != self.default() {
            agent.ctx().warn(format!(
                "this session stays {name}; --permission or /permission changes that"
            ));
        }
        log(session, &name, preset)
    }

    fn default(&self) -> Preset {
        let named = self.default_preset.as_ref().and_then(|name| self.presets.get(name)).copied();
        let approval =
            self.approval.get().map_or(Policy::Never, |approval| approval.default_policy());
        named.unwrap_or(Preset { sandbox: self.sandbox.default_mode(), approval })
    }

    /// The default, narrowed by what the session had in its last run.
    fn at_start(&self, session: &Session) -> (String, Preset) {
        let default = self.default();
        let approval = session.latest().map_or(default.approval, |PolicySet { policy }| policy);
        let had = session.latest().map(|ModeSet { mode }| Preset { sandbox: mode, approval });
        let preset = had.map_or(default, |had| had.held_within(default));
        let own_name = session.latest().map(|PermissionChosen { preset }| preset);
        let mut names = self.default_preset.clone().into_iter().chain(own_name);
        let name = names.find(|name| self.presets.get(name) == Some(&preset));
        (name.unwrap_or_else(|| self.name_of(preset).into()), preset)
    }

    fn find(&self, name: &str) -> Result<Preset, Fault> {
        let unknown = || {
            format!(
                "there is no permission preset `{name}`; use one of {}",
                self.names().join(", ")
            )
        };
        Ok(*self.presets.get(name).ok_or_else(unknown)?)
    }

    fn name_of(&self, preset: Preset) -> &str {
        self.presets.iter().find(|(_, other)| **other == preset).map_or("custom", |(name, _)| name)
    }
}

fn log(session: &Session, name: &str, preset: Preset) -> Result<(), Fault> {
    session.append(&PermissionChosen { preset: name.into() })?;
    session.append(&ModeSet { mode: preset.sandbox })?;
    session.append(&PolicySet { policy: preset.approval })?;
    Ok(())
}
