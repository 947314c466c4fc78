//! The settings of the tree that runs. The launcher provides them.

mod invariant;

use std::path::PathBuf;

use async_trait::async_trait;
use kernel::{Fault, Service};
use serde_json::Value;
use tokio::sync::watch;

/// Shows the rows, and changes them through the user's patch.
#[async_trait]
pub trait Settings: Send + Sync + 'static {
    /// Every row as the patches are now, each group before its children.
    async fn rows(&self) -> Result<Vec<Row>, Fault>;

    /// Saves `edits` together and reloads. No line that the user has written is touched, and
    /// after an error nothing has changed. One that a single setting is to blame for is a [`Refusal`].
    async fn change(&self, row: &str, edits: Vec<Edit>) -> Result<Saved, Fault>;

    /// The bundles that are installed for every profile.
    fn bundles(&self) -> Result<Vec<InstalledBundle>, Fault>;

    /// The patch that a change to `row` goes to.
    fn file(&self, row: &str) -> PathBuf;

    /// Why the patches are not in force, if they are not. It is marked as changed at each reload.
    fn problem(&self) -> watch::Receiver<Option<String>>;
}

impl Service for dyn Settings {
    const KEY: &'static str = "settings";
}

/// A bundle that `dsh plugin` has installed.
#[derive(Debug, Clone)]
pub struct InstalledBundle {
    /// Its name.
    pub name: String,
    /// Where it came from.
    pub source: String,
    /// Where its copy is.
    pub folder: PathBuf,
}

/// One row.
#[derive(Debug, Clone)]
pub struct Row {
    /// Its id.
    pub id: String,
    /// The name of its plugin or file.
    pub plugin: String,
    /// The keys of the services that it provides.
    pub provides: &'static [&'static str],
    /// The id of the group that holds it.
    pub group: Option<String>,
    /// Whether it runs.
    pub standing: Standing,
    /// Whether a patch turns it off.
    pub is_disabled: bool,
    /// The layers that set it, oldest first.
    pub layers: Vec<String>,
    /// Its config, with computed values as they are written.
    pub config: Value,
    /// The JSON Schema of its config; null for a plugin from outside.
    pub schema: Value,
}

/// Whether a row runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    /// It does.
    Active,
    /// It is not mounted.
    Off,
    /// It lacks these services.
    Waiting(String),
    /// It has failed, for this reason.
    Failed(String),
    /// It only holds other rows.
    Group,
}

/// A change to one setting.
#[derive(Debug, Clone, PartialEq)]
pub struct Edit {
    /// The keys that lead to it in the config, or just `disabled`.
    pub path: Vec<String>,
    /// A mapping is merged in, and null takes the setting back.
    pub value: Value,
}

impl Edit {
    /// See the fields.
    pub fn new(path: &[&str], value: impl Into<Value>) -> Self {
        Self { path: path.iter().map(|key| (*key).into()).collect(), value: value.into() }
    }
}

/// A value that its row cannot take.
#[derive(Debug, thiserror::Error)]
#[error("`{setting}`: {cause}")]
pub struct Refusal {
    /// Where it is, as in `config.rules`.
    pub setting: String,
    /// What is wrong with it.
    pub cause: String,
}

/// What has come of a change that is saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    /// It applies.
    InForce,
    /// Applying the patches now would end the sessions.
    ForNextStart,
    /// Another layer's value holds.
    Outranked,
}
