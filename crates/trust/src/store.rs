//! `$DSH_HOME/trust.json`: by folder, the hash of each trusted file.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use user_file::Readers;

const VERSION: u32 = 1;

pub(crate) type Pins = BTreeMap<String, String>;

#[derive(serde::Serialize, serde::Deserialize)]
struct Content {
    version: u32,
    #[serde(default)]
    projects: BTreeMap<PathBuf, Pins>,
    /// What the user has been asked about, and has not trusted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    declined: BTreeMap<PathBuf, Pins>,
}

pub(crate) struct Store(PathBuf);

impl Store {
    pub(crate) fn in_home(home: &Path) -> Self {
        Self(home.join("trust.json"))
    }

    pub(crate) fn pins(&self, folder: &Path) -> io::Result<Pins> {
        Ok(self.read()?.projects.remove(folder).unwrap_or_default())
    }

    pub(crate) fn declined(&self, folder: &Path) -> io::Result<Pins> {
        Ok(self.read()?.declined.remove(folder).unwrap_or_default())
    }

    pub(crate) fn decline(&self, folder: &Path, pins: Pins) -> io::Result<()> {
        self.update(|content| content.declined.entry(folder.into()).or_default().extend(pins))
    }

    pub(crate) fn change(&self, folder: &Path, change: impl FnOnce(&mut Pins)) -> io::Result<()> {
        self.update(|content| change(content.projects.entry(folder.into()).or_default()))
    }

    fn read(&self) -> io::Result<Content> {
        user_file::read(&self.0).and_then(|text| parse(&text)).map_err(|error| self.blame(error))
    }

    fn update(&self, change: impl FnOnce(&mut Content)) -> io::Result<()> {
        let rewrite = |old: &str| {
            let mut content = parse(old)?;
            change(&mut content);
            content.projects.retain(|_, pins| !pins.is_empty());
            Ok(serde_json::to_string_pretty(&content)? + "\n")
        };
        user_file::update(&self.0, Readers::Owner, rewrite).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: io::Error) -> io::Error {
        io::Error::other(format!("{}: {error}", self.0.display()))
    }
}

fn parse(text: &str) -> io::Result<Content> {
    match text::without_bom(text).trim() {
        "" => {
            Ok(Content { version: VERSION, projects: BTreeMap::new(), declined: BTreeMap::new() })
        }
        json => match serde_json::from_str::<Content>(json) {
            Ok(content) if content.version == VERSION => Ok(content),
            Ok(content) => {
                Err(io::Error::other(format!("it has version {}; upgrade dsh", content.version)))
            }
            Err(error) => Err(io::Error::other(format!("{error}; mend or remove it"))),
        },
    }
}
