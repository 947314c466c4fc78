//! A bundle's folder: a patch, and perhaps a `package.json` and the files that they name.

use crate::layers::{self, PATCH_FILE};
use std::path::{Path, PathBuf};

use kernel::Fault;
use loader::Layer;
use serde_json::{Map, Value};

/// The name of a package's manifest.
pub const MANIFEST: &str = "package.json";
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
}

/// The folder's `package.json`; an empty object if it has none.
pub fn manifest(folder: &Path) -> Result<Value, String> {
    let file = folder.join(MANIFEST);
    let parse = |text: String| match text.as_str() {
        "" => Ok(Map::new()),
        text => Ok(serde_json::from_str(text::without_bom(text))?),
    };
    let keys = user_file::read(&file).and_then(parse);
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
        Ok(Self { folder, manifest: manifest(folder)? })
    }

    /// The name that it gives itself.
    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }

    /// Its patch file.
    pub fn patch(&self) -> Option<PathBuf> {
        let declared = self.file(self.manifest["dsh"]["bundle"]["patch"].as_str());
        declared.or(self.file(Some(PATCH_FILE)).filter(|file| file.exists()))
    }

    /// The file that a row of its name runs.
    pub fn module(&self) -> Option<PathBuf> {
        let declared = target(&self.manifest["exports"]).or(self.manifest["main"].as_str());
        self.file(declared).or(self.file(Some("index.js")).filter(|file| file.exists()))
    }

    /// What it adds to a profile that knows it as `name`.
    pub fn layer(&self, name: &str, is_bundle: bool) -> Result<Layer, Fault> {
        let no_patch = || format!("it has no {PATCH_FILE}, nor `dsh.bundle.patch` in a {MANIFEST}");
        let layer = match is_bundle {
            true => layers::read(&self.patch().ok_or_else(no_patch)?)?,
            false => Layer::parse(name, "[]")?,
        };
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
