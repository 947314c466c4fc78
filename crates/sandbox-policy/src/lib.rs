//! Turns a session's mode, and any approved request for more, into a confinement.

mod command;
mod escalation;
mod invariant;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use escalation::WiderOnlyIfApproved;
use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use seam_approval::RestrictionsWanted;
use seam_credentials::Credentials;
use seam_fs::FileSystem;
use seam_sandbox::{
    Confinement, Escalation, Mode, ModeLimit, ModeSet, Network, Places, ReachSet, SandboxPolicy,
};
use seam_session::Session;
use seam_tools::{Call, Invocation, Objection, Tools};
use serde::Deserialize;

/// Settings.
#[derive(Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The mode that sessions start in.
    mode: Mode,
    /// The folder that `workspace-write` opens; by default the session's workspace.
    workspace_root: Option<PathBuf>,
    /// Whether confined commands may use the network; by default, unless the mode is `read-only`.
    network: Option<Network>,
    /// More folders that `workspace-write` opens.
    writable: Vec<String>,
    /// More paths that may be read and never written.
    protected: Vec<String>,
    /// More paths that may not be read.
    secrets: Vec<String>,
    /// Exceptions to the secrets, built-in ones included.
    readable: Vec<String>,
}

impl Config {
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
}

impl Plugin for ModePolicy {
    const NAME: &'static str = "sandbox-policy";
    const PROVIDES: &'static [&'static str] = &[<dyn SandboxPolicy>::KEY];
    type Config = Config;
    type Needs = (Use<Tools>, Use<Launch>, Late<dyn FileSystem>, Late<dyn Credentials>);

    async fn start(ctx: Ctx, needs: Self::Needs, mut config: Config) -> Result<(), Fault> {
        let (tools, launch, fs, credentials) = needs;
        // A plugin's program is confined as it starts, and must be kept from the keys by then.
        credentials.awaited().await;
        config.workspace_root = config.workspace_root.map(|root| launch.path(&root));
        let policy = Arc::new(Self { ctx: ctx.clone(), config, fs, credentials });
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
        let mode = WiderOnlyIfApproved::mode(self.mode_of(session), asked, call.is_approved())?;
        let mut confinement = self.under(mode, session);
        if let Some(fs) = self.fs.get() {
            confinement.temp = Some(fs.temp_folder(call.agent.ctx()).await?);
        }
        Ok(confinement)
    }

    fn standing(&self, session: &Session) -> Confinement {
        self.under(self.mode_of(session), session)
    }

    fn read_only(&self, workspace: &Path) -> Confinement {
        self.assemble(Mode::ReadOnly, workspace.into(), ReachSet::default())
    }

    fn default_mode(&self) -> Mode {
        self.config.mode
    }
}

impl ModePolicy {
    fn mode_of(&self, session: &Session) -> Mode {
        let (root, default) = (session.root(), self.config.mode);
        let earlier = || root.latest().map_or(default, |ModeSet { mode }| mode.min(default));
        let own = root.latest_of_this_run().map_or_else(earlier, |ModeSet { mode }| mode);
        own.min(
            self.ctx
                .bail(&ModeLimit(session.clone()))
                .map_or(Mode::ReadOnly, |limit| limit.unwrap_or(own)),
        )
    }

    fn under(&self, mode: Mode, session: &Session) -> Confinement {
        self.assemble(mode, session.workspace(), ReachSet::of(session.root()))
    }

    fn assemble(&self, mode: Mode, workspace: PathBuf, reach: ReachSet) -> Confinement {
        let Config { workspace_root, network, writable, protected, secrets, readable, .. } =
            self.config.clone();
        let mut confinement = Confinement::new(mode, workspace_root.unwrap_or(workspace));
        if confinement.is_confined() {
            confinement.network = reach.network.or(network).unwrap_or(confinement.network);
        }
        confinement.folders = reach.folders;
        confinement.places = Places { writable, protected, secrets, readable };
        if let Some(footprint) = self.credentials.get().map(|store| store.footprint()) {
            let files = footprint.files.iter().map(|file| file.to_string_lossy().into());
            confinement.places.secrets.extend(files);
            confinement.withheld = footprint.variables;
        }
        confinement
    }

    fn object(&self, call: &Call) -> Option<Objection> {
        let Escalation { sandbox_permissions, justification } = escalation(call);
        let wider =
            sandbox_permissions.filter(|asked| *asked > self.mode_of(call.agent.session()))?;
        Some(match justification.filter(|reason| !reason.trim().is_empty()) {
            Some(reason) => {
                Objection::Escalation(format!("{wider}: {}", text::excerpt(&reason, 500)))
            }
            None => Objection::Deny("sandbox_permissions needs a justification".into()),
        })
    }
}

fn escalation(call: &Call) -> Escalation {
    Escalation::deserialize(&call.arguments).unwrap_or_default()
}
