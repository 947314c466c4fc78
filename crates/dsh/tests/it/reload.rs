//! Reloading patches under running sessions.

use std::sync::Arc;

use kernel::Dump;
use seam_session::{Message, TurnEndReason};
use seam_tools::{PreExecute, Tools};
use serde_json::json;
use testkit::{Model, Project, Reply, Wire, bash, tool};
use tokio::sync::Notify;

use crate::live::{Live, launch};
use crate::{assert_has, project};

const NO_SHELL: &str = "export const apply = ctx => ctx.tools.guard(call => call.name === 'bash' ? 'no shell' : undefined)";

fn version(project: &Project, number: u32) {
    let source = format!(
        "export const apply = ctx => ctx.tools.register({{ name: 'version', execute: () => {number} }})"
    );
    project.write(project.home.join("version.js"), source);
}

async fn until(mut is_done: impl AsyncFnMut() -> bool) {
    while !is_done().await {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn only_changed_rows_restart_and_a_bad_edit_changes_nothing() {
    let (project, model) = (project(), Model::scripted([]));
    let live = Live::start(&project, &model).await;
    let reload = async |patch: &str| {
        project.patch(patch);
        live.booted.reload().await.map_err(|fault| fault.to_string())
    };
    assert_eq!(reload("- {id: tool-todo, disabled: true}").await.unwrap(), ["tool-todo"]);
    let good = live.booted.kernel.dump();
    project.write(project.home.join("bad.js"), "throw new Error('boom')");
    for (patch, cause) in [
        ("- {id: tool-fs, config: {readLimit: many}}", "cordis.patch.yml:1: row `tool-fs`"),
        ("- [", "cordis.patch.yml"),
        ("- {id: tool-fs, disabled: true}\n- insert: [{name: ./bad.js, optional: false}]", "boom"),
        (
            "- {id: tool-todo, disabled: true}\n- {id: headless-runner, config: {showActivity: true}}",
            "restart dsh",
        ),
    ] {
        assert_has(&reload(patch).await.unwrap_err(), cause);
        assert_eq!(rows(live.booted.kernel.dump()), rows(good.clone()));
    }
    assert_eq!(live.turn("go").await, TurnEndReason::Completed);
    assert!(
        model.last().tools().contains(&"read".into())
            && !model.last().tools().contains(&"todo_write".into())
    );
    live.booted.kernel.shutdown().await;
}

/// The root's effects are in the order of mounting, which says nothing.
fn rows(mut dump: Dump) -> Dump {
    dump.fibers[0].effects.sort();
    dump
}

#[tokio::test]
async fn reaching_a_set_up_by_reloads_is_the_same_as_booting_it() {
    let (project, model, mut random) =
        (project(), Model::scripted([]), fastrand::Rng::with_seed(7));
    project.write(project.home.join("guard.js"), NO_SHELL);
    let changes = [
        "- {id: tool-todo, disabled: true}",
        "- {id: agent-instructions, disabled: true}",
        "- {id: sandbox-policy, merge: {mode: read-only}}",
        "- {id: agent-loop, config: {maxSteps: 9}}",
        "- {insert: [{name: ./guard.js}], before: system-prompt}",
        "- {insert: [{name: terminal}], after: llm}",
    ];
    let boot = async || dsh::product().boot(launch(&project, &model), &[]).await.unwrap();
    let reloaded = boot().await;
    for _ in 0..12 {
        let chosen = changes.into_iter().filter(|_| random.bool());
        project.patch(&Vec::from_iter(chosen.chain(["- {id: tools}"])).join("\n"));
        reloaded.reload().await.unwrap();
        let booted = boot().await;
        assert_eq!(rows(reloaded.kernel.dump()), rows(booted.kernel.dump()));
        booted.kernel.shutdown().await;
    }
    reloaded.kernel.shutdown().await;
}

#[tokio::test]
async fn the_adapter_a_tool_and_the_store_are_swapped_under_a_running_turn() {
    let project = project();
    let mut stuck = Reply::saying("half");
    (stuck.is_cut, stuck.hangs) = (true, true);
    let first = Model::scripted([tool("version", json!({})), stuck]);
    let second = Model::scripted([tool("version", json!({}))]);
    let plugin = "- insert: [{name: ./version.js}]";
    version(&project, 1);
    project.patch(&format!("{}\n{plugin}", first.patch(Wire::Chat)));
    let live = Live::start(&project, &first).await;
    let receipt = live.agent.followup(Message::user("go")).unwrap();
    until(async || first.requests().len() == 2).await;

    version(&project, 22);
    let store = json!({ "id": "session-persistence-jsonl", "config": { "root": project.outside } });
    project.patch(&format!("{}\n{plugin}\n- {store}", second.patch(Wire::Messages)));
    live.booted.reload().await.unwrap();
    assert_eq!(receipt.ended().await, Some(TurnEndReason::Completed));
    live.booted.kernel.shutdown().await;

    // The new store alone has all of it.
    std::fs::remove_file(project.log_file()).unwrap();
    project.run(&second, &["--continue", "again"]).succeeds();
    assert_eq!(second.last().results(), ["1", "22"]);
    testkit::Outcome::of(&mut project.dsh(&[
        "sessions",
        "verify",
        live.agent.session().id().as_str(),
    ]))
    .succeeds();
}

#[tokio::test]
async fn no_call_passes_while_a_policy_row_is_being_replaced() {
    let (project, model) = (project(), Model::scripted([bash("touch a")]));
    project.write(project.home.join("guard.js"), NO_SHELL).patch("- insert: [{name: ./guard.js}]");
    let live = Live::start(&project, &model).await;
    let (reached, released) = (Arc::new(Notify::new()), kernel::CancellationToken::new());
    let (tell, hold) = (reached.clone(), released.clone());
    let pause = move |event: PreExecute, next: kernel::Next<PreExecute>| {
        tell.notify_one();
        let hold = hold.clone();
        async move {
            hold.cancelled().await;
            next.run(event).await
        }
    };
    live.ctx().around(pause).unwrap();
    let receipt = live.agent.followup(Message::user("go")).unwrap();
    reached.notified().await;

    // The call goes on just when the old guard has gone and the new one is not up.
    let slow = format!("await new Promise(done => setTimeout(done, 300))\n{NO_SHELL}");
    project.write(project.home.join("guard.js"), slow);
    let has_guard = |row: &kernel::FiberDump| {
        row.row == "./guard.js" && row.effects.contains(&"tool guard".into())
    };
    let release = async {
        until(async || !live.booted.kernel.dump().fibers.iter().any(has_guard)).await;
        released.cancel();
    };
    tokio::join!(live.booted.reload(), release).0.unwrap();
    receipt.ended().await;
    assert_eq!(model.last().results(), ["Error: no shell"]);
    live.booted.kernel.shutdown().await;
}

#[tokio::test]
async fn saving_a_patch_or_a_script_reloads_it() {
    let (project, model) = (project(), Model::scripted([]));
    let live = Live::start(&project, &model).await;
    let tools = live.service::<Tools>().await;
    let offers = |name: &str| tools.specs(live.agent.ctx()).iter().any(|spec| spec.name == name);
    let edits = async {
        version(&project, 1);
        project.write(
            project.home.join("profiles/headless/cordis.patch.yml"),
            "- insert: [{name: ../../version.js}]",
        );
        until(async || offers("version")).await;
        project.write(project.home.join("version.js"), NO_SHELL);
        until(async || !offers("version")).await;
    };
    tokio::select! {
        fault = live.booted.watch() => panic!("{fault}"),
        () = edits => {}
    }
    live.booted.kernel.shutdown().await;
}

/// It counts this process's descriptors and threads, so it runs in a process of its own.
#[tokio::test]
async fn a_thousand_reloads_leave_nothing_behind() {
    if std::env::var_os("ALONE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let run = testkit::Outcome::of(
            alone
                .args(["--exact", "reload::a_thousand_reloads_leave_nothing_behind"])
                .env("ALONE", "1"),
        );
        return assert_has(&run.stdout, "ok. 1 passed");
    }
    let (project, model) = (project(), Model::scripted([]));
    version(&project, 1);
    let live = Live::start(&project, &model).await;
    let count = |folder| std::fs::read_dir(folder).map_or(0, Iterator::count);
    let tasks = tokio::runtime::Handle::current().metrics();
    let state =
        || (rows(live.booted.kernel.dump()), tasks.num_alive_tasks(), count("/proc/self/fd"));
    live.booted.kernel.settled().await;
    let before = state();
    for round in 0..1000 {
        project.patch(match round % 4 {
            0 => "- {id: llm-deepseek, merge: {maxTokens: 5}}\n- {id: sandbox-policy, merge: {mode: read-only}}",
            2 => "- insert: [{name: ./version.js}]\n- {id: tool-todo, disabled: true}",
            _ => "[]",
        });
        assert!(!live.booted.reload().await.unwrap().is_empty());
    }
    assert_eq!(state(), before);
    live.booted.kernel.shutdown().await;
}
