//! Compares texts line by line, in time that grows little faster than their length.

use std::fmt::Write;
use std::ops::Range;

use imara_diff::{Algorithm, InternedInput};

/// Lines of the old text, and those of the new that take their place. They count from 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// What goes.
    pub old: Range<usize>,
    /// What comes.
    pub new: Range<usize>,
}

/// Two texts, and where they differ.
pub struct Diff<'a> {
    /// The old text's lines, with their endings.
    pub old: Vec<&'a [u8]>,
    /// The new text's.
    pub new: Vec<&'a [u8]>,
    /// The differences, in order.
    pub hunks: Vec<Hunk>,
}

impl<'a> Diff<'a> {
    /// Compares `old` with `new`.
    pub fn of(old: &'a [u8], new: &'a [u8]) -> Self {
        let input = InternedInput::new(old, new);
        let mut diff = imara_diff::Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let wide = |range: Range<u32>| range.start as usize..range.end as usize;
        let hunks = diff.hunks().map(|it| Hunk { old: wide(it.before), new: wide(it.after) });
        let lines = |text: &'a [u8]| text.split_inclusive(|byte| *byte == b'\n').collect();
        Self { old: lines(old), new: lines(new), hunks: hunks.collect() }
    }

    /// How many lines come.
    pub fn added(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.new.len()).sum()
    }

    /// How many lines go.
    pub fn removed(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.old.len()).sum()
    }

    /// The hunks of a unified diff, each with `context` lines around it.
    pub fn unified(&self, context: usize) -> String {
        let mut patch = String::new();
        for near in self.hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context) {
            let (first, last) = (&near[0], &near[near.len() - 1]);
            let (above, below) =
                (context.min(first.old.start), context.min(self.old.len() - last.old.end));
            let old = first.old.start - above..last.old.end + below;
            let new = first.new.start - above..last.new.end + below;
            let _ = writeln!(patch, "@@ -{} +{} @@", position(&old), position(&new));
            let mut done = old.start;
            for hunk in near {
                print(&mut patch, ' ', &self.old[done..hunk.old.start]);
                print(&mut patch, '-', &self.old[hunk.old.clone()]);
                print(&mut patch, '+', &self.new[hunk.new.clone()]);
                done = hunk.old.end;
            }
            print(&mut patch, ' ', &self.old[done..old.end]);
        }
        patch
    }

    /// A unified diff between files of these names.
    pub fn patch(&self, old_name: &str, new_name: &str) -> String {
        format!("--- {}\n+++ {}\n{}", label(old_name), label(new_name), self.unified(3))
    }
}

fn label(name: &str) -> String {
    let needs_quotes = name.contains(['\n', '\t', '\r', '"', '\\']);
    if needs_quotes { format!("{name:?}") } else { name.into() }
}

fn position(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn print(patch: &mut String, sign: char, lines: &[&[u8]]) {
    for line in lines {
        patch.push(sign);
        patch.push_str(&String::from_utf8_lossy(line));
        if !line.ends_with(b"\n") {
            patch.push_str("\n\\ No newline at end of file\n");
        }
    }
}

/// `base` with the changes of both `ours` and `theirs`; `None` if two of them touch.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let sides = [Diff::of(base, ours), Diff::of(base, theirs)];
    let mut edits = Vec::from_iter(
        sides
            .iter()
            .flat_map(|side| side.hunks.iter().map(|it| (&it.old, &side.new[it.new.clone()]))),
    );
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].0.end >= pair[1].0.start) {
        return None;
    }
    let (base, mut merged, mut done) = (&sides[0].old, Vec::new(), 0);
    for (old, new) in edits {
        merged.extend(base[done..old.start].iter().chain(new).copied().flatten());
        done = old.end;
    }
    merged.extend(base[done..].concat());
    Some(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_has_positions_context_and_the_missing_newline() {
        let diff = Diff::of(b"1\n2\n3\n4\n5\n6", b"0\n1\n2\n3\n4\n5\nsix");
        let end = "\n\\ No newline at end of file\n";
        assert_eq!(
            diff.unified(1),
            format!("@@ -1 +1,2 @@\n+0\n 1\n@@ -5,2 +6,2 @@\n 5\n-6{end}+six{end}")
        );
        assert_eq!((diff.added(), diff.removed()), (2, 1));
        assert_eq!(Diff::of(b"", b"a\n").unified(3), "@@ -0,0 +1 @@\n+a\n");
    }

    #[test]
    fn changes_merge_unless_they_touch() {
        assert_eq!(merge(b"a\nb\nc\n", b"A\nb\nc\n", b"A\nb\nC\n").unwrap(), b"A\nb\nC\n");
        assert_eq!(merge(b"a\nb\nc\n", b"A\nb\nc\n", b"a\nB\nc\n"), None);
        assert_eq!(merge(b"a\n", b"a\nb\n", b"a\nc\n"), None);
    }
}
