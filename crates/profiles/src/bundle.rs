//! A bundle's folder: a patch, and perhaps a `package.json` and the files that they name.

use crate::layers::{self, PATCH_FILE};
use std::path::{Path, PathBuf};

use kernel::Fault;
use loader::{Catalog, Layer};
use serde_json::{Map, Value, json};

/// The name of a package's manifest.
pub const MANIFEST: &str = "package.json";
/// The name of a Claude Code plugin's manifest.
pub const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";

/// The file that an entry of a manifest's `exports` gives to Node.
fn target(export: &Value) -> Option<&str> {
    export.as_str().or_else(|| {
        [".", "node", "import", "default"].iter().find_map(|key| target(export.get(key)?))
    })
}

/// A bundle's or a plugin's folder.
pub struct Package<'a> {
    folder: &'a Path,
    manifest: Value,
    /// The manifest, if it is a Claude Code plugin. Its `package.json` is then that of its scripts.
    plugin: Option<Value>,
}

/// The folder's `package.json`; an empty object if it has none.
pub fn manifest(folder: &Path) -> Result<Value, String> {
    read_object(&folder.join(MANIFEST))
}

/// A JSON file; an empty object if there is none.
pub fn read_object(file: &Path) -> Result<Value, String> {
    let parse = |text: String| match text.as_str() {
        "" => Ok(Map::new()),
        text => Ok(serde_json::from_str(text::without_bom(text))?),
    };
    let keys = user_file::read(file).and_then(parse);
    keys.map(Value::Object).map_err(|error| format!("{}: {error}", file.display()))
}

/// `name` or `@scope/name`.
pub fn is_package_name(name: &str) -> bool {
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => crate::is_name(scope) && crate::is_name(name),
        None => crate::is_name(name),
    }
}

impl<'a> Package<'a> {
    /// Reads its manifest.
    pub fn open(folder: &'a Path) -> Result<Self, Fault> {
        if !folder.is_dir() {
            return Err(format!("there is no folder {}", folder.display()).into());
        }
        let file = folder.join(PLUGIN_MANIFEST);
        let (manifest, plugin) =
            (manifest(folder)?, file.exists().then(|| read_object(&file)).transpose()?);
        let has_patch = folder.join(PATCH_FILE).exists() || !manifest["dsh"].is_null();
        Ok(Self { folder, manifest, plugin: plugin.filter(|_| !has_patch) })
    }

    /// The name that it gives itself.
    pub fn name(&self) -> Option<&str> {
        self.plugin.as_ref().unwrap_or(&self.manifest)["name"].as_str()
    }

    /// Its patch file.
    pub fn patch(&self) -> Option<PathBuf> {
        let declared = self.file(self.manifest["dsh"]["bundle"]["patch"].as_str());
        declared.or(self.file(Some(PATCH_FILE)).filter(|file| file.exists()))
    }

    /// The file that a row of its name runs.
    pub fn module(&self) -> Option<PathBuf> {
        if self.plugin.is_some() {
            return None;
        }
        let declared = target(&self.manifest["exports"]).or(self.manifest["main"].as_str());
        self.file(declared).or(self.file(Some("index.js")).filter(|file| file.exists()))
    }

    /// What it adds to a profile that knows it as `name`.
    pub fn layer(&self, name: &str, is_bundle: bool, catalog: &Catalog) -> Result<Layer, Fault> {
        // A plugin for Node registers its own skills, and its AGENTS.md is for its developers.
        let has_parts = is_bundle
            && !self.module().is_some_and(|it| node_packages::needs_node(&it, Some(self.folder)));
        let parts = if has_parts { catalog.parts_of(name, self.folder)? } else { Vec::new() };
        let patch = self.patch().filter(|_| is_bundle);
        if is_bundle && patch.is_none() && parts.is_empty() {
            let places =
                "skills/, commands/, agents/, presets/, hooks/hooks.json, .mcp.json or AGENTS.md";
            return Err(format!(
                "it has no {PATCH_FILE}, no `dsh.bundle.patch` in a {MANIFEST}, and no {places}"
            )
            .into());
        }
        let mut layer = Layer::parse(
            &self.folder.to_string_lossy(),
            &json!([{ "insert": parts }]).to_string(),
        )?;
        if let Some(patch) = patch {
            layer = layer.then(
                layers::read(&patch)?.with_paths_in(patch.parent().unwrap_or(self.folder), catalog),
            );
        }
        let exports = self.manifest["exports"].as_object().into_iter().flatten();
        let parts = exports.filter_map(|(path, it)| {
            Some((format!("{name}/{}", path.strip_prefix("./")?), self.file(target(it))?))
        });
        let modules = self.module().map(|file| (name.to_owned(), file)).into_iter().chain(parts);
        Ok(layer.of_package(
            modules
                .map(|(name, file)| loader::Module { name, file, package: self.folder.into() })
                .collect(),
        ))
    }

    fn file(&self, name: Option<&str>) -> Option<PathBuf> {
        Some(self.folder.join(name?).components().collect())
    }
}
