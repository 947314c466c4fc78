//! npm, run in folders that hold nothing of a package's own, such as its `.npmrc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use launch::Launch;
use serde_json::{Map, Value, json};

use crate::runtime::pinned;

const FLAGS: [&str; 6] = [
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--legacy-peer-deps",
    "--no-update-notifier",
    "--loglevel=error",
];

pub(crate) fn npm(launch: &Launch, folder: &Path, args: &[&str]) -> Result<(), String> {
    let mut npm = Command::new("npm");
    npm.args(FLAGS)
        .arg("--prefix")
        .arg(folder)
        .args(args)
        .current_dir(folder)
        .env_clear()
        .envs(&launch.env);
    let output = npm
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot run npm ({error}); install Node with its npm"))?;
    match output.status.success() {
        true => Ok(()),
        false => Err(format!(
            "npm has failed: {}",
            text::excerpt(&String::from_utf8_lossy(&output.stderr), 600)
        )),
    }
}

pub(crate) fn manifest(folder: &Path) -> Value {
    let text = fs::read_to_string(folder.join("package.json")).unwrap_or_default();
    serde_json::from_str(text::without_bom(&text)).unwrap_or_default()
}

fn install(launch: &Launch, folder: &Path, wanted: &Value) -> Result<(), String> {
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(folder.join("package.json"), wanted.to_string()));
    written.map_err(|error| format!("{}: {error}", folder.display()))?;
    npm(launch, folder, &["install"])
}

/// Fetches the package `name` at a version, a range or a tag, and returns its folder in `scratch`.
pub fn download(
    launch: &Launch,
    name: &str,
    version: &str,
    scratch: &Path,
) -> Result<PathBuf, String> {
    let folder = scratch.join("download");
    install(launch, &folder, &json!({ "dependencies": { name: from_registry(name, version)? } }))?;
    Ok(folder.join("node_modules").join(name))
}

/// A git dependency would run its `prepare` script, and a path could name any folder.
fn from_registry<'a>(name: &str, range: &'a str) -> Result<&'a str, String> {
    match range.starts_with("npm:") || !(range.contains([':', '/']) || range.starts_with('.')) {
        true => Ok(range),
        false => Err(format!(
            "`{name}` is wanted from `{}`, and dsh installs only from a registry",
            text::excerpt(range, 100)
        )),
    }
}

/// Gives `package` its dependencies and their lock file. Of its peers it gets those that its server
/// half imports and the runtime lacks.
pub fn install_dependencies(
    launch: &Launch,
    package: &Path,
    module: &Path,
    scratch: &Path,
) -> Result<(), String> {
    let (own, imported) = (manifest(package), crate::imports::packages(module));
    let mut wanted = json!({});
    for (list, into) in [
        ("dependencies", "dependencies"),
        ("peerDependencies", "dependencies"),
        ("optionalDependencies", "optionalDependencies"),
    ] {
        for (name, range) in own[list].as_object().unwrap_or(&Map::new()) {
            if pinned(name).is_some() || (list == "peerDependencies" && !imported.contains(name)) {
                continue;
            }
            let harness = name
                .starts_with("@deepseek-ai/dsh-")
                .then(|| pinned("@deepseek-ai/dsh-tools"))
                .flatten();
            let range =
                harness.as_deref().filter(|_| list == "peerDependencies").or(range.as_str());
            wanted[into][name] = from_registry(name, range.unwrap_or("*"))?.into();
        }
    }
    if wanted == json!({}) {
        return Ok(());
    }
    let folder = scratch.join("dependencies");
    install(launch, &folder, &wanted)?;
    // A lock file that came with it would not describe what is installed.
    let mut made =
        ["node_modules", "package-lock.json"].into_iter().filter(|name| folder.join(name).exists());
    made.try_for_each(|name| fs::rename(folder.join(name), package.join(name)))
        .map_err(|error| error.to_string())
}
