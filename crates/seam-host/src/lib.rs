//! The host seam: the one row of a profile that faces the user or a program.

mod checkup;
mod invariant;
mod workspace;

use async_trait::async_trait;
use kernel::CancellationToken;

pub use checkup::{Checkup, Finding, Health};
pub use workspace::{WorkspaceWanted, workspace_for};

/// Runs once the whole tree is up. The tree is unloaded when it returns.
#[async_trait]
pub trait Host: Send + Sync + 'static {
    /// Does the profile's job and returns the exit code. `stop` fires on a signal to end.
    async fn run(&self, stop: CancellationToken) -> u8;

    /// The arguments that it parses when it runs as the command or the profile `name`, for
    /// completions and the man page.
    fn arguments(name: &str) -> clap::Command
    where
        Self: Sized,
    {
        clap::Command::new(name.to_owned())
    }

    /// Whether it outlives one task, so that patches are reloaded when they are saved.
    fn is_long_running(&self) -> bool {
        false
    }

    /// Asked once it has run: whether it has changed the set-up so much that the command should
    /// start again on a new tree.
    fn wants_restart(&self) -> bool {
        false
    }
}

/// The host has returned. The tree stays up until every listener has too.
pub struct HostEnded {
    /// Fires on a signal to end.
    pub stop: CancellationToken,
}

impl kernel::Event for HostEnded {
    const NAME: &'static str = "host/ended";
    type Mode = kernel::Serial;
    type Out = std::convert::Infallible;
}

impl kernel::Service for dyn Host {
    const KEY: &'static str = "host";
}
