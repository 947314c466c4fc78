//! `--worktree`: a second checkout, on a branch of its own, for the session to work in.

use std::fs;
use std::path::PathBuf;

use kernel::Fault;
use launch::Launch;

use crate::fetch::git;

/// Makes the worktree `name`, or finds it again, and moves `launch` into it. An empty name gets one.
pub fn enter(launch: &mut Launch, name: &str) -> Result<(), Fault> {
    let name = match name {
        "" => jiff::Timestamp::now().strftime("%m%d-%H%M%S").to_string(),
        name if profiles::is_name(name) => name.into(),
        _ => return Err("a worktree's name is up to 64 letters, digits, `-`, `_` and `.`".into()),
    };
    let lacking = |cause| format!("--worktree needs a git repository with a commit ({cause})");
    git(&launch.cwd, &["rev-parse", "--verify", "HEAD"]).map_err(lacking)?;
    let (branch, below) =
        (format!("dsh/{name}"), git(&launch.cwd, &["rev-parse", "--show-prefix"])?);
    let listed = git(&launch.cwd, &["worktree", "list", "--porcelain"])?;
    let has_branch =
        |entry: &&str| entry.lines().any(|line| line == format!("branch refs/heads/{branch}"));
    let known = listed
        .split("\n\n")
        .find(has_branch)
        .and_then(|entry| entry.lines().next()?.strip_prefix("worktree "));
    let folder = match known {
        Some(folder) => PathBuf::from(folder),
        None => add(launch, &name, &branch)?,
    };
    let gone = |error| format!("{}: {error}; run `git worktree prune`", folder.display());
    let folder = folder.canonicalize().map_err(gone)?;
    launch.cwd =
        Some(folder.join(below)).filter(|it| it.is_dir()).unwrap_or(folder).components().collect();
    console::note(&format!(
        "dsh: working on the branch {branch}, in {}; --worktree={name} comes back here",
        launch.cwd.display()
    ));
    Ok(())
}

fn add(launch: &Launch, name: &str, branch: &str) -> Result<PathBuf, Fault> {
    let all = launch.home.join("worktrees");
    fs::create_dir_all(&all)?;
    let folder = tempfile::Builder::new().prefix(&format!("{name}-")).tempdir_in(all)?;
    let path = folder.path().to_string_lossy();
    match git(&launch.cwd, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]) {
        Ok(_) => git(&launch.cwd, &["worktree", "add", "--quiet", &path, branch])?,
        Err(_) => git(&launch.cwd, &["worktree", "add", "--quiet", "-b", branch, &path])?,
    };
    if !git(&launch.cwd, &["status", "--porcelain"])?.is_empty() {
        console::warn("the worktree has the last commit, and not your uncommitted changes");
    }
    Ok(folder.keep())
}
