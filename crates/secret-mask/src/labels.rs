//! Labels that come back from the model, which must never be taken for another value or for text.

use std::collections::HashMap;

use kernel::Fault;
use seam_credentials::{LABEL_START, Mask};
use seam_session::{Session, Surface};

pub(crate) fn is_part_of_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

/// Each label in `text`, with the text before it.
fn within(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices(LABEL_START).filter_map(|(at, _)| {
        let name = &text[at + LABEL_START.len()..];
        let end = name.find(|c| !is_part_of_name(c) && c != '#')?;
        let label = text.get(at..=at + LABEL_START.len() + end)?;
        (end > 0 && label.ends_with(']')).then_some((&text[..at], label))
    })
}

/// Fails if `command` has a label. One that is not known may be from an earlier run, or renamed.
pub(crate) fn refuse_in(command: &str, mask: &Mask) -> Result<(), Fault> {
    // As in Python's `text[secret:end]`.
    let is_indexed = |before: &str| before.ends_with(|c: char| c.is_alphanumeric() || c == ']');
    match within(command).find(|(before, label)| !is_indexed(before) || mask.has_label(label)) {
        Some((_, label)) => Err(format!(
            "the command did not run: {label} only stands for a secret, and the command would \
             take it for the value. Change the secret's file with a file tool, which keeps the \
             value, or have the command read the value from where it is stored. To search for \
             the label itself, escape its brackets"
        )
        .into()),
        None => Ok(()),
    }
}

/// For each name that earlier runs have had to number, the highest number. Values are numbered as
/// they are found, so to use those numbers again could give one to another value.
pub(crate) fn spent_numbers(session: &Session) -> HashMap<String, usize> {
    let mut spent = HashMap::<String, usize>::new();
    session.read(|now: &Surface| {
        for text in now.history().newest_first().map(|message| message.text()) {
            for (name, number) in within(&text).filter_map(|(_, label)| numbered(label)) {
                let highest = spent.entry(name.into()).or_default();
                *highest = number.max(*highest);
            }
        }
    });
    spent
}

fn numbered(label: &str) -> Option<(&str, usize)> {
    let (name, number) = label.strip_prefix(LABEL_START)?.strip_suffix(']')?.rsplit_once('#')?;
    Some((name, number.parse::<u16>().ok()?.into()))
}
