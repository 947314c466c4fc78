//! Commands end when they should, and not before.

use std::process::Command;

use serde_json::json;
use testkit::{Model, Outcome, Reply, bash, tool, wait_until};

use crate::{assert_has, is_running, project, through, unprivileged};

const SHORT_LIMIT: &str = "- {id: bash-sandbox, merge: {timeoutMs: 100}}\n";

#[test]
fn a_job_that_the_default_limit_has_made_is_waited_for_in_a_subagent_too() {
    let slow = || [bash("sleep 1; touch built"), Reply::saying("I will wait.")];
    for model in [Model::scripted(slow()), crate::delegating(json!({}), slow())] {
        let project = project();

        let run = project.patch(SHORT_LIMIT).run(&model, &["go"]).succeeds();
        assert!(project.work.join("built").exists() && !run.stderr.contains("killed"), "{run:?}");
        assert!(model.requests().iter().any(|it| it.raw.contains("has ended [status: completed")));
        assert_eq!(run.stdout, "DONE\n");
    }
}

#[test]
fn each_job_that_is_killed_at_the_end_is_named() {
    let project = project();
    project.patch(&format!("{SHORT_LIMIT}- {{id: jobs, merge: {{maxWaitSeconds: 1}}}}"));
    let server = tool(
        "bash",
        json!({ "description": "d", "command": "sleep 601", "run_in_background": true }),
    );
    let run =
        project.run(&Model::scripted([server, bash("sleep 602")]), &["--json", "go"]).succeeds();
    let killed = run.events().into_iter().filter(|event| event["type"] == "job_killed");
    assert_eq!(Vec::from_iter(killed.map(|it| it["label"].clone())), ["sleep 601", "sleep 602"]);
    assert_has(&run.stderr, "(sleep 601) was still running, and has been killed");
}

#[test]
fn the_whole_tree_and_the_temp_folder_go_after_an_interrupt_or_a_kill() {
    let note = "sh -c 'trap \"\" TERM; echo $$ >> pids; exec sleep 600'";
    let tree = format!(
        "mkdir $TMPDIR/d; chmod 0 $TMPDIR/d; timeout 600 {note} & setsid {note} & set -m; ({note} &); wait"
    );
    for signal in ["-TERM", "-KILL"] {
        let (project, model) = (project(), Model::scripted([bash(&tree)]));
        project.patch("- {id: bash-sandbox, merge: {graceMs: 200}}");
        let mut run = project.headless(&model, &["go"]).spawn().unwrap();
        wait_until(|| project.read("pids").lines().count() == 3);
        Outcome::of(Command::new("kill").args([signal, &run.id().to_string()])).succeeds();
        run.wait().unwrap();
        wait_until(|| !project.read("pids").lines().any(is_running));
        wait_until(|| project.outside.read_dir().unwrap().count() == 0);
    }
}

#[test]
fn a_read_only_temp_folder_goes_at_a_clean_exit() {
    let (project, model) = (
        project(),
        Model::scripted([bash(
            "cd $TMPDIR; mkdir -p d/e; touch d/e/f; chmod 0 d/e d; chmod 500 .",
        )]),
    );
    Outcome::of(&mut unprivileged(&project.headless(&model, &["go"]))).succeeds();
    assert_eq!(project.outside.read_dir().unwrap().count(), 0);
}

#[test]
fn a_command_starts_with_default_signals_and_does_not_find_itself() {
    for mode in ["workspace-write", "danger-full-access"] {
        let (project, search) = (
            project(),
            "grep -la walrus-[s]erver-4417 /proc/$$/cmdline; env | grep -c 4417 # walrus-server-4417",
        );
        let model = Model::scripted([bash("grep SigIgn /proc/self/status"), bash(search)]);
        let ignoring = ["sh", "-c", "trap '' INT QUIT HUP; exec \"$@\"", "sh"];
        Outcome::of(&mut through(
            &ignoring,
            &project.headless(&model, &["--permission", mode, "go"]),
        ))
        .succeeds();
        let results = model.last().results();
        assert!(results[0].ends_with("0000\n") && results[1].starts_with("0\n"), "{results:?}");
    }
}

#[test]
fn a_working_folder_that_is_gone_can_be_left() {
    let cd = |to: &str| tool("working_directory", json!({ "cd": to }));
    let project = project();
    let elsewhere =
        tool("bash", json!({ "description": "d", "command": "echo here", "workdir": "../.." }));
    let results = project.write("a/b/f", "").finish([
        cd("a/b"),
        bash("rm -r ../../a"),
        bash("true"),
        elsewhere,
        cd("../.."),
        bash("echo on"),
    ]);
    assert_has(&results[2], "a/b does not exist");
    assert_eq!([&results[3], &results[5]], ["here\n", "on\n"]);
}
