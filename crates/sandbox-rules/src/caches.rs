//! What commands may write besides the workspace: the download caches of the installed tools.

use std::path::PathBuf;

use launch::Launch;

use crate::real::RealPaths;
use crate::{lists, patterns};

pub(crate) struct Caches {
    /// The folders come first, and then the paths that are never made.
    paths: Vec<PathBuf>,
    folders: usize,
}

impl Caches {
    pub(crate) fn of(launch: &Launch) -> Self {
        let is_installed = |tool: &str| which::which_in(tool, launch.var("PATH"), "/").is_ok();
        let expand = |pattern: &&str| patterns::expand(pattern, launch).map(PathBuf::from);
        let in_use = lists::CACHES.iter().filter(|(tool, _)| is_installed(tool));
        let folders = in_use.flat_map(|(_, folders)| folders.iter().filter_map(expand));
        let mut paths = Vec::from_iter(folders.filter(|folder| folder.is_absolute()));
        let folders = paths.len();
        paths.extend(lists::COMMANDS_MAY_WRITE.iter().filter_map(expand));
        Self { paths, folders }
    }

    /// Its folders are made anew after such a command as `npm cache clean`.
    pub(crate) fn ready(&self, real: &mut RealPaths) -> &[PathBuf] {
        real.make_folders(&self.paths[..self.folders]);
        &self.paths
    }
}
