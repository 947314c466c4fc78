//! `cargo xtask verify`. Each finding says how to fix it.

mod invariants;
mod readme;
mod roles;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::ValueEnum;

use crate::workspace::{self, Crate};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Rule {
    /// Each crate has one role, and depends on and does only what that role may
    Roles,
    /// Definitions and consumers reach files, processes and the network only through seams
    Seams,
    /// Every plugin is in a catalog
    Catalog,
    /// Each crate has invariants that are seen to fire, or its own reason for none
    Invariants,
    /// Each README has the three required sections
    Readme,
    /// Recorded requests bear out each crate's KV-cache class
    KvCache,
    /// The generated documents are up to date
    Reference,
    /// Licences, banned crates and sources, by cargo-deny
    Deny,
}

pub(crate) fn run(root: &Path, chosen: &[Rule]) -> Result<ExitCode> {
    let crates = workspace::crates(root)?;
    let each = |check: fn(&Crate, &[Crate]) -> Vec<String>| -> Vec<String> {
        let findings =
            |one| check(one, &crates).into_iter().map(|finding| format!("{}: {finding}", one.name));
        crates.iter().flat_map(findings).collect()
    };
    let mut is_clean = true;
    for rule in
        Rule::value_variants().iter().filter(|rule| chosen.is_empty() || chosen.contains(rule))
    {
        let findings = match rule {
            Rule::Roles => [each(roles::dependencies), each(roles::overreach)].concat(),
            Rule::Seams => each(roles::direct_io),
            Rule::Catalog => each(roles::uncatalogued),
            Rule::Invariants => each(invariants::check),
            Rule::Readme => each(readme::check),
            Rule::KvCache => kv_cache(root)?,
            Rule::Reference => crate::reference::stale(root)?,
            Rule::Deny => deny(root),
        };
        let name =
            rule.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        println!("{:5}{name}", if findings.is_empty() { "ok" } else { "FAIL" });
        findings.iter().for_each(|finding| println!("     {finding}"));
        is_clean &= findings.is_empty();
    }
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// This needs a running tree, so it is a test of the `dsh` crate.
fn kv_cache(root: &Path) -> Result<Vec<String>> {
    let output =
        crate::cargo(root).args(["test", "--workspace", "--test", "it", "kv_cache::"]).output()?;
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let has_run = report.lines().any(|line| line.starts_with("test kv_cache::"));
    Ok(match (output.status.success(), has_run) {
        (true, true) => Vec::new(),
        (true, false) => {
            vec!["no kv_cache test ran; restore crates/dsh/tests/it/kv_cache.rs".into()]
        }
        (false, _) => vec![report],
    })
}

fn deny(root: &Path) -> Vec<String> {
    let installed = crate::repository().join("target/tools/bin/cargo-deny");
    let mut deny =
        Command::new(if installed.exists() { &installed } else { Path::new("cargo-deny") });
    let checks = ["--workspace", "--log-level", "error", "check", "licenses", "bans", "sources"];
    match deny.args(checks).current_dir(root).output() {
        Ok(output) if output.status.success() => Vec::new(),
        Ok(output) => vec![format!(
            "{}\nreplace the dependency or turn off the feature that brings it, or amend deny.toml with a reason",
            String::from_utf8_lossy(&output.stderr)
        )],
        Err(error) => vec![format!(
            "cannot run cargo-deny ({error}); run `cargo install --locked cargo-deny`"
        )],
    }
}
