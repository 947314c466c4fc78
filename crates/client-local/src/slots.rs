//! The sessions that hosts have opened. Each is opened, released and closed under its own lock.

use std::collections::HashMap;
use std::sync::Arc;

use kernel::{Band, Fault};
use seam_agent::{Agent, RequestSettings};
use seam_client::{Closing, HostOptions, Open, Opened};
use seam_session::{Failure, Reopening, Seq, Session, SessionError, SessionId};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::live::{Live, Opening};
use crate::opening::Target;
use crate::terms::Inherited;
use crate::{LocalClient, present, usage};

const MAX_ID_BYTES: usize = 200;

#[derive(Default)]
pub(crate) struct Slots(parking_lot::Mutex<HashMap<SessionId, Arc<Mutex<Slot>>>>);

#[derive(Default)]
pub(crate) enum Slot {
    #[default]
    Closed,
    /// A fork that has yet to be opened, with the terms of the session that it was made from.
    Forked(Inherited),
    Open(Arc<Live>),
    /// Open as far as its host knows, but only on disk, where its log has this length.
    Released(Seq, HostOptions),
}

impl Slots {
    pub(crate) async fn lock(&self, id: &SessionId) -> OwnedMutexGuard<Slot> {
        let slot = {
            let mut all = self.0.lock();
            if all.len() == all.capacity() {
                all.retain(|_, slot| {
                    Arc::strong_count(slot) > 1
                        || slot.try_lock().is_ok_and(|it| !matches!(*it, Slot::Closed))
                });
            }
            all.entry(id.clone()).or_default().clone()
        };
        slot.lock_owned().await
    }

    pub(crate) fn ids(&self) -> Vec<SessionId> {
        self.0.lock().keys().cloned().collect()
    }
}

impl LocalClient {
    pub(crate) async fn open_session(&self, request: Open) -> Result<Opened, Failure> {
        if let Some(schema) = &request.options.output_schema {
            present(&self.with.answers)?.check(schema)?;
        }
        let target = self.target(&request).await?;
        let id = target.id().clone();
        if !(1..=MAX_ID_BYTES).contains(&id.as_str().len()) {
            return Err(usage(format!("a session's id must have 1 to {MAX_ID_BYTES} bytes")));
        }
        let mut slot = self.slots.lock(&id).await;
        let inherited = match &*slot {
            Slot::Open(_) | Slot::Released(..) => {
                let from = self.in_memory(&mut slot, &id).await?.agent.session().next_seq();
                return Ok(Opened { id, from });
            }
            Slot::Forked(terms) => Some(terms.clone()),
            Slot::Closed => {
                let left = request.after.as_ref().and_then(|id| self.running.get(id));
                left.map(|left| {
                    Inherited::from(left.agent.session(), matches!(target, Target::Stored(..)))
                })
            }
        };
        let session = self.session(&target, &request, inherited).await?;
        let from = if matches!(target, Target::New(_)) { 0 } else { session.next_seq() };
        *slot = Slot::Open(self.launch(session, from, request.options).await?);
        Ok(Opened { id, from })
    }

    /// An open session's agent, which is started again if it has been released.
    pub(crate) async fn live(&self, id: &SessionId) -> Result<Arc<Live>, Failure> {
        self.in_memory(&mut *self.slots.lock(id).await, id).await
    }

    pub(crate) async fn in_memory(
        &self,
        slot: &mut Slot,
        id: &SessionId,
    ) -> Result<Arc<Live>, Failure> {
        let (length, options) = match slot {
            Slot::Open(live) => return Ok(live.clone()),
            Slot::Released(length, options) => (*length, options.clone()),
            Slot::Closed | Slot::Forked(_) => return Err(SessionError::NotFound(id.clone()).into()),
        };
        let target = Target::Stored(id.clone(), Reopening::Released(length));
        let session = self.session(&target, &Open::default(), None).await?;
        let live = self.launch(session.clone(), session.next_seq(), options).await?;
        *slot = Slot::Open(live.clone());
        Ok(live)
    }

    async fn launch(
        &self,
        session: Session,
        from: Seq,
        options: HostOptions,
    ) -> Result<Arc<Live>, Failure> {
        session.local::<Opening>().set(from, options);
        let agent = self.with.agents.launch(session).await?;
        let equipped = async {
            let live =
                self.running.get(agent.session().id()).ok_or("the session has been closed")?;
            self.equip(&agent, &live.options).await?;
            self.release_when_idle(&live, live.options.idle_seconds)?;
            Ok::<_, Fault>(live)
        };
        match equipped.await {
            Ok(live) => Ok(live),
            Err(fault) => agent.close().await.and(Err(fault)).map_err(Into::into),
        }
    }

    async fn equip(&self, agent: &Agent, options: &HostOptions) -> Result<(), Fault> {
        let first = agent.ctx().in_band(Band::First);
        if let Some(schema) = &options.output_schema {
            present(&self.with.answers)?.require(agent, schema)?;
        }
        if let Some(limit) = options.max_tokens {
            first.around(move |mut request: RequestSettings, next| {
                request.config.max_tokens = Some(limit.get());
                next.run(request)
            })?;
        }

        // A server that cannot be used is named, and the session goes on without it.
        for server in options.mcp_servers.iter().cloned() {
            let mounted = async { present(&self.with.mcp)?.mount(agent.ctx(), server).await };
            if let Err(fault) = mounted.await {
                self.with.ctx.warn(format!("an MCP server of the host is left out: {fault}"));
            }
        }
        Ok(())
    }

    pub(crate) async fn close_session(
        &self,
        id: &SessionId,
        closing: Closing,
    ) -> Result<bool, Failure> {
        let mut slot = self.slots.lock(id).await;
        if let (Closing::Detach(seconds), Slot::Open(live)) = (closing, &*slot) {
            self.release_when_idle(live, Some(seconds))?;
            return Ok(true);
        }
        let closed = async {
            let Slot::Open(live) = std::mem::take(&mut *slot) else { return Ok(true) };
            live.agent.close().await?;
            Ok(closing == Closing::Keep
                || !self.with.sessions.discard_if_unused(live.agent.session()).await?)
        };
        let is_kept = closed.await;
        self.running.dismiss_followers(id);
        is_kept
    }

    /// Lets a fork of `source` start with its terms, the wide ones too.
    pub(crate) async fn hand_on(&self, source: &Session, fork: &SessionId) {
        let mut slot = self.slots.lock(fork).await;
        if matches!(*slot, Slot::Closed) {
            *slot = Slot::Forked(Inherited::from(source, false));
        }
    }
}
