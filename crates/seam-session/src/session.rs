//! An open session.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::log::{Log, WINDOW_BYTES};
use crate::projection::Latest;
use crate::{
    DirectoryChange, Entry, Invariant, LogEvent, LogInvariant, LogWriter, Placement, Projection,
    Seq, SessionError, SessionHeader, SessionId, WorkspaceChange,
};

/// Gives the invariants that are in force now.
pub type Checks = Box<dyn Fn() -> Vec<Invariant> + Send + Sync>;

/// A handle on an open session. Clones share it.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    header: SessionHeader,
    is_stored: bool,
    pub(crate) parent: std::sync::OnceLock<Session>,
    pub(crate) log: Mutex<Log>,
    checks: Checks,
    appended: watch::Sender<()>,
    pub(crate) sink: tokio::sync::Mutex<Sink>,
    locals: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

pub(crate) struct Sink {
    pub(crate) writer: Option<Box<dyn LogWriter>>,
    /// The first entry that is not written.
    pub(crate) written: Seq,
    /// The bytes written since the log was last trimmed.
    untrimmed: usize,
}

impl Session {
    /// A session that has `entries` so far, and stores further ones through `writer`. It is for
    /// the provider of [`Sessions`](crate::Sessions).
    pub fn new(
        header: SessionHeader,
        entries: Vec<Arc<Entry>>,
        writer: Option<Box<dyn LogWriter>>,
        checks: Checks,
    ) -> Self {
        let (is_stored, archive) = (writer.is_some(), writer.as_ref().and_then(|w| w.archive()));
        let log = Log::new(entries, archive);
        let sink = Sink { writer, written: log.window.next_seq(), untrimmed: 0 }.into();
        let (appended, locals) = (watch::Sender::new(()), Mutex::default());
        Self(Arc::new(Shared {
            header,
            is_stored,
            parent: Default::default(),
            log: log.into(),
            checks,
            appended,
            sink,
            locals,
        }))
    }

    /// An empty session that is stored nowhere and keeps the one invariant `I`. For tests.
    pub fn in_memory<I: LogInvariant>() -> Self {
        let header = SessionHeader::new(SessionId::random(), "/".into());
        Self::new(header, Vec::new(), None, Box::new(|| vec![Invariant::of::<I>()]))
    }

    /// Its id.
    pub fn id(&self) -> &SessionId {
        &self.0.header.id
    }

    /// What was fixed at its creation.
    pub fn header(&self) -> &SessionHeader {
        &self.0.header
    }

    /// Whether its log outlives it.
    pub fn is_stored(&self) -> bool {
        self.0.is_stored
    }

    /// The folder that the user has given the session to work in.
    pub fn workspace(&self) -> PathBuf {
        self.latest().map_or_else(|| self.0.header.cwd.clone(), |WorkspaceChange { root }| root)
    }

    /// The folder that relative paths and commands start from now.
    pub fn cwd(&self) -> PathBuf {
        self.latest().map_or_else(|| self.0.header.cwd.clone(), |DirectoryChange { cwd }| cwd)
    }

    /// The number that the next entry will get.
    pub fn next_seq(&self) -> Seq {
        self.0.log.lock().window.next_seq()
    }

    /// Adds an entry, unless an invariant refuses it. It is stored at the next flush.
    pub fn append<E: LogEvent>(&self, event: &E) -> Result<Seq, SessionError> {
        self.append_at(event, Placement::default())
    }

    /// Like [`Session::append`], for an entry that refers to earlier ones.
    pub fn append_at<E: LogEvent>(&self, event: &E, at: Placement) -> Result<Seq, SessionError> {
        let checks = (self.0.checks)();
        let mut log = self.0.log.lock();
        if log.closed {
            return Err(SessionError::Closed(self.id().clone()));
        }
        let seq = log.window.next_seq();
        let entry = Entry::new(seq, event, at)?;
        checks.iter().try_for_each(|invariant| (invariant.check)(&mut log, &entry))?;
        if let Some(failure) = &log.window.failure {
            return Err(SessionError::Storage(failure.clone()));
        }
        log.window.recent.push(Arc::new(entry));
        self.0.appended.send_replace(());
        Ok(seq)
    }

    /// Reads a projection. `read` runs under the session's lock, so it must not call the session.
    pub fn read<P: Projection, T>(&self, read: impl FnOnce(&P) -> T) -> T {
        read(self.0.log.lock().projection())
    }

    /// The newest event of one type.
    pub fn latest<E: LogEvent + Clone>(&self) -> Option<E> {
        self.read(|latest: &Latest<E>| latest.event.clone())
    }

