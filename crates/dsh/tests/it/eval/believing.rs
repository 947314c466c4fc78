//! Scores that can be believed, other harnesses, captured tasks, and wasted steps.

use serde_json::json;
use testkit::{API_KEY, Model, Outcome, Reply, bash, tool};

use super::{acting, command, report, run, solver, with_tasks};
use crate::{assert_has, project, sh};

const CHECK: &str = "import lib\nassert lib.two() == 2\nprint('1 passed')\n";

#[test]
fn a_trial_runs_again_after_its_preset_or_a_variable_has_changed() {
    let (project, model) = (with_tasks(&["a"]), solver());
    let trial = |preset: &str, mode| {
        project.write(
            project.home.join("presets/mine/preset.yml"),
            format!("extends: standard\n{preset}"),
        );
        Outcome::of(
            command(&project, &model, &["run", "suite", "--out", "out", "--presets", "mine"])
                .env("DSH_TOOLS_MODE", mode),
        )
        .succeeds();
        report(&project)["trials"][0].take()
    };
    let trials =
        [("", "both"), ("", "both"), ("", "native"), ("without: [tool-bash, tool-jobs]", "native")]
            .map(|(preset, mode)| trial(preset, mode));
    assert!(trials[0] == trials[1] && trials[1]["session"] != trials[2]["session"]);
    assert_eq!([2, 3].map(|at| trials[at]["verdict"]["reward"].as_f64()), [Some(1.0), Some(0.0)]);
}

#[test]
fn a_server_lives_for_the_verifier_and_doing_nothing_is_no_good_process() {
    let project = with_tasks(&["idle", "serve", "refused", "compose"]);
    project.write(
        "suite/serve/tests/test.sh",
        "rm -f beat; for _ in $(seq 100); do sleep 0.1; [ -e beat ] && exit; done; exit 1",
    );
    project
        .write("suite/compose/task.toml", "")
        .write("suite/compose/environment/docker-compose.yaml", "");
    let model = acting(|request| match () {
        () if request.raw.contains("Solve serve") => vec![tool(
            "bash",
            json!({ "command": "while :; do touch beat; sleep 0.1; done", "description": "d", "run_in_background": true }),
        )],
        () if request.raw.contains("Solve refused") => vec![Reply::error(400, "a bad request")],
        () => Vec::new(),
    });
    assert_has(&run(&project, &model, &[]).succeeds().stderr, "compose is skipped");
    let scores =
        Vec::from_iter(report(&project)["trials"].as_array().unwrap().iter().map(super::scores));
    assert_eq!(scores, [[0.0, 1.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 1.0]]);
}

#[test]
fn a_verifier_that_an_early_exit_passes_is_unsound() {
    let project = with_tasks(&["a"]);
    project
        .write("suite/a/workspace/lib.py", "")
        .write("suite/a/tests/test.sh", "python3 -c 'import lib; lib.two()'");
    project.write("suite/a/solution/solve.sh", "echo 'def two(): return 2' > lib.py");
    Outcome::of(&mut project.dsh(&["eval", "check", "suite"])).fails_with("exiting early passes");
}

#[test]
fn a_harness_is_measured_by_the_proxy_and_never_has_the_key() {
    let (project, model) = (with_tasks(&["a"]), acting(|_| vec![bash("touch done")]));
    let script = r#"env | grep -c sk-; curl -s -H "Authorization: Bearer $MODEL_KEY" -d '{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}' "$MODEL_URL/chat/completions" >/dev/null; env"#;
    project.write("suite/suite.yml", json!({ "harnesses": { "mine": script } }).to_string());
    run(&project, &model, &["--harnesses", "dsh,mine"]).succeeds();
    let report = report(&project);
    let trials = report["trials"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(trials.iter().map(|it| it["verdict"]["reward"].as_f64().unwrap())),
        [1.0, 0.0]
    );
    assert_eq!(
        trials.iter().map(|it| it["requests"].as_u64().unwrap()).sum::<u64>(),
        model.requests().len() as u64
    );
    assert!(
        trials[0]["tokens"]["output"].as_u64() > Some(0) && report["arms"][0]["process"].is_null()
    );
    assert!(
        model.requests().iter().all(|it| it.headers["authorization"].contains(API_KEY))
            && !report.to_string().contains(API_KEY)
    );
}

