//! From a configured path to the paths that it stands for.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobMatcher};
use launch::Launch;
use seam_sandbox::Access;

use crate::closed;
use crate::denied::Denial;
use crate::lists::DEFAULTS;
use crate::real::RealPaths;

/// `pattern` with `~` and its variables replaced; `None` if one is unset.
pub(crate) fn expand(pattern: &str, launch: &Launch) -> Option<String> {
    let variable = |name: &str| match name {
        "DSH_HOME" => Some(launch.home.to_string_lossy().into_owned()),
        "UID" => Some(rustix::process::getuid().as_raw().to_string()),
        _ => launch
            .var(name)
            .map(String::from)
            .or_else(|| expand(DEFAULTS.iter().find(|(known, _)| *known == name)?.1, launch)),
    };
    let home = || launch.var("HOME");
    let expanded =
        shellexpand::full_with_context(pattern, home, |name| variable(name).map(Some).ok_or(()));
    expanded.ok().filter(|path| !path.starts_with('~')).map(String::from)
}

/// A path whose variables are replaced, and whose last part may be a glob.
pub(crate) struct Pattern {
    text: String,
    glob: Option<Glob>,
    /// It is slow to compile, and most folders that have a glob are missing.
    matcher: OnceLock<GlobMatcher>,
}

impl Pattern {
    pub(crate) fn new(text: String) -> Self {
        let last = text.rsplit('/').next().filter(|last| last.contains(['*', '?', '[', '{']));
        let glob = last.and_then(|last| Glob::new(last).ok());
        Self { text, glob, matcher: OnceLock::new() }
    }

    pub(crate) fn has_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// The rule that would leave its paths `access`.
    pub(crate) fn denial(
        &self,
        workspace: &Path,
        access: Access,
        real: &mut RealPaths,
    ) -> Option<Denial> {
        let path = workspace.join(&self.text);
        match &self.glob {
            Some(glob) => Denial::new(path.parent()?.into(), &[glob.glob()], access, real),
            None => Denial::new(path, &[], access, real),
        }
    }

    /// The path that it names, or those that its glob matches, or else the folder that is closed.
    pub(crate) fn paths(
        &self,
        workspace: &Path,
        real: &mut RealPaths,
    ) -> Result<Vec<PathBuf>, PathBuf> {
        let path = workspace.join(&self.text);
        let (Some(glob), Some(folder)) = (&self.glob, path.parent()) else { return Ok(vec![path]) };
        let Some(folder) = real.of(folder) else { return Ok(Vec::new()) };
        let glob = self.matcher.get_or_init(|| glob.compile_matcher()).clone();
        real.looks.at(&folder, move |folder| {
            let names = closed::list(folder)?.map(|it| it.name);
            Ok(names.filter(|it| glob.is_match(it)).map(|it| folder.join(it)).collect())
        })
    }
}
