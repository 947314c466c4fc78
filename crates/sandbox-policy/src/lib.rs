//! Turns a session's mode, and any approved request for more, into a confinement.

mod command;
mod escalation;
mod hosts;
mod invariant;
mod lifted;
mod limits;
mod work;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use escalation::WiderOnlyIfApproved;
use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_agent::{AgentStarted, TurnEnding};
use seam_approval::RestrictionsWanted;
use seam_credentials::Credentials;
use seam_fs::FileSystem;
use seam_sandbox::{
    Confinement, Escalation, Mode, ModeLimit, ModeSet, Network, Places, ReachSet, SandboxPolicy,
};
use seam_session::Session;
use seam_tools::{Call, Invocation, Objection, Tools};
use serde::Deserialize;

use crate::limits::Limits;

/// Settings.
#[derive(Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The mode that sessions start in.
    mode: Mode,
    /// The widest mode that a session or a call can have.
    max_mode: Option<Mode>,
    /// The only hosts that commands and `web_fetch` may reach, besides this machine.
    only_hosts: Option<Vec<String>>,
    /// The folder that `workspace-write` opens; by default the session's workspace.
    workspace_root: Option<PathBuf>,
    /// Whether confined commands may use the network; by default `listed`, and in `read-only` `off`.
    network: Option<Network>,
    /// More folders that `workspace-write` opens.
    writable: Vec<String>,
    /// More paths that may be read and never written.
    protected: Vec<String>,
    /// More paths that may not be read.
    secrets: Vec<String>,
    /// Exceptions to the secrets, built-in ones included.
    readable: Vec<String>,
    /// Folders that are not searched for repositories, so that those in them are not protected.
    unsearched: Vec<String>,
}

impl Config {
    /// Such a pattern would fit nothing, and so leave open what the user has meant to close.
    fn refuse_inner_wildcards(&self) -> Result<(), String> {
        let has_one = |path: &&String| {
            path.rsplit_once('/').is_some_and(|(folder, _)| folder.contains(['*', '?']))
        };
        for (key, paths, tool) in
            [("secrets", &self.secrets, "read"), ("protected", &self.protected, "edit")]
        {
            if let Some(path) = paths.iter().find(has_one) {
                return Err(format!(
                    "in `{key}`, only the last part of a path can have a wildcard; put `{tool}({path}): deny` among `approval.rules` instead"
                ));
            }
        }
        Ok(())
    }

    fn restrictions(&self) -> Vec<String> {
        let protected = self.protected.iter().map(|path| format!("the protected path `{path}`"));
        let secrets = self.secrets.iter().map(|path| format!("the secret `{path}`"));
        let offline = (self.network == Some(Network::Off)).then(|| "`network: off`".into());
        protected.chain(secrets).chain(offline).collect()
    }
}

/// Provides the sandbox policy.
pub struct ModePolicy {
    ctx: Ctx,
    config: Config,
    fs: Late<dyn FileSystem>,
    credentials: Late<dyn Credentials>,
    with: hosts::Services,
    limits: Limits,
    calls: std::sync::Arc<hosts::Calls>,
}

