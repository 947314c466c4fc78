//! Git changes its config by renaming a new file over it, which the sandbox forbids. If only
//! harmless keys differ, we write the change for it. A first config tells of a new repository.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use seam_sandbox::{Access, CONFIG_REFUSED, RepositoryMade};

use super::Supervisor;
use super::makers::RENAME;
use super::place::Place;
use super::stopped::Stopped;

const MAX_CONFIG_BYTES: u64 = 4 * 1024 * 1024;
/// None of these runs a program or names a file. A `*` stands for the name of a subsection.
const HARMLESS: &str = "\
branch.*.remote branch.*.merge branch.*.rebase branch.*.pushremote branch.*.description \
remote.*.fetch remote.*.tagopt remote.*.prune submodule.*.url submodule.*.active submodule.*.branch submodule.active \
core.sparsecheckout core.sparsecheckoutcone core.autocrlf core.eol core.filemode core.ignorecase core.quotepath \
core.repositoryformatversion extensions.worktreeconfig index.sparse lfs.repositoryformatversion \
user.name user.email init.defaultbranch pull.rebase pull.ff push.default push.autosetupremote fetch.prune rerere.enabled \
gc.auto http.postbuffer core.longpaths core.safecrlf core.untrackedcache color.ui advice.detachedhead \
merge.ff merge.conflictstyle rebase.autostash rebase.autosquash diff.renames diff.algorithm";

impl Supervisor {
    /// Answers `call` if it would rename a lock file over a protected config.
    pub(super) fn changes_git_config(&self, call: &Stopped) -> bool {
        let Some(config) = config_written_by(call) else { return false };
        let (guarded, folder) = (self.view.guarded(), config.real.with_file_name(""));
        let is_protected =
            guarded.git_configs.get(&folder).is_some_and(|it| it.contains(&config.real));
        if is_protected {
            call.answer(self.replace(&config.real).map(|()| 0));
        } else if config.name == "config" && config.occupant().is_none() {
            self.ctx.emit(&RepositoryMade(folder));
        }
        is_protected
    }

    /// It is written in place, since the mount that protects it would go with the old file.
    fn replace(&self, config: &Path) -> io::Result<()> {
        let open = |path: &Path, writes| {
            File::options()
                .read(true)
                .write(writes)
                .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
                .open(path)
        };
        let (lock, file) = (config.with_added_extension("lock"), open(config, true)?);
        let (old, new) = (content(&file)?, content(&open(&lock, false)?)?);
        // Git sets and unsets a submodule's `core.worktree` when a branch brings or drops it.
        let (folder, mut trees) = (config.with_file_name(""), Vec::new());
        let mut holders = folder.ancestors().filter(|it| it.ends_with("modules"));
        let git_folders = &self.view.guarded().git_configs;
        let is_submodule = holders.any(|it| git_folders.contains_key(&it.with_file_name("")));
        let before = risky(&old, |tree| {
            trees.push(tree.to_owned());
            is_submodule
        });
        let after = risky(&new, |tree| {
            is_submodule && (trees.iter().any(|it| it == tree) || self.is_own_tree(&folder, tree))
        });
        if before != after {
            let _ = self.notes.send(refusal(&before, &after));
            return Err(Errno::BUSY.into());
        }
        file.write_all_at(&new, 0)?;
        file.set_len(new.len() as u64)?;
        fs::remove_file(lock)
    }

    /// Whether `tree`, seen from a submodule's `git_folder`, is a writable folder that points back.
    fn is_own_tree(&self, git_folder: &Path, tree: &str) -> bool {
        let points_back = |tree: PathBuf| {
            let own = source_files::git_folder(&tree).and_then(|it| it.canonicalize().ok());
            self.rules.access(&tree) == Access::Write && own.is_some_and(|it| it == git_folder)
        };
        let path = git_folder.join(tree);
        !tree.contains(['"', '#', ';'])
            && !path.ancestors().any(Path::is_symlink)
            && path.canonicalize().is_ok_and(points_back)
    }
}

