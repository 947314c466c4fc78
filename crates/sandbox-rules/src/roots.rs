//! A writable folder stays where it was first found. One that lies inside another could be
//! swapped for a symlink by one command, and would open that link's target to the next.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct StaysPut(Mutex<HashMap<PathBuf, PathBuf>>);

impl StaysPut {
    /// Gives back `now`, the real path of `root`, unless that has been another.
    pub(crate) fn check(&self, root: &Path, now: PathBuf) -> Result<PathBuf, String> {
        if *self.0.lock().entry(root.into()).or_insert_with(|| now.clone()) == now {
            return Ok(now);
        }
        Err(format!("{} now leads elsewhere, so it is not writable", root.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_when_a_folder_becomes_a_link() {
        let (root, roots) = (Path::new("/app/out"), StaysPut::default());
        assert_eq!(roots.check(root, root.into()), Ok(root.into()));
        assert!(roots.check(root, "/".into()).unwrap_err().contains("leads elsewhere"));
    }
}
