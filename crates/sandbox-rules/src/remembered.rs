//! The repositories that earlier runs have found to be the user's. A command cannot remove one, but
//! it can make one look like a fixture, or close a folder above it. Each has a file of its own, so
//! that several runs need no lock.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use sha2::{Digest, Sha256};

use crate::closed;
use crate::search::Found;

const FOLDER: &str = "repositories-v1";
const MAX_RECORD_BYTES: u64 = 8192;

/// Those in one project.
pub(crate) struct Remembered {
    folder: PathBuf,
    known: BTreeSet<Found>,
}

impl Remembered {
    pub(crate) fn of(home: &Path, project: &Path) -> Self {
        let folder = home.join(FOLDER);
        let own = records(&folder).filter(|it| it.found.path().starts_with(project));
        Self { known: own.filter(Record::holds).map(|it| it.found).collect(), folder }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn has(&self, found: &Found) -> bool {
        self.known.contains(found)
    }

    pub(crate) fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = Found> {
        self.known.iter().filter(move |it| it.path().starts_with(folder)).cloned()
    }

    /// If any of them is new, it also forgets those that are gone, in whatever project.
    pub(crate) fn add(&self, found: &BTreeSet<Found>) -> io::Result<()> {
        let new = Vec::from_iter(found.iter().filter(|it| !self.has(it)).filter_map(text));
        if new.is_empty() {
            return Ok(());
        }
        for gone in records(&self.folder).filter(|it| !it.holds()) {
            // Another run may have removed it.
            let _ = fs::remove_file(gone.file);
        }
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        new.iter().try_for_each(|text| {
            let name = String::from_iter(Sha256::digest(text).iter().map(|it| format!("{it:02x}")));
            fs::write(self.folder.join(name), text)
        })
    }
}

struct Record {
    file: PathBuf,
    text: Vec<u8>,
    found: Found,
}

impl Record {
    fn read(file: PathBuf) -> Option<Self> {
        file.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_RECORD_BYTES)?;
        let text = fs::read(&file).ok()?;
        let mut parts = text.splitn(3, |byte| *byte == b' ');
        let (kind, path) = (parts.next()?, OsStr::from_bytes(parts.nth(1)?).into());
        let found = match kind {
            b"tree" => Found::Tree(path),
            b"bare" => Found::Bare(path),
            _ => return None,
        };
        Some(Self { file, text, found })
    }

    /// Whether that very repository may still be there.
    fn holds(&self) -> bool {
        match self.found.origin().symlink_metadata() {
            Ok(_) => text(&self.found).is_some_and(|it| it == self.text),
            Err(error) => closed::is_refusal(&error),
        }
    }
}

fn records(folder: &Path) -> impl Iterator<Item = Record> {
    folder.read_dir().into_iter().flatten().flatten().filter_map(|it| Record::read(it.path()))
}

/// Its kind, when it was made, and its path.
fn text(found: &Found) -> Option<Vec<u8>> {
    let kind = match found {
        Found::Tree(_) => "tree",
        Found::Bare(_) => "bare",
        Found::Closed(_) | Found::TooLarge(_) => return None,
    };
    let made = found.made().and_then(|it| it.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let start = format!("{kind} {} ", made.as_nanos());
    Some([start.as_bytes(), found.path().as_os_str().as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_version_1_is_read_and_goes_with_its_repository() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        for folder in ["repositories-v1", "a hub", "app/.git"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        let (hub, app) = (Found::Bare(at("a hub")), Found::Tree(at("app")));
        let made = hub.made().map_or(0, |it| it.duration_since(UNIX_EPOCH).unwrap().as_nanos());
        let record = include_str!("../fixtures/repository-v1")
            .replace("1798761600000000000", &made.to_string())
            .replace("/srv/app", scratch.path().to_str().unwrap());
        fs::write(at("repositories-v1/record"), record).unwrap();
        let known = || Remembered::of(scratch.path(), scratch.path());
        assert!(known().has(&hub) && !known().has(&app));

        fs::remove_dir(at("a hub")).unwrap();
        known().add(&[app.clone()].into()).unwrap();
        assert!(known().has(&app));
        assert_eq!(at("repositories-v1").read_dir().unwrap().count(), 1);
    }
}
