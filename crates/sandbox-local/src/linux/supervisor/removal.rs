//! Lets a command remove a placeholder, which then counts as made anew at once. Otherwise
//! `git clean -x` and `git stash --all` would fail over a folder that the project does not have.

use std::io;

use super::Supervisor;
use super::stopped::Stopped;

impl Supervisor {
    /// Answers `call` if it would remove one.
    pub(super) fn spares_placeholder(&self, call: &Stopped) -> bool {
        // A path that cannot be followed removes nothing, and the kernel says why.
        let is_spared = self.removes_placeholder(call).unwrap_or(false);
        if is_spared {
            call.answer(Ok(0));
        }
        is_spared
    }

    fn removes_placeholder(&self, call: &Stopped) -> io::Result<bool> {
        let path = match call.number() {
            libc::SYS_unlinkat => call.path_from(Some(0), 1)?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir => call.path(0)?,
            _ => return Ok(false),
        };
        // The name alone rules out nearly every folder, at no cost.
        let alike = path.parent().zip(path.file_name());
        let placeholders = self.view.emptied.lock();
        let alike = alike.filter(|(_, name)| placeholders.iter().any(|it| it.path.ends_with(name)));
        let Some((parent, name)) = alike else { return Ok(false) };
        let real = call.find(parent)?.1.join(name);
        Ok(placeholders.iter().any(|it| it.path == real))
    }
}
