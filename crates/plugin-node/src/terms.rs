//! What the one process may touch: no more than the strictest open session.

use std::path::PathBuf;

use seam_sandbox::{Confinement, Mode, Network};

#[derive(Clone, PartialEq)]
pub(crate) struct Terms {
    pub(crate) mode: Mode,
    pub(crate) network: Network,
    pub(crate) workspaces: Vec<PathBuf>,
}

impl Terms {
    /// `None` if no session is open.
    pub(crate) fn of(sessions: &[Confinement]) -> Option<Self> {
        let has = |network| sessions.iter().any(|it| it.network == network);
        Some(Self {
            mode: sessions.iter().map(|it| it.mode).min()?,
            network: [Network::Off, Network::Listed]
                .into_iter()
                .find(|it| has(*it))
                .unwrap_or(Network::On),
            workspaces: sessions.iter().map(|it| it.workspace.clone()).collect(),
        })
    }

    /// A workspace that was open before stays open, so that a session's end restarts nothing.
    pub(crate) fn serves(&self, wanted: &Self) -> bool {
        let is_open = |folder: &PathBuf| self.workspaces.iter().any(|it| folder.starts_with(it));
        (self.mode, self.network) == (wanted.mode, wanted.network)
            && (self.mode != Mode::WorkspaceWrite || wanted.workspaces.iter().all(is_open))
    }
}
