//! Stored sessions, seen from outside: listed, read without a lock, copied and removed.

use std::path::PathBuf;

use async_trait::async_trait;
use kernel::Service;
use serde::Serialize;

use crate::{Recording, Seq, SessionError, SessionId};

/// What a list says of one session.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Its id.
    pub id: SessionId,
    /// Its title; empty if nothing has been said.
    pub title: String,
    /// Its workspace; empty if that cannot be read.
    pub workspace: PathBuf,
    /// When its log last changed, in Unix milliseconds.
    pub updated_at: u64,
    /// The size of its log.
    pub bytes: u64,
    /// Whether another program keeps it, so that it can only be read and copied.
    pub foreign: bool,
    /// Whether an agent started it, rather than a person.
    pub delegated: bool,
    /// Whether it began as a copy of another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forked: bool,
    /// Why it cannot be opened, if that is plain from its start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Sessions that can be read, even while they run.
#[async_trait]
pub trait SessionSource: Send + Sync + 'static {
    /// All of them, in any order. This reads no more than the start of any log, and one that is
    /// damaged is listed with its problem.
    async fn list(&self) -> Result<Vec<Summary>, SessionError>;

    /// One of them, whole.
    async fn read(&self, id: &SessionId) -> Result<Recording, SessionError>;

    /// Its last `count` entries before the entry `end`. Damage is passed over and not told.
    async fn tail(
        &self,
        id: &SessionId,
        end: Seq,
        count: usize,
    ) -> Result<Recording, SessionError> {
        Ok(self.read(id).await?.tail(end, count))
    }
}

/// Another program's sessions. Its files are never changed.
pub trait ForeignSessions: SessionSource {}

impl Service for dyn ForeignSessions {
    const KEY: &'static str = "foreignSessions";
}

/// The sessions of the [`SessionStore`](crate::SessionStore).
#[async_trait]
pub trait SessionLibrary: SessionSource {
    /// Stores a new session, whole or not at all.
    async fn put(&self, log: &Recording) -> Result<(), SessionError>;

    /// Whether a run has the session open.
    async fn is_live(&self, id: &SessionId) -> bool;

    /// The sessions, of `among` or else of all, whose logs may have one of `words`. It can name
    /// too many, but never too few. A word has only ASCII that JSON does not escape.
    async fn mentioning(
        &self,
        _words: Vec<String>,
        among: Option<Vec<SessionId>>,
    ) -> Result<Vec<SessionId>, SessionError> {
        match among {
            Some(ids) => Ok(ids),
            None => Ok(self.list().await?.into_iter().map(|session| session.id).collect()),
        }
    }

    /// Deletes a log. Fails with [`SessionError::Locked`] while a run has it open.
    async fn remove(&self, id: &SessionId) -> Result<(), SessionError>;
}

impl Service for dyn SessionLibrary {
    const KEY: &'static str = "sessionLibrary";
}

impl SessionId {
    /// Whether `start` is the start of it, with or without the word that all random ids begin with.
    pub fn begins_with(&self, start: &str) -> bool {
        [self.as_str(), self.as_str().trim_start_matches("session-")]
            .iter()
            .any(|id| id.starts_with(start))
    }
}