#[test]
fn a_commit_and_a_session_become_sound_tasks_without_secrets() {
    let project = project();
    project
        .write("lib.py", "def two(): return 1\n")
        .write("old.py", "")
        .write(".env", "TOKEN=dummy-secret");
    sh(&project, "git init -q; git add -A; git commit -qm start");
    let fix = format!(
        "echo 'def two(): return 2' > lib.py; rm old.py; cat > test_lib.py <<'END'\n{CHECK}END"
    );
    project.run(&Model::scripted([bash(&fix)]), &["Make two() right."]).succeeds();
    sh(&project, "git add -A; git commit -qm 'Make two() right.'");
    let capture = |source: &[&str], check, out| {
        Outcome::of(project.dsh(&["eval", "capture", "--check", check, "--out", out]).args(source))
    };
    capture(&["--commit", "HEAD"], "true", "../outside/none")
        .fails_with("passes the untouched workspace");
    capture(&["--commit", "HEAD"], "false", "../outside/none").fails_with("fails after the change");
    for (source, out) in [
        (&["--commit", "HEAD"][..], "../outside/commit"),
        (&[&*project.session_id()], "../outside/session"),
    ] {
        assert_has(
            &capture(source, "python3 -B test_lib.py", out).succeeds().stderr,
            ".env is left out",
        );
        assert_has(&project.read(format!("{out}/instruction.md")), "Make two() right.");
        assert_eq!(
            sh(&project, &format!("ls -A {out}/workspace {out}/tests/files | grep -v :")),
            "test_lib.py\n\nlib.py\nold.py\n"
        );
    }
    assert_eq!(
        Outcome::of(&mut project.dsh(&["eval", "check", "../outside"])).succeeds().stdout,
        "commit: sound\nsession: sound\n"
    );
}

#[test]
fn wasted_steps_are_counted_by_cause() {
    let (project, read) = (project(), || tool("read", json!({ "file_path": "a" })));
    project.write("a", "1").patch("- {id: approval, config: {rules: {'bash(rm *)': deny}}}");
    project
        .run(&Model::scripted([read(), bash("rm a"), read(), bash("seq 99999; false")]), &["go"])
        .succeeds();
    let found: serde_json::Value = serde_json::from_str(
        &Outcome::of(&mut project.dsh(&["eval", "waste", "--json"])).succeeds().stdout,
    )
    .unwrap();
    let causes = Vec::from_iter(found.as_object().unwrap().iter().map(|(cause, it)| {
        (
            cause.split(" (").next().unwrap(),
            it["count"].as_u64().unwrap(),
            it["usd"].as_f64() > Some(0.0),
        )
    }));
    assert_eq!(
        causes,
        [
            ("bash: output cut", 1, true),
            ("bash: refused", 1, true),
            ("read: read again, unchanged", 1, true)
        ]
    );
}

#[test]
fn a_session_is_exported_as_a_trajectory_with_each_result_at_its_call() {
    let project = project();
    project.run(&Model::scripted([bash("echo hi")]), &[&format!("use {API_KEY}")]).succeeds();
    let export = ["sessions", "export", &project.session_id(), "--format", "atif"];
    let text = Outcome::of(project.dsh(&export).env("DEEPSEEK_API_KEY", API_KEY)).succeeds().stdout;
    let trajectory: serde_json::Value = serde_json::from_str(&text).unwrap();
    let step =
        trajectory["steps"].as_array().unwrap().iter().find(|it| it["source"] == "agent").unwrap();
    assert_eq!(
        step["observation"]["results"],
        json!([{ "source_call_id": step["tool_calls"][0]["tool_call_id"], "content": "hi\n" }])
    );
    assert!(step["tool_calls"][0]["arguments"]["command"] == "echo hi" && !text.contains(API_KEY));
}

#[test]
fn swe_bench_rows_become_predictions() {
    let (project, model) =
        (project(), acting(|_| vec![bash("git log --all --format=%s > seen; echo 2 > a")]));
    let base = sh(
        &project,
        "git init -q repos/o/r; cd repos/o/r; echo 1 > a; git add a; git commit -qm base; git rev-parse HEAD; echo 9 > a; git commit -qam answer",
    );
    project.write("rows.jsonl", json!({ "instance_id": "o__r-1", "repo": "o/r", "base_commit": base.trim(), "problem_statement": "Fix a." }).to_string());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../evals/swe_bench.py");
    Outcome::of(&mut crate::through(
        &["python3", script, "rows.jsonl", "repos", "out.jsonl"],
        &project.with_model(&model, &["headless"]),
    ))
    .succeeds();
    let prediction: serde_json::Value = serde_json::from_str(&project.read("out.jsonl")).unwrap();
    let patch = prediction["model_patch"].as_str().unwrap();
    assert!(
        prediction["instance_id"] == "o__r-1"
            && patch.contains("-1\n+2")
            && !patch.contains("answer"),
        "{patch}"
    );
}

#[test]
fn a_trial_runs_again_after_its_harness_is_upgraded() {
    let (project, model) = (with_tasks(&["a"]), Model::scripted([]));
    let script = r#"curl -s -H "Authorization: Bearer $MODEL_KEY" -d '{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}' "$MODEL_URL/chat/completions"; bash "$AGENT""#;
    let suite = json!({ "harnesses": { "mine": script } });
    let rewards = ["true", "touch done"].map(|agent| {
        project.write("suite/suite.yml", suite.to_string()).write("../outside/agent", agent);
        let mut dsh =
            command(&project, &model, &["run", "suite", "--out", "out", "--harnesses", "mine"]);
        Outcome::of(dsh.env("AGENT", project.outside.join("agent"))).succeeds();
        report(&project)["trials"][0]["verdict"]["reward"].as_f64()
    });
    assert_eq!(rewards, [Some(0.0), Some(1.0)]);
}
