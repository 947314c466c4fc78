//! What a call does, as far as its declaration tells.

use std::path::{Component, Path, PathBuf};

use seam_tools::Declaration;
use shell_parts::{Command, Part};

/// Programs that change every file that they are given.
const CHANGE_ALL: [&str; 9] =
    ["chmod", "chown", "mv", "rm", "rmdir", "tee", "touch", "truncate", "unlink"];
/// Programs that change the last.
const CHANGE_LAST: [&str; 4] = ["cp", "install", "ln", "rsync"];
/// Programs that show or edit files, and so tell nothing of whether the code works.
const INERT: [&str; 23] = [
    "awk", "cat", "cd", "echo", "export", "find", "git", "grep", "head", "let", "ls", "mkdir",
    "patch", "printf", "pwd", "rg", "sed", "set", "sleep", "tail", "test", "true", "wc",
];

#[derive(Clone)]
pub(super) struct Place {
    pub(super) workspace: PathBuf,
    pub(super) cwd: PathBuf,
}

impl Place {
    /// `name` from the workspace if it lies there, and else whole.
    fn locate(&self, name: &str) -> PathBuf {
        if name.starts_with('~') {
            return name.into();
        }
        let mut path = PathBuf::new();
        for step in self.cwd.join(name).components() {
            match step {
                Component::ParentDir => drop(path.pop()),
                step => path.push(step),
            }
        }
        path.strip_prefix(&self.workspace).map(Path::to_owned).unwrap_or(path)
    }
}

#[derive(Default)]
pub(super) struct Effects {
    /// Every word that could be a path.
    pub(super) named: Vec<PathBuf>,
    pub(super) written: Vec<PathBuf>,
    pub(super) commands: Vec<Command>,
    /// Whether it runs anything that could show an edit to be wrong.
    pub(super) exercises: bool,
}

impl Effects {
    pub(super) fn of(call: &Declaration, place: &Place) -> Self {
        let locate = |path: &PathBuf| place.locate(&path.to_string_lossy());
        let mut effects = Self {
            named: call.reads.iter().chain(&call.writes).map(locate).collect(),
            written: call.writes.iter().map(locate).collect(),
            ..Self::default()
        };
        if let Some(script) = &call.command {
            let cwd = call.cwd.clone().unwrap_or_else(|| place.cwd.clone());
            effects.add_script(script, Place { cwd, ..place.clone() });
        }
        effects
    }

    pub(super) fn edits_workspace(&self) -> bool {
        self.written.iter().any(|path| path.is_relative() && !path.starts_with("~"))
    }

    fn add_script(&mut self, script: &str, mut place: Place) {
        for part in shell_parts::parts_as_written(script) {
            match part {
                Part::Read(name) => self.named.extend(name.map(|name| place.locate(&name))),
                Part::Write(name) => self.written.extend(name.map(|name| place.locate(&name))),
                Part::Wrap(command) => self.commands.push(command),
                Part::Run(command) => {
                    self.add_words(&command.words(), &mut place);
                    self.commands.push(command);
                }
            }
        }
    }

    fn add_words(&mut self, words: &[Option<String>], place: &mut Place) {
        let Some((first, rest)) = words.split_first() else { return };
        let program = first.as_deref().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
        let (flags, operands): (Vec<&str>, Vec<&str>) =
            rest.iter().flatten().map(String::as_str).partition(|word| word.starts_with('-'));
        let is_in_place = |flag: &&str| {
            flag.starts_with("--in-place") || !flag.starts_with("--") && flag.contains('i')
        };
        let changed = match (program, &operands[..]) {
            ("sed" | "perl", [_, files @ ..]) if flags.iter().any(is_in_place) => Some(files),
            ("git", ["rm" | "mv", files @ ..]) => Some(files),
            (_, files) if CHANGE_ALL.contains(&program) => Some(files),
            (_, files) if CHANGE_LAST.contains(&program) => {
                let is_known = rest.last().is_some_and(Option::is_some);
                Some(&files[files.len().saturating_sub(is_known.into())..])
            }
            _ => None,
        };
        self.exercises |= changed.is_none() && !INERT.contains(&program) && !program.contains('=');
        self.written.extend(changed.into_iter().flatten().map(|name| place.locate(name)));
        self.named.extend(operands.iter().map(|name| place.locate(name)));
        if let ("cd", [folder]) = (program, &operands[..]) {
            place.cwd.push(folder);
        }
    }
}
