//! What the file tools may touch. They run inside dsh, so they check for themselves.

use std::ffi::OsStr;
use std::path::Path;

use seam_fs::FsError;
use seam_sandbox::{Access, Confinement, Rules};

/// What git would run or obey, in any repository, however new.
const GIT_CONTROLS: [&str; 6] =
    ["worktrees", "hooks", "config", "config.worktree", "commondir", "modules"];

pub(crate) struct Limits {
    pub(crate) rules: Rules,
    pub(crate) within: Confinement,
}

impl Limits {
    pub(crate) fn access(&self, real: &Path) -> Access {
        match self.rules.access(real) {
            any if !self.within.is_confined() => any,
            _ if shows_a_process(real) => Access::Hidden,
            Access::Write if controls_git(real) => Access::Read,
            access => access,
        }
    }

    pub(crate) fn check_read(&self, path: &Path, real: &Path) -> Result<(), FsError> {
        match self.access(real) {
            Access::Hidden => Err(FsError::Secret(path.into(), self.within.secret_denial())),
            _ => Ok(()),
        }
    }
}

/// `/proc/<id>` has a process's environment and memory, and to dsh its own are open.
fn shows_a_process(real: &Path) -> bool {
    let first = real.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next());
    first.and_then(OsStr::to_str).is_some_and(|name| name.parse::<u32>().is_ok())
}

fn controls_git(real: &Path) -> bool {
    let next = real.iter().skip(1).map(Some).chain([None]);
    let is_control = |name: &OsStr| GIT_CONTROLS.iter().any(|it| name.eq_ignore_ascii_case(it));
    real.iter()
        .zip(next)
        .any(|(name, next)| name.eq_ignore_ascii_case(".git") && next.is_none_or(is_control))
}
