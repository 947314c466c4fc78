//! The web UI in Chromium, driven by Playwright and checked by axe.
//!
//! With `DSH_SCREENSHOTS` set to a folder, each screen is saved there in both themes and widths.

use std::process::Command;

use testkit::{API_KEY, Outcome};

use crate::{installed, project};

#[test]
fn it_goes_from_the_first_run_to_a_fork_a_rewind_and_a_live_change() {
    let path = std::env::var_os("PATH").unwrap();
    let chromium =
        std::env::split_paths(&path).map(|it| it.join("chromium")).find(|it| it.exists());
    let chromium = chromium.expect("no `chromium` is on PATH; install your system's package");
    tour(&chromium, "playwright");
}

pub(crate) fn tour(browser: &std::path::Path, driver: &str) {
    let project = project();
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/browser/tour.mjs"));
    node.arg(env!("CARGO_BIN_EXE_dsh")).arg(browser).arg(API_KEY).current_dir(&project.work);
    node.env_clear()
        .envs(std::env::vars().filter(|it| ["PATH", "DSH_SCREENSHOTS"].contains(&&*it.0)));
    node.env("HOME", &project.user_home).env("DSH_HOME", &project.home);
    node.env("NODE_PATH", installed(&format!("{driver}/lib/node_modules")));
    let tour = Outcome::of(&mut node);
    assert!(
        tour.code == 0 && tour.stdout.ends_with("toured\n"),
        "{}\n{}",
        tour.stdout,
        tour.stderr
    );
}
