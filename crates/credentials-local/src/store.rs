//! The format of `.credentials.yaml`.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Store {
    version: u32,
    #[serde(default)]
    refs: BTreeMap<String, Option<String>>,
    /// What other programs keep in the file.
    #[serde(flatten)]
    rest: serde_yaml::Mapping,
}

impl Store {
    pub(crate) fn parse(text: &str) -> io::Result<Self> {
        // The parser's own words can quote a secret, so only the line is passed on.
        let unreadable = |error: serde_yaml::Error| {
            let line = error.location().map_or(1, |location| location.line());
            let has_odd_space = text.contains(['\t', '\u{a0}', '\u{3000}']);
            let hint =
                if has_odd_space { "; use plain spaces, not tabs or wider ones" } else { "" };
            io::Error::other(format!(
                "line {line} does not fit the form `{{version: 1, refs: {{NAME: value}}}}`{hint}"
            ))
        };
        match bounded_yaml::from_str::<Option<Self>>(text::without_bom(text)).map_err(unreadable)? {
            None => Ok(Self { version: VERSION, refs: BTreeMap::new(), rest: Default::default() }),
            Some(store) if store.version == VERSION => Ok(store),
            Some(Self { version, .. }) => {
                Err(io::Error::other(format!("it has version {version}; upgrade dsh to use it")))
            }
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.refs.get(name)?.as_deref()
    }

    pub(crate) fn names(self) -> Vec<String> {
        self.refs.into_keys().collect()
    }

    pub(crate) fn with(mut self, name: String, value: Option<String>) -> Self {
        match value {
            Some(_) => self.refs.insert(name, value),
            None => self.refs.remove(&name),
        };
        self
    }

    pub(crate) fn to_yaml(&self) -> io::Result<String> {
        serde_yaml::to_string(self).map_err(io::Error::other)
    }
}
