//! The repository's own checks and chores. It links no product crate.
#![allow(clippy::print_stdout)]

mod catalog;
mod cross;
mod dist;
mod fuzz;
mod interop;
mod reference;
mod scaffold;
mod verify;
mod workspace;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check the rules that keep the crates honest
    Verify {
        /// Check just these rules
        #[arg(value_enum)]
        rules: Vec<verify::Rule>,
        /// The workspace to check
        #[arg(long, default_value_os_t = repository(), hide_default_value = true)]
        root: PathBuf,
    },
    /// Start a crate, and add its plugin to the catalog and the base bundle
    New {
        role: scaffold::Role,
        /// Such as tool-weather
        name: String,
        /// The workspace to add it to
        #[arg(long, default_value_os_t = repository(), hide_default_value = true)]
        root: PathBuf,
    },
    /// Write the reference, the SDK's schema and the README's picture from the code
    Reference,
    /// Write the catalog of models from public data sets; it needs `pip`
    Catalog,
    /// Build the release archive for this kind of machine, in target/dist
    Dist,
    /// Lint the code for macOS and for Linux on Arm, and run the latter's demo under emulation
    Cross {
        /// Take only these steps
        #[arg(value_enum)]
        steps: Vec<cross::Step>,
    },
    /// Fuzz the parsers; it needs a C++ compiler
    Fuzz {
        /// Only these folders of crates/fuzz-targets/seeds
        targets: Vec<String>,
        /// How long to run each
        #[arg(long, default_value_t = 180)]
        seconds: u32,
    },
    /// Install real outside programs under target/, and test against them
    Interop {
        /// Run only these suites of crates/dsh/tests/interop/suites.yml
        suites: Vec<String>,
        /// Also run the heavy suites, such as a real model: a download of 3.4 GB, and some minutes
        #[arg(long)]
        full: bool,
    },
    /// Build for release and measure; it fails if a figure misses its target
    Bench {
        /// Run only these modules of crates/dsh/benches/bench; or `fleet`, alone
        names: Vec<String>,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    match Task::parse() {
        Task::Verify { rules, root } => verify::run(&root, &rules),
        Task::Interop { suites, full } => interop::run(&repository(), &suites, full),
        Task::New { role, name, root } => {
            scaffold::run(&root, role, &name).map(|()| ExitCode::SUCCESS)
        }
        Task::Reference => reference::write(&repository()).map(|()| ExitCode::SUCCESS),
        Task::Catalog => catalog::write(&repository()).map(|()| ExitCode::SUCCESS),
        Task::Dist => dist::run(&repository()).map(|()| ExitCode::SUCCESS),
        Task::Cross { steps } => cross::run(&repository(), &steps).map(|()| ExitCode::SUCCESS),
        Task::Fuzz { targets, seconds } => {
            fuzz::run(&repository(), targets, seconds).map(|()| ExitCode::SUCCESS)
        }
        Task::Bench { names } => bench(&names),
    }
}

fn bench(names: &[String]) -> anyhow::Result<ExitCode> {
    let mut cargo = cargo(&repository());
    if names == ["fleet"] {
        cargo.args(["bench", "-p", "dsh-fleet", "--features", "interop", "--bench", "overhead"]);
        cargo.env("DSH_INTEROP", interop::install(&repository(), "temporal")?);
    } else {
        cargo.env("DSH_BINARY", dist::binary(&repository())?);
        cargo.args(["bench", "--locked", "-p", "dsh", "--bench", "bench", "--"]).args(names);
    }
    Ok(u8::from(!cargo.status()?.success()).into())
}

/// This machine's target. Naming it keeps `RUSTFLAGS` from build scripts and macros.
fn host() -> anyhow::Result<String> {
    let printed = dist::output_of(Command::new("rustc").args(["--print", "host-tuple"]))?;
    Ok(String::from_utf8(printed)?.trim().into())
}

fn repository() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).into()
}

/// Cargo, without the variables that it has set for this program. Some build scripts watch
/// those, and would rebuild their crates at every switch between a direct run and this one.
fn cargo(root: &Path) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    let is_for_this_package =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_for_this_package))
    {
        cargo.env_remove(name);
    }
    cargo.current_dir(root);
    cargo
}
