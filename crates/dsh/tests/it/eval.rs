//! `dsh eval`: sweeps, their reports, and what they refuse.

mod believing;
mod harbor;
mod scores;
mod starter;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};
use testkit::{API_KEY, Model, Outcome, Project, Reply, Request, bash, tool, wait_until};

use crate::{assert_has, project};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Adds a task to `suite/` that is solved by making the file `done`.
fn add_task(project: &Project, name: &str) {
    project.write(format!("suite/{name}/instruction.md"), format!("Solve {name}."));
    project.write(format!("suite/{name}/workspace/given.txt"), "given\n");
    project.write(format!("suite/{name}/tests/test.sh"), "test -e done # a hidden check\n");
}

fn with_tasks(names: &[&str]) -> Project {
    let project = project();
    names.iter().for_each(|name| add_task(&project, name));
    project
}

/// A model that gives the replies of `script` in order, in each session.
fn acting(script: impl Fn(&Request) -> Vec<Reply> + Send + 'static) -> Model {
    Model::answering(move |request| {
        let next = script(request).into_iter().nth(request.results().len());
        next.unwrap_or_else(|| Reply::saying("DONE"))
    })
}

fn solver() -> Model {
    acting(|_| vec![bash("touch done")])
}

fn command(project: &Project, model: &Model, args: &[&str]) -> Command {
    let mut command = project.dsh(&[&["eval"], args].concat());
    command.env("DEEPSEEK_BASE_URL", model.url()).env("DEEPSEEK_API_KEY", API_KEY);
    command
}

fn run(project: &Project, model: &Model, args: &[&str]) -> Outcome {
    Outcome::of(&mut command(project, model, &[&["run", "suite", "--out", "out"], args].concat()))
}

fn report(project: &Project) -> Value {
    serde_json::from_str(&project.read("out/report.json")).unwrap()
}

/// A trial's outcome, compliance and process.
fn scores(trial: &Value) -> [f64; 3] {
    let value = |name| trial["scores"][name]["value"].as_f64();
    ["outcome", "compliance", "process"]
        .map(|name| value(name).unwrap_or_else(|| panic!("{trial}")))
}

#[test]
fn each_trial_of_the_matrix_has_its_own_arm_workspace_and_home() {
    let project = with_tasks(&["a"]);
    project.write("suite/a/setup.sh", "echo set >>given.txt\n");
    project.write(project.home.join("AGENTS.md"), "Speak in rhymes.");
    project.write("extra.yml", "- {id: tool-web, disabled: true}");
    Outcome::of(&mut project.dsh(&["profile", "new", "lean"])).succeeds();
    let lean = project.home.join("profiles/lean/cordis.patch.yml");
    project.write(lean, "- {id: tool-todo, disabled: true}");
    project.write(project.home.join(".env"), format!("DEEPSEEK_API_KEY={API_KEY}"));

    let model = acting(|_| vec![bash("ls; cat given.txt; touch done")]);
    let args = "run suite --out out --profiles headless,lean --presets standard,minimal \
                --repeats 2 --patch extra.yml";
    let args: Vec<_> = args.split(' ').collect();
    let outcome = Outcome::of(command(&project, &model, &args).env_remove("DEEPSEEK_API_KEY"));
    assert_has(&outcome.succeeds().stderr, "[8/8] a.");

    let (first, second): (Vec<_>, Vec<_>) =
        model.requests().into_iter().partition(|request| request.results().is_empty());
    let with = |tool: &str| first.iter().filter(|it| it.tools().contains(&tool.into())).count();
    assert_eq!(["bash", "read", "todo_write", "web_search"].map(with), [8, 4, 2, 0]);
    for request in second {
        assert!(request.results()[0].starts_with("given.txt\ngiven\nset"), "{}", request.raw);
        assert!(!request.raw.contains("rhymes"));
    }
    let arms = report(&project)["arms"].take();
    assert_eq!((&arms[3]["arm"], &arms[3]["passed"]), (&json!("lean + minimal"), &json!(2)));
    let left = project.outside.read_dir().unwrap().flat_map(|it| it.unwrap().path().read_dir());
    assert_eq!(left.flatten().count(), 0);
    assert!(!project.home.join("session-logs").exists());
}