impl Plugin for ModePolicy {
    const NAME: &'static str = "sandbox-policy";
    const PROVIDES: &'static [&'static str] = &[<dyn SandboxPolicy>::KEY];
    type Config = Config;
    type Needs =
        (Use<Tools>, Use<Launch>, Late<dyn FileSystem>, Late<dyn Credentials>, hosts::Services);

    async fn start(ctx: Ctx, needs: Self::Needs, mut config: Config) -> Result<(), Fault> {
        let (tools, launch, fs, credentials, with) = needs;
        config.refuse_inner_wildcards()?;
        // A plugin's program is confined as it starts, and must be kept from the keys by then.
        credentials.awaited().await;
        config.workspace_root = config.workspace_root.map(|root| launch.path(&root));
        let limits = Limits::of(&mut config, launch.managed(ctx.row())?)?;
        let policy = Arc::new(Self {
            ctx: ctx.clone(),
            limits,
            config,
            fs,
            credentials,
            with,
            calls: Default::default(),
        });
        let (deciding, telling, pausing) = (policy.clone(), policy.clone(), policy.clone());
        ctx.on_serial(move |started: Arc<AgentStarted>| {
            telling
                .limits
                .notice(started.0.session())
                .into_iter()
                .for_each(|it| telling.ctx.warn(it));
            async { Ok(None) }
        })?;
        ctx.on_serial(move |wanted| deciding.clone().decide(wanted))?;
        ctx.on_parallel(move |ending: Arc<TurnEnding>| {
            let policy = pausing.clone();
            async move { policy.end_work(&ending.0).await }
        })?;
        ctx.provide::<dyn SandboxPolicy>(policy.clone())?;
        command::register(&ctx, policy.clone())?;
        let restrictions = policy.config.restrictions();
        ctx.around(move |mut wanted: RestrictionsWanted, next| {
            wanted.0.extend(restrictions.clone());
            next.run(wanted)
        })?;
        tools.guard(&ctx, move |call| policy.object(call))?;
        Ok(())
    }
}

#[async_trait]
impl SandboxPolicy for ModePolicy {
    async fn confinement(&self, call: &Invocation) -> Result<Confinement, Fault> {
        let (session, asked) = (call.agent.session(), escalation(call).sandbox_permissions);
        let standing = self.mode_of(session);
        let mode = WiderOnlyIfApproved::mode(standing, asked, call.is_approved())?;
        self.warn_of_lifted_rules(call, standing);
        if let Some(fs) = self.fs.get() {
            // Subagents share it, so that a file in `/tmp` can be handed over.
            let root = std::iter::successors(Some(&call.agent), |it| it.parent())
                .last()
                .unwrap_or(&call.agent);
            let temp = fs.temp_folder(root.ctx()).await?;
            *session.root().local::<Temp>().0.lock() = Some(temp);
        }
        self.begin_work(session).await?;
        let mut confinement = self.under(self.limits.mode(mode), session);
        if let Some(folder) = folder(call).filter(|_| confinement.is_confined()) {
            call.is_approved().then_some(()).ok_or("that folder was not approved for this call")?;
            confinement.folders.push(folder);
        }
        self.calls.note(call)?;
        Ok(confinement)
    }

    async fn admit(&self, call: &Invocation, host: &seam_sandbox::Host) -> Result<(), String> {
        self.admit_call(call, host).await
    }

    fn standing(&self, session: &Session) -> Confinement {
        self.under(self.mode_of(session), session)
    }

    fn read_only(&self, workspace: &Path) -> Confinement {
        self.assemble(Mode::ReadOnly, workspace.into(), ReachSet::default())
    }

    fn default_mode(&self) -> Mode {
        self.limits.mode(self.config.mode)
    }

    fn max_mode(&self) -> Option<Mode> {
        self.limits.mode
    }
}

impl ModePolicy {
    fn mode_of(&self, session: &Session) -> Mode {
        let (root, default) = (session.root(), self.config.mode);
        let earlier = || root.latest().map_or(default, |ModeSet { mode }| mode.min(default));
        let own = self
            .limits
            .mode(root.latest_of_this_run().map_or_else(earlier, |ModeSet { mode }| mode));
        own.min(
            self.ctx
                .bail(&ModeLimit(session.clone()))
                .map_or(Mode::ReadOnly, |limit| limit.unwrap_or(own)),
        )
    }

