//! Replaces literal text in a file's bytes, and changes no other byte.

use memchr::memmem::Finder;

use crate::nearest;

const MAX_LINES_LISTED: usize = 10;
/// In GBK, Shift JIS and their kin, a byte from here up can be the second of a character.
const FIRST_TRAIL_BYTE: u8 = 0x30;

/// A file's bytes with each CRLF as LF, and the way back.
struct Unified {
    bytes: Vec<u8>,
    /// The positions in `bytes` of the line feeds that had a carriage return.
    crlf: Vec<usize>,
}

impl Unified {
    fn of(file: &[u8]) -> Self {
        let mut unified = Self { bytes: Vec::with_capacity(file.len()), crlf: Vec::new() };
        for line in file.split_inclusive(|byte| *byte == b'\n') {
            let text = line.strip_suffix(b"\r\n");
            unified.bytes.extend(text.unwrap_or(line));
            if text.is_some() {
                unified.crlf.push(unified.bytes.len());
                unified.bytes.push(b'\n');
            }
        }
        unified
    }

    fn in_file(&self, position: usize) -> usize {
        position + self.crlf.partition_point(|line_feed| *line_feed < position)
    }

    /// The ending of the line at `position`, or for an unended last line of the one before.
    fn ending_at(&self, position: usize) -> &'static str {
        if self.crlf.is_empty() {
            return "\n";
        }
        let next = memchr::memchr(b'\n', &self.bytes[position..]).map(|gap| position + gap);
        let line_feed = next.or_else(|| memchr::memrchr(b'\n', &self.bytes));
        if line_feed.is_some_and(|at| self.crlf.binary_search(&at).is_ok()) { "\r\n" } else { "\n" }
    }

    fn line_of(&self, position: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.bytes[..position]).count() + 1
    }
}

pub(crate) struct Replaced {
    pub(crate) content: Vec<u8>,
    pub(crate) places: usize,
    /// Whether the old text has fitted only without the spaces at the ends of lines.
    pub(crate) is_loose: bool,
}

/// `file` with `old` replaced by `new`. Line endings in both stand for the file's own.
pub(crate) fn replace(file: &[u8], old: &str, new: &str, all: bool) -> Result<Replaced, String> {
    let (unified, mut old, mut new) =
        (Unified::of(file), old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let is_utf8 = str::from_utf8(file).is_ok();
    if old.is_empty() || old == new {
        return Err("old_string must not be empty, and must differ from new_string".into());
    }
    if !is_utf8 && !new.is_ascii() {
        return Err(
            "the file is not UTF-8, so new_string must be ASCII; use a shell command instead"
                .into(),
        );
    }
    let mut starts = find(&unified, &old, all, is_utf8)?;
    let (places, is_loose) = (starts.len().max(1), starts.is_empty());
    if is_loose && let Some((start, found)) = find_loosely(&unified.bytes, &old) {
        (starts, new, old) = (vec![start], with_spaces_of(found, &new), found.into());
    }
    if starts.is_empty() {
        return Err(nearest::explain_miss(&String::from_utf8_lossy(&unified.bytes), &old, &new));
    }

    // What the two have in common is only context, and keeps its own bytes.
    let prefix =
        old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let (old_rest, new_rest) = (&old[prefix..], &new[prefix..]);
    let shared_end = old_rest.chars().rev().zip(new_rest.chars().rev()).take_while(|(a, b)| a == b);
    let suffix: usize = shared_end.map(|(a, _)| a.len_utf8()).sum();
    let inserted = &new_rest[..new_rest.len() - suffix];

    let (mut edited, mut copied) = (Vec::with_capacity(file.len()), 0);
    for start in starts {
        edited.extend(&file[copied..unified.in_file(start + prefix)]);
        let ending = if inserted.contains('\n') { unified.ending_at(start + prefix) } else { "\n" };
        edited.extend(inserted.replace('\n', ending).bytes());
        copied = unified.in_file(start + old.len() - suffix);
        if edited.len() as u64 > seam_fs::MAX_REWRITE_BYTES {
            return Err(format!("the file would grow past {} bytes", seam_fs::MAX_REWRITE_BYTES));
        }
    }
    edited.extend(&file[copied..]);
    Ok(Replaced { content: edited, places, is_loose })
}

fn trim_end(line: &str) -> &str {
    line.trim_end_matches([' ', '\t'])
}

/// The one place at which `old` fits but for spaces at the ends of lines, and the text there.
fn find_loosely<'a>(file: &'a [u8], old: &str) -> Option<(usize, &'a str)> {
    let lines = Vec::from_iter(old.split('\n').map(|line| regex::escape(trim_end(line))));
    let end = if trim_end(old) == old { "" } else { "[ \t]*(?m:$)" };
    let pattern = regex::Regex::new(&(lines.join("[ \t]*\n") + end))
        .ok()
        .filter(|_| !old.trim().is_empty())?;
    let mut found = pattern.find_iter(str::from_utf8(file).ok()?);
    found.next().filter(|_| found.next().is_none()).map(|only| (only.start(), only.as_str()))
}

