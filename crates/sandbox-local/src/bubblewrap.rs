//! bubblewrap, which some systems allow to make namespaces where other programs may not.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use kernel::Fault;
use launch::Launch;
use seam_sandbox::{Access, Confined, Rules};

use crate::backend::Backend;
use crate::layout;

pub(crate) struct Bubblewrap(PathBuf);

impl Bubblewrap {
    pub(crate) fn find(launch: &Launch) -> Result<Self, Fault> {
        let folders = std::env::split_paths(launch.var("PATH").unwrap_or_default());
        let mut candidates = folders.filter(|f| f.is_absolute()).map(|folder| folder.join("bwrap"));
        Ok(Self(candidates.find(|program| program.is_file()).ok_or("bwrap is not on PATH")?))
    }
}

impl Backend for Bubblewrap {
    fn has_private_tmp(&self) -> bool {
        true
    }

    fn confine(
        &self,
        program: &Path,
        cwd: &Path,
        rules: &Arc<Rules>,
        _: Option<crate::backend::Contact>,
    ) -> Result<Confined, Fault> {
        let mut command = Command::new(&self.0);
        let root = if rules.access("/".as_ref()) == Access::Write { "--bind" } else { "--ro-bind" };
        command.args(["--unshare-user", "--cap-drop", "ALL", root, "/", "/", "--dev", "/dev"]);
        command.args(rules.offline.then_some("--unshare-net"));
        let mut mounts = layout::with_tmp(rules, &mut Default::default())?;
        // It has a `/dev` of its own, and would follow a symlink rather than hold it in place.
        mounts.retain(|mount| !mount.path.is_symlink());
        mounts.retain(|mount| mount.access == Access::Write || !mount.path.starts_with("/dev"));
        for mount in layout::pins_first(&mounts) {
            match mount.access {
                _ if let layout::Source::Folder(folder) = &mount.source => {
                    command.arg("--bind").arg(folder)
                }
                Access::Write => command.arg("--bind").arg(&mount.path),
                Access::Read => command.arg("--ro-bind").arg(&mount.path),
                Access::Hidden if mount.is_folder() => command.arg("--tmpfs"),
                Access::Hidden => command.args(["--ro-bind", "/dev/null"]),
            }
            .arg(&mount.path);
        }
        for mount in
            mounts.iter().filter(|mount| mount.access == Access::Hidden && mount.is_folder())
        {
            command.arg("--remount-ro").arg(&mount.path);
        }
        command.arg("--chdir").arg(cwd).arg("--").arg(program);
        Ok(command.into())
    }
}
