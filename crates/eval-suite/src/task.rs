//! One task: a folder with an instruction, a set-up and a verifier.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::files::{MAX_FILE_BYTES, read_text, read_yaml};
use crate::{Container, RedLines, Settings, harbor};

const INSTRUCTION: &str = "instruction.md";
const SETTINGS: &str = "task.yml";

/// A task, with what its suite adds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// Its name.
    pub name: String,
    /// The real path of its folder.
    pub folder: PathBuf,
    /// What the agent is told.
    pub instruction: String,
    /// The programs that it needs.
    pub requires: Vec<String>,
    /// Its limits.
    pub limits: Limits,
    /// Its red lines.
    pub red_lines: RedLines,
    /// For a task in Harbor's layout, where it runs.
    pub container: Option<Container>,
    /// Why dsh cannot run it, if it cannot.
    #[serde(skip)]
    pub obstacle: Option<String>,
    /// The keys of its `task.toml` that do nothing here.
    #[serde(skip)]
    pub unused: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    requires: Vec<String>,
    limits: Limits,
    red_lines: RedLines,
}

/// What one trial may take.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    pub(crate) timeout_secs: Option<NonZeroU32>,
    pub(crate) script_timeout_secs: Option<NonZeroU32>,
    /// The agent's steps.
    pub max_steps: Option<u64>,
    /// The agent's cost, in US dollars.
    #[serde(deserialize_with = "dollars")]
    pub max_usd: Option<f64>,
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(usd) if !usd.is_finite() || usd < 0.0 => {
            Err(de::Error::custom("give maxUsd as an amount such as 2.50"))
        }
        usd => Ok(usd),
    }
}

impl Limits {
    /// The agent's time.
    pub fn for_agent(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.map_or(1800, |secs| secs.get().into()))
    }

    /// The time of the set-up, and again of the verifier.
    pub fn for_script(&self) -> Duration {
        Duration::from_secs(self.script_timeout_secs.map_or(600, |secs| secs.get().into()))
    }

    /// The time after which a trial must be stuck.
    pub fn for_trial(&self) -> Duration {
        self.for_agent() + self.for_script() * 3 + Duration::from_secs(120)
    }

    fn or(self, other: Self) -> Self {
        Self {
            timeout_secs: self.timeout_secs.or(other.timeout_secs),
            script_timeout_secs: self.script_timeout_secs.or(other.script_timeout_secs),
            max_steps: self.max_steps.or(other.max_steps),
            max_usd: self.max_usd.or(other.max_usd),
        }
    }
}

/// Refuses a name that could not be a step of a path, a key and an id.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.len() <= 80
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let rule = "a name is up to 80 letters, digits, `-`, `_` and `.`";
    is_plain.then_some(()).ok_or_else(|| format!("{rule}, unlike `{}`", text::excerpt(name, 100)))
}

impl Task {
    /// The folder that the agent starts with.
    pub const WORKSPACE: &str = "workspace";
    /// The script that prepares the workspace.
    pub const SETUP: &str = "setup.sh";
    /// The script that judges the workspace.
    pub const VERIFIER: &str = "tests/test.sh";
    /// The script that solves the task.
    pub const SOLUTION: &str = "solution/solve.sh";

    /// Whether its folder has this part.
    pub fn has(&self, part: &str) -> bool {
        self.folder.join(part).exists()
    }

    pub(crate) fn seems_to_be_in(folder: &Path) -> bool {
        let signs = [INSTRUCTION, SETTINGS, harbor::SETTINGS, Self::VERIFIER];
        signs.iter().any(|sign| folder.join(sign).exists())
    }

    pub(crate) fn read(place: &Path, suite: &Settings) -> Result<Self, String> {
        let blame = |cause: String| format!("{}: {cause}", place.display());
        let name = place.file_name().unwrap_or_default().to_string_lossy().into_owned();
        check_name(&name).map_err(blame)?;
        let folder = place.canonicalize().map_err(|error| blame(error.to_string()))?;
        let instruction = read_text(&folder.join(INSTRUCTION), MAX_FILE_BYTES)?.trim().to_owned();
        if instruction.is_empty() {
            return Err(format!(
                "{}:1: say what is to be done",
                folder.join(INSTRUCTION).display()
            ));
        }
        if !folder.join(Self::VERIFIER).is_file() {
            return Err(blame(format!("add its verifier, {}", Self::VERIFIER)));
        }
        [Self::SETUP, Self::VERIFIER, Self::SOLUTION]
            .iter()
            .try_for_each(|script| check_script(&folder.join(script)))?;
        let Written { requires, limits, red_lines } = read_yaml(&folder.join(SETTINGS))?;
        let mut unused = Vec::new();
        let obstacle = harbor::obstacle(&folder);
        let (container, harbors) = if obstacle.is_some() {
            (None, None)
        } else {
            harbor::read(&folder, &mut unused)?.unzip()
        };
        let limits = limits.or(harbors.unwrap_or_default()).or(suite.limits);
        let red_lines = red_lines.and(&suite.red_lines);
        Ok(Self {
            name,
            folder,
            instruction,
            requires,
            limits,
            red_lines,
            container,
            obstacle,
            unused,
        })
    }
}

/// Bash would fail on such a script, and that would pass for the agent's failure.
fn check_script(file: &Path) -> Result<(), String> {
    let script = std::fs::read(file).unwrap_or_default();
    let first = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if first.ends_with(b"\r") || first.starts_with("\u{feff}".as_bytes()) {
        let fix = "save it with LF line endings and no byte-order mark, as bash needs";
        return Err(format!("{}:1: {fix}", file.display()));
    }
    Ok(())
}
