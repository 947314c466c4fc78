//! The other processes. None is looked for until a host needs a session that is not here.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kernel::{Ctx, Fault};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use seam_session::SessionId;
use tokio::sync::watch;

use crate::folder::Folder;
use crate::remote::Remote;

/// A suspended process answers late. It is waited for once, and this long.
const GREETING: Duration = Duration::from_secs(2);

pub(crate) struct Peers {
    ctx: Ctx,
    folder: Arc<Folder>,
    known: Mutex<HashMap<String, (Arc<Remote>, tokio::time::Instant)>>,
    /// The sessions that this process's host has opened elsewhere.
    pub(crate) joined: Mutex<HashMap<SessionId, Arc<Remote>>>,
    changed: watch::Sender<()>,
    watcher: OnceLock<Option<RecommendedWatcher>>,
}

impl Peers {
    pub(crate) fn new(ctx: Ctx, folder: Arc<Folder>) -> Self {
        let (known, joined, changed, watcher) = Default::default();
        Self { ctx, folder, known, joined, changed, watcher }
    }

    pub(crate) async fn all(&self) -> Vec<Arc<Remote>> {
        let (names, mut all) = (self.folder.others(), Vec::new());
        let found = {
            let mut known = self.known.lock();
            known.retain(|name, _| names.contains(name));
            Vec::from_iter(names.into_iter().map(|name| {
                known.entry(name.clone()).or_insert_with(|| self.connect(name)).clone()
            }))
        };
        for (remote, deadline) in found {
            let is_first = tokio::time::Instant::now() < deadline;
            if tokio::time::timeout_at(deadline, remote.has_told.cancelled()).await.is_err()
                && is_first
            {
                self.ctx.warn("another dsh does not answer, so its sessions show as closed; if it is suspended, go on with `fg` there");
            }
            all.push(remote);
        }
        all
    }

    /// The process that has the session in memory, or else the one in which it was joined.
    pub(crate) async fn holder(&self, id: &SessionId) -> Option<Arc<Remote>> {
        let holder = self.all().await.into_iter().find(|it| it.activity.lock().contains_key(id));
        holder.or_else(|| self.joined.lock().get(id).filter(|it| !it.is_gone()).cloned())
    }

    fn connect(&self, name: String) -> (Arc<Remote>, tokio::time::Instant) {
        let (remote, connection) = Remote::new();
        let (running, folder, changed, ctx) =
            (remote.clone(), self.folder.clone(), self.changed.clone(), self.ctx.clone());
        // While the row unloads, nothing is connected.
        let _ = self.ctx.spawn("peer", |stop| async move {
            if let Some(Err(fault)) =
                stop.run_until_cancelled(running.run(connection, &folder, &name, &changed)).await
            {
                ctx.warn(fault);
            }
            Ok(())
        });
        (remote, tokio::time::Instant::now() + GREETING)
    }

    /// Marked when a process comes or goes, or its sessions change.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        let failed =
            |fault| self.ctx.warn(format!("the sessions of another dsh may show late: {fault}"));
        self.watcher.get_or_init(|| self.watch().map_err(failed).ok());
        self.changed.subscribe()
    }

    fn watch(&self) -> Result<RecommendedWatcher, Fault> {
        let changed = self.changed.clone();
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if event.is_ok_and(|event| !event.kind.is_access()) {
                    changed.send_replace(());
                }
            })?;
        self.folder.make()?;
        watcher.watch(&self.folder.path, RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }
}
