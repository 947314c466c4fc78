//! Finds what has come to fit the user's wildcards since a command began.

use std::path::PathBuf;

use seam_sandbox::{Access, Wildcards};

use crate::denied::Denial;

#[derive(Debug)]
pub(crate) struct Search {
    pub(crate) denials: Vec<Denial>,
    pub(crate) secrets: Vec<Denial>,
    /// The exceptions to `secrets`.
    pub(crate) readable: Vec<Denial>,
}

impl Wildcards for Search {
    fn matches(&self) -> Result<Vec<(PathBuf, Access)>, String> {
        let mut found = Vec::new();
        for (denials, exceptions) in [(&self.denials, &[][..]), (&self.secrets, &self.readable)] {
            let is_excepted = |path: &PathBuf| exceptions.iter().any(|it| it.glob.is_match(path));
            for denial in denials {
                let paths = denial.matches()?.into_iter().filter(|it| !is_excepted(it));
                found.extend(paths.map(|path| (path, denial.access)));
            }
        }
        Ok(found)
    }
}
