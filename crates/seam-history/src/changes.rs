//! [`Changes`] as text, alike in every host.

use std::fmt;

use crate::{Changes, RewindTo};

impl Changes {
    /// The diffs as one patch.
    pub fn patch(&self) -> String {
        self.files.iter().map(|file| &*file.diff).collect()
    }

    /// Whether any change may cost the user's own work.
    pub fn has_conflict(&self) -> bool {
        self.files.iter().any(|file| file.conflict.is_some())
    }

    /// A line for each thing that the patch does not cover.
    pub fn caveats(&self) -> String {
        let left = self.left_alone.iter().map(|path| format!("Left alone: {path}\n"));
        let unknown =
            |turn| format!("Turn {turn} has no snapshot, so its changes are not known.\n");
        left.chain(self.uncovered_turns.iter().map(unknown))
            .chain(self.notes.iter().map(|note| format!("{note}\n")))
            .collect()
    }

    /// What the user should read before agreeing to the rewind that would make these changes.
    pub fn preview(&self, to: RewindTo) -> String {
        format!("{}{}", self.listing(), self.outlook(to))
    }

    /// The part of that preview which is not about single files.
    pub fn outlook(&self, to: RewindTo) -> String {
        let mut text = self.caveats();
        if to.files && self.files.is_empty() {
            text += "No file has to change.\n";
        }
        if let Some(turn) = to.turn.filter(|_| to.conversation) {
            text += &format!("The conversation goes back to before turn {turn}.\n");
        }
        text
    }

    fn listing(&self) -> String {
        let line = |file: &crate::FileChange| {
            let conflict = file.conflict.as_ref().map(|why| format!("  CONFLICT: {why}"));
            format!(
                "{:7}{}{}\n",
                format!("{:?}", file.action),
                file.path,
                conflict.unwrap_or_default()
            )
        };
        self.patch() + &String::from_iter(self.files.iter().map(line))
    }
}

/// The patch, a line for each file, and the caveats.
impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.listing(), self.caveats())
    }
}
