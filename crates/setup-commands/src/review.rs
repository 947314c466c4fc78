//! What the user is told of a bundle: its parts, and how it differs from the installed one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use loader::Plan;
use profiles::bundle::{PLUGIN_MANIFEST, read_object};
use serde_json::Value;

const MAX_DIFF_LINES: usize = 400;
const MAX_COMPARED_BYTES: usize = 256 * 1024;

/// What a Claude Code plugin can have, and dsh does not use.
const UNUSED_FILES: [&str; 6] =
    [".lsp.json", "output-styles", "monitors", "bin", "themes", "settings.json"];
const UNUSED_KEYS: [&str; 5] =
    ["lspServers", "outputStyles", "userConfig", "dependencies", "channels"];

pub(crate) fn parts(plan: &Plan, name: &str, folder: &Path) -> Vec<String> {
    fn places<'a>(config: &'a Value, folder: &Path, found: &mut Vec<&'a str>) {
        match config {
            Value::String(path) => {
                found.extend(Path::new(path).strip_prefix(folder).ok().and_then(Path::to_str))
            }
            Value::Array(all) => all.iter().for_each(|it| places(it, folder, found)),
            Value::Object(all) => all.values().for_each(|it| places(it, folder, found)),
            _ => {}
        }
    }
    let (mut found, prefix) = (Vec::new(), format!("{name}/"));
    plan.rows
        .iter()
        .filter(|row| row.id.starts_with(&prefix))
        .for_each(|row| places(row.config(), folder, &mut found));
    found.retain(|place| !place.is_empty());
    found.extend(Some(profiles::layers::PATCH_FILE).filter(|patch| folder.join(patch).exists()));
    let mut lines =
        Vec::from_iter((!found.is_empty()).then(|| format!("It brings: {}.", found.join(", "))));
    lines.extend(folder.join(".claude/settings.json").exists().then(|| {
        "warning: its .claude/settings.json does not apply; put rules in its patch.".into()
    }));
    if folder.join(PLUGIN_MANIFEST).exists() {
        let manifest = read_object(&folder.join(PLUGIN_MANIFEST)).unwrap_or_default();
        let files = UNUSED_FILES.into_iter().filter(|file| folder.join(file).exists());
        let unused = Vec::from_iter(
            files.chain(UNUSED_KEYS.into_iter().filter(|key| !manifest[key].is_null())),
        );
        lines.extend(
            (!unused.is_empty())
                .then(|| format!("warning: dsh does not use its {}.", unused.join(", "))),
        );
    }
    lines
}

/// Refuses a bundle whose hooks, servers or presets cannot even be parsed.
pub(crate) fn check_syntax(folder: &Path) -> Result<(), String> {
    let presets = folder.join("presets").read_dir().into_iter().flatten().flatten();
    let presets = presets.map(|preset| preset.path().join("preset.yml"));
    let lists =
        ["hooks/hooks.json", "hooks.json", ".mcp.json", "mcp.json"].map(|name| folder.join(name));
    for file in lists.into_iter().chain(presets).filter(|file| file.is_file()) {
        let blame = |cause: &dyn std::fmt::Display| {
            format!("{}: {cause}; mend it, and try again", file.display())
        };
        let text = user_file::read(&file).map_err(|error| blame(&error))?;
        let (text, is_yaml) =
            (text::without_bom(&text), file.extension().is_some_and(|it| it == "yml"));
        match is_yaml {
            true => bounded_yaml::from_str::<serde::de::IgnoredAny>(text)
                .map(drop)
                .map_err(|error| blame(&error))?,
            false => jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default())
                .map(drop)
                .map_err(|error| blame(&error))?,
        }
    }
    Ok(())
}

/// A line for each file that differs, and then the differences.
pub(crate) fn changes(old: &Path, new: &Path) -> io::Result<Vec<String>> {
    let mut names = BTreeSet::new();
    [old, new].into_iter().try_for_each(|root| list(root, Path::new(""), &mut names))?;
    let (mut lines, mut diffs) = (Vec::new(), String::new());
    for name in names {
        let [before, after] = [old, new].map(|root| fs::read(root.join(&name)).ok());
        let how = match (&before, &after) {
            _ if before == after => continue,
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let (name, sides) =
            (name.to_string_lossy(), [before, after].map(Option::unwrap_or_default));
        lines.push(format!("  {how:8}{name}"));
        if sides.iter().all(|side| side.len() <= MAX_COMPARED_BYTES && !side.contains(&0)) {
            diffs += &text::diff::Diff::of(&sides[0], &sides[1]).patch(&name, &name);
        }
    }
    if lines.is_empty() {
        return Ok(vec!["No file differs from the installed copy.".into()]);
    }
    let left = diffs.lines().count().saturating_sub(MAX_DIFF_LINES);
    lines.extend(diffs.lines().take(MAX_DIFF_LINES).map(String::from));
    lines.extend((left > 0).then(|| format!("({left} more lines of differences)")));
    Ok(lines)
}

fn list(root: &Path, below: &Path, names: &mut BTreeSet<PathBuf>) -> io::Result<()> {
    for entry in root.join(below).read_dir()? {
        let entry = entry?;
        let name = below.join(entry.file_name());
        match entry.file_type()?.is_dir() {
            true if entry.file_name() == "node_modules" => {}
            true => list(root, &name, names)?,
            false => drop(names.insert(name)),
        }
    }
    Ok(())
}
