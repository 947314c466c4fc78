//! Node, and the pinned packages of DeepSeek Harness that its plugins are written against.

use std::fs;
use std::path::PathBuf;

use launch::Launch;
use serde_json::Value;
use sha2::{Digest, Sha256};

const MANIFEST: &str = include_str!("../runtime/package.json");
const LOCK: &str = include_str!("../runtime/package-lock.json");

pub(crate) fn pinned(name: &str) -> Option<String> {
    serde_json::from_str::<Value>(MANIFEST).ok()?["dependencies"][name].as_str().map(Into::into)
}

/// The user's Node. The program that it runs checks the version.
pub fn node(launch: &Launch) -> Result<PathBuf, String> {
    let mut candidates = std::env::split_paths(launch.var("PATH").unwrap_or_default())
        .map(|folder| folder.join("node"));
    candidates
        .find(|it| it.is_absolute() && it.is_file())
        .ok_or("this plugin needs Node, and there is no `node` on PATH; install Node 22".into())
}

/// The folder with the pinned packages, in `$DSH_HOME/node-runtime`. If it is missing, `announce`
/// is called and it is installed.
pub fn runtime(launch: &Launch, announce: impl FnOnce(&str)) -> Result<PathBuf, String> {
    node(launch)?;
    let root = launch.home.join("node-runtime");
    let folder = root.join(String::from_iter(
        Sha256::digest(LOCK)[..8].iter().map(|byte| format!("{byte:02x}")),
    ));
    if folder.is_dir() {
        return Ok(folder);
    }
    announce("installing the packages that Node plugins need, with npm; that is done once");
    let blame = |error: std::io::Error| format!("{}: {error}", root.display());
    let draft =
        fs::create_dir_all(&root).and_then(|()| tempfile::tempdir_in(&root)).map_err(blame)?;
    for (name, content) in [("package.json", MANIFEST), ("package-lock.json", LOCK)] {
        fs::write(draft.path().join(name), content).map_err(blame)?;
    }
    crate::npm::npm(launch, draft.path(), &["ci", "--omit=optional"])?;
    // Another process may have been quicker.
    fs::rename(draft.path(), &folder)
        .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(blame(error)) })?;
    Ok(folder)
}
