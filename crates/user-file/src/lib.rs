//! Small text files that both dsh and its user change. These functions block.

mod invariant;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

/// The size of the largest file.
pub const MAX_BYTES: u64 = 256 * 1024;

/// Who may read a file after it is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Its owner alone.
    Owner,
    /// Whoever could before; for a new file, its owner alone.
    AsBefore,
}

/// The file's text; empty if there is no file.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => 0,
        file => file?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?,
    };
    within_limit(&bytes)?;
    String::from_utf8(bytes).map_err(|_| io::Error::other("save it as UTF-8"))
}

/// Replaces the file's text with what `change` makes of it, unless that fails. Other updates
/// wait their turn, a crash leaves the old or the new text whole, and a symlink stays.
pub fn update(
    path: &Path,
    readers: Readers,
    change: impl FnOnce(&str) -> io::Result<String>,
) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    // The folder is locked, since the file is replaced and a lock file would be left behind.
    let lock = File::open(folder)?;
    lock.lock()?;
    let text = change(&read(&path)?)?;
    within_limit(text.as_bytes())?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let (Readers::AsBefore, Ok(old)) = (readers, path.metadata()) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    lock.sync_all()
}

/// The path in a bundle's `folder` that `word` stands for: any that starts with `./` or `../`, and
/// any other that is a file there. `.` and `./` alone are the project.
pub fn own_path(folder: &Path, word: &str) -> Option<String> {
    let is_written_as_path = (word.starts_with("./") && word != "./") || word.starts_with("../");
    let path = folder.join(word.trim_start_matches("./"));
    (is_written_as_path || (!word.starts_with('/') && path.is_file()))
        .then(|| path.to_string_lossy().into())
}

fn within_limit(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it may have at most {MAX_BYTES} bytes")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_update_is_lost_and_a_symlink_stays() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        fs::write(&real, "").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        std::thread::scope(|threads| {
            for path in [&real, &link].repeat(8) {
                threads.spawn(move || {
                    update(path, Readers::AsBefore, |old| Ok(format!("{old}x"))).unwrap()
                });
            }
        });
        assert_eq!((read(&real).unwrap().len(), link.is_symlink()), (16, true));
    }
}
