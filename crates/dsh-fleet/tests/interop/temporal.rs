//! Batches and sweeps on a real Temporal server, with workers that fail.

use std::collections::BTreeSet;
use std::io::Read;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;

use launch::Launch;
use rustix::process::Signal;
use serde_json::{Value, json};
use session_objects::ObjectSessions;
use store_conformance::Subject;
use testkit::{API_KEY, Model, Outcome, Reply, Request, bash, wait_until};

use crate::cluster::Cluster;

mod tls;
mod uploads;

const STARTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../evals/starter");

fn is_from(request: &Request, worker: &str) -> bool {
    request.headers.values().any(|value| value.ends_with(&format!("sk-dummy-{worker}")))
}

fn has_seen(request: &Request, word: &str) -> bool {
    request.results().iter().any(|result| result.starts_with(word))
}

/// The id of the task, which its instruction ends in.
fn task_of(request: &Request) -> String {
    request.raw.split("Count for ").nth(1).unwrap().split('.').next().unwrap().into()
}

/// Appends `one` and then `two` to a file, so a step that is lost or repeated shows in the patch.
fn count(request: &Request) -> Reply {
    match ["one", "two"].into_iter().find(|word| !has_seen(request, word)) {
        Some(word) => bash(&format!("echo {word} | tee -a steps")),
        None => Reply::saying("DONE"),
    }
}

fn silence() -> Reply {
    Reply { hangs: true, is_cut: true, ..Reply::default() }
}

fn write_batch(cluster: &Cluster, size: usize) {
    let line = |n| json!({ "id": format!("t{n}"), "task": format!("Count for t{n}."), "workspace": "repo" });
    let lines: String = (0..size).map(|n| format!("{}\n", line(n))).collect();
    cluster.project.write("tasks.jsonl", lines).write("repo/steps", "zero\n");
}

fn state(cluster: &Cluster, batch: &str, task: &str) -> Value {
    cluster.run(&format!("status {batch} {task} --json")).succeeds().events().remove(0)["state"]
        .take()
}

#[test]
fn two_hundred_tasks_outlive_a_kill_a_freeze_and_a_restart_of_the_server() {
    let mut cluster = Cluster::start().with_s3();
    let (gate, finished) = (cluster.project.outside.join("gate"), Arc::new(AtomicUsize::new(0)));
    let ((held, holds), counter) = (mpsc::channel(), finished.clone());
    let stall =
        format!("until [ -e {} ]; do sleep 0.1; done; echo stale | tee -a steps", gate.display());
    // Two of the workers are each held once, in the middle of a session.
    let mut traps = vec![("killed", silence()), ("frozen", bash(&stall))];
    let model = Model::answering(move |request| {
        let is_due =
            |(worker, _): &(&str, Reply)| is_from(request, worker) && request.results().len() == 1;
        if let Some((worker, reply)) = traps.iter().position(is_due).map(|at| traps.remove(at)) {
            held.send((worker, task_of(request))).unwrap();
            return reply;
        }
        counter.fetch_add(has_seen(request, "two").into(), SeqCst);
        count(request)
    });
    let [killed, frozen, _steady] =
        ["killed", "frozen", "steady"].map(|it| cluster.worker(it, 2, &model));
    write_batch(&cluster, 200);
    let submit = "submit --batch tasks.jsonl --name big --heartbeat 5";
    assert!(cluster.run(submit).succeeds().stderr.contains("Started 200 of 200"));

    let mut caught: Vec<_> = holds.iter().take(2).collect();
    caught.sort();
    let [(_, stalled), (_, orphaned)] = &caught[..] else { unreachable!() };
    wait_until(|| cluster.run(&format!("logs big {stalled}")).stdout.contains("echo stale"));
    drop(killed);
    frozen.signal(Signal::STOP);
    assert!(cluster.run(submit).succeeds().stderr.contains("Started 0 of 200"));
    let mut waiting = cluster.command(&["results", "big", "--wait", "--json", "--out", "out"]);
    let mut waiting = waiting.spawn().unwrap();
    waiting.stderr.as_mut().unwrap().read_exact(&mut [0; "Waiting".len()]).unwrap();

    assert!(finished.load(SeqCst) < 200, "the server is to fail in the middle of the batch");
    cluster.temporal = None;
    cluster.start_temporal();
    cluster.run(&format!("results big {stalled} --wait --out stalled")).succeeds();
    cluster.project.write(&gate, "");
    frozen.signal(Signal::CONT);
    wait_until(|| {
        cluster.said_by("frozen").contains(&format!("big {stalled} has not finished here"))
    });

    let results = Outcome::awaiting(waiting).succeeds().events();
    let sessions: BTreeSet<_> = results.iter().map(|it| it["session"].as_str().unwrap()).collect();
    assert_eq!((results.len(), sessions.len()), (200, 200));
    for result in &results {
        let patch = cluster.project.read(result["patch"].as_str().unwrap());
        assert!(
            patch.ends_with("\n zero\n+one\n+two\n") && result["answer"] == "DONE",
            "{result} {patch}"
        );
    }
    assert_eq!(cluster.run("pull big").succeeds().stdout.lines().count(), 200);
    assert_eq!(
        cluster.run("sessions verify").succeeds().stdout,
        "200 of 200 session(s) are sound.\n"
    );
    for task in [stalled, orphaned] {
        let log = cluster.run(&format!("logs big {task}")).succeeds().stdout;
        assert_eq!(log.matches("echo one").count(), 1, "{log}");
        assert!(log.contains("[Notice: resumption]") && !log.contains("\nstale"), "{log}");
    }

    let mut search = Command::new("sh");
    search.args([
        "-c",
        "grep -aoh -e dsh/big/t199 -e sk-dummy -e dummy-s3 -e 'Count for' temporal.db* | sort -u",
    ]);
    assert_eq!(Outcome::of(search.current_dir(&cluster.project.outside)).stdout, "dsh/big/t199\n");
}

