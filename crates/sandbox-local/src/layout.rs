//! Rules as mounts over a read-only view of all files.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use looks::{Identity, Looks};
use seam_sandbox::{Access, Rules};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mount {
    pub(crate) path: PathBuf,
    pub(crate) access: Access,
    pub(crate) source: Source,
    /// Whether it only keeps a folder from being moved. No file can be renamed from one mount to
    /// another, so it is placed first: under the writable folder's mount it works all the same.
    pub(crate) is_pin: bool,
    /// A mount goes with the file that it covers, so a replaced file needs a new one.
    pub(crate) identity: Identity,
    /// The same holds for the place that an entry of the real `/tmp` has in the private one.
    place: Option<Identity>,
}

impl Mount {
    pub(crate) fn is_folder(&self) -> bool {
        self.identity.kind.is_dir()
    }

    /// The same mount, with something else to show.
    pub(crate) fn showing(self, source: Source) -> Self {
        Self { source, ..self }
    }
}

/// What a mount shows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Source {
    /// What is at its path.
    Itself,
    Folder(PathBuf),
    /// A file of the user's own with this content.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Content(std::sync::Arc<[u8]>),
    /// A symlink to this.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Link(PathBuf),
}

/// Outer before inner.
pub(crate) fn of(rules: &Rules) -> io::Result<Vec<Mount>> {
    let mount = |path: &Path, access| match try_mount(path, access) {
        // A running command has closed a folder since the rules were made, and could open it again.
        Err(error)
            if error.kind() == ErrorKind::PermissionDenied
                && rules.access_around(path) == Access::Write =>
        {
            Some(Err(io::Error::other(format!("{}: {error}", path.display()))))
        }
        found => found.ok().map(Ok),
    };
    let below_the_top = rules.paths.iter().filter(|(path, _)| path.parent().is_some());
    let mounts = below_the_top.filter_map(|(path, access)| mount(path, *access));
    let mut mounts = mounts.collect::<io::Result<Vec<_>>>()?;
    let movable = movable_above(rules, mounts.iter().map(|it| &*it.path));
    let pins = movable.filter_map(|it| mount(it, Access::Write)).collect::<io::Result<Vec<_>>>()?;
    mounts.extend(pins.into_iter().map(|it| Mount { is_pin: true, ..it }));
    mounts.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(mounts)
}

/// A mount cannot be renamed, but these folders above `paths` can, unless they have a pin.
pub(crate) fn movable_above<'a>(
    rules: &Rules,
    paths: impl Iterator<Item = &'a Path>,
) -> impl Iterator<Item = &'a Path> {
    let above = BTreeSet::from_iter(paths.flat_map(|it| it.ancestors().skip(1))).into_iter();
    above.filter(|it| !rules.paths.contains_key(*it) && rules.access_around(it) == Access::Write)
}

/// The order in which they have to be placed.
pub(crate) fn pins_first(mounts: &[Mount]) -> Vec<&Mount> {
    let (pins, others): (Vec<_>, Vec<_>) = mounts.iter().partition(|it| it.is_pin);
    [pins, others].concat()
}

/// The same, with the session's own `/tmp` if it has one. `looks` gets those at files for which the
/// resolver does not vouch.
pub(crate) fn with_tmp(rules: &Rules, looks: &mut Looks) -> io::Result<Vec<Mount>> {
    let (mut mounts, real) = (of(rules)?, Path::new("/tmp"));
    let Some(tmp) = &rules.tmp else { return Ok(mounts) };
    std::fs::create_dir_all(&tmp.folder)?;
    mounts.retain(|it| {
        !it.path.starts_with(real) || it.path.ancestors().any(|above| tmp.shared.contains(above))
    });
    for entry in &tmp.shared {
        let ruled = mounts.iter().position(|it| it.path == *entry).map(|at| mounts.remove(at));
        let Some(mut shared) = ruled.or_else(|| mount(entry, rules.access(entry))) else {
            continue;
        };
        // A mount needs a place, and goes when a command removes that.
        let place = tmp.folder.join(entry.file_name().unwrap_or_default());
        let _ = if shared.is_folder() {
            std::fs::create_dir(&place)
        } else {
            std::fs::File::create_new(&place).map(drop)
        };
        shared.place = looks.at(&place, Identity::of);
        if shared
            .place
            .is_some_and(|it| it.kind.is_dir() == shared.is_folder() && !it.kind.is_symlink())
        {
            mounts.push(shared);
        } else {
            mounts.retain(|it| !it.path.starts_with(entry));
        }
    }
    let own = looks.at(&tmp.folder, |it| mount(it, Access::Write));
    let source = Source::Folder(tmp.folder.clone());
    mounts.extend(own.map(|it| Mount { path: real.into(), ..it }.showing(source)));
    mounts.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(mounts)
}

pub(crate) fn mount(path: &Path, access: Access) -> Option<Mount> {
    try_mount(path, access).ok()
}

fn try_mount(path: &Path, access: Access) -> io::Result<Mount> {
    let identity = Identity::try_of(path)?;
    let (path, source) = (path.into(), Source::Itself);
    Ok(Mount { path, access, source, is_pin: false, identity, place: None })
}
