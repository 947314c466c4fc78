//! Long pastes, each of which is shown as one label.

use std::sync::Arc;

const MAX_PLAIN_LINES: usize = 10;
const MAX_PLAIN_BYTES: usize = 1000;

/// Each label, and its text. Clones are cheap.
#[derive(Clone, Default)]
pub(crate) struct Pastes(Vec<(String, Arc<str>)>);

impl Pastes {
    /// What stands for `text` in the draft.
    pub(super) fn add(&mut self, text: &str) -> String {
        let (body, number) = (text.trim_end(), self.0.len() + 1);
        let label = match body.lines().count() {
            lines if lines > MAX_PLAIN_LINES => format!("[paste {number}: {lines} lines]"),
            _ if body.len() > MAX_PLAIN_BYTES => {
                format!("[paste {number}: {} characters]", body.chars().count())
            }
            _ => return text.into(),
        };
        self.0.push((label.clone(), body.into()));
        label + &text[body.len()..]
    }

    pub(crate) fn fold(&self, text: &str) -> String {
        self.0.iter().rev().fold(text.into(), |text, (label, body)| text.replace(&**body, label))
    }

    /// In one pass, since a paste can have the label of another in it.
    pub(crate) fn unfold(&self, mut draft: &str) -> String {
        let mut whole = String::new();
        while let Some((at, (label, body))) =
            self.0.iter().filter_map(|it| Some((draft.find(&it.0)?, it))).min_by_key(|it| it.0)
        {
            whole.extend([&draft[..at], body]);
            draft = &draft[at + label.len()..];
        }
        whole + draft
    }

    /// The length of the label that `text` ends with.
    pub(super) fn label_ending(&self, text: &str) -> Option<usize> {
        self.0.iter().find(|(label, _)| text.ends_with(label)).map(|(label, _)| label.len())
    }
}
