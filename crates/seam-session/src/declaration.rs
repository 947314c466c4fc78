//! What a call does, as its tool says, and how it has ended. Policies and cards read these, so
//! none of them has to know a tool by its name.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The arguments that say the most about a call that names no subject, best first.
const SUBJECTS: [&str; 7] =
    ["file_path", "pattern", "path", "command", "url", "query", "description"];
const MAX_SUBJECT_BYTES: usize = 300;

/// What sort of work a call is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    /// It shows a file or a document.
    Read,
    /// It looks for something.
    Search,
    /// It creates or changes files.
    Edit,
    /// It runs a command.
    Run,
    /// It asks the web.
    Fetch,
    /// It runs a program that calls tools.
    Program,
    /// It gives work to another agent.
    Delegate,
    /// It keeps the checklist.
    Checklist,
    /// It asks the user.
    Ask,
    /// Anything else.
    #[default]
    #[serde(other)]
    Other,
}

/// What a call can change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    /// Nothing.
    ReadOnly,
    /// Only the session's own state, such as its checklist or its jobs.
    Session,
    /// Only what the session's sandbox allows at the time.
    Sandboxed,
    /// Anything.
    #[default]
    #[serde(other)]
    Unknown,
}

/// The arguments that a card shows in full. They are named, so that the log has them once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Body {
    /// A change of text.
    Change {
        /// The argument with the text that goes; `None` if the whole file is written.
        old: Option<String>,
        /// The argument with the text that comes.
        new: String,
    },
    /// Changes of several places, as lines that start with `+` and `-`.
    Patch {
        /// The argument.
        argument: String,
    },
    /// TypeScript or JavaScript.
    Script {
        /// The argument.
        argument: String,
    },
    /// Markdown.
    Markdown {
        /// The argument.
        argument: String,
    },
    /// Items with a `content` and a `status`.
    Checklist {
        /// The argument.
        argument: String,
    },
}

/// What one call does. A call that was logged without one has the default, which claims nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declaration {
    /// What sort of work it is.
    pub kind: ToolKind,
    /// What it can change.
    pub impact: Impact,
    /// What it is about, if its command or its arguments do not say that well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The bash command that it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The absolute folder that the command starts in; `None` in a shell that keeps its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
    /// The absolute paths that it reads or searches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<PathBuf>,
    /// The absolute paths that it creates or changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<PathBuf>,
    /// What its card shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
}

impl Declaration {
    /// A call that names no path and no command.
    pub fn new(kind: ToolKind, impact: Impact) -> Self {
        Self { kind, impact, ..Self::default() }
    }

    /// Says what the call is about.
    pub fn about(&mut self, subject: &str) {
        self.subject = Some(text::excerpt(subject, MAX_SUBJECT_BYTES));
    }

    /// What a call with these `arguments` is about; empty if nothing says.
    pub fn subject<'a>(&'a self, arguments: &'a Value) -> &'a str {
        let usual = || SUBJECTS.iter().find_map(|key| arguments[key].as_str());
        let first = || arguments.as_object()?.values().find_map(Value::as_str);
        let declared = self.subject.as_deref().or(self.command.as_deref());
        declared.or_else(usual).or_else(first).unwrap_or_default()
    }

    /// For a patch, its text.
    pub fn patch<'a>(&self, arguments: &'a Value) -> Option<&'a str> {
        let Some(Body::Patch { argument }) = &self.body else { return None };
        arguments[argument].as_str()
    }

    /// For a change of text: what goes, unless the whole file is written, and what comes.
    pub fn change<'a>(&self, arguments: &'a Value) -> Option<(Option<&'a str>, &'a str)> {
        let Some(Body::Change { old, new }) = &self.body else { return None };
        let text = |name: &String| arguments[name].as_str().unwrap_or_default();
        Some((old.as_ref().map(text), text(new)))
    }
}

/// What a call has done to the lines of a file that was there before.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineChange {
    /// How many have come.
    pub added: usize,
    /// How many have gone.
    pub removed: usize,
    /// The hunks of a unified diff. A long one is cut, and then ends in `…`.
    pub diff: String,
}

impl LineChange {
    const MAX_DIFF_BYTES: usize = 32 * 1024;

    /// The change that `diff` describes.
    pub fn of(diff: &text::diff::Diff) -> Self {
        Self::shown_as(diff.added(), diff.removed(), &diff.unified(2))
    }

    /// The changes of several files, each under its name.
    pub fn of_files(files: &[(String, Self)]) -> Self {
        let (added, removed) =
            files.iter().fold((0, 0), |sum, (_, it)| (sum.0 + it.added, sum.1 + it.removed));
        let whole =
            String::from_iter(files.iter().map(|(name, it)| format!(" *** {name}\n{}", it.diff)));
        Self::shown_as(added, removed, &whole)
    }

    fn shown_as(added: usize, removed: usize, whole: &str) -> Self {
        let cut = if whole.len() > Self::MAX_DIFF_BYTES { "\n…" } else { "" };
        let shown = format!("{}{cut}", text::head(whole, Self::MAX_DIFF_BYTES));
        Self { added, removed, diff: shown }
    }

    /// Such as `+2 −653`.
    pub fn counts(&self) -> String {
        format!("+{} −{}", self.added, self.removed)
    }
}

/// How a call has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallStatus {
    /// It has done its work.
    Completed,
    /// Its work goes on as a job or a subagent.
    Background,
    /// A policy or a person has kept it from running, or withheld its result.
    Refused,
    /// The turn was stopped first.
    Cancelled,
    /// It has failed, or its command has.
    #[serde(other)]
    Failed,
}

impl CallStatus {
    /// Whether the call has not done what it was asked to.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Completed | Self::Background)
    }
}