    fn under(&self, mode: Mode, session: &Session) -> Confinement {
        let mut confinement =
            self.assemble(mode, session.workspace(), ReachSet::of(session.root()));
        confinement.temp = session.root().local::<Temp>().0.lock().clone();
        confinement.hosts.session = Some(session.id().to_string());
        let created = Duration::from_millis(session.root().header().created_at);
        confinement.hosts.began = SystemTime::UNIX_EPOCH.checked_add(created);
        confinement.revision = work::revision(session);
        // Long output is saved for the model to read, and a fork is told of its ancestors'.
        let kin = std::iter::successors(Some(session), |it| it.parent());
        let kin = kin.flat_map(|it| it.header().ancestors.iter().chain([it.id()]));
        confinement
            .places
            .readable
            .extend(kin.map(|id| format!("$DSH_HOME/spills/{}", id.file_stem())));
        confinement
    }

    fn assemble(&self, mode: Mode, workspace: PathBuf, reach: ReachSet) -> Confinement {
        let Config {
            workspace_root,
            network,
            writable,
            protected,
            secrets,
            readable,
            unsearched,
            ..
        } = self.config.clone();
        let mut confinement = Confinement::new(mode, workspace_root.unwrap_or(workspace.clone()));
        if confinement.is_confined() {
            confinement.network =
                self.limits.network(reach.network.or(network).unwrap_or(confinement.network));
        }
        confinement.folders = reach.folders;
        let (mut denied, hosts) = self
            .ctx
            .bail(&seam_sandbox::RulesWanted(workspace.clone()))
            .ok()
            .flatten()
            .unwrap_or_default();
        denied.writes.extend(seam_sandbox::ProtectionWanted::globs(&self.ctx, workspace));
        (confinement.places, confinement.hosts) =
            (Places { writable, protected, secrets, readable, unsearched, denied }, hosts);
        confinement.hosts.only = self.config.only_hosts.clone();
        if let Some(footprint) = self.credentials.get().map(|store| store.footprint()) {
            let files = footprint.files.iter().map(|file| file.to_string_lossy().into());
            confinement.places.secrets.extend(files);
            confinement.withheld = footprint.variables;
        }
        confinement
    }

    fn object(&self, call: &Call) -> Option<Objection> {
        let Escalation { sandbox_permissions, justification, .. } = escalation(call);
        if let Some(folder) =
            folder(call).filter(|_| self.mode_of(call.agent.session()) != Mode::DangerFullAccess)
        {
            return Some(match (justification, sandbox_permissions, self.mode_of(call.agent.session())) {
                (Some(reason), None | Some(Mode::WorkspaceWrite), Mode::WorkspaceWrite) => {
                    Objection::Ask(format!("it wants to write in {}: {}", folder.display(), text::excerpt(&reason, 500)))
                }
                _ => Objection::Deny("sandbox_folder needs a justification and workspace-write, and no sandbox_permissions".into()),
            });
        }
        let wider =
            sandbox_permissions.filter(|asked| *asked > self.mode_of(call.agent.session()))?;
        if let Some(most) = self.limits.mode.filter(|most| wider > *most) {
            return Some(Objection::Deny(format!(
                "this set-up allows at most {most}; do not work around it"
            )));
        }
        Some(match justification.filter(|reason| !reason.trim().is_empty()) {
            Some(reason) => {
                let lifted = self.lifted_rules(call, wider).map(|it| format!(" ({it})"));
                let (lifted, reason) = (lifted.unwrap_or_default(), text::excerpt(&reason, 500));
                Objection::Escalation(format!("{wider}{lifted}: {reason}"))
            }
            None => Objection::Deny("sandbox_permissions needs a justification".into()),
        })
    }
}

/// The temp folder of a session and its subagents, once a call has needed it.
#[derive(Default)]
struct Temp(parking_lot::Mutex<Option<PathBuf>>);

fn folder(call: &Call) -> Option<PathBuf> {
    let asked = escalation(call).sandbox_folder.filter(|it| !it.is_empty())?;
    Some(seam_fs::locate(&call.agent, &asked))
}

fn escalation(call: &Call) -> Escalation {
    Escalation::deserialize(&call.arguments).unwrap_or_default()
}