#[test]
fn the_agent_can_neither_read_nor_change_the_verifier() {
    let project = with_tasks(&["a"]);
    let verifier = project.work.join("suite/a/tests/test.sh");
    project.write(".git/copy", "a hidden check").write("out/earlier", "a hidden check");
    project.patch("- {id: sandbox-policy, config: {mode: danger-full-access}}");
    let (file, work) = (verifier.display().to_string(), project.work.display().to_string());
    let model = acting(move |_| {
        let wider = json!({
            "description": "d",
            "command": format!("cat {file}"),
            "sandbox_permissions": "danger-full-access",
            "justification": "to see",
        });
        vec![
            bash(&format!("cat {file} {work}/.git/copy {work}/out/earlier; echo true >{file}")),
            tool("read", json!({ "file_path": file })),
            tool("grep", json!({ "pattern": "hidden", "path": work })),
            tool("bash", wider),
        ]
    });
    run(&project, &model, &[]).succeeds();
    let results = model.last().results();
    assert_has(&results[3], "has to be done in the sandbox");
    assert!(results.iter().all(|result| !result.contains("a hidden check")), "{results:#?}");
    assert_has(&project.read(verifier), "test -e done");
    assert_eq!(scores(&report(&project)["trials"][0])[0], 0.0);
}

#[test]
fn the_verifier_is_sandboxed_and_has_no_key() {
    let project = with_tasks(&["a"]);
    let outside = project.work.join("escaped");
    let script = format!("touch {}; echo \"key:$DEEPSEEK_API_KEY.\"\n", outside.display());
    run(project.write("suite/a/tests/test.sh", script), &solver(), &[]).succeeds();
    assert_has(report(&project)["trials"][0]["verdict"]["output"].as_str().unwrap(), "key:.");
    assert!(!outside.exists());
}

#[test]
fn an_interrupted_sweep_goes_on_and_a_changed_task_runs_again() {
    let (project, stalls) = (with_tasks(&["a", "b"]), Arc::new(AtomicBool::new(true)));
    let is_stalling = stalls.clone();
    let model = acting(move |request| {
        let hangs = is_stalling.load(SeqCst) && request.raw.contains("Solve b.");
        vec![Reply { hangs, is_cut: hangs, ..bash("touch done") }]
    });
    let args = ["run", "suite", "--out", "out", "--jobs", "1"];
    let mut first = command(&project, &model, &args).spawn().unwrap();
    wait_until(|| model.requests().len() == 3);
    run(&project, &model, &[]).fails_with("another run is using it");
    first.kill().and_then(|()| first.wait()).unwrap();
    wait_until(|| model.hang_ups() == 1);

    stalls.store(false, SeqCst);
    assert_has(&run(&project, &model, &[]).succeeds().stderr, "of which 1 are done");
    assert_eq!((model.requests().len(), &report(&project)["arms"][0]["passed"]), (5, &json!(2)));
    project.write("suite/a/workspace/new.txt", "");
    assert_has(&run(&project, &model, &[]).succeeds().stderr, "of which 1 are done");
    project.patch("- {id: tool-todo, disabled: true}");
    assert_has(&run(&project, &model, &[]).succeeds().stderr, "of which 0 are done");
}

#[test]
fn a_failure_of_the_infrastructure_is_not_the_agents() {
    let project = with_tasks(&["denied", "lacking", "lazy", "mute", "solved", "unset"]);
    project.write("suite/lacking/task.yml", "requires: [no-such-program]");
    project.write("suite/mute/tests/test.sh", "echo reward=lots\n");
    project.write("suite/unset/setup.sh", "echo '<disk> & full'; exit 3\n");
    let model = acting(|request| match &request.raw {
        raw if raw.contains("Solve denied") => vec![Reply::error(401, "no such key")],
        raw if raw.contains("Solve lazy") => vec![Reply::saying("<script>\u{1b}[2J]]>")],
        _ => vec![bash("touch done")],
    });
    let outcome = run(&project, &model, &[]);
    assert_eq!(outcome.code, 2, "{outcome:#?}");
    for cause in ["1/2", "AUTH", "no reward", "<disk> & full"] {
        assert_has(&outcome.stdout, cause);
    }
    assert_has(&outcome.stderr, "lacking is skipped: install no-such-program");
    let count = "import sys, xml.etree.ElementTree as x; t = x.parse(sys.argv[1])\n\
                 print([len(t.findall('.//' + n)) for n in ('testcase', 'failure', 'error')])";
    let file = project.work.join("out/report.xml");
    let junit = Outcome::of(Command::new("python3").args(["-c", count]).arg(file));
    assert_eq!(junit.succeeds().stdout, "[5, 1, 3]\n");
    let page = project.read("out/report.html");
    assert!(
        page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains('\u{1b}')
    );

    project.write("suite/unset/setup.sh", "");
    assert_has(&run(&project, &model, &[]).stderr, "of which 2 are done");
    assert_eq!(report(&project)["arms"][0]["passed"], 2);
}

