//! Keeps a view right while commands run in it. A mount covers only the file that was there when it
//! was made, so one that the user makes or replaces has to be covered anew.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use kernel::Ctx;
use seam_sandbox::{Access, Rules};

use super::emptied;
use super::mounts::Covers;
use super::views::{View, Warner};

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Guarded {
    /// What is hidden or protected, whether or not it is there.
    pub(super) covered: Vec<(PathBuf, Access)>,
    pub(super) forbidden: Vec<PathBuf>,
    /// By their git folders, since each file of a recursive removal looks for its own.
    pub(super) git_configs: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Guarded {
    pub(super) fn of(rules: &Rules) -> Self {
        let missing = rules.missing_secrets.iter().map(|path| (path, &Access::Hidden));
        let forbidden = HashSet::<&PathBuf>::from_iter(&rules.forbidden);
        let covered = rules.paths.iter().chain(missing).filter(|(path, access)| {
            **access != Access::Write && is_seen(rules, path) && !forbidden.contains(path)
        });
        let mut guarded = Self {
            covered: covered.map(|(path, access)| (path.clone(), *access)).collect(),
            forbidden: rules.forbidden.clone(),
            git_configs: HashMap::new(),
        };
        guarded.add_git_configs(rules.git_configs.iter().cloned());
        guarded
    }

    pub(super) fn add_git_configs(&mut self, configs: impl Iterator<Item = PathBuf>) {
        for config in configs {
            self.git_configs.entry(config.with_file_name("")).or_default().push(config);
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.covered.iter().map(|(path, _)| path).chain(&self.forbidden).map(PathBuf::as_path)
    }
}

/// Whether a command finds the real `path` there, which in `/tmp` it mostly does not.
pub(super) fn is_seen(rules: &Rules, path: &Path) -> bool {
    rules.tmp.as_ref().is_none_or(|tmp| {
        !path.starts_with("/tmp") || tmp.shared.iter().any(|entry| path.starts_with(entry))
    })
}

/// Answers the arrival of something at `path`, in the views that have commands and guard it.
pub(super) fn restore(views: &[&View], path: &Path, ctx: &Ctx) {
    let is_made = |file: &&PathBuf| file.starts_with(path) && file.symlink_metadata().is_ok();
    let made_in =
        |view: &&View| Vec::from_iter(view.guarded().forbidden.iter().filter(is_made).cloned());
    // It cannot be told which of them has made it, so each looks before any removes it.
    let made = Vec::from_iter(views.iter().map(made_in));
    let user = &mut Warner::new(ctx);
    for (view, made) in views.iter().zip(made) {
        let cause = match made.first() {
            Some(file) => format!("{} is protected; removed", file.display()),
            None => {
                match emptied::show_filled(view).and_then(|()| cover(view, &view.guarded().covered))
                {
                    Ok(()) => continue,
                    Err(error) => format!(
                        "{} has changed, and cannot be protected anew ({error})",
                        path.display()
                    ),
                }
            }
        };
        // Git could obey it while they are being ended, and until then they can make it again.
        view.stop_commands(&cause, user, || remove(&made));
        remove(&made);
    }
}

pub(super) fn cover(view: &View, paths: &[(PathBuf, Access)]) -> std::io::Result<()> {
    let covers = Covers::new(paths)?;
    view.enter(|| covers.renew())
}

fn remove(files: &[PathBuf]) {
    for file in files {
        // It may have gone already.
        let _ = fs::remove_file(file).or_else(|_| fs::remove_dir_all(file));
    }
}
