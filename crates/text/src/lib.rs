//! Small, total functions over text that comes from users, models and tools.

pub mod diff;
mod folded;
mod invariant;
mod wildcard;

pub use wildcard::fits_wildcard;

pub use folded::{Ends, Folded};

use std::borrow::Cow;

/// The longest start of `text` that fits in `bytes`, cut between characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The longest end of `text` that fits in `bytes`, cut between characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `text` on one line, ending in `…` if it had to be cut to `bytes`.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let kept = head(text, bytes);
    let line = kept.split_whitespace().collect::<Vec<_>>().join(" ");
    if kept.len() < text.len() { line + "…" } else { line }
}

/// `text` without the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// `text` with its control characters spelled out, so that a terminal shows them and obeys none.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let spell = |c: char| if is_unsafe(c) { c.escape_default().collect() } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(spell).collect::<String>().into()
}

/// JSON text with each escaped half of a surrogate pair that stands alone replaced by U+FFFD.
/// JavaScript servers send those, and Rust strings cannot hold them.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(gap) = json.as_bytes().get(at..).and_then(|b| b.iter().position(|b| *b == b'\\'))
    {
        at += gap;
        at += match unit(at) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => 12,
            Some(0xD800..0xE000) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// ``; did you mean `x`?`` for the candidate most like `word`, or nothing if none is close.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|it| format!("; did you mean `{it}`?")).unwrap_or_default()
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = head(word, 200).to_lowercase();
    let likeness =
        |other: &str| strsim::normalized_damerau_levenshtein(&word, &other.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    let best = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((head("a😀b", 4), tail("a😀b", 4)), ("a", "b"));
        assert_eq!((head("a😀b", 99), tail("a😀b", 5)), ("a😀b", "😀b"));
        assert_eq!(excerpt("one\n two 😀", 10), "one two…");
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let json = r#"\ud83d\ude00 \ud83d \ude00 \\ud83d \é \ud83d"#;
        assert_eq!(mend_surrogates(json), r#"\ud83d\ude00 \ufffd \ufffd \\ud83d \é \ufffd"#);
        assert_eq!(mend_surrogates("\\"), "\\");
    }

    #[test]
    fn escape_sequences_are_shown_as_text() {
        assert_eq!(printable("a\x1b[2J\r\nb\rc\u{9b}"), "a\\u{1b}[2J\nb\\rc\\u{9b}");
    }

    #[test]
    fn only_a_close_candidate_is_suggested() {
        assert_eq!(
            did_you_mean("Tool-Bsah", ["tools", "tool-bash"]),
            "; did you mean `tool-bash`?"
        );
        assert_eq!(did_you_mean("zebra", ["tools"]), "");
    }
}
