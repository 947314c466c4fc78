//! Makes the relative paths in a bundle's rows the bundle's own, so that no file of a project can
//! take the place of one of its programs.

use std::path::Path;

use serde_json::Value;

use crate::catalog::Catalog;
use crate::layer::{Layer, Patch};

/// The settings that name a program, or a file that is part of the set-up. Others, such as a
/// sandbox's paths, are about the workspace.
const PATH_KEYS: [&str; 8] = [
    "command",
    "args",
    "cwd",
    "file",
    "configPath",
    "pluginRoot",
    "customSkillDirs",
    "runnerCommand",
];

impl Layer {
    /// The same layer, with its paths starting at `folder`. A script's config is its own affair.
    pub fn with_paths_in(mut self, folder: &Path, catalog: &Catalog) -> Self {
        for patch in &mut self.patches {
            let rows = match patch {
                Patch::Insert { rows, .. } => &mut rows[..],
                Patch::Change(fields) => std::slice::from_mut(&mut **fields),
            };
            let is_built_in = |name: &String| catalog.get(catalog.canonical(name)).is_some();
            for fields in rows
                .iter_mut()
                .filter(|it| it.group == Some(true) || it.name.as_ref().is_none_or(is_built_in))
            {
                for config in [&mut fields.config, &mut fields.merge].into_iter().flatten() {
                    anchor(config, folder, false);
                }
            }
        }
        self
    }
}

fn anchor(value: &mut Value, folder: &Path, is_path: bool) {
    match value {
        Value::String(text) if is_path => {
            if let Some(own) = user_file::own_path(folder, text) {
                *text = own;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| anchor(item, folder, is_path)),
        Value::Object(keys) => keys
            .iter_mut()
            .for_each(|(key, item)| anchor(item, folder, PATH_KEYS.contains(&&**key))),
        _ => {}
    }
}
