//! State that is folded from the log, and rules that the log must keep.

use crate::log::Log;
use crate::{Entry, LogEvent, Resumed};

/// State that follows from a log. Each session keeps one value per type, and brings it up to
/// date when it is read, so every entry is folded once.
pub trait Projection: Default + Send + 'static {
    /// Takes in the next entry. It must accept any, for a stored log may be damaged, and it
    /// runs under the session's lock, so it must not call the session.
    fn apply(&mut self, entry: &Entry);
}

/// A rule about which entry may come next. An entry that breaks it is not appended.
pub trait LogInvariant: Projection {
    /// `<crate>/<rule>`.
    const ID: &'static str;

    /// Says what is wrong with `next`, if anything is.
    fn check(&self, next: &Entry) -> Result<(), String>;
}

/// A [`LogInvariant`] as a value.
#[derive(Clone, Copy)]
pub struct Invariant {
    /// Its id.
    pub id: &'static str,
    pub(crate) check: fn(&mut Log, &Entry) -> Result<(), Violation>,
}

impl Invariant {
    /// The invariant `I`.
    pub fn of<I: LogInvariant>() -> Self {
        Self { id: I::ID, check: Log::check::<I> }
    }
}

/// A broken [`LogInvariant`]: a bug in a plugin, never the user's doing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invariant {id} is broken: {detail}")]
pub struct Violation {
    /// The invariant.
    pub id: &'static str,
    /// What was wrong.
    pub detail: String,
}

/// The newest event of one type.
pub(crate) struct Latest<E> {
    pub(crate) event: Option<E>,
    pub(crate) is_of_this_run: bool,
}

impl<E> Default for Latest<E> {
    fn default() -> Self {
        Self { event: None, is_of_this_run: false }
    }
}

impl<E: LogEvent> Projection for Latest<E> {
    fn apply(&mut self, entry: &Entry) {
        self.is_of_this_run &= !Resumed::starts_run(entry);
        if let Some(event) = entry.read() {
            *self = Self { event: Some(event), is_of_this_run: true };
        }
    }
}
