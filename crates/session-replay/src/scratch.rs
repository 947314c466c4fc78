//! A replayed call can write nowhere but in the scratch folder, its own temp folder and the
//! download caches.

use std::path::Path;

use seam_sandbox::Confinement;

pub(crate) struct StaysInScratch;

impl StaysInScratch {
    pub(crate) fn check(to: &Confinement, scratch: &Path) -> Result<(), String> {
        let opens_more = !to.folders.is_empty() || !to.places.writable.is_empty();
        match to.is_confined() && to.workspace.starts_with(scratch) && !opens_more {
            true => Ok(()),
            false => Err("the sandbox opens more than the scratch copy; unset `workspaceRoot` and `writable`".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use seam_sandbox::Mode;

    use super::*;

    #[test]
    fn refuses_on_any_other_writable_folder() {
        let to = Confinement::new(Mode::WorkspaceWrite, "/scratch".into());
        assert_eq!(StaysInScratch::check(&to, "/scratch".as_ref()), Ok(()));
        assert!(StaysInScratch::check(&to, "/other".as_ref()).is_err());
        assert!(StaysInScratch::check(&Confinement::none(), "/".as_ref()).is_err());
    }
}
