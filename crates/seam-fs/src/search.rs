//! Finding files and lines, next to where they are stored.

use std::path::PathBuf;

use async_trait::async_trait;
use kernel::CancellationToken;
use seam_sandbox::Confinement;
use serde::{Deserialize, Serialize};

use crate::FsError;

/// A search for file names.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Glob {
    /// The folder to search.
    pub root: PathBuf,
    /// A glob relative to it. One with no `/` matches at any depth.
    pub pattern: String,
    /// The most paths to return.
    pub limit: usize,
    /// What it hides is skipped.
    pub within: Confinement,
}

/// A search for lines.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grep {
    /// The folder or file to search.
    pub root: PathBuf,
    /// A regular expression, in ripgrep's syntax.
    pub pattern: String,
    /// A glob that files must match, as in [`Glob`].
    pub include: Option<String>,
    /// How it matches, and what it returns.
    pub options: GrepOptions,
    /// The search stops once it has more results than this.
    pub limit: usize,
    /// A longer line is clipped around its match.
    pub max_line_bytes: usize,
    /// What it hides is skipped.
    pub within: Confinement,
}

/// The ways in which a [`Grep`] can differ from a plain one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GrepOptions {
    /// Whether capitals and small letters are alike.
    pub ignores_case: bool,
    /// Whether the pattern is plain text.
    pub is_literal: bool,
    /// Whether a match may span lines.
    pub is_multiline: bool,
    /// How many lines to give before each match.
    pub before: usize,
    /// How many to give after it.
    pub after: usize,
    /// Whether to give one [`MatchKind::Count`] for each file, in place of lines.
    pub counts: bool,
}

/// What a [`Match`] stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MatchKind {
    /// A line that matches.
    Line,
    /// A line near one.
    Context,
    /// A file with this many lines that match.
    Count(u64),
}

/// One result of a [`Grep`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Match {
    /// The file.
    pub path: PathBuf,
    /// The line's number, from 1.
    pub line_number: u64,
    /// The line, or an excerpt of it.
    pub text: String,
    /// For an excerpt, the byte column of the match, from 1.
    pub clipped_at: Option<usize>,
    /// What it stands for.
    pub kind: MatchKind,
}

/// What a search found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Found<T> {
    /// The results.
    pub items: Vec<T>,
    /// Whether there are more than the limit.
    pub more: bool,
    /// What has not been searched.
    pub left_out: LeftOut,
}

/// Why a file or a folder has not been searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Omission {
    /// It is secret, cannot be opened, or has a line that is too long.
    Unreadable,
    /// It is a link that leads out of the folder.
    Link,
    /// It has matches, and after them a NUL.
    BinaryRest,
    /// It has a NUL.
    Binary,
    /// An ignore rule fits it, and git does not track it.
    Ignored,
}

/// For each reason, how many paths have been left out, and the shortest few.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LeftOut(pub std::collections::BTreeMap<Omission, (usize, Vec<String>)>);

impl LeftOut {
    const NAMED: usize = 5;

    /// Counts one more.
    pub fn add(&mut self, why: Omission, path: &std::path::Path) {
        let (count, named) = self.0.entry(why).or_default();
        *count += 1;
        named.push(path.to_string_lossy().into());
        named.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        named.truncate(Self::NAMED);
    }
}

/// Searches regular files, hidden ones too. Unless the query names them, it leaves out `.git`, links,
/// and what is ignored and not tracked. Its memory does not grow with the number of files.
#[async_trait]
pub trait Search: Send + Sync + 'static {
    /// The matching files, most recently changed first.
    async fn glob(&self, query: Glob, cancel: CancellationToken)
    -> Result<Found<PathBuf>, FsError>;

    /// The matching lines of text files, by path and line.
    async fn grep(&self, query: Grep, cancel: CancellationToken) -> Result<Found<Match>, FsError>;
}

impl kernel::Service for dyn Search {
    const KEY: &'static str = "search";
}
