//! Glob and grep on ripgrep's libraries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::WalkState;
use parking_lot::Mutex;
use seam_fs::{Found, FsError, Glob, Grep, Match, Omission};

use crate::no_follow::Unswapped;
use crate::walk::{Candidate, Walk};

/// A file with a longer line is skipped, so that a search's memory stays bounded.
const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;

pub(crate) fn glob(query: &Glob, walk: Walk) -> Result<Found<PathBuf>, FsError> {
    let (newest, seen) = (Mutex::new(BinaryHeap::new()), AtomicUsize::new(0));
    let left_out = walk.run(&query.root, Some(&query.pattern), || {
        |Candidate { entry: file, .. }: Candidate| {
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
    Ok(Found { items, more: seen.into_inner() > query.limit, left_out })
}

pub(crate) fn grep(query: &Grep, walk: Walk) -> Result<Found<Match>, FsError> {
    let options = &query.options;
    let regex = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .line_terminator((!options.is_multiline).then_some(b'\n'))
        .dot_matches_new_line(options.is_multiline)
        .case_insensitive(options.ignores_case)
        .fixed_strings(options.is_literal)
        .build(&query.pattern);
    let (regex, matches) =
        (&regex.map_err(|error| FsError::Pattern(error.to_string()))?, &Mutex::new(Vec::new()));
    let has_room = || matches.lock().len() <= query.limit && !walk.cancel.is_cancelled();
    let left_out = walk.run(&query.root, query.include.as_deref(), || {
        let mut searcher = SearcherBuilder::new()
            .heap_limit(Some(MAX_LINE_BYTES))
            .multi_line(options.is_multiline)
            .before_context(options.before)
            .after_context(options.after)
            .build();
        let regex = regex.clone();
        move |Candidate { entry, real, is_named }: Candidate| {
            let keep = |kind, line_number, line: &[u8]| {
                let (text, clipped_at) = excerpt(&regex, line, query.max_line_bytes);
                let (path, text) = (entry.path().into(), text.replace('\0', "\\0"));
                matches.lock().push(Match { path, line_number, text, clipped_at, kind });
                has_room()
            };
            let mut lines = Lines {
                matched: 0,
                is_binary: false,
                take: |kind, number, line: &[u8]| options.counts || keep(kind, number, line),
            };
            searcher.set_binary_detection(if is_named {
                BinaryDetection::none()
            } else {
                BinaryDetection::quit(0)
            });
            let searched = Unswapped::open_file(real)
                .and_then(|file| searcher.search_file(&regex, &file, &mut lines));
            if options.counts && lines.matched > 0 {
                keep(seam_fs::MatchKind::Count(lines.matched), 0, b"");
            }
            match (searched, lines.is_binary) {
                (Err(_), _) => Err(Omission::Unreadable),
                _ if !has_room() => Ok(WalkState::Quit),
                (_, true) if lines.matched > 0 => Err(Omission::BinaryRest),
                (_, true) => Err(Omission::Binary),
                (_, false) => Ok(WalkState::Continue),
            }
        }
    })?;
    let mut items = std::mem::take(&mut *matches.lock());
    let more = items.len() > query.limit;
    items.sort();
    items.truncate(query.limit);
    Ok(Found { items, more, left_out })
}

/// Passes on one file's matches, and notes whether a NUL has ended its search.
struct Lines<F> {
    take: F,
    matched: u64,
    is_binary: bool,
}

impl<F: FnMut(seam_fs::MatchKind, u64, &[u8]) -> bool> grep_searcher::Sink for Lines<F> {
    type Error = std::io::Error;

    fn matched(&mut self, _: &Searcher, found: &grep_searcher::SinkMatch) -> std::io::Result<bool> {
        self.matched += 1;
        let mut lines = (found.line_number().unwrap_or_default()..).zip(found.lines());
        Ok(lines.all(|(number, line)| (self.take)(seam_fs::MatchKind::Line, number, line)))
    }

    fn context(
        &mut self,
        _: &Searcher,
        near: &grep_searcher::SinkContext,
    ) -> std::io::Result<bool> {
        Ok((self.take)(
            seam_fs::MatchKind::Context,
            near.line_number().unwrap_or_default(),
            near.bytes(),
        ))
    }

    fn finish(&mut self, _: &Searcher, end: &grep_searcher::SinkFinish) -> std::io::Result<()> {
        self.is_binary = end.binary_byte_offset().is_some();
        Ok(())
    }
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
