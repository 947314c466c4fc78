//! A session's own `/tmp`. What a command names in the real one shows in it too, read-only as ever.

use std::path::{Path, PathBuf};

use seam_sandbox::{Access, Confinement, PrivateTmp, Rules};

use crate::lists;

const TMP: &str = "/tmp";
const MAX_NAMED: usize = 50;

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

pub(crate) fn of(folder: PathBuf, to: &Confinement, rules: &Rules, words: &[&str]) -> PrivateTmp {
    let name = |rest: &str| {
        Path::new(TMP).join(
            rest.split(|c: char| c.is_whitespace() || "/:;,'\"`|&<>()".contains(c))
                .next()
                .unwrap_or_default(),
        )
    };
    let named = words.iter().flat_map(|word| word.split("/tmp/").skip(1)).map(name).take(MAX_NAMED);
    let named = named
        .chain(lists::IN_TMP.map(name))
        .filter_map(|it| top(&it))
        .filter(|it| is_shared(&folder, it));
    let ruled = rules
        .with(Access::Write)
        .chain(rules.with(Access::Read))
        .chain([&*to.workspace])
        .filter_map(top);
    PrivateTmp { shared: named.chain(ruled.filter(|it| it.exists())).collect(), folder }
}
