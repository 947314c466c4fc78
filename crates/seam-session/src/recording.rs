//! A whole log, for those who look back at a session.

use std::path::PathBuf;
use std::sync::Arc;

use crate::log::Log;
use crate::{
    DirectoryChange, Entry, Failure, Forked, Invariant, Label, LogEvent, Placement, Progress,
    Projection, Session, SessionError, SessionHeader, SessionId, TurnStart, Violation,
    WorkspaceChange,
};

/// A whole log as it was at one moment.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Recording {
    /// Its header.
    pub header: SessionHeader,
    /// The readable entries, with rising numbers.
    pub entries: Vec<Arc<Entry>>,
    /// What could not be read, for the user.
    pub skipped: Vec<String>,
}

impl Recording {
    /// A log with no entries.
    pub fn new(header: SessionHeader) -> Self {
        Self { header, entries: Vec::new(), skipped: Vec::new() }
    }

    /// Only its last `count` entries before the entry `end`.
    pub fn tail(mut self, end: crate::Seq, count: usize) -> Self {
        self.entries.retain(|entry| entry.seq() < end);
        self.entries.drain(..self.entries.len().saturating_sub(count));
        self
    }

    /// A projection of all its entries.
    pub fn fold<P: Projection>(&self) -> P {
        let mut state = P::default();
        self.entries.iter().for_each(|entry| state.apply(entry));
        state
    }

    /// Its events of one type, oldest first.
    pub fn events<E: LogEvent>(&self) -> impl DoubleEndedIterator<Item = E> {
        self.entries.iter().filter_map(|entry| entry.read())
    }

    /// Its entries, less those that a fork has copied from its parent.
    pub fn own_entries(&self) -> &[Arc<Entry>] {
        let marker = self.entries.iter().rposition(|entry| Forked::marks(entry));
        &self.entries[marker.unwrap_or(0)..]
    }

    /// The folder that it last worked in.
    pub fn workspace(&self) -> PathBuf {
        self.fold::<Label>().workspace.unwrap_or_else(|| self.header.cwd.clone())
    }

    /// How many turns have ended.
    pub fn ended_turns(&self) -> u32 {
        let now: Progress = self.fold();
        now.at.turn.saturating_sub(now.in_turn.into())
    }

    /// Each entry that one of `invariants` would have refused.
    pub fn violations(&self, invariants: &[Invariant]) -> Vec<(crate::Seq, Violation)> {
        let (mut state, mut found) = (Log::default(), Vec::new());
        for entry in &self.entries {
            let broken = invariants.iter().filter_map(|it| (it.check)(&mut state, entry).err());
            found.extend(broken.map(|violation| (entry.seq(), violation)));
            state.window.recent.push(entry.clone());
        }
        found
    }

    /// A new session's log: the first `turns` turns, and the later entries that `is_term` accepts.
    pub fn fork(
        &self,
        turns: u32,
        is_term: impl Fn(&Entry, &[Arc<Entry>]) -> bool,
    ) -> Result<Self, Failure> {
        let ended = self.ended_turns();
        if turns > ended {
            let cause = format!("turn {turns} has not ended; choose one from 0 to {ended}");
            return Err(Failure::new("NO_SUCH_TURN", cause));
        }
        let is_kept = |entry: &&Arc<Entry>| entry.read().is_none_or(|e: TurnStart| e.turn <= turns);
        let mut fork = Self::new(SessionHeader::new(SessionId::random(), self.header.cwd.clone()));
        fork.header.ancestors = self.header.ancestors.clone();
        fork.header.ancestors.push(self.header.id.clone());
        fork.entries = self.entries.iter().take_while(is_kept).cloned().collect();
        let left_out = &self.entries[fork.entries.len()..];
        for (_, term) in
            left_out.iter().enumerate().filter(|(at, it)| is_term(it, &left_out[at + 1..]))
        {
            let copy = term.renumbered(fork.next_seq()).map_err(SessionError::from)?;
            fork.entries.push(copy.into());
        }
        fork.push(&Forked { inherited: true })?;
        let root = self.workspace();
        if root != fork.workspace() {
            fork.push(&DirectoryChange { cwd: root.clone() })?;
            fork.push(&WorkspaceChange { root })?;
        }
        Ok(fork)
    }

    /// The number that a further entry would get.
    pub fn next_seq(&self) -> crate::Seq {
        self.entries.last().map_or(0, |last| last.seq() + 1)
    }

    fn push(&mut self, event: &impl LogEvent) -> Result<(), SessionError> {
        self.entries.push(Entry::new(self.next_seq(), event, Placement::default())?.into());
        Ok(())
    }
}

impl Session {
    /// Its whole log so far. This takes time and memory in proportion, so no step should ask.
    pub fn recording(&self) -> Recording {
        let mut cursor = self.follow(0);
        let entries = std::iter::from_fn(|| cursor.try_next()).collect();
        Recording { entries, ..Recording::new(self.header().clone()) }
    }
}