fn refusal(before: &[Risky<'_>], after: &[Risky<'_>]) -> String {
    let only_in = |one: &[Risky<'_>], other: &[Risky<'_>]| {
        one.iter().find(|it| !other.contains(it)).map(|(key, ..)| text::excerpt(key, 80))
    };
    let (key, fix) = match only_in(after, before) {
        Some(set) => (set, "Pass it with `git -c` for one command. To set it for good"),
        None => (
            only_in(before, after).unwrap_or("the order of keys".into()),
            "Git may have done the rest of the command, so check that. To remove the key",
        ),
    };
    format!(
        "[sandbox: {key} {CONFIG_REFUSED}, since it is not among the keys that are known to be \
         harmless. {fix}, use sandbox_permissions \"danger-full-access\" if the tool takes that, or \
         else ask the user.]"
    )
}

fn config_written_by(call: &Stopped) -> Option<Place> {
    let (number, from, to) = RENAME;
    let to = (call.number() == number).then(|| call.path(to).ok())??;
    let is_config = to.file_stem()? == "config" && call.path(from).ok()?.extension()? == "lock";
    is_config.then(|| Place::of(call, &to).ok())?
}

fn content(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = file.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes)?;
    if length as u64 > MAX_CONFIG_BYTES { Err(Errno::FBIG.into()) } else { Ok(bytes) }
}

/// A key, its section's header and its line.
type Risky<'a> = (String, &'a [u8], &'a [u8]);

/// Every line that is not plainly harmless. Only the form that git itself writes is understood, so
/// that no line can mean one thing here and another to git.
fn risky(config: &[u8], mut is_harmless_tree: impl FnMut(&str) -> bool) -> Vec<Risky<'_>> {
    let (mut found, mut header, mut section, mut is_continued) =
        (Vec::new(), &b""[..], None, false);
    for line in config.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
        let text = String::from_utf8_lossy(line);
        let is_plain =
            !is_continued && !text.contains(|c: char| c == '\\' || (c.is_control() && c != '\t'));
        is_continued = line.ends_with(b"\\");
        let (name, value) = text
            .split_once('=')
            .map_or((&*text, ""), |(name, value)| (name.trim_ascii_end(), value));
        let key = format!("{}.{}", section.as_deref().unwrap_or("?"), name.to_ascii_lowercase());
        // These take an address too, and `ext::` runs a program.
        let is_address = value.contains("::")
            || (name.to_lowercase().ends_with("remote") && value.contains([':', '/']));
        if text.starts_with('[') {
            (header, section) = (line, section_of(&text).filter(|_| is_plain));
            found.extend(section.is_none().then(|| (text.to_string(), header, line)));
        } else if !is_plain
            || !(text.is_empty()
                || text.starts_with(['#', ';'])
                || (key == "core.worktree" && is_harmless_tree(value.trim_ascii()))
                || (HARMLESS.split(' ').any(|it| it == key) && !is_address))
        {
            found.push((key, header, line));
        }
    }
    found
}

/// `core` for `[core]`, and `branch.*` for `[branch "main"]`.
fn section_of(header: &str) -> Option<String> {
    let inside = header.strip_prefix('[')?.strip_suffix(']')?;
    let (name, more) = match inside.split_once(" \"") {
        Some((name, rest)) => {
            rest.strip_suffix('"').filter(|it| !it.contains('"')).map(|_| (name, ".*"))?
        }
        None => (inside, ""),
    };
    name.chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '-')
        .then(|| name.to_ascii_lowercase() + more)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plainly_harmless_lines_may_come_and_go() {
        let old = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = a\n";
        let is_accepted = |more: &str| {
            risky(old.as_bytes(), |_| false) == risky(format!("{old}{more}").as_bytes(), |_| false)
        };
        assert!(is_accepted(
            "[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a\n[core]\n\tsparseCheckout = true\n# x\n"
        ));
        for more in [
            "[core]\nfsmonitor = x",
            "[core] pager = x",
            "[user]\nname = a \\\n[user]\npager = x",
            "[include]\npath = x",
            "[branch \"a\"] [core]\nremote = a",
            "[branch \"a\"]\nremote = host:path",
            "[submodule \"a\"]\nupdate = !x",
            "[user]\nname = a\r[core]pager=x",
            "url = b",
        ] {
            assert!(!is_accepted(more), "{more}");
        }
    }
}
