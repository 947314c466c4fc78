//! Folders of rules, as Claude Code and Cursor keep them. A rule can be for some files only.

use std::collections::VecDeque;
use std::path::Path;

use seam_fs::FileKind;

use crate::Instructions;
use crate::files::{Page, Reach};

/// Each with the key that lists a rule's files.
const FOLDERS: [(&str, &str); 2] = [(".claude/rules", "paths"), (".cursor/rules", "globs")];
const MAX_FILES: usize = 500;

/// The folder whose instructions `path` is among.
pub(crate) fn owner(path: &Path) -> Option<&Path> {
    let hidden = path.ancestors().skip(1).find(|it| {
        it.ends_with(".claude") || FOLDERS.iter().any(|(folder, _)| it.ends_with(folder))
    });
    match hidden {
        Some(folder) if folder.ends_with(".claude") && path.parent() == Some(folder) => {
            folder.parent()
        }
        Some(folder) if !folder.ends_with(".claude") => folder.parent()?.parent(),
        _ => path.parent(),
    }
}

impl Instructions {
    pub(crate) async fn rules_in(&self, folder: &Path, reach: &Reach<'_>) -> Vec<Page> {
        let mut pages = Vec::new();
        for (name, key) in FOLDERS {
            let (mut waiting, mut seen) = (VecDeque::from([folder.join(name)]), 0);
            while let Some(path) = waiting.pop_front() {
                seen += 1;
                if seen > MAX_FILES {
                    reach.tell(format!(
                        "{} has over {MAX_FILES} files, and the rest are not loaded",
                        folder.join(name).display()
                    ));
                    break;
                } else if path.extension().is_some_and(|it| {
                    it.eq_ignore_ascii_case("md") || it.eq_ignore_ascii_case("mdc")
                }) {
                    let rule = self
                        .read(path.clone(), reach)
                        .await
                        .map(|page| as_rule(page, folder, key))
                        .transpose();
                    pages.extend(
                        rule.map_err(|cause| {
                            reach.tell(format!("{} is not loaded: {cause}", path.display()))
                        })
                        .ok()
                        .flatten(),
                    );
                } else if reach.fs.stat(&path).await.is_ok_and(|it| it.kind == FileKind::Folder) {
                    let names = reach
                        .fs
                        .list(&path, MAX_FILES, &reach.within)
                        .await
                        .unwrap_or_default()
                        .names;
                    waiting.extend(names.iter().map(|name| path.join(name.trim_end_matches('/'))));
                }
            }
        }
        pages
    }
}

fn as_rule(page: Page, folder: &Path, key: &str) -> Result<Page, String> {
    let (front, body) = front_matter::split(&page.content)?;
    let (always, globs) = (front.flag("alwaysApply")?, front.list(key));
    if always == Some(false) && globs.is_empty() {
        // Cursor leaves such a rule for the model to read when it needs it.
        let about = front.text("description").unwrap_or_default();
        return Ok(Page {
            content: format!("Read this file if your task calls for it. {about}").trim().into(),
            ..page
        });
    } else if always == Some(true) || globs.is_empty() {
        return Ok(Page { content: body, ..page });
    }
    let mut files = globset::GlobSetBuilder::new();
    for glob in &globs {
        let depth = if glob.contains('/') { "" } else { "**/" };
        let whole = format!(
            "{}/{depth}{}",
            globset::escape(&folder.to_string_lossy()),
            glob.trim_start_matches("./").trim_start_matches('/')
        );
        files.add(
            globset::GlobBuilder::new(&whole)
                .literal_separator(true)
                .build()
                .map_err(|error| format!("`{key}`: {}", error.kind()))?,
        );
    }
    let only_for = Some(files.build().map_err(|error| error.to_string())?);
    Ok(Page { content: format!("For the files {}:\n\n{body}", globs.join(", ")), only_for, ..page })
}
