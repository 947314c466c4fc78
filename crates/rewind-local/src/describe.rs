//! A plan, for a person to read.

use std::path::Path;

use kernel::Fault;
use seam_history::{Action, Changes, FileChange};

use crate::objects::Objects;
use crate::plan::Plan;
use crate::version::{Kind, Version};

impl Plan {
    /// What carrying it out would change.
    pub(crate) fn effect(&self, objects: &Objects) -> Result<Changes, Fault> {
        let mut changes = self.describe(|path, now, wanted| {
            let conflict = self.conflicts.get(path).map(|conflict| (*conflict).into());
            Ok(FileChange { conflict, ..change(objects, path, now, wanted)? })
        })?;
        let by_commands = self.by_commands.iter().filter(|path| self.wanted.contains_key(*path));
        let lead = "These changed while a command ran, so they count as its work";
        changes.notes.extend(note(lead, by_commands));
        Ok(changes)
    }

    /// What the spans that it takes back have changed.
    pub(crate) fn cause(&self, objects: &Objects) -> Result<Changes, Fault> {
        self.describe(|path, now, wanted| change(objects, path, wanted, now))
    }

    fn describe(
        &self,
        each: impl Fn(&Path, Option<&Version>, Option<&Version>) -> Result<FileChange, Fault>,
    ) -> Result<Changes, Fault> {
        let files = self
            .wanted
            .iter()
            .map(|(path, wanted)| each(path, self.now.get(path), wanted.as_ref()));
        Ok(Changes {
            files: files.collect::<Result<_, _>>()?,
            left_alone: self.left_alone.iter().map(|path| path.display().to_string()).collect(),
            uncovered_turns: self.uncovered_turns.clone(),
            notes: (self.head_note.clone().into_iter())
                .chain(note("No snapshot has these, which were removed or moved", &self.lost))
                .chain(note("Someone else changed these during the turn", &self.by_others))
                .chain(note(
                    "These came from an ignored or outside place, and may be the only copy",
                    &self.moved_in,
                ))
                .collect(),
        })
    }
}

fn note<'a>(lead: &str, paths: impl IntoIterator<Item = &'a std::path::PathBuf>) -> Option<String> {
    const MAX_NAMES_BYTES: usize = 400;
    let names = Vec::from_iter(paths.into_iter().map(|path| path.to_string_lossy())).join(", ");
    (!names.is_empty()).then(|| format!("{lead}: {}", text::excerpt(&names, MAX_NAMES_BYTES)))
}

fn change(
    objects: &Objects,
    path: &Path,
    old: Option<&Version>,
    new: Option<&Version>,
) -> Result<FileChange, Fault> {
    let (name, mut diff) = (path.display().to_string(), String::new());
    let action = match (old, new) {
        (None, _) => Action::Add,
        (_, None) => Action::Remove,
        (Some(old), Some(new)) => {
            if old.mode != new.mode {
                diff += &format!(
                    "The mode of {name:?} changes from {:o} to {:o}\n",
                    old.mode, new.mode
                );
            }
            Action::Modify
        }
    };
    let label =
        |side, version: Option<_>| version.map_or("/dev/null".into(), |_| format!("{side}/{name}"));
    match (objects.text(path, old)?, objects.text(path, new)?) {
        (Some(before), Some(after)) if before == after => {}
        (Some(before), Some(after)) => {
            diff +=
                &text::diff::Diff::of(&before, &after).patch(&label("a", old), &label("b", new));
        }
        _ => diff += &format!("{name:?} differs, and is binary or too long to show\n"),
    }
    let path = if Kind::Folder.is(new.or(old)) { name + "/" } else { name };
    Ok(FileChange { path, action, diff, conflict: None })
}
