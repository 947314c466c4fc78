//! The web UI in Chromium, driven by Playwright: a tour that axe checks, and files of scenarios.
//!
//! With `DSH_SCREENSHOTS` set to a folder, each screen of the tour is saved there in both themes
//! and widths.

use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{API_KEY, Outcome};

use crate::{installed, project};

#[test]
fn it_goes_from_the_first_run_to_a_fork_a_rewind_and_a_live_change() {
    tour(&chromium(), "playwright");
}

#[test]
fn what_is_typed_or_attached_reaches_the_model_once() {
    scenarios("composer.mjs");
}

#[test]
fn a_click_or_a_key_does_what_the_user_saw() {
    scenarios("controls.mjs");
}

#[test]
fn links_lead_where_they_say_and_the_user_keeps_their_place() {
    scenarios("navigation.mjs");
}

#[test]
fn settings_hold_across_tabs_and_the_history() {
    scenarios("settings.mjs");
}

#[test]
fn crowded_screens_fit_a_phone() {
    scenarios("phone.mjs");
}

#[test]
fn another_port_receives_no_credential() {
    scenarios("credential.mjs");
}

fn chromium() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).map(|it| it.join("chromium")).find(|it| it.exists());
    found.expect("no `chromium` is on PATH; install your system's package")
}

pub(crate) fn tour(browser: &Path, driver: &str) {
    let said = run("tour.mjs", browser, driver);
    assert!(said.ends_with("toured\n"), "{said}");
}

fn scenarios(script: &str) {
    let report = run(script, &chromium(), "playwright");
    assert!(report.contains("\nok 1 "), "{report}");
}

/// What the script prints. It must succeed.
fn run(script: &str, browser: &Path, driver: &str) -> String {
    let (project, mut node) = (project(), Command::new("node"));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/browser");
    node.arg("--test-reporter=tap").arg(folder.join(script));
    node.arg(env!("CARGO_BIN_EXE_dsh")).arg(browser).arg(API_KEY).current_dir(&project.work);
    node.env_clear()
        .envs(std::env::vars().filter(|it| ["PATH", "DSH_SCREENSHOTS"].contains(&&*it.0)));
    node.env("HOME", &project.user_home).env("DSH_HOME", &project.home);
    node.env("NODE_PATH", installed(&format!("{driver}/lib/node_modules")));
    let Outcome { code, stdout, stderr } = Outcome::of(&mut node);
    assert!(code == 0, "{stdout}\n{stderr}");
    stdout
}
