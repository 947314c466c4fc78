//! The files of the agent's world, which need not be this machine.
//!
//! A provider implements [`FileSystem`] and [`Search`]. Tools use [`Files`], which adds the
//! events by which a policy sees every read and can refuse any write, whichever tool makes it.

mod files;
mod invariant;
mod provider;
mod search;

pub use files::{
    Alteration, Basis, Change, FileChanged, FileObserved, Files, FilesAltered, HomeWanted,
    LinesShown, MAX_REWRITE_BYTES, Overwriting, Rewritten, WriteIntent, locate,
};
pub use provider::{FileKind, FileSystem, FsError, Listing, OpenFile, OwnFiles, Stat, Version};
pub use search::{Found, Glob, Grep, GrepOptions, LeftOut, Match, MatchKind, Omission, Search};
