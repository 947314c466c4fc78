//! Tasks in Harbor's layout, on a stand-in for the container runtime.

use std::path::Path;

use testkit::{Outcome, Project, bash};

use super::{FIXTURES, acting, report, run, scores};
use crate::{assert_has, project};

const TASK: &str = r#"
version = "1.0"

[metadata]
difficulty = "easy"

[verifier]
timeout_sec = 120.0

[environment]
cpus = 1
memory_mb = 2048
allow_internet = false
"#;

fn add_task(project: &Project, name: &str, verifier: &str) {
    let file = |path: &str| format!("suite/{name}/{path}");
    project.write(file("task.toml"), TASK).write(file("instruction.md"), "Make /app/done.");
    project.write(file("environment/Dockerfile"), "FROM debian\nWORKDIR /app\nCOPY . .\n");
    project.write(file("tests/test.sh"), verifier);
    project.write(file("solution/solve.sh"), "touch /app/done\n");
}

#[test]
fn the_agent_works_in_the_container_and_the_tests_arrive_after_it() {
    let project = project();
    let plain = "if [ -e /app/done ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n";
    add_task(&project, "plain", plain);
    let runtime = project.outside.join("runtime");
    std::os::unix::fs::symlink(Path::new(FIXTURES).join("container-runtime.sh"), &runtime).unwrap();
    let flag = format!("--runtime={}", runtime.display());
    Outcome::of(&mut project.dsh(&["eval", "check", "suite", &flag])).succeeds();

    add_task(&project, "scaled", "echo '{\"accuracy\": 0.25}' >/logs/verifier/reward.json\n");
    add_task(&project, "silent", "true\n");
    let plant = "mkdir -p /logs/verifier; echo 1 >/logs/verifier/reward.txt";
    let model = acting(move |_| vec![bash(&format!("pwd; ls . /tests; touch done; {plant}"))]);
    let outcome = run(&project, &model, &[&flag]);
    assert_has(&outcome.stdout, "silent.headless.1: broken: the verifier has given no reward");
    let trials = report(&project)["trials"].take();
    assert_eq!([0, 1].map(|at| scores(&trials[at])[0]), [1.0, 0.25]);
    let seen = model.last().results().remove(0);
    assert!(
        seen.contains("/app\n") && seen.contains("Dockerfile") && !seen.contains("test.sh"),
        "{seen}"
    );

    let calls = project.read(project.outside.join("calls"));
    assert_has(&calls, ":/opt/dsh/dsh:ro --network=none --cpus=1 --memory=2048m");
    assert_eq!(["run --detach", "rm --force"].map(|call| calls.matches(call).count()), [7, 7]);
}

#[test]
fn without_a_runtime_the_trial_says_so_and_has_no_scores() {
    let (project, model) = (project(), super::solver());
    add_task(&project, "a", "true\n");
    let outcome = run(&project, &model, &["--runtime", "./absent"]);
    assert_eq!((outcome.code, model.requests().len()), (2, 0));
    assert_has(&outcome.stdout, "the task needs a container");
}
