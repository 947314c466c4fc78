//! Changes files, all or none. Each is replaced whole, and never through a link or inside a `.git`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Component, Path, PathBuf};

use kernel::Fault;

use crate::objects::Objects;
use crate::version::{Kind, Listing, Version, Wanted, hash};

const OWNERS_RIGHTS: u32 = 0o700;

/// As [`apply`], for a workspace that the snapshot `now` has kept. After an error it is as it was.
pub(crate) fn apply_whole(
    objects: &Objects,
    root: &Path,
    wanted: &Wanted,
    now: &Listing,
) -> Result<(), Fault> {
    let differs = |path: &&PathBuf| !is_as_kept(root, path, now.get(*path));
    if let Some(path) = wanted.keys().find(differs) {
        return Err(
            format!("{path:?} has just been changed, so nothing was rewound; try again").into()
        );
    }
    let Err(fault) = apply(objects, root, wanted) else { return Ok(()) };
    let back = wanted.keys().filter(differs).map(|path| (path.clone(), now.get(path).cloned()));
    Err(match apply(objects, root, &back.collect()) {
        Ok(()) => format!("{fault}; nothing was rewound").into(),
        Err(second) => {
            format!("{fault}, and then {second}; the rewind is partly done, and can be undone")
                .into()
        }
    })
}

fn is_as_kept(root: &Path, path: &Path, kept: Option<&Version>) -> bool {
    let found = locate(root, path).and_then(|path| Ok((path.symlink_metadata()?, path)));
    let (Ok((found, path)), Some(kept)) = (&found, kept) else {
        return found.is_err() && kept.is_none();
    };
    let content = match Kind::of(found.mode()) {
        Kind::File => fs::read(path),
        Kind::Link => fs::read_link(path).map(|target| target.into_os_string().into_vec()),
        _ => return found.mode() == kept.mode,
    };
    found.mode() == kept.mode && content.is_ok_and(|content| hash(&content) == kept.hash)
}

pub(crate) fn apply(objects: &Objects, root: &Path, wanted: &Wanted) -> Result<(), Fault> {
    // A folder's mode may forbid changes in it, so each is opened meanwhile, and gets its mode last.
    let mut modes = BTreeMap::new();
    let above =
        wanted.keys().filter(|path| path.is_relative()).flat_map(|path| path.ancestors().skip(1));
    for folder in std::collections::BTreeSet::from_iter(above) {
        if let Ok(found) = locate(root, folder).and_then(|it| it.symlink_metadata())
            && found.is_dir()
            && found.mode() & OWNERS_RIGHTS != OWNERS_RIGHTS
            && fs::set_permissions(
                root.join(folder),
                Permissions::from_mode(found.mode() | OWNERS_RIGHTS),
            )
            .is_ok()
        {
            modes.insert(folder, found.mode());
        }
    }
    let changed = change(objects, root, wanted);
    let folders =
        wanted.iter().filter(|(_, version)| changed.is_ok() && Kind::Folder.is(version.as_ref()));
    modes.extend(folders.filter_map(|(path, version)| Some((&**path, version.as_ref()?.mode))));
    for (path, mode) in modes.into_iter().rev() {
        if let Some(folder) =
            locate(root, path).ok().filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_dir()))
        {
            fs::set_permissions(folder, Permissions::from_mode(mode))
                .map_err(|error| failed(root, path, error))?;
        }
    }
    changed
}

fn change(objects: &Objects, root: &Path, wanted: &Wanted) -> Result<(), Fault> {
    for (path, version) in wanted.iter().rev() {
        clear(root, path, version.as_ref()).map_err(|error| failed(root, path, error))?;
    }
    for (path, version) in
        wanted.iter().filter_map(|(path, version)| Some((path, version.as_ref()?)))
    {
        put(objects, root, path, version).map_err(|fault| failed(root, path, fault))?;
    }
    Ok(())
}

fn failed(root: &Path, path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot restore {}: {cause}", root.join(path).display())
}

/// The absolute path, once it is known to lie plainly where it says.
fn locate(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let is_plain = |part| {
        part == Component::RootDir || matches!(part, Component::Normal(name) if name != ".git")
    };
    let is_link = |above: &Path| above != "" && root.join(above).is_symlink();
    match path.components().all(is_plain) && !path.ancestors().skip(1).any(is_link) {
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
        if let Ok(old) = target.symlink_metadata() {
            // Only root can give a file away, and others can still keep its group.
            let _ = fchown(&draft, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&draft, None, Some(old.gid())));
        }
        draft.as_file().set_permissions(Permissions::from_mode(version.mode))?;
        draft.persist(&target)?;
    }
    Ok(())
}
