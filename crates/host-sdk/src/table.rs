//! The sessions that the client has opened. Its requests about each take effect in order.

use std::collections::HashMap;
use std::sync::Arc;

use seam_client::{Change, Closing, HostOptions, Open, SessionFlags, Which};
use seam_session::{Failure, SessionError, SessionId};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::Server;
use crate::methods::invalid;
use crate::protocol::Initialize;

const MAX_ID_BYTES: usize = 200;

/// Whether each session is open.
pub(crate) type Table = parking_lot::Mutex<HashMap<SessionId, Arc<Mutex<bool>>>>;

/// What to do about a session that is not open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    Create,
    Resume,
    Refuse,
}

/// An open session. Later requests about it wait until this is dropped.
pub(crate) struct Turn {
    pub(crate) id: SessionId,
    is_open: OwnedMutexGuard<bool>,
}

impl Server<'_> {
    pub(crate) async fn session(&self, id: &str, opening: Opening) -> Result<Turn, Failure> {
        if !(1..=MAX_ID_BYTES).contains(&id.len()) {
            return Err(invalid(format!("`sessionId` must have 1 to {MAX_ID_BYTES} bytes")));
        }
        let setup = self.setup.lock().clone();
        let setup =
            setup.ok_or_else(|| Failure::new("NOT_INITIALIZED", "call `initialize` first"))?;
        let mut turn = Turn { id: id.into(), is_open: self.entry(id.into()).lock_owned().await };
        match (*turn.is_open, opening) {
            (true, Opening::Resume) => {
                return Err(Failure::new(
                    "SESSION_EXISTS",
                    format!("session \"{id}\" is already open"),
                ));
            }
            (false, Opening::Refuse) => return Err(SessionError::NotFound(turn.id).into()),
            (false, _) => self.open(&turn.id, opening, &setup).await?,
            (true, _) => {}
        }
        *turn.is_open = true;
        Ok(turn)
    }

    fn entry(&self, id: SessionId) -> Arc<Mutex<bool>> {
        let mut table = self.table.lock();
        if table.len() == table.capacity() {
            table.retain(|_, it| {
                Arc::strong_count(it) > 1 || it.try_lock().is_ok_and(|is_open| *is_open)
            });
        }
        table.entry(id).or_default().clone()
    }

    async fn open(
        &self,
        id: &SessionId,
        opening: Opening,
        setup: &Initialize,
    ) -> Result<(), Failure> {
        let (client, mut flags) = (&self.host.client, SessionFlags::default());
        let (which, folder) = match opening {
            Opening::Create => (Which::New(id.clone()), Some(setup.cwd.clone())),
            _ => (Which::Stored(id.clone()), None),
        };
        flags.permission = setup.permission.clone().filter(|_| opening == Opening::Create);
        let options = HostOptions {
            answers_approvals: setup.capabilities.approvals,
            answers_questions: setup.capabilities.questions,
            idle_seconds: self.host.idle_seconds,
            max_tokens: setup.max_tokens,
            ..HostOptions::default()
        };
        let opened = client.open(Open { which, flags, folder, options, after: None }).await?;
        let connected = async {
            if !client.state(Some(id)).await?.is_model_chosen {
                client.change(id, Change::Model(setup.selection())).await?;
            }
            self.report(opened, setup.capabilities.deltas).await
        };
        match connected.await {
            Err(failure) => client.close(id, Closing::DiscardIfUnused).await.and(Err(failure)),
            connected => connected,
        }
    }

    pub(crate) async fn close(&self, id: &str) -> Result<(), Failure> {
        let mut turn = self.session(id, Opening::Refuse).await?;
        *turn.is_open = false;
        self.host.client.close(&turn.id, Closing::Keep).await.map(drop)
    }
}
