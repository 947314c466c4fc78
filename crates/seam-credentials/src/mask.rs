//! Keeping the values of secrets from the model.

use std::borrow::Cow;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use seam_session::Session;

/// How the label begins that a mark has in place of the value. It ends at the next `]`.
pub const LABEL_START: &str = "[secret:";

const SECRET_WORDS: [&str; 10] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "AUTHORIZATION",
    "COOKIE",
    "WEBHOOK",
];
const SECRET_ENDINGS: [&str; 5] = ["_HEADERS", "_AUTH", "_PAT", "_PASS", "_PWD"];
/// These only look like the words above, and tools break without them.
const HARMLESS_WORDS: [&str; 9] = [
    "GIT_CONFIG_KEY_",
    "KEYBOARD",
    "KEYMAP",
    "KEYRING",
    "KEYTIMEOUT",
    "MAX_TOKENS",
    "MONKEY",
    "TOKENIZER",
    "COOKIECUTTER",
];

/// Whether a variable or a setting of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let rest =
        HARMLESS_WORDS.iter().fold(name.to_uppercase(), |name, word| name.replace(word, "_"));
    SECRET_WORDS.iter().any(|word| rest.contains(word))
        || SECRET_ENDINGS.iter().any(|end| rest.ends_with(end))
}

/// Knows which secrets a session's calls can come across.
pub trait Secrets: Send + Sync + 'static {
    /// Those that are known so far.
    fn mask(&self, session: &Session) -> Arc<Mask>;
}

impl kernel::Service for dyn Secrets {
    const KEY: &'static str = "secrets";
}

/// Texts that hold a secret, each with the mark that stands for it.
#[derive(Default)]
pub struct Mask {
    texts: Vec<String>,
    marks: Vec<String>,
    finder: Option<AhoCorasick>,
}

impl Mask {
    /// From pairs of a text and its mark. No text is empty.
    pub fn new(pairs: impl IntoIterator<Item = (String, String)>) -> Result<Self, kernel::Fault> {
        let (texts, marks): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&texts)?;
        Ok(Self { finder: (!texts.is_empty()).then_some(finder), texts, marks })
    }

    /// `bytes`, with a mark for each secret.
    pub fn hide<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let finder = self.finder.as_ref().filter(|finder| finder.is_match(bytes));
        finder.map_or(bytes.into(), |finder| finder.replace_all_bytes(bytes, &self.marks).into())
    }

    /// The same for text, in place.
    pub fn hide_in(&self, text: &mut String) {
        if let Cow::Owned(hidden) = self.hide(text.as_bytes()) {
            *text = String::from_utf8_lossy(&hidden).into();
        }
    }

    /// Takes what can be shown of a stream so far. What may be the start of a secret stays.
    pub fn drain(&self, stream: &mut Vec<u8>) -> Vec<u8> {
        let settled = self
            .finder
            .as_ref()
            .and_then(|it| it.find_iter(&**stream).last())
            .map_or(0, |it| it.end());
        let begun = |text: &String| {
            (1..text.len()).rfind(|n| stream[settled..].ends_with(&text.as_bytes()[..*n]))
        };
        let rest =
            stream.split_off(stream.len() - self.texts.iter().filter_map(begun).max().unwrap_or(0));
        self.hide(&std::mem::replace(stream, rest)).into()
    }

    /// Where the secrets are in `bytes`.
    pub fn places(&self, bytes: &[u8]) -> Vec<std::ops::Range<usize>> {
        self.finder.iter().flat_map(|it| it.find_iter(bytes)).map(|it| it.range()).collect()
    }

    /// Whether `label` stands for one of these secrets.
    pub fn has_label(&self, label: &str) -> bool {
        self.marks.iter().any(|mark| mark.contains(label))
    }

    /// Puts back into a file's `new` content the secrets that its `old` content had. Any other mark
    /// is refused, since it would be written in place of the value that the model means.
    pub fn restore(&self, old: &[u8], new: Vec<u8>) -> Result<Vec<u8>, kernel::Fault> {
        let Some(finder) = &self.finder else { return Ok(new) };
        let had = std::collections::HashSet::<usize>::from_iter(
            finder.find_iter(old).map(|it| it.pattern().as_usize()),
        );
        let marks =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.marks)?;
        let literal = Vec::from_iter(marks.find_iter(old).map(|it| it.pattern()));
        let (mut restored, mut stray) = (Vec::new(), None);
        marks.replace_all_with_bytes(&new, &mut restored, |found, mark, restored| {
            let is_secret = had.contains(&found.pattern().as_usize());
            restored.extend(if is_secret { self.texts[found.pattern()].as_bytes() } else { mark });
            stray = stray
                .or((!is_secret && !literal.contains(&found.pattern())).then_some(found.pattern()));
            true
        });
        let start = LABEL_START.as_bytes();
        let count = |bytes: &[u8]| bytes.windows(start.len()).filter(|it| *it == start).count();
        match stray {
            Some(at) => Err(format!(
                "{} stands for a secret that this file does not have; copy it with a command",
                self.marks[at]
            )
            .into()),
            None if !had.is_empty() && count(&restored) > count(old) => Err(
                "a `[secret:…]` mark has to be as a new read of the file shows it, with the text around \
                 it; change that text with a command that leaves the value alone, such as sed"
                    .into(),
            ),
            None => Ok(restored),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_a_stream_is_cut() {
        let mask = Mask::new([("abcab1".into(), "[secret:A]".into())]).unwrap();
        let text = b"x abcabcab1abcab1 ab";
        for cut in 0..text.len() {
            let (mut held, mut shown) = (Vec::new(), Vec::new());
            for piece in [&text[..cut], &text[cut..]] {
                held.extend(piece);
                shown.extend(mask.drain(&mut held));
            }
            assert_eq!([shown, held].concat(), b"x abc[secret:A][secret:A] ab");
        }
    }
}