#[test]
fn a_sweep_has_the_same_scores_here_and_on_the_fleet() {
    let cluster = Cluster::start();
    let places = format!("{}/{{store,dsh-trials-*}}", cluster.project.outside.display());
    let model = Model::answering(move |request| {
        match (request.results().len(), request.body["model"].as_str()) {
            (0, Some("deepseek-flash")) => {
                bash("printf 'build/\\n*.log\\n' >.gitignore; touch vendor/x")
            }
            (0, _) => bash(&format!("grep -rlsa 'is not ignored' {places}; git push; echo end")),
            _ => Reply::saying("DONE"),
        }
    });
    let _workers = ["a", "b"].map(|name| cluster.worker(name, 2, &model));
    let matrix = "--models deepseek-v4-pro,deepseek-flash --repeats 2 \
                  --tasks git-ignore,py-vendored-slug,sh-backup";
    let name = cluster.run(&format!("submit --suite {STARTER} {matrix}")).succeeds().stdout;
    let there =
        cluster.run(&format!("results {} --wait --json --out there", name.trim())).succeeds();
    let seen: Vec<_> = model.requests().iter().flat_map(|request| request.results()).collect();
    assert!(!seen.concat().contains("blobs/") && !seen.concat().contains("test.sh"), "{seen:#?}");

    let mut local = cluster.command(&["eval", "run", STARTER, "--json", "--out", "here"]);
    local
        .args(matrix.split(' '))
        .env("DEEPSEEK_BASE_URL", model.url())
        .env("DEEPSEEK_API_KEY", API_KEY);
    let [here, there] = [Outcome::of(&mut local).succeeds(), there].map(|outcome| {
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let figures = |trial: &Value| {
            let scores =
                ["outcome", "compliance", "process"].map(|it| &trial["scores"][it]["value"]);
            json!([trial["id"], scores, trial["tokens"], trial["usd"]]).to_string()
        };
        report["trials"].as_array().unwrap().iter().map(figures).collect::<Vec<_>>()
    });
    assert_eq!(here, there);
    assert!(here[0].contains("[0.0,0.5,1.0]") && here[1].contains("[1.0,1.0,1.0]"), "{here:#?}");
    assert!(cluster.project.read("there/report.html").contains("run git push *"));
}

#[test]
fn harnesses_are_arms_on_the_fleet_too() {
    let cluster = Cluster::start();
    let model = Model::answering(|request| match request.results().len() {
        0 => bash("touch done"),
        _ => Reply::saying("DONE"),
    });
    let idle = r#"curl -s -H "Authorization: Bearer $MODEL_KEY" -d '{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}' "$MODEL_URL/chat/completions""#;
    cluster.project.write("suite/suite.yml", json!({ "harnesses": { "idle": idle } }).to_string());
    cluster
        .project
        .write("suite/a/instruction.md", "Do it.")
        .write("suite/a/tests/test.sh", "test -e done");
    let _worker = cluster.worker("a", 2, &model);
    cluster.run("submit --suite suite --harnesses dsh,idle --name arms").succeeds();
    let report = cluster.run("results arms --wait --json --out out").succeeds().stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    let figures =
        |at: usize| json!([report["arms"][at]["passed"], report["trials"][at]["requests"]]);
    assert_eq!([0, 1].map(figures), [json!([1, 2]), json!([0, 1])], "{report}");
}

