//! The GitHub Action and the workflows, as actionlint reads them.

use std::process::Command;

use testkit::Outcome;

use crate::installed;

#[test]
fn the_workflows_and_the_action_that_one_uses_pass() {
    let mut lint = Command::new(installed("actionlint/bin/actionlint"));
    lint.arg("-shellcheck").arg(installed("actionlint/bin/shellcheck"));
    Outcome::of(lint.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))).succeeds();
}
