//! What a command inherits, and where its program is found.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use launch::Launch;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub(crate) struct Environment {
    /// Each with whether the user has asked to keep it.
    variables: Vec<(OsString, OsString, bool)>,
    /// `PATH` less its relative folders, through which a workspace could supply the shell.
    search_path: OsString,
}

impl Environment {
    pub(crate) fn of(launch: &Launch, keep: &[String]) -> Self {
        let folders = std::env::split_paths(launch.var("PATH").unwrap_or(DEFAULT_PATH));
        let inherit = |(name, value): (&OsString, &OsString)| {
            let is_kept = keep.iter().any(|kept| **kept == *name);
            (is_kept || !seam_credentials::is_secret_name(&name.to_string_lossy()))
                .then(|| (name.clone(), value.clone(), is_kept))
        };
        Self {
            variables: launch.env.iter().filter_map(inherit).collect(),
            search_path: std::env::join_paths(folders.filter(|folder| folder.is_absolute()))
                .unwrap_or_default(),
        }
    }

    pub(crate) fn variables(&self, withheld: &[String]) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let variables = self.variables.iter();
        variables
            .filter(|(name, _, is_kept)| *is_kept || withheld.iter().all(|other| **other != *name))
            .map(|(name, value, _)| (&**name, &**value))
    }

    pub(crate) fn find(&self, program: &str, cwd: &Path) -> Result<PathBuf, String> {
        which::which_in(program, Some(&self.search_path), cwd)
            .map_err(|_| format!("`{program}` is not on PATH; install it"))
    }
}
