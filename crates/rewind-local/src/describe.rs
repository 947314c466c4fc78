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
        self.describe(|path, now, wanted| {
            let conflict = self.conflicts.get(path).map(|conflict| (*conflict).into());
            Ok(FileChange { conflict, ..change(objects, path, now, wanted)? })
        })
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
        })
    }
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
            let mut options = diffy::DiffOptions::new();
            options.set_original_filename(label("a", old)).set_modified_filename(label("b", new));
            let [before, after] = [&before, &after].map(|text| String::from_utf8_lossy(text));
            diff += &options.create_patch(&before, &after).to_string();
        }
        _ => diff += &format!("{name:?} differs, and is binary or too long to show\n"),
    }
    let path = if Kind::Folder.is(new.or(old)) { name + "/" } else { name };
    Ok(FileChange { path, action, diff, conflict: None })
}
