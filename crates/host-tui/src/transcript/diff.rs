//! Changes, with their line numbers and in colour.

use seam_session::LineChange;

use super::highlight::Highlighter;
use crate::para::{ACCENT, BAD, BOLD, DIM, Fit, GOOD, PLAIN, Para};

/// Later lines have the colour of their sign alone, which is much faster.
const MAX_HIGHLIGHTED: usize = 1000;

/// Every line of a patch, as it is.
pub(crate) fn coloured(diff: &str) -> impl Iterator<Item = Para> {
    diff.split_terminator('\n').map(|line| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => BOLD,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            [b'@', b'@', ..] => ACCENT,
            _ => PLAIN,
        };
        Para::new(line, style).fit(Fit::Exact)
    })
}

/// The change that a call's arguments spell out.
pub(super) fn between(old: &str, new: &str) -> LineChange {
    let whole = |text: &str| String::from_iter(text.lines().flat_map(|line| [line, "\n"]));
    LineChange::of(&text::diff::Diff::of(whole(old).as_bytes(), whole(new).as_bytes()))
}

/// A unified diff without the lines before its first hunk, if it has one.
pub(crate) fn hunks(diff: &str) -> &str {
    if diff.starts_with("@@") { diff } else { &diff[diff.find("\n@@").map_or(0, |at| at + 1)..] }
}

/// Such as `+2 −1`; empty if the diff has no hunk.
pub(crate) fn counts(diff: &str) -> String {
    let count = |sign| hunks(diff).lines().filter(|line| line.starts_with(sign)).count();
    let change = LineChange { added: count('+'), removed: count('-'), diff: String::new() };
    if hunks(diff).starts_with("@@") { change.counts() } else { String::new() }
}

/// The hunks of the file `path`, or of the files that they name. A removed line has its old number.
pub(crate) fn numbered(hunks: &str, path: &str) -> Vec<Para> {
    let highlighter =
        |path: &str| Highlighter::new(path.rsplit(['.', '/']).next().unwrap_or_default());
    let (mut paras, mut code, mut path) = (Vec::new(), Highlighter::new(""), path);
    // The next old and new number, and how many old and new lines the hunk has left.
    let (mut next, mut left, mut is_first) = ([0, 0], [0, 0], true);
    for line in hunks.lines() {
        let (side, sign, style) = match line.as_bytes().first() {
            Some(b'+') if left[1] > 0 => (1..2, '+', GOOD),
            Some(b'-') if left[0] > 0 => (0..1, '-', BAD),
            Some(b' ') if left[0] > 0 && left[1] > 0 => (0..2, ' ', DIM),
            Some(b'\\') => continue,
            _ => {
                if let Some([old, new]) = ranges(line) {
                    (next, left, code) = ([old.0, new.0], [old.1, new.1], highlighter(path));
                    paras.extend((!std::mem::take(&mut is_first)).then(|| Para::new("   ⋮", DIM)));
                } else if let Some(name) = line.strip_prefix(" *** ") {
                    (path, is_first) = (name, true);
                    paras.push(Para::new(name, BOLD));
                } else {
                    paras.push(Para::new(line, DIM));
                }
                continue;
            }
        };
        let mut para = Para::new(format!("{:4} {sign} ", next[side.end - 1]), style).hanging();
        let coloured =
            (sign != '-' && paras.len() < MAX_HIGHLIGHTED).then(|| code.coloured(&line[1..]));
        para.append(
            coloured.flatten().unwrap_or_else(|| Para::new(&line[1..], PLAIN)).tinted(style),
        );
        paras.push(para.fit(Fit::Exact));
        side.for_each(|at| (next[at], left[at]) = (next[at].saturating_add(1), left[at] - 1));
    }
    paras
}

/// The first number and the count of the old and the new lines, from `@@ -1,2 +1,3 @@`.
fn ranges(line: &str) -> Option<[(usize, usize); 2]> {
    let (old, new) = line.strip_prefix("@@ -")?.split(" @@").next()?.split_once(" +")?;
    let range = |range: &str| {
        let (first, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((first.parse().ok()?, count.parse().ok()?))
    };
    Some([range(old)?, range(new)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::para::tests::shown;

    #[test]
    fn lines_have_their_numbers_even_if_they_look_like_headings() {
        let diff = "--- a/x\n+++ b/x\n@@ -9,2 +9,3 @@\n *** same\n--- old\n+++ new\n+more\n@@ -40 +41 @@\n-a\n+b\n";
        let wanted = [
            "   9   *** same",
            "  10 - -- old",
            "  10 + ++ new",
            "  11 + more",
            "   ⋮",
            "  40 - a",
            "  41 + b",
        ];
        assert_eq!(shown(&numbered(hunks(diff), "x"), 80), wanted);
        assert_eq!(counts(diff), "+3 −2");
    }
}
