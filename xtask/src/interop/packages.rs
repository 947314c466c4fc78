//! Installs programs with each registry's own client.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::execute;

/// Packages that share a folder, whose `bin` then holds their programs.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Packages {
    Conda(Vec<String>),
    Npm(Vec<String>),
    Pypi(Vec<String>),
}

impl Packages {
    /// An install that was cut short, or of other versions, is done again.
    pub(crate) fn install(&self, prefix: &Path) -> Result<()> {
        let (stamp, wanted) = (prefix.join(".installed"), format!("{self:?}"));
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
            return Ok(());
        }
        if prefix.exists() {
            fs::remove_dir_all(prefix)?;
        }
        println!("installing {wanted}");
        match self {
            Self::Conda(names) => execute(
                Command::new("micromamba")
                    .args(["create", "-y", "-q", "--override-channels", "-c", "conda-forge", "-p"])
                    .arg(prefix)
                    .args(names),
            )?,
            Self::Npm(names) => execute(
                Command::new("npm")
                    .args(["install", "--global", "--prefix"])
                    .arg(prefix)
                    .args(names),
            )?,
            Self::Pypi(names) => {
                execute(Command::new("python3").args(["-m", "venv"]).arg(prefix))?;
                execute(Command::new(prefix.join("bin/pip")).arg("install").args(names))?;
            }
        }
        Ok(fs::write(stamp, wanted)?)
    }
}

/// They go into the system, which takes root, so nothing is done if all are there.
pub(super) fn install_debian(names: &[String]) -> Result<()> {
    if names.is_empty() || execute(Command::new("dpkg").arg("--status").args(names)).is_ok() {
        return Ok(());
    }
    println!("installing {names:?}");
    let apt = ["install", "--yes", "--no-install-recommends"];
    execute(Command::new("apt-get").args(apt).args(names))
        .with_context(|| format!("run `sudo apt-get install {}`", names.join(" ")))
}
