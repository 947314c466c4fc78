//! No crash, damage or second process costs a session.

use std::fs;
use std::sync::Arc;

use dsh_boot::Booted;
use launch::Launch;
use seam_agent::Agents;
use seam_session::{Message, Placement, SessionId, Sessions, Surface, TurnEndReason, UserMessage};
use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, bash, tool, wait_until};

use crate::live::{Live, launch};
use crate::{assert_has, project, through};

/// A session of two turns, with reasoning, a batch and a failing call.
fn recorded() -> Project {
    let project = project();
    let batch = Reply::together([bash("echo 二"), tool("read", json!({ "file_path": "missing" }))]);
    project.finish([Reply { reasoning: "hmm".into(), ..bash("echo one") }, batch]);
    resume(&project, &Model::scripted([bash("echo three")])).succeeds();
    project
}

fn resume(project: &Project, model: &Model) -> Outcome {
    project.run(model, &["--session-id", &project.session_id(), "on"])
}

fn edit_lines(project: &Project, edit: impl FnOnce(&mut Vec<String>)) {
    let mut lines: Vec<_> = project.read(project.log_file()).lines().map(String::from).collect();
    edit(&mut lines);
    project.write(project.log_file(), lines.join("\n"));
}

fn position(lines: &[String], kind: &str) -> usize {
    lines.iter().position(|line| line.starts_with(&format!("{{\"type\":\"{kind}\""))).unwrap()
}

