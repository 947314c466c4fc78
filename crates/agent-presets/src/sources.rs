//! Where presets are found: in the binary, and in the user's folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kernel::Fault;
use seam_agent::Bundle;
use serde::Deserialize;

use crate::agents::AgentFile;

pub(crate) const STANDARD: &str = "standard";
const FOLDERS: [&str; 2] = [".agent-presets", "presets"];
const ABOUT: &str = "preset.yml";
const ROWS: &str = "agent.cordis.yml";
const NO_ROWS: &str = "[]\n";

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
    pub(crate) without: Vec<String>,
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
    /// For a bundle's preset, where its paths start.
    pub(crate) own_folder: Option<PathBuf>,
    pub(crate) agent: Option<AgentFile>,
}

impl Definition {
    pub(crate) fn of_agent(file: &Path, agent: AgentFile) -> Self {
        let about = About {
            description: agent.description.clone(),
            extends: Some(Base::Standard),
            ..About::default()
        };
        Self {
            about,
            file: file.to_string_lossy().into(),
            rows: NO_ROWS.into(),
            own_folder: None,
            agent: Some(agent),
        }
    }
}

pub(crate) enum Source {
    Shipped(&'static str, &'static str),
    Folder(PathBuf),
    Bundled(PathBuf),
}

/// A user's preset takes the place of a bundle's of its name, and that of a shipped one.
pub(crate) fn all(home: &Path, bundles: &[Bundle]) -> BTreeMap<String, Source> {
    let shipped =
        SHIPPED.iter().map(|(name, about, rows)| ((*name).into(), Source::Shipped(about, rows)));
    let below = |folder: PathBuf, source: fn(PathBuf) -> Source| {
        let folders =
            folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        folders.filter_map(move |it| Some((it.file_name().into_string().ok()?, source(it.path()))))
    };
    let bundled =
        bundles.iter().flat_map(|it| it.presets.clone()).flat_map(|it| below(it, Source::Bundled));
    let own = FOLDERS.iter().flat_map(|folder| below(home.join(folder), Source::Folder));
    shipped
        .chain(bundled.chain(own).filter(|(name, _): &(String, _)| !name.starts_with('.')))
        .collect()
}

pub(crate) fn copy(
    home: &Path,
    bundles: &[Bundle],
    original: &str,
    name: &str,
) -> Result<(), Fault> {
    let (all, folder) = (all(home, bundles), home.join(FOLDERS[1]).join(name));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
        return Err("a preset's name is up to 64 letters, digits, `-` and `_`".into());
    } else if all.contains_key(name) {
        return Err(format!("there is a preset `{name}` already").into());
    }
    let (about, rows): (String, String) =
        match all.get(original).ok_or("there is no such preset to copy")? {
            Source::Shipped(about, rows) => ((*about).into(), (*rows).into()),
            Source::Folder(own) | Source::Bundled(own) => return Ok(copy_folder(own, &folder)?),
        };
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join(ABOUT), about)?;
    Ok(std::fs::write(folder.join(ROWS), if rows.is_empty() { NO_ROWS } else { &rows })?)
}

/// A preset's scripts lie beside its rows.
fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    from.read_dir()?.try_for_each(|entry| {
        let (kind, name) = entry.and_then(|it| Ok((it.file_type()?, it.file_name())))?;
        let (from, to) = (from.join(&name), to.join(&name));
        match kind {
            _ if kind.is_dir() => copy_folder(&from, &to),
            _ if kind.is_file() || from.is_file() => std::fs::copy(from, to).map(drop),
            _ => std::os::unix::fs::symlink(from.canonicalize()?, to),
        }
    })
}

impl Source {
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        match self {
            Self::Shipped(..) | Self::Bundled(_) => None,
            Self::Folder(folder) => Some(folder.clone()),
        }
    }

    pub(crate) fn read(&self, name: &str) -> Result<Definition, Fault> {
        let (folder, about, rows) = match self {
            Self::Shipped(about, rows) => {
                (Path::new("presets").join(name), (*about).into(), (*rows).into())
            }
            Self::Folder(folder) | Self::Bundled(folder) => {
                let read = |file| {
                    let path = folder.join(file);
                    user_file::read(&path).map_err(|error| format!("{}: {error}", path.display()))
                };
                let rows = match [ROWS, ABOUT].map(|file| folder.join(file).exists()) {
                    [true, _] => read(ROWS)?,
                    [false, true] => NO_ROWS.into(),
                    [false, false] => {
                        return Err(
                            format!("{} has no {ROWS} and no {ABOUT}", folder.display()).into()
                        );
                    }
                };
                (folder.clone(), read(ABOUT)?, rows)
            }
        };
        let about = bounded_yaml::from_str::<Option<About>>(text::without_bom(&about))
            .map_err(|error| format!("{}: {error}", folder.join(ABOUT).display()))?;
        Ok(Definition {
            about: about.unwrap_or_default(),
            file: folder.join(ROWS).to_string_lossy().into(),
            rows,
            own_folder: matches!(self, Self::Bundled(_)).then_some(folder),
            agent: None,
        })
    }
}
