//! What a remaining session needs is never deleted.

use std::path::Path;

use seam_history::Needs;

pub(crate) struct SparesTheNeeded;

impl SparesTheNeeded {
    const ID: &'static str = "session-retention/spares-the-needed";

    pub(crate) fn check(doomed: &Path, needed: &Needs) -> Result<(), String> {
        match needed.range(doomed.to_owned()..).next().filter(|(path, _)| path.starts_with(doomed))
        {
            Some((path, _)) => Err(format!("{}: {} is still needed", Self::ID, path.display())),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_on_a_folder_that_holds_a_needed_file() {
        let needed = Needs::from([("/a/b".into(), Default::default())]);
        assert_eq!(SparesTheNeeded::check("/a/c".as_ref(), &needed), Ok(()));
        assert!(
            SparesTheNeeded::check("/a".as_ref(), &needed)
                .unwrap_err()
                .starts_with(SparesTheNeeded::ID)
        );
    }
}
