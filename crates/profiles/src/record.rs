//! `profile.json`: what a profile extends, and what is installed in it. A `package.json` beside
//! it may belong to another harness, which must still be able to run.

use crate::bundle::is_package_name;
use std::io;
use std::path::{Path, PathBuf};

use kernel::Fault;
use serde::{Deserialize, Serialize};
use user_file::Readers;

/// The file's name.
pub const RECORD: &str = "profile.json";
const VERSION: u32 = 1;

/// The file's content.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: u32,
    /// A shipped profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extends: Option<String>,
    /// Each bundle's name and source, in the order in which they apply.
    #[serde(default)]
    pub installed: Vec<(String, String)>,
}

impl Record {
    /// Reads that of the profile in this folder.
    pub fn read(profile: &Path) -> Result<Self, Fault> {
        let file = profile.join(RECORD);
        let record = user_file::read(&file).and_then(|text| Self::parse(&text));
        Ok(record.map_err(|error| format!("{}: {error}", file.display()))?)
    }

    /// `change` runs under the profile's lock.
    pub fn update(
        profile: &Path,
        change: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let file = profile.join(RECORD);
        let updated = user_file::update(&file, Readers::AsBefore, |old| {
            let mut record = Self::parse(old)?;
            change(&mut record).map_err(io::Error::other)?;
            Ok(serde_json::to_string_pretty(&record)? + "\n")
        });
        Ok(updated.map_err(|error| format!("{} is unchanged: {error}", file.display()))?)
    }

    fn parse(text: &str) -> io::Result<Self> {
        let record = match text::without_bom(text).trim_end() {
            "" => Self { version: VERSION, extends: None, installed: Vec::new() },
            text => serde_json::from_str(text)?,
        };
        if record.version != VERSION {
            let version = record.version;
            return Err(io::Error::other(format!(
                "it has version {version}; upgrade dsh to use it"
            )));
        }
        match record.installed.iter().find(|(name, _)| !is_package_name(name)) {
            Some((name, _)) => Err(io::Error::other(format!("`{name}` is no package's name"))),
            None => Ok(record),
        }
    }
}

/// The plugin's name and the marketplace's source, if `source` is a plugin of a marketplace.
pub fn in_marketplace(source: &str) -> Option<(&str, &str)> {
    source.strip_prefix("marketplace:")?.split_once(':')
}

/// The folder of an installed bundle.
pub fn place_of(profile: &Path, name: &str) -> PathBuf {
    profile.join("bundles").join(name.replace('/', "+"))
}
