//! Has the watchdog remove the forbidden files, which a command could make in the moment between
//! the death of dsh and its own.

use std::collections::HashSet;
use std::path::PathBuf;

use watchdog::{Leftover, Watched};

#[derive(Default)]
pub(crate) struct Forbidden {
    known: HashSet<PathBuf>,
    watched: Vec<Watched>,
}

impl Forbidden {
    pub(crate) fn add(&mut self, files: &[PathBuf]) -> std::io::Result<()> {
        let new = Vec::from_iter(files.iter().filter(|it| !self.known.contains(*it)).cloned());
        if !new.is_empty() {
            self.watched.push(Leftover::Files(new.clone()).watch()?);
            self.known.extend(new);
        }
        Ok(())
    }
}
