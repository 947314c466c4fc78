//! The methods of the `sessions` service.

use std::collections::HashSet;

use async_trait::async_trait;
use kernel::{Ctx, Effect};
use seam_session::{
    Failure, Invariant, IsTerm, Recording, Reopening, Resumed, Seq, Session, SessionError,
    SessionHeader, SessionId, Sessions, Summary, Violation,
};

use crate::{SessionTable, repair};

#[async_trait]
impl Sessions for SessionTable {
    async fn create(&self, header: SessionHeader) -> Result<Session, SessionError> {
        let store = self.store().await?;
        let writer = store.create(&header).await?;
        Ok(self.adopt(header, Vec::new(), writer, store))
    }

    fn create_unstored(&self, header: SessionHeader) -> Session {
        Session::new(header, Vec::new(), None, self.checks())
    }

    fn resume_unstored(&self, log: Recording, how: Reopening) -> Result<Session, SessionError> {
        let session = Session::new(log.header, log.entries, None, self.checks());
        session.append(&how.marker(session.next_seq()))?;
        Ok(session)
    }

    async fn create_child(
        &self,
        parent: &Session,
        id: SessionId,
        forks: bool,
    ) -> Result<Session, kernel::Fault> {
        let mut header = SessionHeader::new(id.clone(), parent.workspace());
        header.parent_session = Some(parent.id().clone());
        if !forks {
            let session = match parent.is_stored() {
                true => self.create(header).await?,
                false => self.create_unstored(header),
            };
            return Ok(session.below(parent));
        }
        let log = parent.recording();
        let mut fork = log.fork(log.ended_turns(), |_, _| false)?;
        (header.cwd, header.ancestors) = (fork.header.cwd, fork.header.ancestors);
        fork.header = header;
        if !parent.is_stored() {
            return Ok(self.resume_unstored(fork, Reopening::Asked)?.below(parent));
        }
        self.library()?.put(&fork).await?;
        Ok(self.resume_child(parent, &id).await?)
    }

    async fn resume_child(
        &self,
        parent: &Session,
        id: &SessionId,
    ) -> Result<Session, SessionError> {
        Ok(self.reopen(id, Reopening::Asked).await?.below(parent))
    }

    async fn list(&self) -> Result<Vec<Summary>, SessionError> {
        let mut all = self.library()?.list().await?;
        if let Some(foreign) = self.foreign.get() {
            let mut ids: HashSet<_> = all.iter().map(|own| own.id.clone()).collect();
            all.extend(foreign.list().await?.into_iter().filter(|s| ids.insert(s.id.clone())));
        }
        all.sort_by(|a, b| (b.updated_at, &b.id).cmp(&(a.updated_at, &a.id)));
        Ok(all)
    }

    async fn find(&self, prefix: &str) -> Result<SessionId, Failure> {
        let mut ids: Vec<_> = self.list().await?.into_iter().map(|summary| summary.id).collect();
        if ids.contains(&prefix.into()) {
            return Ok(prefix.into());
        }
        let starts = |id: &str| !prefix.is_empty() && id.starts_with(prefix);
        ids.retain(|id| starts(id.as_str()) || starts(id.as_str().trim_start_matches("session-")));
        match &ids[..] {
            [] => Err(SessionError::NotFound(prefix.into()).into()),
            [id] => Ok(id.clone()),
            [a, b, ..] => {
                let cause =
                    format!("\"{prefix}\" fits {} sessions, such as {a} and {b}", ids.len());
                Err(Failure::new("SESSION_AMBIGUOUS", format!("{cause}; give more of the id")))
            }
        }
    }

    async fn read(&self, id: &SessionId) -> Result<Recording, SessionError> {
        match (self.library()?.read(id).await, self.foreign.get()) {
            (Err(SessionError::NotFound(_)), Some(foreign)) => foreign.read(id).await,
            (log, _) => log,
        }
    }

    async fn tail(
        &self,
        id: &SessionId,
        end: Seq,
        count: usize,
    ) -> Result<Recording, SessionError> {
        match (self.library()?.tail(id, end, count).await, self.foreign.get()) {
            (Err(SessionError::NotFound(_)), Some(foreign)) => foreign.tail(id, end, count).await,
            (log, _) => log,
        }
    }

    async fn fork(&self, log: &Recording, turns: u32) -> Result<SessionId, Failure> {
        let terms = self.terms.visible(&self.ctx);
        let fork =
            log.fork(turns, |entry, later| terms.iter().any(|is_term| is_term(entry, later)))?;
        self.library()?.put(&fork).await?;
        Ok(fork.header.id)
    }

    async fn discard_if_unused(&self, session: &Session) -> Result<bool, SessionError> {
        let is_unused = session.step().turn == 0 && session.latest::<Resumed>().is_none();
        match self.library.get().filter(|_| is_unused) {
            Some(library) => library.remove(session.id()).await.map(|()| true),
            None => Ok(false),
        }
    }

    async fn reopen(&self, id: &SessionId, how: Reopening) -> Result<Session, SessionError> {
        self.open_stored(id, how).await
    }

    fn verify(&self, log: &Recording) -> Vec<(Seq, Violation)> {
        let mut found = log.violations(&self.checks()());
        found.extend(repair::faults(log));
        found
    }

    fn add_invariant(&self, ctx: &Ctx, invariant: Invariant) -> Result<Effect, kernel::Error> {
        self.invariants.insert(ctx, invariant.id, invariant)
    }

    fn keep_in_forks(&self, ctx: &Ctx, is_term: IsTerm) -> Result<Effect, kernel::Error> {
        self.terms.push(ctx, is_term)
    }
}
