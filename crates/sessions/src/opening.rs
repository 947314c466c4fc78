//! The service that finds, creates and resumes sessions.

use std::collections::HashSet;
use std::sync::Arc;

use seam_session::{
    Checks, DamageNoted, Entry, LogWriter, Projection, Reopening, Session, SessionError,
    SessionHeader, SessionId, SessionLibrary, SessionStore, Surface, TurnEndReason,
};

use crate::SessionTable;

const MAX_LOSSES_TOLD: usize = 10;
pub(crate) const UNREADABLE: &str = "has no message that this dsh can read";

/// The losses that the user has heard of.
#[derive(Default)]
struct Told(HashSet<String>);

impl Projection for Told {
    fn apply(&mut self, entry: &Entry) {
        self.0.extend(entry.read().into_iter().flat_map(|DamageNoted { losses }| losses));
    }
}

impl SessionTable {
    pub(crate) async fn open_stored(
        &self,
        id: &SessionId,
        how: Reopening,
    ) -> Result<Session, SessionError> {
        let store = self.store().await?;
        let stored = match (store.open(id).await, self.foreign.get()) {
            (Err(SessionError::NotFound(_)), Some(foreign)) => {
                let log = foreign.read(id).await?;
                self.tell(id, &log.skipped);
                match self.library()?.put(&log).await {
                    Ok(()) | Err(SessionError::Exists(_)) => store.open(id).await?,
                    Err(error) => return Err(error),
                }
            }
            (stored, _) => stored?,
        };
        let (session, mut losses) =
            (self.adopt(stored.header, stored.entries, stored.writer, store), stored.skipped);
        let marker = how.marker(session.next_seq());
        session.end_turn(TurnEndReason::Interrupted)?;
        session.append(&marker)?;
        let unreadable = |seq| format!("entry {seq} {UNREADABLE}; it is kept and passed over");
        losses.extend(
            session.read(|now: &Surface| now.unreadable().to_vec()).into_iter().map(unreadable),
        );
        losses.retain(|loss| !session.read(|Told(told)| told.contains(loss)));
        if !losses.is_empty() {
            self.tell(id, &losses);
            session.append(&DamageNoted { losses })?;
        }
        if let count @ 1.. = crate::repair::mend(&session)? {
            self.tell(id, &[format!("{count} of its messages had to be mended for the model")]);
        }
        Ok(session)
    }

    pub(crate) fn library(&self) -> Result<Arc<dyn SessionLibrary>, SessionError> {
        let missing = "the session store cannot list or copy sessions";
        self.library.get().ok_or_else(|| SessionError::Storage(missing.into()))
    }

    pub(crate) async fn store(&self) -> Result<Arc<dyn SessionStore>, SessionError> {
        self.store.get().await.map_err(|missing| SessionError::Storage(missing.to_string()))
    }

    fn tell(&self, id: &SessionId, losses: &[String]) {
        for loss in losses.iter().take(MAX_LOSSES_TOLD) {
            self.ctx.warn(format!("\"{id}\": {loss}"));
        }
        if losses.len() > MAX_LOSSES_TOLD {
            self.ctx.warn(format!("`dsh sessions verify {id}` lists all {} losses", losses.len()));
        }
    }

    pub(crate) fn checks(&self) -> Checks {
        let (ctx, invariants) = (self.ctx.clone(), self.invariants.clone());
        Box::new(move || invariants.visible(&ctx).iter().map(|check| ***check).collect())
    }

    pub(crate) fn adopt(
        &self,
        header: SessionHeader,
        entries: Vec<Entry>,
        writer: Box<dyn LogWriter>,
        store: Arc<dyn SessionStore>,
    ) -> Session {
        let entries = entries.into_iter().map(Arc::new).collect();
        let session = Session::new(header, entries, Some(writer), self.checks());
        self.open.retain(|_, (session, _)| !session.is_closed());
        self.open.insert(session.id().clone(), (session.clone(), store));
        session
    }
}
