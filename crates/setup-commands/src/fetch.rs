//! Copies a bundle from where the user says. None of its code is run.

use profiles::layers::PATCH_FILE;
use std::fs;
use std::path::Path;
use std::process::Command;

use kernel::Fault;
use launch::Launch;

const NPM: &str = "npm:";
const MAX_FILES: u64 = 10_000;
const MAX_BYTES: u64 = 64 * 1024 * 1024;
const LEFT_OUT: [&str; 2] = [".git", "node_modules"];

pub(crate) struct Fetched {
    /// Its name, unless it gives itself one.
    pub(crate) name: String,
    /// An absolute path, a URL and a commit, or a package and its version.
    pub(crate) source: String,
}

/// Copies `source` to the new folder `to`. `scratch` is for a clone.
pub(crate) fn fetch(
    launch: &Launch,
    source: &str,
    scratch: &Path,
    to: &Path,
) -> Result<Fetched, Fault> {
    let named = source.strip_prefix("file://").or(source.strip_prefix("file:"));
    let is_remote =
        source.contains("://") || source.starts_with("git@") || source.starts_with("github:");
    if named.is_none() && is_remote {
        return clone(source, scratch, to);
    }
    let path = launch.path(named.unwrap_or(source).as_ref()).canonicalize();
    let (name, version) = package_and_version(source);
    if source.starts_with(NPM)
        || (path.is_err() && profiles::bundle::is_package_name(name) && !name.ends_with(".yml"))
    {
        let folder = node_packages::download(launch, name, version, scratch)?;
        copy(&folder, to, &mut (0, 0))?;
        let version =
            profiles::bundle::manifest(to)?["version"].as_str().unwrap_or(version).to_owned();
        return Ok(Fetched { name: name.into(), source: format!("{NPM}{name}@{version}") });
    }
    let path = path.map_err(|error| {
        format!("{source}: {error}; give a folder, a git URL or the name of a package on npm")
    })?;
    let path = match path.parent() {
        Some(folder) if path.ends_with(PATCH_FILE) => folder,
        _ => &path,
    };
    let name = if path.is_file() {
        fs::create_dir(to)?;
        fs::write(to.join(PATCH_FILE), user_file::read(path)?)?;
        path.file_stem()
    } else if to.ancestors().any(|above| above.canonicalize().is_ok_and(|above| above == path)) {
        return Err(
            format!("{source} holds the profile itself; give the bundle's own folder").into()
        );
    } else {
        copy(path, to, &mut (0, 0))?;
        path.file_name()
    };
    let name = name.unwrap_or_default().to_string_lossy().into();
    Ok(Fetched { name, source: format!("file:{}", path.display()) })
}

fn package_and_version(source: &str) -> (&str, &str) {
    let spec = source.strip_prefix(NPM).unwrap_or(source);
    spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((spec, "latest"))
}

/// A recorded source without its version or commit.
pub(crate) fn newest(source: &str) -> String {
    if let Some((name, marketplace)) = profiles::record::in_marketplace(source) {
        return format!("marketplace:{name}:{}", newest(marketplace));
    }
    match source {
        _ if source.starts_with(NPM) => format!("{NPM}{}", package_and_version(source).0),
        _ if source.starts_with("file:") => source.into(),
        _ => source.split('#').next().unwrap_or(source).into(),
    }
}

fn clone(source: &str, scratch: &Path, to: &Path) -> Result<Fetched, Fault> {
    let (address, revision) = source.split_once('#').unwrap_or((source, "HEAD"));
    let url = match address.strip_prefix("github:") {
        Some(repository) => format!("https://github.com/{repository}"),
        None => address.trim_start_matches("git+").into(),
    };
    git(scratch, &["clone", "--quiet", "--no-checkout", "--", &url, "clone"])?;
    let clone = scratch.join("clone");
    let resolve = |name: String| git(&clone, &["rev-parse", "--verify", "--end-of-options", &name]);
    let commit = resolve(format!("{revision}^{{commit}}"))
        .or_else(|_| resolve(format!("origin/{revision}^{{commit}}")))
        .map_err(|_| format!("the repository has no branch, tag or commit `{revision}`"))?;
    git(&clone, &["checkout", "--quiet", "--detach", &commit])?;
    copy(&clone, to, &mut (0, 0))?;
    let name = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    let source = format!("{}#{commit}", without_login(address));
    Ok(Fetched { name: name.trim_end_matches(".git").into(), source })
}

/// Over HTTP, what stands before the host can be a token.
fn without_login(url: &str) -> String {
    let parts = url.split_once("://").filter(|(scheme, _)| scheme.contains("http"));
    match parts.and_then(|(scheme, rest)| Some((scheme, rest.split_once('@')?))) {
        Some((scheme, (login, rest))) if !login.contains('/') => format!("{scheme}://{rest}"),
        _ => url.into(),
    }
}

pub(crate) fn git(folder: &Path, args: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    git.args(args).current_dir(folder).env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    // Inside one of git's hooks, these would point it at the user's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = git.output().map_err(|error| format!("cannot run git: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
        false => {
            Err(format!("git: {}", text::excerpt(&String::from_utf8_lossy(&output.stderr), 600)))
        }
    }
}

/// `used` counts the files and their bytes.
pub(crate) fn copy(from: &Path, to: &Path, used: &mut (u64, u64)) -> Result<(), Fault> {
    let blame = |path: &Path, error| format!("{}: {error}", path.display());
    fs::create_dir(to)?;
    for entry in from.read_dir().map_err(|error| blame(from, error))? {
        let entry = entry?;
        let (name, path, about) = (entry.file_name(), entry.path(), entry.metadata()?);
        if LEFT_OUT.iter().any(|left_out| name == *left_out) {
            continue;
        }
        *used = (used.0 + 1, used.1 + about.len());
        if used.0 > MAX_FILES || used.1 > MAX_BYTES {
            return Err(format!("a bundle may have {MAX_FILES} files and {MAX_BYTES} bytes").into());
        } else if about.is_dir() {
            copy(&path, &to.join(name), used)?;
        } else if about.is_file() {
            fs::copy(&path, to.join(name)).map_err(|error| blame(&path, error))?;
        } else {
            console::warn(format!("{} is left out, since it is no plain file", name.display()));
        }
    }
    Ok(())
}