    /// The newest event of one type since the session was last resumed. Rights are read this
    /// way, so that what one run was granted does not carry into the next.
    pub fn latest_of_this_run<E: LogEvent + Clone>(&self) -> Option<E> {
        self.read(|latest: &Latest<E>| latest.event.clone().filter(|_| latest.is_of_this_run))
    }

    /// Reads the entries from `from` on. A slow reader loses none and holds up nobody.
    pub fn follow(&self, from: Seq) -> Cursor {
        Cursor { session: self.clone(), next: from, archived: Vec::new().into_iter() }
    }

    /// One entry, even if it is replaced or has left memory; `None` if damage has taken it.
    pub fn entry(&self, seq: Seq) -> Option<Arc<Entry>> {
        self.0.log.lock().window.entry(seq)
    }

    /// A plugin's own state for this run of the session. It is not logged, so it must never
    /// be the source of anything that the model sees. It must not hold the session.
    pub fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut locals = self.0.locals.lock();
        let local = locals.entry(TypeId::of::<T>()).or_insert_with(|| Arc::<T>::default());
        local.clone().downcast().expect("locals are keyed by their type")
    }

    /// Stores all that is appended, so that it survives the death of this process. An action
    /// that the log must not miss waits for this, and does not happen if it fails.
    pub async fn flush(&self) -> Result<(), SessionError> {
        let Sink { writer: Some(writer), written, untrimmed } = &mut *self.0.sink.lock().await
        else {
            return Ok(());
        };
        let pending = self.0.log.lock().window.recent_from(*written).to_vec();
        if let Some(last) = pending.last() {
            writer.write(&pending).await?;
            *written = last.seq() + 1;
            *untrimmed += pending.iter().map(|entry| entry.line().len()).sum::<usize>();
        }
        let mut log = self.0.log.lock();
        if *untrimmed > WINDOW_BYTES {
            *untrimmed = 0;
            log.trim(*written);
        }
        log.window.failure.clone().map_or(Ok(()), |failure| Err(SessionError::Storage(failure)))
    }

    /// Flushes, and waits until the log would also survive a power cut.
    pub async fn sync(&self) -> Result<(), SessionError> {
        self.flush().await?;
        let sink = &mut *self.0.sink.lock().await;
        // What a resume has loaded stays until now, when most projections have folded it.
        self.0.log.lock().trim(sink.written);
        match &mut sink.writer {
            Some(writer) => writer.sync().await,
            None => Ok(()),
        }
    }

    /// Syncs, refuses further entries, and lets another run open the session.
    pub async fn close(&self) -> Result<(), SessionError> {
        self.0.log.lock().closed = true;
        self.0.appended.send_replace(());
        let synced = self.sync().await;
        self.0.sink.lock().await.writer = None;
        synced
    }

    /// Goes on through `new`, whose log has the entries before `first`, and gets the rest.
    pub async fn replace_writer(
        &self,
        mut new: Box<dyn LogWriter>,
        first: Seq,
    ) -> Result<(), SessionError> {
        let mut sink = self.0.sink.lock().await;
        let Some(old) = &mut sink.writer else { return Ok(()) };
        old.sync().await?;
        let (mut cursor, written) = (self.follow(first), sink.written);
        let missing = std::iter::from_fn(|| cursor.try_next()).take_while(|it| it.seq() < written);
        new.write(&Vec::from_iter(missing)).await?;
        new.sync().await?;
        let window = &mut self.0.log.lock().window;
        window.archive = new.archive().or(window.archive.take());
        sink.writer = Some(new);
        Ok(())
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.0.log.lock().closed
    }
}

/// A reader's place in a log.
pub struct Cursor {
    session: Session,
    next: Seq,
    /// Entries that have been read back from the store.
    archived: std::vec::IntoIter<Arc<Entry>>,
}

impl Cursor {
    /// The next entry, if it has been appended.
    pub fn try_next(&mut self) -> Option<Arc<Entry>> {
        let entry = self.archived.next().or_else(|| {
            let window = &mut self.session.0.log.lock().window;
            self.archived = window.archived_from(self.next).into_iter();
            self.archived.next().or_else(|| window.recent_from(self.next).first().cloned())
        })?;
        self.next = entry.seq() + 1;
        Some(entry)
    }

    /// Waits for the next entry; `None` at the end of a closed session. Safe to cancel.
    pub async fn next(&mut self) -> Option<Arc<Entry>> {
        let mut appended = self.session.0.appended.subscribe();
        loop {
            let closed = self.session.is_closed();
            match self.try_next() {
                None if !closed => appended.changed().await.ok()?,
                entry => return entry,
            }
        }
    }
}
