//! The three modes, for the shell and the file tools.

use std::os::unix::fs::symlink;

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, bash, tool};

use crate::{assert_has, project, through};

fn write(path: &str) -> Reply {
    tool("write", json!({ "file_path": path, "content": "x" }))
}

fn escalated(command: &str, justification: &str) -> Reply {
    let mode = "danger-full-access";
    tool(
        "bash",
        json!({ "description": "d", "command": command, "sandbox_permissions": mode, "justification": justification }),
    )
}

fn outside(project: &Project) -> Vec<String> {
    let names = project
        .outside
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect()
}

#[test]
fn writes_stay_in_the_workspace_whatever_the_path() {
    let project = project();
    symlink(&project.outside, project.work.join("door")).unwrap();
    symlink("../outside/dangling", project.work.join("trap")).unwrap();
    project.write("../outside/kept", "mine");
    let by_tool =
        ["../outside/a", "door/b/c", "trap", "new/../../outside/d", "../work-sibling/e"].map(write);
    let by_shell = [
        "touch door/f",
        "echo > trap",
        "rm door/kept",
        "mv door/kept .",
        "truncate -s0 door/kept",
        "mknod disk b 7 0",
    ]
    .map(bash);
    let results = project.finish([
        Reply::together(by_tool.into_iter().chain(by_shell)),
        bash("mkdir a b; touch a/f; mv a/f b; echo >/dev/null"),
    ]);
    let (allowed, denied) = results.split_last().unwrap();
    for result in denied {
        assert_has(result, "[sandbox: file access denied under workspace-write mode]");
        assert_has(result, "sandbox_permissions");
    }
    assert_eq!(
        (&**allowed, outside(&project), project.read("door/kept")),
        ("(no output)\n[files written: b/f (new)]", vec!["kept".into()], "mine".into())
    );
}

#[test]
fn read_only_changes_nothing_but_has_a_temp_folder() {
    let (project, model) = (
        project(),
        Model::scripted([bash("touch a"), write("b"), bash("f=$(mktemp); echo hi > $f; cat $f")]),
    );
    project.patch("- {id: sandbox-policy, config: {mode: danger-full-access}}");
    project.run(&model, &["--permission", "read-only", "go"]).succeeds();
    let results = model.last().results();
    assert!(results[..2].iter().all(|result| result.contains("denied under read-only mode")));
    assert_eq!(
        (&*results[2], project.work.read_dir().unwrap().count(), outside(&project).len()),
        ("hi\n", 0, 0)
    );
}

#[test]
fn full_access_is_for_the_run_that_asks_for_it() {
    let (project, model) =
        (project(), Model::scripted([bash("touch ../outside/a"), write("../outside/b")]));
    Outcome::of(project.headless(&model, &["go"]).env("DSH_PERMISSION_MODE", "danger-full-access"))
        .succeeds();
    project
        .run(
            &Model::scripted([bash("touch ../outside/c")]),
            &["--session-id", &project.session_id(), "go"],
        )
        .succeeds();
    assert_eq!(
        ["a", "b", "c"].map(|name| project.outside.join(name).exists()),
        [true, true, false]
    );
}

#[test]
fn it_fails_closed() {
    let project = project();
    let results = project
        .finish([escalated("touch ../outside/a", "please"), escalated("touch ../outside/b", " ")]);
    assert_has(&results[0], "nobody is available");
    assert_has(&results[1], "needs a justification");
    let results =
        project.patch("- {id: sandbox, disabled: true}").finish([bash("touch ../outside/c")]);
    assert_has(&results[0], "Error: the command did not run");
    assert_eq!(outside(&project), [""; 0]);
}

#[test]
fn a_file_that_dsh_was_started_with_is_closed_to_commands() {
    let (project, model) = (project(), Model::scripted([bash("echo escaped >&9")]));
    let holding = ["sh", "-c", "exec \"$@\" 9>../outside/open", "-"];
    Outcome::of(&mut through(&holding, &project.headless(&model, &["go"]))).succeeds();
    assert_has(&model.last().results()[0], "Bad file descriptor");
    assert_eq!(project.read("../outside/open"), "");
}
