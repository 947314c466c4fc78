//! Changes files. Each is replaced whole, and never through a link or inside a `.git`.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use kernel::Fault;

use crate::objects::Objects;
use crate::version::{Kind, Version, Wanted};

pub(crate) fn apply(objects: &Objects, root: &Path, wanted: &Wanted) -> Result<(), Fault> {
    let failed = |path: &Path, fault: Fault| {
        format!("cannot restore {}: {fault}", root.join(path).display())
    };
    for (path, version) in wanted.iter().rev() {
        clear(root, path, version.as_ref()).map_err(|error| failed(path, error.into()))?;
    }
    let kept = || wanted.iter().filter_map(|(path, version)| Some((path, version.as_ref()?)));
    for (path, version) in kept() {
        put(objects, root, path, version).map_err(|fault| failed(path, fault))?;
    }
    // Last, since a folder's mode may forbid filling it.
    for (path, folder) in kept().rev().filter(|(_, version)| Kind::Folder.is(Some(version))) {
        fs::set_permissions(root.join(path), Permissions::from_mode(folder.mode))
            .map_err(|error| failed(path, error.into()))?;
    }
    Ok(())
}

/// The absolute path, once it is known to lie plainly below `root`.
fn locate(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let is_plain =
        path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
    match is_plain
        && !path.ancestors().skip(1).any(|above| above != "" && root.join(above).is_symlink())
    {
        true => Ok(root.join(path)),
        false => Err(io::Error::other("it lies behind a link or outside the workspace")),
    }
}

/// Removes what is at `path`, unless `wanted` can simply take its place.
fn clear(root: &Path, path: &Path, wanted: Option<&Version>) -> io::Result<()> {
    // What lies behind a link that is itself being replaced is not there to be removed.
    let Ok(path) = locate(root, path) else { return Ok(()) };
    match path.symlink_metadata() {
        Ok(there) if there.is_dir() && Kind::Folder.is(wanted) => Ok(()),
        Ok(there) if there.is_dir() => match fs::remove_dir(path) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed,
        },
        Ok(_) if !Kind::File.is(wanted) => fs::remove_file(path),
        _ => Ok(()),
    }
}

fn put(objects: &Objects, root: &Path, path: &Path, version: &Version) -> Result<(), Fault> {
    let (target, kind) = (locate(root, path)?, Kind::of(version.mode));
    let folder = target.parent().filter(|_| kind != Kind::Folder).unwrap_or(&target);
    fs::create_dir_all(folder)?;
    if kind == Kind::Link {
        symlink(OsStr::from_bytes(&objects.content(path, version)?), &target)?;
    } else if kind == Kind::File {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&objects.content(path, version)?)?;
        draft.as_file().set_permissions(Permissions::from_mode(version.mode))?;
        draft.persist(&target)?;
    }
    Ok(())
}
