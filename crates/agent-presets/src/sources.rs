//! Where presets are found: in the binary, and in the user's folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernel::Fault;
use serde::Deserialize;

pub(crate) const STANDARD: &str = "standard";
const FOLDERS: [&str; 2] = [".agent-presets", "presets"];
const ABOUT: &str = "preset.yml";
const ROWS: &str = "agent.cordis.yml";

macro_rules! shipped {
    ($($name:literal),*) => {
        &[$((
            $name,
            include_str!(concat!("../../../profiles/presets/", $name, "/preset.yml")),
            include_str!(concat!("../../../profiles/presets/", $name, "/agent.cordis.yml")),
        )),*]
    };
}

const SHIPPED: &[(&str, &str, &str)] = shipped!("standard", "minimal", "ptc", "cordis");

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct About {
    name: String,
    pub(crate) description: String,
    order: Option<i64>,
    extends: Option<Base>,
    without: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Base {
    Standard,
}

impl About {
    /// Whether it does without one of the profile's rows that are marked `preset: standard`.
    pub(crate) fn hides(&self, row: &str) -> bool {
        self.extends.is_none() || self.without.iter().any(|id| id == row)
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Definition {
    pub(crate) about: About,
    pub(crate) file: String,
    pub(crate) rows: String,
}

pub(crate) enum Source {
    Shipped(&'static str, &'static str),
    Folder(PathBuf),
}

/// A user's preset takes the place of a shipped one of its name.
pub(crate) fn all(home: &Path) -> BTreeMap<String, Source> {
    let shipped =
        SHIPPED.iter().map(|(name, about, rows)| ((*name).into(), Source::Shipped(about, rows)));
    let entries =
        FOLDERS.iter().filter_map(|folder| home.join(folder).read_dir().ok()).flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    let own = folders
        .filter_map(|it| Some((it.file_name().into_string().ok()?, Source::Folder(it.path()))));
    shipped.chain(own.filter(|(name, _)| !name.starts_with('.'))).collect()
}

pub(crate) fn copy(home: &Path, original: &str, name: &str) -> Result<(), Fault> {
    let (all, folder) = (all(home), home.join(FOLDERS[1]).join(name));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
        return Err("a preset's name is up to 64 letters, digits, `-` and `_`".into());
    } else if all.contains_key(name) {
        return Err(format!("there is a preset `{name}` already").into());
    }
    let (about, rows) = match all.get(original).ok_or("there is no such preset to copy")? {
        Source::Shipped(about, rows) => ((*about).into(), (*rows).into()),
        Source::Folder(own) => {
            (user_file::read(&own.join(ABOUT))?, user_file::read(&own.join(ROWS))?)
        }
    };
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join(ABOUT), about)?;
    Ok(std::fs::write(folder.join(ROWS), rows)?)
}

impl Source {
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Shipped(..) => None,
            Self::Folder(folder) => Some(folder.clone()),
        }
    }

    pub(crate) fn read(&self, name: &str) -> Result<Definition, Fault> {
        let (folder, about, rows) = match self {
            Self::Shipped(about, rows) => {
                (Path::new("presets").join(name), (*about).into(), (*rows).into())
            }
            Self::Folder(folder) => {
                let read = |file| {
                    let path = folder.join(file);
                    user_file::read(&path).map_err(|error| format!("{}: {error}", path.display()))
                };
                if !folder.join(ROWS).exists() {
                    return Err(format!("{} has no {ROWS}", folder.display()).into());
                }
                (folder.clone(), read(ABOUT)?, read(ROWS)?)
            }
        };
        let about = serde_yaml::from_str::<Option<About>>(text::without_bom(&about))
            .map_err(|error| format!("{}: {error}", folder.join(ABOUT).display()))?;
        Ok(Definition {
            about: about.unwrap_or_default(),
            file: folder.join(ROWS).to_string_lossy().into(),
            rows,
        })
    }
}
