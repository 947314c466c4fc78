//! Lets a command remove a placeholder, which then counts as made anew at once. Otherwise
//! `git clean -x` and `git stash --all` would fail over a folder that the project does not have.

use super::Supervisor;
use super::makers::at;
use super::place::Place;
use super::stopped::Stopped;

impl Supervisor {
    /// Answers `call` if it would remove one.
    pub(super) fn spares_placeholder(&self, call: &Stopped) -> bool {
        let named = match call.number() {
            libc::SYS_unlinkat if call.argument(2) as i32 & libc::AT_REMOVEDIR != 0 => at(0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir => super::makers::plain(0),
            _ => return false,
        };
        let placeholders = self.view.emptied.lock();
        // A path that cannot be followed removes nothing, and the kernel says why.
        let is_spared = call.path(named).is_ok_and(|path| {
            // The name alone rules out nearly every folder, at no cost.
            let mut alike =
                placeholders.iter().filter(|it| it.path.file_name() == path.file_name());
            alike.any(|it| Place::of(call, &path).is_ok_and(|place| place.real == it.path))
        });
        if is_spared {
            call.answer(Ok(0));
        }
        is_spared
    }
}
