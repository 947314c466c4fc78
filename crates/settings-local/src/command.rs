//! `dsh config`. It starts no plugin, so it can mend a patch that stops every profile.

use crate::edit::{self, Key};
use profiles::{Profiles, layers};
use std::io;
use std::path::PathBuf;

use kernel::Fault;
use launch::Launch;
use loader::Layer;
use serde_json::Value;
use user_file::Readers;

const EXAMPLES: &str = "\
Examples:
  dsh config set model openai/gpt-5
  dsh config set llm-pi-ai.providers.local.baseURL http://127.0.0.1:8000/v1
  dsh config set tool-todo.disabled true
  dsh config get bash-sandbox

Changes go to $DSH_HOME/cordis.patch.yml, or with --profile to that profile's patch.";

/// Read and change settings. A KEY is a row's id, then the path in its config, joined by dots.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
pub(crate) enum Args {
    /// Print a setting as the patches leave it
    Get { key: String },
    /// Change a setting; VALUE is YAML, and a mapping is merged in
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Undo what `set` did to a setting
    Unset { key: String },
}

pub(crate) struct Settings<'a> {
    pub(crate) profiles: &'a Profiles,
    pub(crate) launch: &'a Launch,
    pub(crate) patches: &'a [PathBuf],
    /// The patch to change.
    pub(crate) file: PathBuf,
}

impl Settings<'_> {
    pub(crate) fn run(&self) -> Result<u8, Fault> {
        match console::parse_args(self.launch) {
            Err(cause) => return Ok(console::fail("USAGE", cause)),
            Ok(None) => {}
            Ok(Some(Args::Get { key })) => self.get(&key)?,
            Ok(Some(Args::Set { key, value })) => {
                self.change(|old| self.set(old, &Key::parse(&key)?, &value))?
            }
            Ok(Some(Args::Unset { key })) => self.change(|old| {
                let by_hand = || {
                    format!(
                        "`dsh config set` has not set `{key}`; if the file sets it, edit the file"
                    )
                };
                Ok(edit::without(old, &Key::parse(&key)?).ok_or_else(by_hand)?)
            })?,
        }
        Ok(0)
    }

    fn get(&self, name: &str) -> Result<(), Fault> {
        let key = Key::parse(name)?;
        let row = self.profiles.compose(self.launch, Some(self.patches))?.row(key.row())?;
        let shown =
            match key.value_in(&row) {
                Value::Null => return Err(format!(
                    "no patch sets `{name}`; --dump-config-schema has the keys and their defaults"
                )
                .into()),
                Value::String(text) => text,
                other => serde_yaml::to_string(&other)?,
            };
        Ok(console::out(shown.trim_end())?)
    }

    pub(crate) fn change(
        &self,
        change: impl FnOnce(&str) -> Result<String, Fault>,
    ) -> Result<(), Fault> {
        let checked = |old: &str| {
            if !edit::is_blank(old) {
                Layer::parse(&self.file.to_string_lossy(), old)?;
            }
            change(old)
        };
        let written = user_file::update(&self.file, Readers::AsBefore, |old| {
            checked(old).map_err(io::Error::other)
        });
        Ok(written.map_err(|error| format!("{} is unchanged: {error}", self.file.display()))?)
    }

    fn set(&self, old: &str, key: &Key, written: &str) -> Result<String, Fault> {
        let attempt = |value: Value| {
            let new = edit::with(old, key, &value)?;
            self.check(&new, key, &value).map(|()| new)
        };
        match bounded_yaml::from_str(written) {
            Ok(Value::Null) if written != "null" => attempt(written.into()),
            // `4.5` can be a model's name, and `a: b` a sentence.
            Ok(value) => attempt(value).or_else(|first| attempt(written.into()).map_err(|_| first)),
            Err(_) => attempt(written.into()),
        }
    }

    /// What `key` would be with `text` as the patch.
    pub(crate) fn value_with(&self, text: &str, key: &Key) -> Result<Value, Fault> {
        Ok(key.value_in(
            &loader::compose(&self.profiles.catalog, &self.layers_with(text)?)?.row(key.row())?,
        ))
    }

    fn layers_with(&self, text: &str) -> Result<Vec<Layer>, Fault> {
        let profile = self.profiles.profile(self.launch)?;
        let mut layers = self.profiles.bundle_layers(&profile)?;
        for file in layers::standing(self.launch) {
            if file == self.file {
                layers.push(Layer::parse(&file.to_string_lossy(), text)?);
            } else if file.exists() {
                layers.push(layers::read(&file)?);
            }
        }
        Ok(layers)
    }

    /// The tree with `text` as the patch must be sound, and have the value.
    pub(crate) fn check(&self, text: &str, key: &Key, value: &Value) -> Result<(), Fault> {
        let mut layers = self.layers_with(text)?;
        let is_outranked = |layers: &[Layer]| {
            let row = loader::compose(&self.profiles.catalog, layers)?.row(key.row())?;
            Ok::<_, Fault>(
                key.leaves(value).iter().any(|(leaf, value)| leaf.value_in(&row) != **value),
            )
        };
        if is_outranked(&layers)? {
            return Err("the home patch outranks this one; leave out --profile".into());
        }
        layers.extend(profiles::managed::read(&mut Vec::new())?);
        if is_outranked(&layers)? {
            return Err(format!(
                "your administrator has set this, in {}",
                profiles::managed::MANAGED_PATCH
            )
            .into());
        }
        let tree = loader::compose(&self.profiles.catalog, &layers)?;
        self.profiles.plan(&tree, self.launch, false).map(drop)
    }
}
