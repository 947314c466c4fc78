//! The hosts that a command may reach.

use kernel::CancellationToken;
use serde::{Deserialize, Serialize};

/// Where a connection is to go.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Host {
    /// A name in lower case, or an address.
    pub name: String,
    /// The port.
    pub port: u16,
}

impl Host {
    /// With the name as patterns have it.
    pub fn new(name: &str, port: u16) -> Self {
        Self { name: name.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port }
    }

    /// Whether it is this machine.
    pub fn is_local(&self) -> bool {
        let is_own = |it: core::net::IpAddr| it.to_canonical().is_loopback() || it.is_unspecified();
        self.name == "localhost" || self.name.parse().is_ok_and(is_own)
    }

    /// Whether it fits `NAME`, `*.NAME` or `*`, each with an optional `:PORT`.
    pub fn fits(&self, pattern: &str) -> bool {
        let (name, port) = match pattern.rsplit_once(':') {
            Some((name, port)) if !name.contains(':') || name.ends_with(']') => (name, Some(port)),
            _ => (pattern, None),
        };
        let name = Self::new(name, 0).name;
        port.is_none_or(|port| port.parse() == Ok(self.port))
            && name.strip_prefix('*').map_or(name == self.name, |end| self.name.ends_with(end))
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name.contains(':') {
            true => write!(f, "[{}]:{}", self.name, self.port),
            false => write!(f, "{}:{}", self.name, self.port),
        }
    }
}

/// Patterns of hosts, for a world in which nobody can be asked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostRules {
    /// These may be reached.
    pub allowed: Vec<String>,
    /// These may not, whatever else says so.
    pub refused: Vec<String>,
    /// If there are any, they take the place of all that is listed or allowed.
    pub only: Option<Vec<String>>,
    /// The session to decide for, where there is a listener for [`HostWanted`].
    pub session: Option<String>,
    /// When it began. A repository that was made in the project since then brings no host.
    pub began: Option<std::time::SystemTime>,
}

impl HostRules {
    /// What the model is told when `host` has been refused for `cause`.
    pub fn denial(host: &Host, cause: &str) -> String {
        format!(
            "[sandbox: network access to {host} denied: {cause}. The user can allow it with the rule `net({}): allow`.]",
            host.name
        )
    }
}

/// A command's connection waits. The answer is `Ok`, or why it is refused.
pub struct HostWanted {
    /// As in [`HostRules`].
    pub session: String,
    /// Where it is to go.
    pub host: Host,
    /// Whether that is a usual registry or code host, or one that the user's own set-up names.
    pub is_listed: bool,
    /// Fires when the command has ended.
    pub cancel: CancellationToken,
}

impl kernel::Event for HostWanted {
    const NAME: &'static str = "sandbox/host-wanted";
    type Mode = kernel::Serial;
    type Out = Result<(), String>;
}

/// The policy asks what the user's rules mean for the sandbox of this workspace.
pub struct RulesWanted(pub std::path::PathBuf);

impl kernel::Event for RulesWanted {
    const NAME: &'static str = "sandbox/rules-wanted";
    type Mode = kernel::Bail;
    type Out = (crate::Denied, HostRules);
}

/// A session's connections that wait for a decision. A command's clock stands still meanwhile.
#[derive(Default)]
pub struct HostQuestions(std::sync::Arc<()>);

impl HostQuestions {
    /// Counts one until the result is dropped.
    pub fn open(session: &seam_session::Session) -> impl Send + use<> {
        session.local::<Self>().0.clone()
    }

    /// Whether any waits now.
    pub fn are_open(session: &seam_session::Session) -> bool {
        std::sync::Arc::strong_count(&session.local::<Self>().0) > 1
    }
}
