//! This process's sessions, as it offers them to the others.

mod caller;

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Once};

use futures::StreamExt;
use kernel::{Ctx, Fault};
use parking_lot::Mutex;
use seam_client::Client;
use seam_session::SessionId;
use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::folder::{self, Folder};

const MAX_CALLERS: usize = 256;
/// How many lines for stderr are kept for the next terminal.
const MAX_NOTES: usize = 20;

pub(crate) struct Server {
    ctx: Ctx,
    folder: Arc<Folder>,
    pub(crate) local: Arc<dyn Client>,
    started: Once,
    token: String,
    /// The sessions that this process's own host has open.
    pub(crate) hosted: Mutex<HashSet<SessionId>>,
    /// Each caller's and stream's number, with the session that a person watches through it.
    watchers: Mutex<Vec<(u64, u64, SessionId)>>,
    notes: watch::Sender<VecDeque<String>>,
    /// The sessions that no host here will close: those that were detached, or opened by a caller.
    pub(crate) unhosted: Mutex<HashSet<SessionId>>,
}

impl Server {
    pub(crate) fn new(ctx: Ctx, folder: Arc<Folder>, local: Arc<dyn Client>) -> Self {
        let (hosted, watchers, notes, unhosted) = Default::default();
        Self {
            ctx,
            folder,
            local,
            started: Once::new(),
            token: folder::random(),
            hosted,
            watchers,
            notes,
            unhosted,
        }
    }

    /// Listens, unless it does already. The sessions work here all the same if it cannot.
    pub(crate) fn start(self: &Arc<Self>) {
        self.started.call_once(|| {
            let listening =
                self.folder.listen(&self.token).map_err(Fault::from).and_then(|listener| {
                    let this = self.clone();
                    let task = self.ctx.spawn("listen", |stop| async move {
                        stop.run_until_cancelled(this.accept(listener)).await;
                        this.folder.remove_own();
                        Ok(())
                    });
                    Ok(task.map(drop)?)
                });
            if let Err(fault) = listening {
                self.ctx.warn(format!(
                    "no other dsh can join this one, because of {}: {fault}",
                    self.folder.path.display()
                ));
            }
        });
    }

    async fn accept(self: &Arc<Self>, listener: UnixListener) {
        let mut callers = JoinSet::new();
        for number in 1.. {
            tokio::select! {
                accepted = listener.accept(), if callers.len() < MAX_CALLERS => match accepted {
                    Ok((stream, _)) if folder::check_user(&stream).is_ok() => drop(callers.spawn(caller::serve(self.clone(), stream, number))),
                    Ok(_) => {}
                    // Most likely the process has no descriptor left, for now.
                    Err(_) => tokio::time::sleep(std::time::Duration::from_secs(1)).await,
                },
                Some(_) = callers.join_next() => {}
            }
        }
    }

    /// Whether anyone but `caller` has the session. `None` is this process's own host.
    pub(crate) fn is_shared(&self, id: &SessionId, caller: Option<u64>) -> bool {
        (caller.is_some() && self.hosted.lock().contains(id))
            || self
                .watchers
                .lock()
                .iter()
                .any(|(other, _, watched)| watched == id && Some(*other) != caller)
    }

    /// For when the host has gone: lets go of the terminal, and waits until no session is left.
    pub(crate) async fn stay_while_needed(&self) -> Result<(), Fault> {
        let mut changes = self.local.changes();
        if !self.is_needed().await {
            return Ok(());
        }
        self.hosted.lock().clear();
        console::terminal::leave()?;
        let notes = self.notes.clone();
        console::take_notes(move |line| {
            notes.send_modify(|kept| {
                kept.push_back(line.into());
                kept.drain(..kept.len().saturating_sub(MAX_NOTES));
            });
            true
        });
        while self.is_needed().await && changes.next().await.is_some() {}
        Ok(())
    }

    async fn is_needed(&self) -> bool {
        self.local.activity().await.keys().any(|id| self.unhosted.lock().contains(id))
    }
}
