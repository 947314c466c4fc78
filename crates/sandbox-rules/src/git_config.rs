//! What the user's git config says, and the further files that it has git obey.

use std::path::{Path, PathBuf};
use std::str::Lines;

use looks::{Looks, Version};

use crate::closed;
use crate::git::is_in_git_folder;

const SHORTEN: &str = "shorten it";
const MAX_MEGABYTES: u64 = 4;
/// How many may be included.
const MAX_FILES: usize = 1000;

/// The files that `configs` include, whatever the condition, and a folder of hooks that they name
/// in a git folder. Hooks elsewhere in `tree`, the work tree, are the project's own code.
pub(crate) fn obeyed(
    configs: &[PathBuf],
    tree: &Path,
    home: Option<&Path>,
    looks: &mut Looks,
) -> Result<Vec<PathBuf>, String> {
    let (mut files, mut hooks, mut done) = (configs.to_vec(), Vec::new(), 0);
    while let Some(file) = files.get(done).cloned() {
        done += 1;
        looks.at(&file, Version::of);
        let folder = file.parent().unwrap_or(&file);
        for (key, value) in read(&file)? {
            let from = |start: &Path| match value.strip_prefix("~/") {
                Some(rest) => home.map(|home| home.join(rest)),
                None => Some(start.join(&value)).filter(|_| !value.is_empty()),
            };
            match &*key {
                "include.path" | "includeif.path" => {
                    files.extend(from(folder).filter(|it| !files.contains(it)))
                }
                "core.hookspath" => hooks.extend(from(tree).filter(|it| is_in_git_folder(it))),
                _ => {}
            }
            if files.len() > configs.len() + MAX_FILES {
                return Err(unprotected(
                    &file,
                    &format!("leads to over {MAX_FILES} includes"),
                    SHORTEN,
                ));
            }
        }
    }
    Ok([&files[configs.len()..], &hooks].concat())
}

/// Each key, in lower case and without its subsection, and its value. A missing file has none.
pub(crate) fn read(file: &Path) -> Result<Vec<(String, String)>, String> {
    let content = match file.metadata() {
        Ok(found) if !found.is_file() => Ok(Vec::new()),
        Ok(found) if found.len() > MAX_MEGABYTES << 20 => {
            return Err(unprotected(file, &format!("is larger than {MAX_MEGABYTES} MB"), SHORTEN));
        }
        found => found.and_then(|_| std::fs::read(file)),
    };
    if let Some(closed) = content.as_ref().err().and_then(|error| closed::cause(file, error)) {
        return Err(unprotected(&closed, "cannot be read", "open it with `chmod u+rX`"));
    }
    Ok(entries(&String::from_utf8_lossy(&content.unwrap_or_default())))
}

/// The addresses of the remotes in `config`.
pub(crate) fn remotes(config: &Path) -> Vec<String> {
    let entries = read(config).unwrap_or_default().into_iter();
    entries
        .filter(|(key, _)| key == "remote.url" || key == "remote.pushurl")
        .map(|it| it.1)
        .collect()
}

fn unprotected(file: &Path, flaw: &str, fix: &str) -> String {
    format!(
        "{} {flaw}, so the sandbox cannot protect the files that git obeys; the user, or a command with full access, has to {fix}",
        file.display()
    )
}

fn entries(config: &str) -> Vec<(String, String)> {
    let (mut section, mut found) = ("", Vec::new());
    let mut lines = config.trim_start_matches('\u{feff}').lines();
    while let Some(mut line) = lines.next().map(str::trim_start) {
        if let Some(header) = line.strip_prefix('[') {
            let (inside, rest) =
                header.split_once("\"]").or(header.split_once(']')).unwrap_or_default();
            (section, line) = (inside.split([' ', '\t', '.']).next().unwrap_or_default(), rest);
        }
        if let Some((name, written)) = line.split_once('=').filter(|it| !it.0.contains(['#', ';']))
        {
            let key = format!("{section}.{}", name.trim()).to_lowercase();
            found.push((key, value(written, &mut lines)));
        }
    }
    found
}

/// `written` without its quotes and its comment. After a last backslash it goes on in the next line.
fn value<'a>(written: &'a str, lines: &mut Lines<'a>) -> String {
    let (mut value, mut is_quoted, mut letters) = (String::new(), false, written.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' => match letters.next() {
                Some(escaped) => value.push(escaped),
                None => letters = lines.next().unwrap_or_default().chars(),
            },
            _ => value.push(letter),
        }
    }
    value.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_is_read_as_people_write_it() {
        let config = "\u{feff}[Include] Path = one # why\r\n[includeIf \"gitdir:a]b/\"]\r\n\tpath=\"t;w\\\"o\"\r\n";
        let found = entries(config);
        let found = Vec::from_iter(found.iter().map(|(key, value)| (&**key, &**value)));
        assert_eq!(found, [("include.path", "one"), ("includeif.path", "t;w\"o")]);
    }

    #[test]
    fn a_value_goes_on_after_a_backslash_and_a_comment_does_not() {
        let found = entries("[include]\npath = o\\\r\nne # \\\n; path = no \\\npath = two\\");
        assert_eq!(Vec::from_iter(found.iter().map(|(_, value)| value)), ["one", "two"]);
    }
}