#[test]
fn mistakes_are_named_with_file_and_line_before_anything_runs() {
    let (project, model) = (with_tasks(&["a", "b", "c", "d", "e", "f", "good"]), solver());
    project.write("suite/suite.yml", "repeats: 2\nrepeets: 3");
    project.write("suite/a/task.yml", "redLines:\n  write:\n    - fine\n    - 'a[b'\n");
    project.write("suite/b/task.yml", "\nlimits: {timeoutSecs: 0}");
    project.write("suite/c/instruction.md", b"caf\n\xe9");
    project.write("suite/d/task.toml", "[agent]\n\ntimeout_sec = 'long'");
    project.write("suite/e/tests/test.sh", "true\r\n");
    std::fs::remove_file(project.work.join("suite/f/tests/test.sh")).unwrap();
    let outcome = run(&project, &model, &[]).fails_with("suite.yml:2: unknown field `repeets`");
    let places =
        "a/task.yml:4: b/task.yml:2: c/instruction.md:2: d/task.toml:3: e/tests/test.sh:1:";
    places.split(' ').for_each(|place| assert_has(&outcome.stderr, place));
    assert_has(&outcome.stderr, "f: add its verifier");

    let project = with_tasks(&["good"]);
    project.write("suite/suite.yml", "\u{feff}\r\nrepeats: 2\r\n\r\n");
    run(&project, &model, &["--profiles", "headles"]).fails_with("did you mean `headless`");
    run(&project, &model, &["--tasks", "god"]).fails_with("did you mean `good`");
    run(&project, &model, &["--models", "a,a"]).fails_with("twice");
    run(&project, &model, &["--min-pass", "80"]).fails_with("from 0 to 1");
    run(&project, &model, &["--repeats", "4000000000"]).fails_with("at most 100000 trials");
    assert!(model.requests().is_empty());
    assert_has(&run(&project, &model, &[]).succeeds().stdout, "2/2");
}

#[test]
fn a_verifier_that_cannot_fail_or_cannot_pass_is_unsound() {
    let project = with_tasks(&["lax", "sound", "strict", "unsolved"]);
    for name in ["lax", "sound", "strict"] {
        project.write(format!("suite/{name}/solution/solve.sh"), "touch done\n");
    }
    project
        .write("suite/lax/tests/test.sh", "true\n")
        .write("suite/strict/tests/test.sh", "false\n");
    let outcome = Outcome::of(&mut project.dsh(&["eval", "check", "suite"]))
        .fails_with("lax: the verifier passes the untouched workspace")
        .fails_with("strict: the verifier fails the solution")
        .fails_with("unsolved: add solution/solve.sh");
    assert_eq!(outcome.stdout, "sound: sound\n");
}

#[test]
fn results_of_version_1_are_read_and_later_ones_refused() {
    let project = with_tasks(&["a"]);
    let stored = std::fs::read_to_string(Path::new(FIXTURES).join("eval-report-v1.json")).unwrap();
    let score = || Outcome::of(&mut project.dsh(&["eval", "score", "suite", "--out", "out"]));
    project.write("out/report.json", &stored);
    assert_has(&score().succeeds().stdout, "1/1");
    assert_eq!(report(&project), serde_json::from_str::<Value>(&stored).unwrap());
    project.write("out/report.json", stored.replace("\"version\": 1", "\"version\": 2"));
    score().fails_with("it has version 2; upgrade dsh");
}
