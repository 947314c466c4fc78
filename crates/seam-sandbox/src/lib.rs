//! The sandbox seam. The [`SandboxPolicy`] says what a call may touch, as a [`Confinement`], which
//! names no real path and so can be sent to another machine. There a [`Resolver`] turns it into
//! [`Rules`], which the file provider enforces itself and the process provider through a
//! [`Confiner`].

mod confinement;
mod confiner;
mod escalation;
mod hints;
mod hosts;
mod invariant;
mod rule_hint;
mod rules;
mod work;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Fault, Service};
use seam_session::Session;
use seam_tools::Invocation;
use serde::{Deserialize, Serialize};

pub use confinement::{Confinement, Denied, Mode, Network, Places};
pub use confiner::{Confined, Confiner, Entry, Notes, Starter, Tidy};
pub use escalation::{Escalation, Remedy};
pub use hints::{CONFIG_REFUSED, REMOVAL_REFUSED, Ran};
pub use hosts::{Host, HostQuestions, HostRules, HostWanted, RulesWanted};
pub use rules::{Access, Hosts, PrivateTmp, Rules, Unmakeable, Wildcards};
pub use work::{RepositoryMade, WorkBegins, WorkEnded};

/// The session's permission preset.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PermissionChosen {
    /// Its name.
    pub preset: String,
}

/// The session's mode. One that is wider than the default ends with the run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModeSet {
    /// The mode.
    pub mode: Mode,
}

/// What the user has said besides the session's mode. Only a closed network outlasts the run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReachSet {
    /// More folders that `workspace-write` opens.
    pub folders: Vec<PathBuf>,
    /// Whether commands may use the network, if not as the mode has it.
    pub network: Option<Network>,
}

impl ReachSet {
    /// What holds for `session` now.
    pub fn of(session: &Session) -> Self {
        let earlier = || session.latest().map(Self::restrictions);
        session.latest_of_this_run().or_else(earlier).unwrap_or_default()
    }

    /// The part that takes something away.
    pub fn restrictions(self) -> Self {
        Self { folders: Vec::new(), network: self.network.filter(|it| *it == Network::Off) }
    }
}

seam_session::log_events!(PermissionChosen => "permission/preset", ModeSet => "sandbox/mode", ReachSet => "sandbox/reach");

/// Says what a call may touch.
#[async_trait]
pub trait SandboxPolicy: Send + Sync + 'static {
    /// The session's confinement, or the wider one that the call has had approved.
    async fn confinement(&self, call: &Invocation) -> Result<Confinement, Fault>;

    /// Whether `call` itself may connect to `host`, by the same list and rules as a command.
    async fn admit(&self, call: &Invocation, host: &Host) -> Result<(), String>;

    /// The session's confinement. It has a temp folder only if a call has had one.
    fn standing(&self, session: &Session) -> Confinement;

    /// `read-only` in `workspace`, for work that is no session's.
    fn read_only(&self, workspace: &Path) -> Confinement;

    /// The mode of a session that has logged none in this run.
    fn default_mode(&self) -> Mode;

    /// The widest mode that a session or a call can have, if that is limited.
    fn max_mode(&self) -> Option<Mode> {
        None
    }
}

impl Service for dyn SandboxPolicy {
    const KEY: &'static str = "sandboxPolicy";
}

/// Works out what a confinement means on this machine, as its files are now.
pub trait Resolver: Send + Sync + 'static {
    /// The rules for a file tool that reads.
    fn for_files(&self, confinement: &Confinement) -> Rules;

    /// The rules for a file tool that writes. They can protect more, which takes longer to work out.
    fn for_writes(&self, confinement: &Confinement) -> Rules;

    /// The rules for a command, which also gets download caches and scratch devices. It sees what
    /// `words`, such as its arguments and variables, name in the real `/tmp`.
    ///
    /// The same `Arc` is given again only if nothing at or above its paths has been made, replaced
    /// or removed, so a confiner can keep what it has prepared for it.
    fn for_command(&self, confinement: &Confinement, words: &[&str]) -> Result<Arc<Rules>, Fault>;

    /// Where the file is that a command sees at `path`. Only below `/tmp` is that elsewhere.
    fn locate(&self, confinement: &Confinement, path: &Path) -> PathBuf;

    /// The hosts that need no rule.
    fn listed_hosts(&self, confinement: &Confinement) -> Vec<String>;

    /// The session's agent is about to act for the first time in a turn. The result is the
    /// [`Confinement::revision`] from now on. This searches the project, and so can take long.
    fn begin_work(&self, confinement: &Confinement) -> usize;

    /// That turn has ended, so what appears from now on is the user's.
    fn end_work(&self, confinement: &Confinement);

    /// A command or a write is about to start, confined or not. Hold the result until all of it has
    /// ended: a repository that appears meanwhile may be its work, and any other is the user's.
    fn begin_change(&self, confinement: &Confinement) -> Box<dyn Send + Sync>;
}

impl Service for dyn Resolver {
    const KEY: &'static str = "sandboxRules";
}

/// Named pairs of a sandbox mode and an approval policy.
pub trait Permissions: Send + Sync + 'static {
    /// Switches `session` to a preset. The error for an unknown name lists the known ones.
    fn apply(&self, session: &Session, preset: &str) -> Result<(), Fault>;

    /// The names of the presets.
    fn names(&self) -> Vec<String>;

    /// The name of the preset that new sessions start with.
    fn default_name(&self) -> String;
    /// The name and the mode of the preset that `session` has, or will have once it gets an agent.
    fn current(&self, session: &Session) -> (String, Mode);
}

impl Service for dyn Permissions {
    const KEY: &'static str = "permissions";
}

/// The policy asks which files restrict the agent in a workspace, and so are not the agent's to change.
pub struct ProtectionWanted {
    /// The workspace.
    pub workspace: PathBuf,
    /// Each listener adds its own.
    pub files: parking_lot::Mutex<Vec<PathBuf>>,
}

impl ProtectionWanted {
    /// Those of all listeners, as [`Denied`] has them.
    pub fn globs(ctx: &kernel::Ctx, workspace: PathBuf) -> impl Iterator<Item = String> + use<> {
        let wanted = Self { workspace, files: Default::default() };
        ctx.emit(&wanted);
        wanted.files.into_inner().into_iter().map(|file| globset::escape(&file.to_string_lossy()))
    }
}

impl kernel::Event for ProtectionWanted {
    const NAME: &'static str = "sandbox/protection-wanted";
    type Mode = kernel::Emit;
    type Out = ();
}

/// The policy asks whether a session is held, for now, to a stricter mode than its own.
pub struct ModeLimit(pub Session);

impl kernel::Event for ModeLimit {
    const NAME: &'static str = "sandbox/mode-limit";
    type Mode = kernel::Bail;
    type Out = Mode;
}
