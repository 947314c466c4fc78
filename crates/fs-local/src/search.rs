//! Glob and grep on ripgrep's libraries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use globset::{GlobBuilder, GlobMatcher};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::{DirEntry, WalkBuilder, WalkState};
use kernel::CancellationToken;
use parking_lot::Mutex;
use seam_fs::{Found, FsError, Glob, Grep, Match};
use seam_sandbox::Access;

use crate::access::Limits;
use crate::no_follow::Unswapped;

/// A file with a longer line is skipped, so that a search's memory stays bounded.
const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;

pub(crate) fn glob(
    query: &Glob,
    limits: &Limits,
    cancel: &CancellationToken,
) -> Result<Found<PathBuf>, FsError> {
    let (newest, seen) = (Mutex::new(BinaryHeap::new()), AtomicUsize::new(0));
    let skipped = walk(&query.root, Some(&query.pattern), limits, cancel, || {
        |file: &DirEntry, _: &Path| {
            let changed = file.metadata().ok().and_then(|metadata| metadata.modified().ok());
            let mut newest = newest.lock();
            newest.push((Reverse(changed), file.path().to_owned()));
            if seen.fetch_add(1, Relaxed) >= query.limit {
                newest.pop();
            }
            Ok(WalkState::Continue)
        }
    })?;
    let items = newest.into_inner().into_sorted_vec().into_iter().map(|(_, path)| path).collect();
    Ok(Found { items, more: seen.into_inner() > query.limit, skipped })
}

pub(crate) fn grep(
    query: &Grep,
    limits: &Limits,
    cancel: &CancellationToken,
) -> Result<Found<Match>, FsError> {
    let regex = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(&query.pattern);
    let (regex, matches) =
        (&regex.map_err(|error| FsError::Pattern(error.to_string()))?, &Mutex::new(Vec::new()));
    let has_room = || matches.lock().len() <= query.limit && !cancel.is_cancelled();
    let skipped = walk(&query.root, query.include.as_deref(), limits, cancel, || {
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        let regex = regex.clone();
        move |file: &DirEntry, real: &Path| {
            let sink = sinks::Bytes(|line_number, line| {
                let (text, clipped_at) = excerpt(&regex, line, query.max_line_bytes);
                matches.lock().push(Match {
                    path: file.path().into(),
                    line_number,
                    text,
                    clipped_at,
                });
                Ok(has_room())
            });
            searcher.search_file(&regex, &Unswapped::open_file(real)?, sink)?;
            Ok(if has_room() { WalkState::Continue } else { WalkState::Quit })
        }
    })?;
    let mut items = std::mem::take(&mut *matches.lock());
    let more = items.len() > query.limit;
    items.sort();
    items.truncate(query.limit);
    Ok(Found { items, more, skipped })
}

/// The line, or if it is long the part around its match, with the match's column.
fn excerpt(regex: &RegexMatcher, line: &[u8], limit: usize) -> (String, Option<usize>) {
    let line = line.trim_ascii_end();
    if line.len() <= limit {
        return (String::from_utf8_lossy(line).into(), None);
    }
    let column = regex.find(line).ok().flatten().map_or(0, |found| found.start());
    let start = column.saturating_sub(limit / 4);
    let window = String::from_utf8_lossy(&line[start..line.len().min(start + limit)]);
    (text::head(window.trim_matches('\u{fffd}'), limit).into(), Some(column + 1))
}

/// Gives each regular file that matches `pattern`, with its real path, to a thread's visitor.
/// Returns how many files and folders could not be searched.
fn walk<V: FnMut(&DirEntry, &Path) -> std::io::Result<WalkState> + Send>(
    root: &Path,
    pattern: Option<&str>,
    limits: &Limits,
    cancel: &CancellationToken,
    visitor: impl Fn() -> V,
) -> Result<usize, FsError> {
    let real_root = &crate::stat(root)?.real_path;
    limits.check_read(root, real_root)?;
    let real = |entry: &DirEntry| match entry.path().strip_prefix(root) {
        Ok(relative) if entry.depth() > 0 => real_root.join(relative),
        _ => real_root.clone(),
    };
    let may_meet_secrets = real_root.parent().is_none()
        || real_root.starts_with("/proc")
        || limits.rules.with(Access::Hidden).any(|secret| secret.starts_with(real_root));
    let (filter, skipped) =
        (&pattern.map(|pattern| compile(root, pattern)).transpose()?, &AtomicUsize::new(0));
    let is_wanted = move |entry: &DirEntry| {
        let relative = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let matches = |filter: &GlobMatcher| entry.depth() == 0 || filter.is_match(relative);
        entry.file_type().is_some_and(|kind| kind.is_file()) && filter.as_ref().is_none_or(matches)
    };
    let mut walker = WalkBuilder::new(root);
    // Outside a repository, `.gitignore` still says what is not source.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    walker
        .hidden(false)
        .require_git(in_repository)
        .parents(in_repository)
        .filter_entry(|entry| entry.file_name() != ".git");
    walker.build_parallel().run(|| {
        let mut visit = visitor();
        Box::new(move |entry| {
            let outcome = match entry {
                _ if cancel.is_cancelled() => Ok(WalkState::Quit),
                Ok(entry) if may_meet_secrets && limits.access(&real(&entry)) == Access::Hidden => {
                    skipped.fetch_add(1, Relaxed);
                    Ok(WalkState::Skip)
                }
                Ok(entry) if is_wanted(&entry) => visit(&entry, &real(&entry)),
                Ok(_) => Ok(WalkState::Continue),
                Err(error) => Err(std::io::Error::other(error)),
            };
            outcome.unwrap_or_else(|_| {
                skipped.fetch_add(1, Relaxed);
                WalkState::Continue
            })
        })
    });
    Ok(skipped.load(Relaxed))
}

fn compile(root: &Path, pattern: &str) -> Result<GlobMatcher, FsError> {
    let below_root = Path::new(pattern).strip_prefix(root).or(Path::new(pattern).strip_prefix("."));
    let pattern = match below_root {
        Ok(relative) => relative.to_string_lossy().into_owned(),
        Err(_) if pattern.starts_with('/') || pattern.starts_with("../") => {
            return Err(FsError::Pattern(format!(
                "`{pattern}` is outside {}; set path",
                root.display()
            )));
        }
        Err(_) if pattern.contains('/') => pattern.into(),
        Err(_) => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    Ok(glob.map_err(|error| FsError::Pattern(error.to_string()))?.compile_matcher())
}
