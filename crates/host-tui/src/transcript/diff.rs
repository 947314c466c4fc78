//! Changes, in colour.

use seam_session::LineChange;

use crate::para::{ACCENT, BAD, BOLD, DIM, Fit, GOOD, PLAIN, Para};

/// Whether `text` has a unified diff in it.
pub(crate) fn is_diff(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("@@ -"))
}

/// Every line of a unified diff.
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

/// Its lines, with a mark between two hunks.
pub(super) fn lines(change: &LineChange) -> Vec<Para> {
    let line = |line: &str| {
        Some(match line.split_at_checked(1) {
            Some(("\\", _)) => return None,
            Some((sign @ "+", text)) => Para::new(format!("{sign} {}", text.trim_end()), GOOD),
            Some((sign @ "-", text)) => Para::new(format!("{sign} {}", text.trim_end()), BAD),
            Some((" ", text)) => Para::new(format!("  {}", text.trim_end()), DIM),
            _ => Para::new("  …", DIM),
        })
    };
    change.diff.lines().skip(1).filter_map(line).collect()
}
