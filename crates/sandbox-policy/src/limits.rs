//! What no flag, command or answer can widen.

use kernel::Fault;
use seam_sandbox::{Host, Mode, Network, ReachSet};
use seam_session::Session;
use serde::Deserialize;
use serde_json::Value;

use crate::Config;

#[derive(Default)]
pub(crate) struct Limits {
    pub(crate) mode: Option<Mode>,
    network: Option<Network>,
    hosts: Option<Vec<String>>,
}

impl Limits {
    /// An administrator's default is also a limit.
    pub(crate) fn of(config: &mut Config, managed: Value) -> Result<Self, Fault> {
        let has_mode = managed.get("mode").is_some();
        let managed = Option::<Config>::deserialize(managed)?.unwrap_or_default();
        if !managed.secrets.is_empty() {
            config.readable = managed.readable;
        }
        let listed = config.only_hosts.as_ref().map(|_| Network::Listed);
        let network = managed.network.filter(|it| *it != Network::On).or(listed);
        // Only the sandbox can hold a command to the network.
        let modes = [
            config.max_mode,
            has_mode.then_some(managed.mode),
            network.map(|_| Mode::WorkspaceWrite),
        ];
        let mode = modes.into_iter().flatten().min().filter(|it| *it != Mode::DangerFullAccess);
        Ok(Self { mode, network, hosts: config.only_hosts.clone() })
    }

    pub(crate) fn mode(&self, wanted: Mode) -> Mode {
        self.mode.map_or(wanted, |most| most.min(wanted))
    }

    pub(crate) fn network(&self, wanted: Network) -> Network {
        match (wanted, self.network) {
            (Network::Off, _) | (_, None) => wanted,
            (_, Some(most)) => most,
        }
    }

    /// Whether `host` is listed, or why it is out of bounds.
    pub(crate) fn host(&self, host: &Host, is_listed: bool) -> Result<bool, String> {
        match &self.hosts {
            Some(only) if only.iter().any(|pattern| host.fits(pattern)) => Ok(true),
            Some(_) if !host.is_local() => {
                Err("it is not in `sandbox-policy.onlyHosts`, which no rule outranks".into())
            }
            _ => Ok(is_listed),
        }
    }

    /// What the user is told if they have asked for more network than there is.
    pub(crate) fn notice(&self, session: &Session) -> Option<&'static str> {
        let wanted = ReachSet::of(session).network.filter(|_| session.parent().is_none())?;
        (self.network(wanted) != wanted)
            .then_some("this set-up limits the network, and the session cannot have more")
    }
}
