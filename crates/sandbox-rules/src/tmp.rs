//! A session's own `/tmp`. What a command names in the real one shows in it too, read-only as ever.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use looks::Identity;
use parking_lot::Mutex;
use seam_sandbox::{Access, Confinement, PrivateTmp, Rules};

use crate::lists;
use crate::real::RealPaths;

const TMP: &str = "/tmp";
const MAX_NAMED: usize = 50;
/// Past this, an entry shows only to the commands that name it.
const MAX_SHOWN: usize = 200;

/// `None` where `/tmp` is a link, or the confinement opens the real one.
pub(crate) fn folder(to: &Confinement) -> Option<PathBuf> {
    let mut open = to
        .folders
        .iter()
        .map(|it| &**it)
        .chain([&*to.workspace])
        .chain(to.places.writable.iter().map(Path::new));
    let is_real =
        !to.is_confined() || open.any(|it| Path::new(TMP).starts_with(it) && it.is_absolute());
    let temp = to
        .temp
        .as_ref()
        .filter(|_| !is_real && Path::new(TMP).symlink_metadata().is_ok_and(|it| it.is_dir()))?;
    Some(temp.with_extension("tmp"))
}

/// The entry of `/tmp` that `path` is in.
pub(crate) fn top(path: &Path) -> Option<PathBuf> {
    let name = path.strip_prefix(TMP).ok()?.components().next()?;
    matches!(name, std::path::Component::Normal(_)).then(|| Path::new(TMP).join(name))
}

/// Whether the real `entry` is the one that shows: it is there, and the session has made none.
pub(crate) fn is_shared(folder: &Path, entry: &Path) -> bool {
    let own = folder.join(entry.file_name().unwrap_or_default());
    let is_used = || {
        own.read_dir().map_or_else(
            |_| own.symlink_metadata().is_ok_and(|it| it.len() > 0),
            |mut it| it.next().is_some(),
        )
    };
    entry.symlink_metadata().is_ok() && !is_used()
}

/// The entries of the real `/tmp` that a session's commands have named, each with whether it was a
/// folder. They show from then on, since their empty places would anyway.
#[derive(Default)]
pub(crate) struct Shown(Mutex<BTreeMap<PathBuf, bool>>);

/// What a command asks of its `/tmp`.
#[derive(PartialEq)]
pub(crate) struct Wanted {
    folder: PathBuf,
    /// Entries of the real one.
    named: BTreeSet<PathBuf>,
}

impl Wanted {
    pub(crate) fn new(folder: PathBuf, words: &[&str], shown: &Shown) -> Self {
        let is_end = |c: char| c.is_whitespace() || "/:;,'\"`|&<>()".contains(c);
        let rests = words.iter().flat_map(|word| word.split("/tmp/").skip(1)).take(MAX_NAMED);
        let names = rests.filter_map(|rest| rest.split(is_end).next()).chain(lists::IN_TMP);
        let mut named = BTreeSet::from_iter(names.filter_map(|it| top(&Path::new(TMP).join(it))));
        named.extend(shown.0.lock().keys().cloned());
        Self { folder, named }
    }

    pub(crate) fn resolve(
        &self,
        to: &Confinement,
        rules: &Rules,
        shown: &Shown,
        real: &mut RealPaths,
    ) -> PrivateTmp {
        let ruled = rules.with(Access::Write).chain(rules.with(Access::Read));
        let ruled = ruled.chain([&*to.workspace]).filter_map(top);
        let mut shared = BTreeSet::from_iter(ruled.filter(|it| real.of(it).is_some()));
        let mut shown = shown.0.lock();
        for entry in Vec::from_iter(self.named.difference(&shared).cloned()) {
            let is_folder = real.looks.at(&entry, Identity::of).map(|it| it.kind.is_dir());
            if shown.remove(&entry).is_some_and(|was| Some(was) != is_folder) {
                remove_place(&self.folder, &entry);
            }
            let folder = self.folder.clone();
            if let Some(is_folder) = is_folder
                && real.looks.at(&entry, move |it| is_shared(&folder, it))
            {
                if shown.len() < MAX_SHOWN {
                    shown.insert(entry.clone(), is_folder);
                }
                shared.insert(entry);
            }
        }
        PrivateTmp { shared, folder: self.folder.clone() }
    }
}

/// Removes the empty folder or file at which `entry` was shown, unless a command has filled it.
fn remove_place(folder: &Path, entry: &Path) {
    let place = folder.join(entry.file_name().unwrap_or_default());
    let _ = match place.symlink_metadata() {
        Ok(found) if found.is_file() && found.len() == 0 => std::fs::remove_file(place),
        _ => std::fs::remove_dir(place),
    };
}