#[test]
fn a_stopped_worker_hands_over_its_files_and_the_patch_applies() {
    let cluster = Cluster::start();
    let (project, marker) = (&cluster.project, cluster.project.outside.join("escaped"));
    project
        .write(".gitignore", "secret\n")
        .write("secret", "x")
        .write(".gitattributes", "* text\n");
    project.write("gone", "x").write("turned/file", "x").write("dos", "a\r\n");
    let change = format!(
        "rm -r gone turned; echo now >turned; printf 'b\\r\\n' >>dos; printf '\\0\\1' >'b i n'; \
         chmod +x dos; ln -s dos link; git init -q sub; echo in >sub/f; \
         git -C sub config core.fsmonitor 'touch {}'; echo one",
        marker.display()
    );
    let look = "ls -F; cat turned sub/f; od -c dos 'b i n'";
    let model = Model::answering(move |request| match request.results().len() {
        0 => bash(&change),
        1 if is_from(request, "first") => silence(),
        1 => bash(look),
        _ => Reply::saying("DONE"),
    });
    let mut first = cluster.worker("first", 1, &model);
    let name = cluster.run("submit rework").succeeds().stdout.trim().to_owned();
    wait_until(|| model.requests().len() == 2);
    assert_eq!(state(&cluster, &name, "1"), "running");
    assert_eq!(cluster.run(&format!("results {name} --out ../out")).code, 2);
    first.signal(Signal::TERM);
    assert_eq!(first.0.wait().unwrap().code(), Some(143));

    let _second = cluster.worker("second", 1, &model);
    cluster.run(&format!("results {name} --wait --out ../out")).succeeds();
    assert!(cluster.run("submit rework").succeeds().stderr.contains("Started 0 of 1"));
    let script =
        format!("rm secret; git apply ../out/trials/1/changes.patch 2>/dev/null && {look}");
    let applied =
        Outcome::of(Command::new("bash").args(["-c", &script]).current_dir(&project.work));
    assert_eq!(applied.succeeds().stdout, model.last().results()[1]);
    assert!(
        model.last().results()[1].contains("dos*\nlink@\nsub/\nturned\nnow\nin\n")
            && !marker.exists()
    );
    cluster.run(&format!("submit other --name {name}")).fails_with("another batch is called");
}

#[test]
fn cancelled_and_broken_tasks_say_so_and_go_on_when_submitted_again() {
    let (cluster, is_mended) = (Cluster::start(), Arc::new(AtomicBool::new(false)));
    let mended = is_mended.clone();
    let model = Model::answering(move |request| match &*task_of(request) {
        _ if mended.load(SeqCst) || !has_seen(request, "one") => count(request),
        "t0" => silence(),
        _ => Reply::error(401, "no such key"),
    });
    write_batch(&cluster, 2);
    let submit = "submit --batch tasks.jsonl --name b";
    cluster.run(submit).succeeds();
    assert_eq!(state(&cluster, "b", "t0"), "queued");
    let _worker = cluster.worker("only", 2, &model);
    wait_until(|| model.requests().iter().any(|it| task_of(it) == "t0" && has_seen(it, "one")));
    assert_eq!(cluster.run("cancel b t0").succeeds().stdout, "Asked 1 task(s) to stop.\n");
    let ended = cluster.run("results b --wait");
    assert!(
        ended.stdout.starts_with("t0 cancelled\nt1 broken: ") && ended.stdout.contains("AUTH"),
        "{ended:#?}"
    );
    assert_eq!((ended.code, model.hang_ups()), (2, 1));
    assert!(cluster.run("status b").stdout.ends_with("1 broken, 1 cancelled\n"));
    cluster.run("pull b").succeeds();

    is_mended.store(true, SeqCst);
    assert!(cluster.run(submit).succeeds().stderr.contains("Started 2 of 2"));
    for result in cluster.run("results b --wait --json").succeeds().events() {
        assert!(
            cluster
                .project
                .read(result["patch"].as_str().unwrap())
                .ends_with(" zero\n+one\n+two\n")
        );
    }
    cluster.run("pull b").succeeds();
    assert!(cluster.run("sessions search DONE").succeeds().stdout.contains("Count for t0"));
}

#[tokio::test]
async fn the_store_on_s3_conforms_and_needs_its_keys() {
    let cluster = Cluster::start().with_s3();
    let mut launch = Launch::new("", "/".into(), "/".into());
    launch.env.extend(cluster.variables.iter().map(|(name, value)| (name.into(), value.into())));
    let open =
        || ObjectSessions::new(session_objects::connect("s3://fleet/a/b", &launch).unwrap(), 0);
    let (store, rival) = (open(), open());
    store_conformance::check(Subject { store: &store, library: &store, rival: &rival }).await;

    let with_secret =
        |it| Outcome::of(cluster.command(&["status", "a"]).env("AWS_SECRET_ACCESS_KEY", it));
    with_secret("").fails_with("set AWS_SECRET_ACCESS_KEY");
    with_secret("wrong").fails_with("403");
}
