//! What other sessions do in the same workspace, in any process. While a command of ours runs, the
//! time of a change cannot tell theirs from ours, so each session notes what its steps may change.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::authors::Claim;
use crate::version::hash;

const MAX_BYTES: u64 = 1024 * 1024;
const ANYTHING: &str = "*";

/// A file of lines `SESSION WHAT`. Both are digests, so that it tells nothing of a deleted session.
pub(crate) struct Neighbours {
    file: PathBuf,
    own: String,
    read: u64,
}

/// What the others may have changed.
#[derive(Default)]
pub(crate) struct Theirs(HashSet<String>);

fn digest(bytes: &[u8]) -> String {
    hash(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Neighbours {
    pub(crate) fn from_now(home: &Path, root: &Path, session: &str) -> Self {
        let file = home.join("snapshots/activity").join(digest(root.as_os_str().as_bytes()));
        Self {
            read: file.metadata().map_or(0, |it| it.len()),
            own: digest(session.as_bytes()),
            file,
        }
    }

    pub(crate) fn tell(&self, claim: &Claim) -> io::Result<()> {
        let files = claim.files.iter().map(|file| digest(file.as_os_str().as_bytes()));
        let lines = files
            .chain(claim.is_total.then(|| ANYTHING.into()))
            .map(|what| format!("{} {what}\n", self.own));
        match self.file.metadata() {
            Ok(it) if it.len() > MAX_BYTES => fs::remove_file(&self.file)?,
            Ok(_) => {}
            Err(_) => DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(self.file.parent().unwrap_or(&self.file))?,
        }
        File::options()
            .create(true)
            .append(true)
            .open(&self.file)?
            .write_all(String::from_iter(lines).as_bytes())
    }

    /// Since the last call.
    pub(crate) fn news(&mut self) -> io::Result<Theirs> {
        let (mut file, mut lines) = (File::open(&self.file)?, String::new());
        let start = file.seek(io::SeekFrom::Start(if file.metadata()?.len() < self.read {
            0
        } else {
            self.read
        }))?;
        self.read = start + file.read_to_string(&mut lines)? as u64;
        let theirs = lines
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(who, _)| *who != self.own);
        Ok(Theirs(theirs.map(|(_, what)| what.into()).collect()))
    }
}

impl Theirs {
    pub(crate) fn may_have_changed(&self, path: &Path) -> bool {
        !self.0.is_empty()
            && (self.0.contains(ANYTHING) || self.0.contains(&digest(path.as_os_str().as_bytes())))
    }
}
