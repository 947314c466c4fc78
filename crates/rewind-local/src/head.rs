//! Where git's `HEAD` stands. Files that came with another commit are not the turn's work.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use source_files::Git;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// `HEAD` if there is none.
    branch: String,
    commit: String,
}

impl Head {
    /// `None` outside a repository, and before its first commit.
    pub(crate) fn of(git: &Git, root: &Path) -> Option<Self> {
        let said = git.ask(root, &["rev-parse", "HEAD", "--abbrev-ref", "HEAD"])?;
        let said = String::from_utf8_lossy(&said);
        let (commit, branch) = said.trim_end().split_once('\n')?;
        Some(Self { branch: branch.into(), commit: commit.into() })
    }

    /// The files in which the two commits differ, from `root`; `None` if git cannot say.
    pub(crate) fn differences(
        &self,
        other: &Self,
        git: &Git,
        root: &Path,
    ) -> Option<BTreeSet<PathBuf>> {
        let list = ["diff-tree", "-r", "-z", "--name-only", "--relative", "--end-of-options"];
        let names = git.ask(root, &[&list[..], &[&self.commit, &other.commit]].concat())?;
        Some(names.split(|byte| *byte == 0).map(|name| OsStr::from_bytes(name).into()).collect())
    }
}

impl std::fmt::Display for Head {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let commit = text::head(&self.commit, 7);
        match &*self.branch {
            "HEAD" => write!(f, "the commit {commit}"),
            branch => write!(f, "the branch {branch} at {commit}"),
        }
    }
}
