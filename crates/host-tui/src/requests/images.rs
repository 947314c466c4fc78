//! Images that a prompt names.

use std::collections::HashSet;

use kernel::Fault;
use launch::Launch;
use regex::Regex;
use seam_client::Part;

/// A path in quotes, or with its spaces escaped, as terminals write a file that is dropped on them.
const PATH: &str = r#"(?i)'([^'\n]+\.END)'|"([^"\n]+\.END)"|@?((?:\\ |[^\s'"(`])+\.END)\b"#;

/// Each image file on this machine that `line` names. One that is picked with `@` or dropped on the
/// terminal is meant to be seen; any other is a mention, as in "rename logo.png".
pub(super) fn named_in(line: &str, launch: &Launch) -> Result<Vec<Part>, Fault> {
    let (pattern, mut seen) =
        (Regex::new(&PATH.replace("END", "(?:png|jpe?g|webp|gif)"))?, HashSet::new());
    let part = |(whole, [name]): (&str, [&str; 1])| {
        let path = launch.path(name.replace("\\ ", " ").as_ref());
        let kind = if whole.starts_with('@') || name.starts_with('/') {
            Part::ImageFile
        } else {
            Part::Mention
        };
        (path.is_file() && seen.insert(path.clone())).then(|| kind(path))
    };
    Ok(pattern.captures_iter(line).map(|found| found.extract()).filter_map(part).collect())
}
