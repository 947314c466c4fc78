//! Carries open sessions over to a store that has replaced their own.

use std::sync::Arc;

use kernel::Fault;
use seam_session::{Session, SessionError, SessionStore};

use crate::SessionTable;

impl SessionTable {
    /// A session that cannot be moved goes on in its old store.
    pub(crate) async fn follow_store(&self) -> Result<(), Fault> {
        let store = self.store.get().await?;
        let open: Vec<_> = self.open.iter().map(|entry| entry.clone()).collect();
        for (session, _) in
            open.iter().filter(|(session, own)| !session.is_closed() && !Arc::ptr_eq(own, &store))
        {
            match move_to(session, &*store).await {
                Ok(()) => {
                    drop(self.open.insert(session.id().clone(), (session.clone(), store.clone())))
                }
                Err(error) => {
                    self.ctx.warn(format!("\"{}\" stays in the old store: {error}", session.id()))
                }
            }
        }
        Ok(())
    }
}

async fn move_to(session: &Session, store: &dyn SessionStore) -> Result<(), SessionError> {
    let (writer, first) = match store.open(session.id()).await {
        // The lock is our own, so both stores keep the log in one place.
        Err(SessionError::Locked(_)) => return Ok(()),
        Err(SessionError::NotFound(_)) => (store.create(session.header()).await?, 0),
        earlier => {
            earlier.map(|it| (it.writer, it.entries.last().map_or(0, |last| last.seq() + 1)))?
        }
    };
    session.replace_writer(writer, first).await
}
