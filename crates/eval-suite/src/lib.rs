//! Suites of tasks, read from disk. Every mistake in one is found before anything runs.

mod archive;
mod files;
mod harbor;
mod invariant;
mod red_lines;
mod task;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use archive::{Packing, digest, files, pack, unpack};
pub use files::read_text;
pub use harbor::Container;
pub use red_lines::{Line, PathPattern, RedLines};
pub use task::{Limits, Task, check_name};

const MAX_TASKS: usize = 10_000;

/// A folder of tasks.
pub struct Suite {
    /// The folder's name.
    pub name: String,
    /// The real path of the folder.
    pub folder: PathBuf,
    /// What its `suite.yml` says.
    pub settings: Settings,
    /// Its tasks, by name.
    pub tasks: Vec<Task>,
}

/// `suite.yml`. The command line outranks its matrix.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// The profiles to compare.
    pub profiles: Vec<String>,
    /// The presets to compare.
    pub presets: Vec<String>,
    /// The models to compare.
    pub models: Vec<String>,
    /// Other harnesses that `--harnesses` can name, each as a bash script.
    pub harnesses: std::collections::BTreeMap<String, String>,
    /// How often each runs each task.
    pub repeats: Option<NonZeroU32>,
    /// The limits of a task that sets none.
    pub limits: Limits,
    /// The red lines of every task.
    pub red_lines: RedLines,
}

impl Suite {
    /// Reads a folder of tasks, or a lone task. The error has a line for each mistake.
    pub fn read(folder: &Path) -> Result<Self, String> {
        let unreadable = |error| format!("cannot read the suite {}: {error}", folder.display());
        let folder = folder.canonicalize().map_err(unreadable)?;
        let (settings, mut problems) = match files::read_yaml(&folder.join("suite.yml")) {
            Ok(settings) => (settings, Vec::new()),
            Err(problem) => (Settings::default(), vec![problem]),
        };
        let mut places = vec![folder.clone()];
        if !Task::seems_to_be_in(&folder) {
            places = folder.read_dir().map_err(unreadable)?.flatten().map(|it| it.path()).collect();
            places.retain(|place| Task::seems_to_be_in(place));
            places.sort();
        }
        if !(1..=MAX_TASKS).contains(&places.len()) {
            let (folder, count) = (folder.display(), places.len());
            let rule = format!("a suite has 1 to {MAX_TASKS} folders with an instruction.md");
            return Err(format!("{folder} has {count} tasks; {rule}"));
        }
        let read = |place| Task::read(place, &settings).map_err(|it| problems.push(it)).ok();
        let tasks = places.iter().map(PathBuf::as_path).filter_map(read).collect();
        if !problems.is_empty() {
            return Err(problems.join("\n"));
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { name, folder, settings, tasks })
    }
}
