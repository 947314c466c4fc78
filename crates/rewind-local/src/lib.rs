//! Snapshots the workspace around each turn, so that what the turn did can be shown and taken
//! back, whether a file tool did it or a command.

mod apply;
mod commands;
mod describe;
mod invariant;
mod objects;
mod plan;
mod rewind;
mod scan;
mod spans;
mod stage;
mod store;
mod turns;
mod vault;
mod version;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use kernel::{CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_history::{FilesNeeded, FilesReleased, Rewind};
use seam_session::Sessions;

use spans::Snapshot;
use vault::Vault;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The size of all snapshots; the oldest go first. One workspace's files may fill half.
    max_bytes: u64,
    /// A larger file is left out.
    max_file_bytes: u64,
    /// A workspace with more files and folders gets no snapshots.
    max_files: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_bytes: 2 << 30, max_file_bytes: 16 << 20, max_files: 250_000 }
    }
}

/// Provides the rewind.
pub struct LocalRewind {
    ctx: Ctx,
    sessions: Use<dyn Sessions>,
    vault: Arc<Vault>,
    /// Sessions that share a workspace queue here, and not in SQLite's sleeping retries.
    queues: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
}

impl Plugin for LocalRewind {
    const NAME: &'static str = "rewind-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Rewind>::KEY];
    type Config = Config;
    type Needs = (Use<Launch>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, (launch, sessions): Self::Needs, config: Config) -> Result<(), Fault> {
        sessions.enforce::<invariant::Paired>(&ctx)?;
        let vault = Arc::new(Vault { home: launch.home.clone(), config });
        let this = Arc::new(Self { ctx: ctx.clone(), sessions, vault, queues: Mutex::default() });
        this.watch_turns()?;
        this.register_commands()?;
        let (naming, releasing) = (this.clone(), this.clone());
        ctx.on_serial(move |asked: Arc<FilesNeeded>| {
            naming.blocking(move |vault| vault.name_needs(&asked).map(|()| None))
        })?;
        ctx.on_serial(move |done: Arc<FilesReleased>| {
            releasing.blocking(move |vault| vault.release(&done.0.files).map(|()| None))
        })?;
        ctx.provide::<dyn Rewind>(this)?;
        Ok(())
    }
}

impl LocalRewind {
    async fn take(&self, root: PathBuf, stop: CancellationToken) -> Result<Snapshot, Fault> {
        let queue = self.queues.lock().entry(root.clone()).or_default().clone();
        let place = queue.lock_owned().await;
        self.blocking(move |vault| (vault.take(&root, &stop), place).0).await
    }

    fn blocking<T, F>(&self, work: F) -> impl Future<Output = Result<T, Fault>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Vault) -> Result<T, Fault> + Send + 'static,
    {
        let vault = self.vault.clone();
        async { tokio::task::spawn_blocking(move || work(&vault)).await? }
    }
}
