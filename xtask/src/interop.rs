//! `cargo xtask interop`: tests against real outside programs, installed under `target/interop`.
//! `suites.yml`, beside the tests, says what each suite needs.

mod gguf;
mod packages;
mod smollm;
mod toy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub(crate) use packages::Packages;

const LIST: &str = "crates/dsh/tests/interop/suites.yml";
const FOLDER: &str = "target/interop";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Suite {
    programs: BTreeMap<String, Packages>,
    debian: Vec<String>,
    model: Option<Model>,
    heavy: bool,
    package: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Model {
    Toy,
    Smollm,
}

impl Suite {
    fn install(&self, folder: &Path) -> Result<()> {
        for (name, packages) in &self.programs {
            packages.install(&folder.join(name))?;
        }
        packages::install_debian(&self.debian)?;
        match self.model {
            Some(Model::Toy) => toy::install(folder),
            Some(Model::Smollm) => smollm::install(folder),
            None => Ok(()),
        }
    }
}

fn suites(root: &Path) -> Result<BTreeMap<String, Suite>> {
    let list = root.join(LIST);
    serde_yaml::from_slice(&std::fs::read(&list)?).with_context(|| list.display().to_string())
}

/// Installs what one suite needs, for a benchmark, and returns the folder.
pub(crate) fn install(root: &Path, name: &str) -> Result<PathBuf> {
    let folder = root.join(FOLDER);
    std::fs::create_dir_all(&folder)?;
    suites(root)?.get(name).with_context(|| format!("no suite `{name}`"))?.install(&folder)?;
    Ok(folder)
}

/// Runs the suites that are `named`, or with none named all that `full` admits.
pub(crate) fn run(root: &Path, named: &[String], full: bool) -> Result<ExitCode> {
    let mut suites = suites(root)?;
    for name in named {
        ensure!(suites.contains_key(name), "no suite `{name}`; there are {:?}", suites.keys());
    }
    suites.retain(|name, suite| named.contains(name) || named.is_empty() && (full || !suite.heavy));

    let folder = root.join(FOLDER);
    std::fs::create_dir_all(&folder)?;
    let mut tests = crate::cargo(root);
    let features = "dsh/interop,dsh-fleet/interop";
    tests.args(["test", "--workspace", "--features", features, "--test", "interop", "--"]);
    for (name, suite) in &suites {
        // A filter that matches no test would pass.
        let package = suite.package.as_deref().unwrap_or("dsh");
        let module = root.join(format!("crates/{package}/tests/interop/{name}.rs"));
        ensure!(module.exists(), "the suite `{name}` has no {}", module.display());
        suite.install(&folder).with_context(|| format!("cannot install what `{name}` needs"))?;
        tests.arg(format!("{name}::"));
    }
    let status =
        tests.args(["--test-threads=1", "--nocapture"]).env("DSH_INTEROP", folder).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn execute(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}; install it"))?;
    ensure!(
        output.status.success(),
        "{name} has failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
