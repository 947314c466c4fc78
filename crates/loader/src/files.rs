//! Rows whose name is a file: scripts and programs, which one of the catalog's plugins runs.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use launch::Launch;

use crate::Catalog;
use crate::compose::Row;

/// A file of an installed package that rows can name.
#[derive(Debug, Clone)]
pub struct Module {
    /// What rows call it.
    pub name: String,
    /// The file.
    pub file: PathBuf,
    /// The package's folder.
    pub package: PathBuf,
}

/// A file as it was when a plan was made, so that saving it restarts its row.
#[derive(Clone, PartialEq)]
pub(crate) struct Stamp {
    pub(crate) path: PathBuf,
    changed: Option<(SystemTime, u64)>,
}

impl Catalog {
    /// The plugin that runs `row`'s file, if its name is one or stands for a package's `module`.
    pub(crate) fn runner(
        &self,
        row: &Row,
        module: Option<&Module>,
        launch: &Launch,
    ) -> Option<(&'static str, Stamp)> {
        let name = module.and_then(|it| it.file.to_str()).unwrap_or(&row.name);
        let name = name.strip_prefix("file://").unwrap_or(name);
        let is_path = ["./", "../", "/", "~/"].iter().any(|start| name.starts_with(start));
        let by_ending = |(ending, _): &&(&str, &str)| name.to_lowercase().ends_with(ending);
        let (_, plugin) = self
            .runners
            .iter()
            .find(by_ending)
            .filter(|(ending, _)| is_path || !ending.is_empty())?;
        let patch = std::path::absolute(&*row.set_by[0].file).ok()?;
        let path = match name.starts_with("~/") {
            true => launch.path(Path::new(name)),
            false => patch.parent()?.join(name).components().collect(),
        };
        let changed = path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
        let preferred =
            self.preference.and_then(|prefer| prefer(&path, module.map(|it| &*it.package)));
        Some((preferred.unwrap_or(plugin), Stamp { path, changed }))
    }
}