/// `new`, in which each line that it keeps of `old` has the spaces that it has there.
fn with_spaces_of(old: &str, new: &str) -> String {
    let [old, mut new] = [old, new].map(|text| Vec::from_iter(text.split('\n')));
    let [bare_old, bare_new] = [&old, &new]
        .map(|lines| String::from_iter(lines.iter().flat_map(|line| [trim_end(line), "\n"])));
    let hunks = text::diff::Diff::of(bare_old.as_bytes(), bare_new.as_bytes()).hunks;
    let kept_old = (0..old.len()).filter(|at| hunks.iter().all(|hunk| !hunk.old.contains(at)));
    let kept_new = (0..new.len()).filter(|at| hunks.iter().all(|hunk| !hunk.new.contains(at)));
    kept_old.zip(kept_new).for_each(|(from, to)| new[to] = old[from]);
    new.join("\n")
}

fn find(unified: &Unified, old: &str, all: bool, is_utf8: bool) -> Result<Vec<usize>, String> {
    let (finder, bytes) = (Finder::new(old), &unified.bytes);
    // For one replacement, even an overlapping second match makes it ambiguous.
    let stride = if all { old.len() } else { 1 };
    let after = |start: &usize| Some(start + stride + finder.find(&bytes[start + stride..])?);
    let matches = std::iter::successors(finder.find(bytes), after);
    let starts: Vec<_> = matches.take(if all { usize::MAX } else { MAX_LINES_LISTED }).collect();
    if starts.len() > 1 && !all {
        let lines: Vec<_> =
            starts.iter().map(|start| unified.line_of(*start).to_string()).collect();
        let fix = "add lines around it to pick one, or set replace_all";
        return Err(format!(
            "old_string occurs more than once (lines {}); {fix}",
            lines.join(", ")
        ));
    }
    let may_split_a_character = |&start: &usize| {
        start > 0 && !bytes[start - 1].is_ascii() && bytes[start] >= FIRST_TRAIL_BYTE
    };
    if !is_utf8 && starts.iter().any(may_split_a_character) {
        return Err(
            "the file is not UTF-8, and old_string may start inside one of its characters".into()
        );
    }
    Ok(starts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn replace(file: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, String> {
        super::replace(file, old, new, all).map(|done| done.content)
    }

    #[test]
    fn new_lines_take_the_ending_of_their_neighbours() {
        let edit = |file: &[u8], old, new| replace(file, old, new, false).unwrap();
        assert_eq!(edit(b"a\r\nb\nc\r\nd", "a\nb\nc", "a\nB\nc"), b"a\r\nB\nc\r\nd");
        assert_eq!(edit(b"a\nb\r\nc", "c", "c\nd"), b"a\nb\r\nc\r\nd");
        assert_eq!(edit(b"a\r\nb\r\n", "\nb", ""), b"a\r\n");
    }

    #[test]
    fn a_doubtful_edit_is_refused() {
        assert!(replace(b"aaa", "aa", "b", false).unwrap_err().contains("more than once"));
        assert!(
            replace(b"\x95\x5c", "\\", "/", true)
                .unwrap_err()
                .contains("inside one of its characters")
        );
        assert!(replace(b"\xe9 x", "x", "é", false).unwrap_err().contains("must be ASCII"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_plain_replacement_under_either_ending(file in "[abé\n]{0,30}", old in "[abé\n]{1,3}", new in "[abèx\n]{0,4}") {
            prop_assume!(old != new);
            let crlf = |text: &str| text.replace('\n', "\r\n").into_bytes();
            let file = file + "\n";
            let expected = file.contains(&old).then(|| file.replace(&old, &new));
            prop_assert_eq!(replace(&crlf(&file), &old, &new, true).ok(), expected.as_deref().map(crlf));
            prop_assert_eq!(replace(file.as_bytes(), &old, &new, true).ok(), expected.map(String::into_bytes));
        }
    }
}
