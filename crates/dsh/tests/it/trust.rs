//! A project's own patch, and `dsh trust`.

use std::os::unix::fs::symlink;

use testkit::{Model, Outcome, Project};
use trust::{Guarded, PATCH};

use crate::{assert_has, project};

const STORE_V1: &str = include_str!("../fixtures/trust-v1.json");

fn naming(model: &str) -> String {
    format!("- {{id: agent-default-model, merge: {{model: {model}}}}}\n")
}

fn dsh(project: &Project, args: &[&str]) -> Outcome {
    Outcome::of(&mut project.dsh(args))
}

/// The model that a run asks for, and its warnings.
fn used(project: &Project, flags: &[&str]) -> (String, String) {
    let model = Model::scripted([]);
    let warnings = project.run(&model, &[flags, &["go"]].concat()).succeeds().stderr;
    (model.last().body["model"].as_str().unwrap().into(), warnings)
}

#[test]
fn the_patch_applies_only_once_trusted_and_between_the_home_patch_and_the_flag() {
    let project = project();
    project
        .patch(&naming("home"))
        .write(PATCH, naming("project"))
        .write("flag.yml", naming("flag"));
    project.run(&Model::scripted([]), &["go"]).fails_with("`dsh trust --skip`");
    dsh(&project, &["trust", "--skip"]).succeeds();
    let (model, warning) = used(&project, &[]);
    assert_eq!(model, "home");
    assert_has(&warning, "is not trusted, so it does not apply; review it with `dsh trust`");
    project.run(&Model::scripted([]), &["--strict", "go"]).fails_with("is not trusted");
    assert_eq!(dsh(&project, &["trust", "--check"]).code, 1);
    std::fs::remove_file(project.home.join("trust.json")).unwrap();

    assert_has(&dsh(&project, &["trust"]).succeeds().stdout, &naming("project"));
    assert_eq!(
        project.read(project.home.join("trust.json")),
        STORE_V1.replace("FOLDER", project.work.to_str().unwrap())
    );
    assert_eq!(used(&project, &[]), ("project".into(), "".into()));
    assert_eq!(used(&project, &["--patch", "flag.yml"]).0, "flag");
    assert_has(&dsh(&project, &["trust", "--check"]).succeeds().stdout, "trusted");

    dsh(&project, &["trust", "--revoke"]).succeeds();
    assert_eq!(used(&project, &[]).0, "home");
}

#[test]
fn a_change_stops_the_agent_until_it_is_trusted_again() {
    let (project, model) = (project(), Model::scripted([]));
    dsh(project.write(PATCH, naming("one")), &["trust"]).succeeds();
    project
        .write(PATCH, naming("two"))
        .run(&model, &["go"])
        .fails_with("has changed since you trusted it");
    assert!(model.requests().is_empty());
    let listing = dsh(&project, &["models"]).succeeds();
    assert!(listing.stderr.contains("has changed") && !listing.stdout.contains("/two"));
    assert_has(&dsh(&project, &["trust"]).succeeds().stdout, "changed");
    assert_eq!(used(&project, &[]).0, "two");
}

#[test]
fn trust_covers_the_repository_and_no_copy_or_nested_project() {
    let (project, patch) = (project(), naming("root"));
    project
        .write(".git/HEAD", "")
        .write(PATCH, &patch)
        .write("src/.dsh/other", "")
        .write(format!("vendor/{PATCH}"), &patch);
    project.write("nested/.git/HEAD", "").write(format!("../copy/{PATCH}"), &patch);
    dsh(&project, &["trust", "--cwd", "src"]).succeeds();
    for other in ["vendor", "../copy"] {
        dsh(&project, &["trust", "--skip", "--cwd", other]).succeeds();
    }
    let models = [".", "src", "vendor", "nested", "../copy"]
        .map(|folder| used(&project, &["--cwd", folder]).0 == "root");
    assert_eq!(models, [true, true, false, false, false]);

    project.patch(&naming("home"));
    assert_eq!(used(&project, &["--cwd", "~/"]), ("home".into(), "".into()));
    assert_has(&dsh(&project, &["trust", "--cwd", "~/"]).succeeds().stdout, "nothing to trust");
}

#[test]
fn a_bad_patch_is_not_trusted_and_can_be_skipped() {
    let project = project();
    let file = project.work.join(PATCH);
    let is_harmless = |words| {
        assert!(!dsh(&project, &["trust"]).fails_with(words).stdout.contains(['\x1b', '§']));
        dsh(&project, &["trust", "--skip"]).succeeds();
        assert_has(&used(&project, &[]).1, "is not trusted");
        std::fs::remove_file(&file).unwrap();
    };
    for (content, words) in [
        ("- {id: tool-todo, config: {maxItems: x}}", "maxItems"),
        ("\x1b[2J", "cordis.patch.yml"),
        (&" ".repeat(300_000), "at most"),
    ] {
        project.write(PATCH, content);
        is_harmless(words);
    }
    symlink(project.write("../outside/private", "§").outside.join("private"), &file).unwrap();
    is_harmless("regular file inside the project");
    Outcome::of(std::process::Command::new("mkfifo").arg(&file)).succeeds();
    is_harmless("regular file inside the project");

    let store = project.home.join("trust.json");
    dsh(project.write(PATCH, "[]").write(&store, "{"), &["trust"]).fails_with("mend or remove it");
    assert_eq!(project.read(&store), "{");
}

#[test]
fn any_file_can_be_pinned_and_what_is_pinned_is_what_was_shown() {
    let project = project();
    let files = trust::Project::around(&project.write("hooks/run.sh", "one").work, &project.home);
    assert_eq!(
        ["absent", "hooks/run.sh"].map(|name| files.read(name).unwrap()),
        [Guarded::Absent, Guarded::New]
    );
    dsh(&project, &["trust", "./hooks/run.sh"]).succeeds();
    assert_eq!(files.read("hooks/run.sh").unwrap(), Guarded::Text("one".into()));

    project.write("hooks/run.sh", "two");
    let shown = files.review(&[]).unwrap();
    project.write("hooks/run.sh", "three");
    files.trust(&shown).unwrap();
    assert_eq!(files.read("hooks/run.sh").unwrap(), Guarded::Changed);
    dsh(&project, &["trust", "../outside"]).fails_with("is not inside");
}

#[test]
fn trust_covers_the_scripts_that_run_and_no_file_that_is_only_named() {
    let project = project();
    let patch = "- insert: [{name: ./guard.js}, {name: mcp-client, disabled: true, config: {command: python3, args: [-u, tools/serve.py, data.py]}}]\n\
                 - {id: sandbox-policy, merge: {protected: [build.sh]}}";
    project
        .write(PATCH, patch)
        .write(".dsh/guard.js", "export function apply() {}")
        .write("tools/serve.py", "import helper");
    project.write("tools/helper.py", "").write("build.sh", "").write("data.py", "");
    let shown = dsh(&project, &["trust", "--yes"]).succeeds().stdout;
    assert!(shown.contains("| import helper") && shown.contains("| export function apply"));
    used(project.write("build.sh", "other").write("data.py", "other"), &[]);
    for change in [
        "echo >> .dsh/guard.js",
        "echo >> tools/helper.py",
        "rm tools/serve.py",
        "ln -s /etc/passwd tools/serve.py",
    ] {
        crate::sh(&project, change);
        project.run(&Model::scripted([]), &["go"]).fails_with("a script that it names has changed");
        assert!(!dsh(&project, &["trust", "--yes"]).succeeds().stdout.contains("root:"));
        used(&project, &[]);
    }
}
