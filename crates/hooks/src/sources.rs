//! Which files a row reads, and whether each is the user's own or needs their trust.

use std::path::{Path, PathBuf};

use trust::{CLAUDE_SETTINGS, CODEX_HOOKS, Guarded, Project};

use crate::file::Hook;
use crate::{Flavour, Runner, file};

#[derive(Default)]
pub(crate) struct Loaded {
    pub(crate) hooks: Vec<Hook>,
    pub(crate) project: PathBuf,
    /// Each file that has hooks, and how many.
    pub(crate) files: Vec<(PathBuf, usize)>,
    pub(crate) warnings: Vec<String>,
}

/// The usual row asks whether another has been told to read this file of the project.
pub(crate) struct FileTaken {
    project: PathBuf,
    file: PathBuf,
}

impl kernel::Event for FileTaken {
    const NAME: &'static str = "hooks/file-taken";
    type Mode = kernel::Bail;
    type Out = ();
}

impl Runner {
    /// This blocks.
    pub(crate) fn load(&self, workspace: &Path) -> Loaded {
        let project = Project::around(workspace, &self.launch.home);
        let mut loaded = Loaded { project: project.folder().into(), ..Loaded::default() };
        let mut paths = self.paths(project.folder());
        paths.dedup();
        if self.flavour == Flavour::Dsh && self.config.config_path.is_none() {
            let others = CLAUDE_SETTINGS
                .iter()
                .chain(&[CODEX_HOOKS])
                .map(|name| project.folder().join(name));
            let is_free = |file: &PathBuf| {
                !matches!(
                    self.ctx
                        .bail(&FileTaken { project: project.folder().into(), file: file.clone() }),
                    Ok(Some(()))
                )
            };
            paths.extend(others.filter(|file| file.exists()).filter(is_free));
        }
        for path in paths {
            // The agent can write in the project, whatever the path by which a file there is named.
            let name = path
                .strip_prefix(project.folder())
                .ok()
                .filter(|_| !path.starts_with(&self.launch.home));
            let mut warn = |problem| loaded.warnings.push(format!("{}: {problem}", path.display()));
            let has_settings = path.file_prefix().is_some_and(|prefix| prefix == "settings");
            let hooks = self.read(&project, &path, name, &mut warn).and_then(|text| match text {
                Some(text) => file::parse(&text, has_settings, &mut warn),
                None => Ok(Vec::new()),
            });
            let hooks = hooks.inspect(|all| {
                loaded.files.extend((!all.is_empty()).then(|| (path.clone(), all.len())))
            });
            let hooks = hooks.unwrap_or_else(|cause| {
                warn(format!("{cause}. While that is so, each tool call needs approval"));
                vec![Hook::broken(format!("{} cannot be used", path.display()))]
            });
            let bundle = self.config.plugin_root.as_deref().filter(|root| path.starts_with(root));
            for mut hook in hooks {
                (hook.is_confined, hook.is_codex) =
                    (name.is_some(), self.flavour == Flavour::Codex || path.ends_with(CODEX_HOOKS));
                if let (Some(bundle), Ok(script)) = (bundle, &mut hook.script) {
                    hook.is_confined |= !use_own_scripts(&mut script.command, bundle);
                }
                loaded.hooks.push(hook);
            }
        }
        self.in_use
            .lock()
            .insert(workspace.into(), loaded.files.iter().map(|(file, _)| file.clone()).collect());
        loaded
    }

    pub(crate) fn takes(&self, asked: &FileTaken) -> bool {
        self.paths(&asked.project).contains(&asked.file)
    }

    fn paths(&self, project: &Path) -> Vec<PathBuf> {
        let own = |path: &str| self.launch.path(&Path::new("~").join(path));
        match (&self.config.config_path, self.flavour) {
            (Some(path), _) if path.starts_with("~") => vec![self.launch.path(path)],
            (Some(path), _) => vec![project.join(path).components().collect()],
            (None, Flavour::Dsh) => {
                vec![self.launch.home.join("hooks.json"), project.join(trust::HOOKS)]
            }
            (None, Flavour::ClaudeCode) => vec![
                own(CLAUDE_SETTINGS[0]),
                project.join(CLAUDE_SETTINGS[0]),
                project.join(CLAUDE_SETTINGS[1]),
            ],
            (None, Flavour::Codex) => vec![own(CODEX_HOOKS), project.join(CODEX_HOOKS)],
        }
    }

    /// The text, unless there is none that applies. A project's file has a `name` in it.
    fn read(
        &self,
        project: &Project,
        path: &Path,
        name: Option<&Path>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Option<String>, String> {
        let found = match name {
            Some(name) => project.read_hooks(&name.to_string_lossy()),
            None if path.symlink_metadata().is_err() => Ok(Guarded::Absent),
            None if path.is_file() => user_file::read(path).map(Guarded::Text),
            None => return Err("it is no regular file; mend or remove it".into()),
        };
        let review = format!("review it with `dsh trust {}`", path.display());
        // A relative path names a file that only some projects have.
        let is_due = |path: &PathBuf| path.is_absolute() || path.starts_with("~");
        match found.map_err(|error| error.to_string())? {
            Guarded::Text(text) => return Ok(Some(text)),
            Guarded::Changed => {
                return Err(format!(
                    "it or a script that it names has changed since you trusted it; {review}"
                ));
            }
            Guarded::Absent
                if !path.exists() && self.config.config_path.as_ref().is_some_and(is_due) =>
            {
                return Err("there is no such file; correct `configPath`".into());
            }
            Guarded::Absent => {}
            Guarded::New => warn(format!("it is not trusted, so its hooks do not run; {review}")),
        }
        Ok(None)
    }
}

/// Points each script that `command` names by a relative path at the bundle's own. Returns whether
/// the bundle has all of them; any other is the project's.
fn use_own_scripts(command: &mut String, bundle: &Path) -> bool {
    let mut has_all = true;
    let anchor = |piece: &str| {
        let word = piece.trim_matches(|c: char| c.is_whitespace() || ";|&()'\"".contains(c));
        if word.starts_with(['/', '~'])
            || word.contains(['$', '"', '\'', '='])
            || !(word.starts_with("./") || trust::is_script(word))
        {
            return piece.to_owned();
        }
        has_all &= bundle.join(word).exists();
        let quote = piece
            .split(word)
            .next()
            .and_then(|before| before.chars().next_back())
            .filter(|c| "'\"".contains(*c));
        let quote = quote.map(String::from).unwrap_or_default();
        match bundle.join(word).exists() {
            true => {
                piece.replacen(word, &format!("{quote}\"$CLAUDE_PLUGIN_ROOT\"{quote}/{word}"), 1)
            }
            false => piece.into(),
        }
    };
    *command = command.split_inclusive([' ', '\t', '\n', ';', '|', '&', '(']).map(anchor).collect();
    has_all
}