#[test]
fn damage_is_told_once_and_its_bytes_are_kept() {
    let (project, model) = (recorded(), Model::scripted([]));
    edit_lines(&project, |lines| {
        let (result, reply) =
            (position(lines, "tool/result"), position(lines, "assistant/message"));
        lines[result] = "\u{0}garbage".into();
        lines.insert(reply, lines[reply].clone());
        lines.remove(2);
        lines.push(r#"{"type":"turn/start","se"#.into());
    });
    let damaged = project.read(project.log_file());
    let told = resume(&project, &model).succeeds().stderr;
    assert_has(&told, "entries 1 to 1 are missing");
    assert_eq!(told.matches("of the log is damaged; it is kept").count(), 3, "{told}");
    assert!(project.read(project.log_file()).starts_with(&damaged));
    let request = model.last();
    assert_eq!((request.results().len(), &*request.results()[0]), (3, "二\n"));
    assert_has(&request.said_by("assistant")[0], "its outcome is unknown");

    assert_eq!(resume(&project, &model).succeeds().stderr, "");
    assert!(model.last().extends(&request));
}

#[test]
fn unknown_events_and_an_editors_marks_cost_nothing() {
    let (project, model) = (recorded(), Model::scripted([]));
    let seq = project.log().len() - 1;
    let unknown = format!(r#"{{"type":"gone/plugin","seq":{seq},"time":1,"data":[1.50],"new":1}}"#);
    let log = project.read(project.log_file()) + &unknown;
    project.write(project.log_file(), format!("\u{feff}{}", log.replace('\n', "\r\n\r\n")));
    assert_eq!(resume(&project, &model).succeeds().stderr, "");
    assert_eq!(model.last().results().len(), 4);
    assert_has(&project.read(project.log_file()), &unknown);
}

#[test]
fn a_lost_header_costs_only_the_workspace_and_a_newer_one_is_named() {
    let (project, model) = (recorded(), Model::scripted([]));
    edit_lines(&project, |lines| lines[0] = lines[0].replace("\"version\":1", "\"version\":9"));
    resume(&project, &model).fails_with("it has format 9, and this dsh reads up to 1");
    edit_lines(&project, |lines| lines[0].truncate(20));
    assert_has(&resume(&project, &model).succeeds().stderr, "line 1 of the log is damaged");
    assert_eq!(model.last().results().len(), 4);
}

async fn boot_quietly(launch: Launch) -> Booted {
    let product = dsh_boot::Product { on_warning: |_| {}, ..dsh::product() };
    product.boot(launch, &[]).await.unwrap()
}

/// One of the things that crashes, disks and editors do to a file.
fn damage(log: &mut Vec<u8>, dice: &mut fastrand::Rng) {
    let mut lines: Vec<_> = log.split_inclusive(|byte| *byte == b'\n').map(Vec::from).collect();
    let (a, b) = (dice.usize(..lines.len()), dice.usize(..lines.len()));
    let at = dice.usize(..lines[a].len());
    match dice.u8(..7) {
        0 => drop(lines.remove(a)),
        1 => drop(lines.drain(a.min(b)..a.max(b))),
        2 => lines.insert(b, lines[a].clone()),
        3 => lines.swap(a, b),
        4 => lines[a][at..].fill(0),
        5 => lines[a][at] = dice.u8(..),
        _ => lines[a][at] = dice.digit(10) as u8,
    }
    *log = lines.concat();
}

fn sound_results(log: &[u8]) -> Vec<String> {
    let entries =
        log.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let results = entries.filter(|entry: &Value| entry["type"] == "tool/result");
    results
        .map(|entry| entry["data"]["message"]["content"][0]["text"].as_str().unwrap().into())
        .collect()
}

#[tokio::test]
async fn a_log_that_is_cut_or_damaged_anywhere_gives_a_valid_next_request() {
    let (project, model) = (recorded(), Model::scripted([]).forgetful());
    let (file, id) = (project.log_file(), SessionId::from(&*project.session_id()));
    let (whole, mut dice) = (fs::read(&file).unwrap(), fastrand::Rng::with_seed(4));
    let ends = (1..=whole.len()).filter(|end| whole[end - 1] == b'\n');
    let cuts = ends.skip(1).flat_map(|end| [end - 9, end - 1, end]);
    let mut logs: Vec<_> = cuts.map(|end| (whole[..end].to_vec(), true)).collect();
    logs.extend((0..250).map(|_| {
        let mut log = whole.clone();
        (0..dice.u8(1..4)).for_each(|_| damage(&mut log, &mut dice));
        (log, false)
    }));

    let booted = boot_quietly(launch(&project, &model)).await;
    let (sessions, agents) = (
        booted.service::<dyn Sessions>().await.unwrap(),
        booted.service::<Agents>().await.unwrap(),
    );
    for (log, is_only_cut) in logs {
        fs::write(&file, &log).unwrap();
        let shown = String::from_utf8_lossy(&log);
        let session = sessions.resume(&id).await.unwrap_or_else(|error| panic!("{error}: {shown}"));
        let agent = agents.launch(session).await.unwrap();
        let ended = agent.followup(Message::user("on")).unwrap().ended().await;
        assert_eq!(ended, Some(TurnEndReason::Completed), "{shown}");
        agent.close().await.unwrap();
        assert!(fs::read(&file).unwrap().starts_with(&log));
        if is_only_cut {
            assert!(model.last().results().starts_with(&sound_results(&log)), "{shown}");
            assert_eq!(sessions.verify(&sessions.read(&id).await.unwrap()), []);
        }
    }
    booted.kernel.shutdown().await;
}

#[tokio::test]
async fn a_lock_that_is_about_to_end_does_not_stop_a_resume() {
    let (project, model) = (recorded(), Model::scripted([]));
    let booted = dsh::product().boot(launch(&project, &model), &[]).await.unwrap();
    let store = booted.service::<dyn seam_session::SessionStore>().await.unwrap();
    let (id, held) =
        (SessionId::from(&*project.session_id()), fs::File::open(project.log_file()).unwrap());
    held.lock().unwrap();
    // The first attempt comes before the lock is dropped.
    let (opened, ()) = tokio::join!(biased; store.open(&id), async { drop(held) });
    drop(opened.unwrap());
    booted.kernel.shutdown().await;
}

#[test]
fn a_killed_call_is_not_run_again_and_leaves_no_lock() {
    let project = project();
    let waits = bash("echo x >> ran; while [ ! -e stop ] && [ -e ran ]; do sleep 0.02; done");
    let model = Model::scripted([Reply::together([waits, bash("touch never")])]);
    let mut first = project.headless(&model, &["go"]).spawn().unwrap();
    wait_until(|| project.read("ran") == "x\n");
    resume(&project, &model).fails_with("SESSION_LOCKED");
    assert_eq!(model.requests().len(), 1);

    first.kill().unwrap();
    first.wait().unwrap();
    project.write("stop", "");
    resume(&project, &model).succeeds();
    let results = model.last().results();
    assert_has(&results[0], "its outcome is unknown");
    assert_has(&results[1], "it did not run");
    assert_eq!((&*project.read("ran"), project.work.join("never").exists()), ("x\n", false));
}

#[test]
fn a_log_that_cannot_grow_stops_the_run_and_the_session_resumes() {
    let (project, model) = (recorded(), Model::scripted([bash("seq 5000"), bash("touch never")]));
    let kib = project.read(project.log_file()).len() / 1024;
    let limit = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", kib + 20);
    let run = project.headless(&model, &["--continue", "on"]);
    Outcome::of(&mut through(&["bash", "-c", &limit, "-"], &run))
        .fails_with("cannot keep the session log");
    assert!(!project.work.join("never").exists());

    let model = Model::scripted([]);
    resume(&project, &model).succeeds();
    assert_eq!(model.last().results()[3], "three\n");
}

#[test]
fn streamed_deltas_are_logged_as_one_message() {
    let delta = "data: {\"choices\":[{\"delta\":{\"content\":\"x\"}}]}\n\n".repeat(200_000);
    let end = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";
    let (project, reply) = (project(), Reply { raw: Some(delta + end), ..Reply::default() });
    assert_eq!(project.run(&Model::scripted([reply]), &["go"]).succeeds().stdout.len(), 200_001);
    assert!(project.log_file().metadata().unwrap().len() < 230_000);
}

#[tokio::test]
async fn memory_follows_the_live_context_and_what_has_left_it_stays_readable() {
    let (project, model) = (project(), Model::scripted([]));
    let live = Live::start(&project, &model).await;
    let session = live.agent.session();
    let long = UserMessage(Message::user("x".repeat(1 << 20)));
    let first = session.append(&long).unwrap();
    let (held, mut last) = (Arc::downgrade(&session.entry(first).unwrap()), first);
    for event in std::iter::repeat_n(&long, 33).chain([&UserMessage(Message::user("short"))]) {
        last = session.append_at(event, Placement::replacing(last, last)).unwrap();
        session.flush().await.unwrap();
    }
    assert_eq!(live.turn("one").await, TurnEndReason::Completed);
    assert!(held.upgrade().is_none());
    assert_eq!(session.entry(first).unwrap().message().unwrap(), long.0);
    live.agent.close().await.unwrap();

    let resumed = live.service::<dyn Sessions>().await.resume(session.id()).await.unwrap();
    assert_eq!(Arc::strong_count(&resumed.entry(first).unwrap()), 1);
    let history = |surface: &Surface| surface.items().to_vec();
    assert_eq!(resumed.read(history), session.read(history));
    live.booted.kernel.shutdown().await;
}

#[test]
fn continue_takes_the_latest_session_of_this_folder() {
    let (project, model) = (project(), Model::scripted([]));
    project.run(&model, &["--continue", "go"]).fails_with("has no session yet");
    project.run(&model, &["older"]).succeeds();
    let older = project.session_id();
    project.run(&model, &["newer"]).succeeds();
    project.run(&model, &["--cwd", "../outside", "elsewhere"]).succeeds();
    project.run(&model, &["--continue", "on"]).succeeds();
    assert_eq!(model.last().said_by("user")[0], "newer");

    let prefix = &older["session-".len()..][..8];
    Outcome::of(
        project.headless(&model, &["--session-id", prefix, "on"]).current_dir(&project.outside),
    )
    .fails_with("move it here with `--cwd .`");
    project.run(&model, &["--session-id", prefix, "--cwd", "../outside", "on"]).succeeds();
    project.run(&model, &["--continue", "--cwd", "../outside", "on"]).succeeds();
    assert_eq!(model.last().said_by("user")[0], "older");
    project.run(&model, &["--session-id", "session-", "on"]).fails_with("fits 3 sessions");
}

#[tokio::test]
async fn the_store_of_files_conforms() {
    let (project, model) = (project(), Model::scripted([]));
    let own = crate::live::Live::start(&project, &model).await;
    let other = crate::live::Live::start(&project, &model).await;
    let library = own.service::<dyn seam_session::SessionLibrary>().await;
    for live in [&own, &other] {
        live.agent.close().await.unwrap();
        library.remove(live.agent.session().id()).await.unwrap();
    }
    let store = own.service::<dyn seam_session::SessionStore>().await;
    let rival = other.service::<dyn seam_session::SessionStore>().await;
    let subject = store_conformance::Subject { store: &*store, library: &*library, rival: &*rival };
    store_conformance::check(subject).await;
}
