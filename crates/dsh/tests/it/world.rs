//! The world's seams, here and through a link. The far side is this machine with another home.

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, bash, tool, wait_until};
use world_conformance::World;

use crate::live::launch;
use crate::{assert_has, is_running, project};

/// Points `project` at a far side whose workspace is `outside/far`.
pub(crate) fn go_remote(project: &Project, more: serde_json::Value) {
    let (workspace, home) = (project.outside.join("far"), project.outside.join("far-home"));
    std::fs::create_dir_all(&workspace).unwrap();
    let command = ["env", "-u", "DSH_HOME", &format!("HOME={}", home.display()), "SIDE=far"];
    let mut config =
        json!({ "command": command, "workspace": workspace, "program": env!("CARGO_BIN_EXE_dsh") });
    config.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    project.go_remote(&config);
}

async fn conforms(project: &Project, workspace: &str) {
    let booted = dsh::product().boot(launch(project, &Model::scripted([])), &[]).await.unwrap();
    let world = World {
        ctx: booted.kernel.ctx().clone(),
        fs: booted.service().await.unwrap(),
        search: booted.service().await.unwrap(),
        processes: booted.service().await.unwrap(),
        workspace: project.work.join(workspace).canonicalize().unwrap(),
    };
    world.check().await;
    booted.kernel.shutdown().await;
}

#[tokio::test]
async fn the_local_world_conforms() {
    conforms(&project(), ".").await;
}

#[tokio::test]
async fn the_remote_world_conforms() {
    let project = project();
    go_remote(&project, json!({}));
    conforms(&project, "../outside/far").await;
}

#[test]
fn every_tool_moves_and_the_log_and_the_users_files_stay() {
    let project = project();
    go_remote(&project, json!({}));
    project
        .write("../outside/far/AGENTS.md", "Far rules.")
        .write(project.home.join("AGENTS.md"), "My rules.");
    let model = Model::scripted([
        tool("write", json!({ "file_path": "a.txt", "content": "needle" })),
        bash("echo $SIDE $(cat a.txt) ${DEEPSEEK_API_KEY:-no key}; touch ../escaped"),
        tool("grep", json!({ "pattern": "needle" })),
    ]);
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert_has(&results[1], "far needle no key");
    assert_has(&results[1], "[sandbox: file access denied");
    assert_has(&results[2], "a.txt\nLine 1: needle");
    assert!(["Far rules.", "My rules."].iter().all(|rules| model.last().raw.contains(rules)));
    assert_eq!(
        (&*project.read("../outside/far/a.txt"), project.work.read_dir().unwrap().count()),
        ("needle", 0)
    );
    assert!(!project.outside.join("far-home/.dsh").exists());
    project.run(&Model::scripted([]), &["--continue", "again"]).succeeds();
    assert_eq!(project.logged("turn/end").len(), 2);
}

#[test]
fn a_lost_link_is_an_error_that_ends_the_far_processes_and_the_next_call_reconnects() {
    // The far side is cut off, or it freezes and only its silence tells.
    for (signal, timeout) in [("TERM", 30_000), ("STOP", 3000)] {
        let project = project();
        go_remote(&project, json!({ "timeoutMs": timeout }));
        let cut =
            format!("sleep 600 & echo $! >child; echo $PPID >far; kill -{signal} $PPID; wait");
        let (work, mut step) = (project.outside.join("far"), 0);
        let model = Model::answering(move |_| {
            step += 1;
            let far = std::fs::read_to_string(work.join("far")).unwrap_or_default();
            if step == 2 && is_running(&far) {
                Outcome::of(std::process::Command::new("kill").args(["-CONT", far.trim()]));
            }
            [bash(&cut), bash("echo back")]
                .into_iter()
                .nth(step - 1)
                .unwrap_or(Reply::saying("done"))
        });
        project.run(&model, &["--permission", "danger-full-access", "go"]).succeeds();
        let results = model.last().results();
        assert_has(&results[0], "the link to the remote machine was lost");
        assert_eq!(
            (&*results[1], &project.logged("tool/result")[0]["message"]["isError"]),
            ("back\n", &json!(true))
        );
        if signal == "TERM" {
            wait_until(|| !is_running(&project.read("../outside/far/child")));
        } else {
            Outcome::of(
                std::process::Command::new("kill").arg(project.read("../outside/far/child").trim()),
            );
        }
    }
}

#[test]
fn a_missing_or_other_version_is_refused_and_install_mends_it() {
    let project = project();
    go_remote(&project, json!({ "program": "~/bin/dsh" }));
    let doctor = || Outcome::of(&mut project.dsh(&["doctor"])).stdout;
    assert_has(&doctor(), "dsh remote install");
    let old = project.outside.join("far-home/bin/dsh");
    project.write(&old, "#!/bin/sh\necho Welcome; echo dsh world 0.0.1; cat");
    Outcome::of(std::process::Command::new("chmod").arg("+x").arg(&old)).succeeds();
    assert_has(&doctor(), "it has dsh 0.0.1");
    assert_has(
        &Outcome::of(&mut project.dsh(&["remote", "install"])).succeeds().stdout,
        "installed dsh",
    );
    assert_has(&doctor(), "ok    remote    commands are confined by");
}
