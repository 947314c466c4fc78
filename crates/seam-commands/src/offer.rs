//! What a command gives the user to choose from, and to look through.

use serde::{Deserialize, Serialize};

/// A command that the user may go on with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NextCommand {
    /// The whole command.
    pub line: String,
    /// What it means, in a few words.
    pub note: String,
    /// Whether it would leave things as they are. A picker starts on this one.
    pub is_current: bool,
    /// What a picker asks before it runs the line.
    pub warning: Option<String>,
    /// A command that a picker runs afterwards.
    pub then: Option<String>,
    /// Whether it goes on in another session.
    pub leaves: bool,
}

impl NextCommand {
    /// See the fields.
    pub fn new(line: impl Into<String>, note: impl Into<String>) -> Self {
        Self { line: line.into(), note: note.into(), ..Self::default() }
    }

    /// Sets [`NextCommand::is_current`].
    pub fn current_if(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }

    /// The offers as plain text, one to a line.
    pub fn list(offers: &[Self], indent: &str) -> String {
        let line = |Self { line, note, .. }: &Self| match note.is_empty() {
            true => format!("{indent}{line}"),
            false => format!("{indent}{line}  # {note}"),
        };
        Vec::from_iter(offers.iter().map(line)).join("\n")
    }
}

/// Changes to files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeList {
    /// Each file.
    pub files: Vec<ChangedFile>,
    /// What there is to say besides.
    pub notes: String,
}

/// One file of a [`ChangeList`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// Its path.
    pub path: String,
    /// Whether it is new, removed or in conflict, in words.
    pub note: String,
    /// A unified diff, or a line that says why there is none.
    pub diff: String,
}
