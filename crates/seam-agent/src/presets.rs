//! Named sets of tools, prompt and context that a session can use.

use async_trait::async_trait;
use kernel::Fault;
use serde::{Deserialize, Serialize};

use crate::Agent;

/// The session's preset, from its next start or turn on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PresetSelected {
    /// Its name.
    pub preset: String,
}

seam_session::log_events!(PresetSelected => "agent/preset");

/// What a menu says of a preset.
#[derive(Debug, Clone, Serialize)]
pub struct PresetInfo {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Why it cannot be used, if its files show that.
    pub problem: Option<String>,
    /// Where its files are, unless it is built in.
    #[serde(skip)]
    pub folder: Option<std::path::PathBuf>,
}

/// Knows the presets, and gives each agent its session's.
#[async_trait]
pub trait Presets: Send + Sync + 'static {
    /// All of them, as their files are now.
    fn list(&self) -> Vec<PresetInfo>;

    /// The same, with the subagents that are defined for a session in `workspace`.
    fn list_in(&self, workspace: &std::path::Path) -> Vec<PresetInfo>;

    /// Makes a preset of the user's own, called `name`, from the files of `original`.
    fn copy(&self, original: &str, name: &str) -> Result<(), Fault>;

    /// Deletes a preset of the user's own, with its folder.
    fn remove(&self, name: &str) -> Result<(), Fault>;

    /// Starts a preset's rows if they are not running. The error says why it cannot be used.
    async fn prepare(&self, name: &str) -> Result<(), Fault>;

    /// Gives a new agent its session's preset, before any plugin hears of it.
    async fn equip(&self, agent: &Agent) -> Result<(), Fault>;

    /// The name of the preset that `agent` uses.
    fn current(&self, agent: &Agent) -> String;

    /// Switches an idle agent to a preset, and logs that.
    async fn select(&self, agent: &Agent, name: &str) -> Result<(), Fault>;
}

impl kernel::Service for dyn Presets {
    const KEY: &'static str = "presets";
}
