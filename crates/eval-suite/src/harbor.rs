//! Harbor's layout, which Terminal-Bench uses: a `task.toml`, and a container as the set-up.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Limits;
use crate::files::{MAX_FILE_BYTES, line_at, read_text};

pub(crate) const SETTINGS: &str = "task.toml";

/// The table `[environment]`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Container {
    /// A built image; without one, `environment/Dockerfile` is built.
    pub docker_image: Option<String>,
    /// The folder to work in; by default the image's own.
    pub workdir: Option<PathBuf>,
    /// Whether it has a network; by default it has.
    pub allow_internet: Option<bool>,
    /// Its processors.
    pub cpus: Option<f64>,
    /// Its memory.
    pub memory_mb: Option<u64>,
}

/// Keys that only describe a task.
const DESCRIPTIVE: [&str; 5] = ["version", "schema_version", "metadata", "task", "source"];

/// Harbor adds keys often, so one that is not known here is named, and is no error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    agent: Phase,
    verifier: Phase,
    environment: Container,
}

#[derive(Default, Deserialize)]
struct Phase {
    timeout_sec: Option<f64>,
}

impl Phase {
    fn seconds(&self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.timeout_sec?.ceil() as u32)
    }
}

pub(crate) fn obstacle(folder: &Path) -> Option<String> {
    let has_compose = ["yaml", "yml"]
        .iter()
        .any(|end| folder.join(format!("environment/docker-compose.{end}")).exists());
    has_compose.then(|| "it has a Compose file, and dsh runs tasks of one container only".into())
}

/// `None` if the task is not in this layout.
pub(crate) fn read(
    folder: &Path,
    unused: &mut Vec<String>,
) -> Result<Option<(Container, Limits)>, String> {
    let (file, environment) = (folder.join(SETTINGS), folder.join("environment"));
    if !file.exists() {
        return Ok(None);
    }
    let text = read_text(&file, MAX_FILE_BYTES)?;
    let written: Written = toml::from_str(&text).map_err(|error| {
        let line = line_at(text.as_bytes(), error.span().map_or(0, |span| span.start));
        format!("{}:{line}: {}", file.display(), text::excerpt(error.message(), 400))
    })?;
    for (table, value) in text.parse::<toml::Table>().unwrap_or_default() {
        let known: &[&str] = match &*table {
            "agent" | "verifier" => &["timeout_sec"],
            "environment" => &["docker_image", "workdir", "allow_internet", "cpus", "memory_mb"],
            other => {
                unused.extend((!DESCRIPTIVE.contains(&other)).then_some(table));
                continue;
            }
        };
        let keys = value.as_table().into_iter().flat_map(toml::Table::keys);
        unused.extend(
            keys.filter(|key| !known.contains(&key.as_str())).map(|key| format!("{table}.{key}")),
        );
    }
    match &written.environment.docker_image {
        Some(image) if image.starts_with('-') => Err("`docker_image` must name an image"),
        None if !environment.join("Dockerfile").is_file() => {
            Err("add environment/Dockerfile, or set `docker_image` under [environment]")
        }
        _ => Ok(()),
    }
    .map_err(|fix| format!("{}: {fix}", file.display()))?;
    let limits = Limits {
        timeout_secs: written.agent.seconds(),
        script_timeout_secs: written.verifier.seconds(),
        ..Limits::default()
    };
    Ok(Some((written.environment, limits)))
}
