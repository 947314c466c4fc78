//! Snapshots the workspace around each turn, so that what the turn did can be shown and taken
//! back, whether a file tool did it or a command.

mod apply;
mod authors;
mod bulk;
mod changed;
mod commands;
mod content;
mod describe;
mod head;
mod invariant;
mod neighbours;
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
mod work;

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
    /// With more files and folders, the large folders that git does not track are left out.
    max_files: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_bytes: 2 << 30, max_file_bytes: 16 << 20, max_files: 250_000 }
    }
}

kernel::needs! {
    /// What the rewind works with.
    pub struct Services {
        launch: Use<Launch>,
        sessions: Use<dyn Sessions>,
client: kernel::Late<dyn seam_client::Client>,
        policy: kernel::Late<dyn seam_sandbox::SandboxPolicy>,
        resolver: kernel::Late<dyn seam_sandbox::Resolver>,
        jobs: kernel::Late<dyn seam_jobs::Jobs>,
    }
}

/// Provides the rewind.
pub struct LocalRewind {
    ctx: Ctx,
    with: Services,
    vault: Arc<Vault>,
    /// Sessions that share a workspace queue here, and not in SQLite's sleeping retries.
    queues: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
}

impl Plugin for LocalRewind {
    const NAME: &'static str = "rewind-local";
    const PROVIDES: &'static [&'static str] = &[<dyn Rewind>::KEY];
    type Config = Config;
    type Needs = Services;

    async fn start(ctx: Ctx, with: Services, config: Config) -> Result<(), Fault> {
        with.sessions.enforce::<invariant::Paired>(&ctx)?;
        let (home, git) =
            (with.launch.home.clone(), source_files::Git::on(with.launch.var("PATH")));
        let vault = Arc::new(Vault { ctx: ctx.clone(), home, config, git, bulk: Mutex::default() });
        let this = Arc::new(Self { ctx: ctx.clone(), with, vault, queues: Mutex::default() });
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
    /// All of `root` but its secrets, and the `covered` files.
    fn scope(&self, root: PathBuf, covered: std::collections::BTreeSet<PathBuf>) -> scan::Scope {
        let sandbox = self.with.policy.get().zip(self.with.resolver.get());
        let rules = sandbox.map(|(policy, resolver)| resolver.for_files(&policy.read_only(&root)));
        scan::Scope { root, covered, rules: rules.unwrap_or_default(), makes_room: true }
    }

    async fn take(
        &self,
        scope: scan::Scope,
        stop: CancellationToken,
    ) -> Result<(Snapshot, scan::Scan), Fault> {
        let queue = self.queues.lock().entry(scope.root.clone()).or_default().clone();
        let place = stop.run_until_cancelled(queue.lock_owned()).await.ok_or("it was cancelled")?;
        self.blocking(move |vault| (vault.take(&scope, &stop), place).0).await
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
