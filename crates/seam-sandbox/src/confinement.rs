//! What a call may touch, in terms that hold on any machine.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much an agent may change. Ordered from strict to lenient.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Nothing but its private temp folder.
    #[default]
    ReadOnly,
    /// The workspace too.
    WorkspaceWrite,
    /// Anything that the user can.
    DangerFullAccess,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Whether commands may use the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// They may.
    On,
    /// They may reach this machine and the listed hosts. For any other, the user is asked.
    Listed,
    /// They may not, loopback included.
    Off,
}

/// Paths besides the built-in ones. Each may start with `~` and hold `$VARIABLES`, and its last
/// part may be a glob. A relative one starts at the workspace.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places {
    /// Folders that `workspace-write` opens.
    pub writable: Vec<String>,
    /// What may be read and never written.
    pub protected: Vec<String>,
    /// What may not be read.
    pub secrets: Vec<String>,
    /// Exceptions to the secrets.
    pub readable: Vec<String>,
    /// Folders that are not searched for repositories.
    #[serde(default)]
    pub unsearched: Vec<String>,
    /// What the user's rules forbid.
    pub denied: Denied,
}

/// What rules forbid. Paths are globs from the root or the home folder, or else from the workspace,
/// and each stands for all below it too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denied {
    /// Paths that may not be read.
    pub reads: Vec<String>,
    /// Paths that may not be written.
    pub writes: Vec<String>,
}

/// What one call may touch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Confinement {
    /// The mode that it runs under.
    pub mode: Mode,
    /// Whether a command may use the network.
    pub network: Network,
    /// The project's folder.
    pub workspace: PathBuf,
    /// More folders that `workspace-write` opens, taken literally.
    pub folders: Vec<PathBuf>,
    /// The configured paths.
    pub places: Places,
    /// The session's folder for temporary files.
    pub temp: Option<PathBuf>,
    /// Variables that hold keys, whatever their names suggest.
    pub withheld: Vec<String>,
    /// What the user's rules say of hosts.
    pub hosts: crate::HostRules,
    /// It grows when the user adds something that has to be protected, such as a repository. A shell
    /// that was started before then does not protect it.
    #[serde(default)]
    pub revision: usize,
}

impl Confinement {
    /// `mode` in `workspace`, with its usual network policy and nothing added.
    pub fn new(mode: Mode, workspace: PathBuf) -> Self {
        Self {
            mode,
            network: match mode {
                Mode::ReadOnly => Network::Off,
                Mode::WorkspaceWrite => Network::Listed,
                Mode::DangerFullAccess => Network::On,
            },
            workspace,
            folders: Vec::new(),
            places: Places::default(),
            temp: None,
            withheld: Vec::new(),
            hosts: Default::default(),
            revision: 0,
        }
    }

    /// For what the harness or the user does, rather than the model.
    pub fn none() -> Self {
        Self::new(Mode::DangerFullAccess, "/".into())
    }

    /// Whether anything has to be enforced.
    pub fn is_confined(&self) -> bool {
        self.mode != Mode::DangerFullAccess
    }
}
