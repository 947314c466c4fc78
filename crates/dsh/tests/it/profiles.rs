//! Profiles and bundles on disk.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use testkit::{API_KEY, Model, Outcome, Project, tool};

use crate::{assert_has, project};

fn dsh(project: &Project, line: &str) -> Outcome {
    Outcome::of(&mut project.dsh(&line.split(' ').collect::<Vec<_>>()))
}

/// A package whose tool `greet` answers with `word`.
fn write_bundle(project: &Project, folder: impl AsRef<Path>, word: &str) {
    let manifest = json!({
        "name": "@acme/greet",
        "main": "lib/main.js",
        "dsh": { "bundle": { "patch": "./rows.yml" } },
    });
    let script = format!(
        "export const apply = (ctx, config) => ctx.tools.register({{ name: 'greet', execute: () => '{word}' + config.end }})"
    );
    let folder = folder.as_ref();
    project
        .write(folder.join("package.json"), format!("\u{feff}{manifest:#}").replace('\n', "\r\n"));
    project.write(
        folder.join("rows.yml"),
        "- insert: [{id: greet, name: '@acme/greet', config: {end: '!'}}]",
    );
    project.write(folder.join("lib/main.js"), script);
}

/// Runs a task with `args`. Returns what `greet` answered, and stderr.
fn greeting(project: &Project, args: &[&str]) -> (String, String) {
    let model = Model::scripted([tool("greet", json!({}))]);
    let mut command = project.dsh(&[args, &["go"]].concat());
    command.env("DEEPSEEK_BASE_URL", model.url()).env("DEEPSEEK_API_KEY", API_KEY);
    let stderr = Outcome::of(&mut command).succeeds().stderr;
    (model.last().results().remove(0), stderr)
}

#[test]
fn a_bundle_is_pinned_in_one_profile_until_it_is_added_again_or_removed() {
    let project = project();
    write_bundle(&project, "greet", "hello");
    dsh(&project, "profile new team").succeeds();
    dsh(&project, "plugin --profile team add file:greet").succeeds();
    let record = include_str!("../fixtures/profile-v1.json");
    let record = record.replace("WORK", project.work.to_str().unwrap());
    assert_eq!(project.read(project.home.join("profiles/team/profile.json")), record);
    assert_has(&dsh(&project, "profile list").stdout, "Extends headless");
    assert_has(&dsh(&project, "profile show team").stdout, "bundle  @acme/greet  file:/");
    assert_has(&dsh(&project, "plugin --profile team list").stdout, "@acme/greet  file:/");

    write_bundle(&project, "greet", "hi");
    assert_eq!(greeting(&project, &["team"]), ("hello!".into(), "".into()));
    assert_has(&greeting(&project, &["headless"]).0, "unknown tool");
    dsh(&project, "plugin --profile team add ./greet").succeeds();
    dsh(&project, "config --profile team set greet.end .").succeeds();
    assert_eq!(greeting(&project, &["--profile", "team"]).0, "hi.");

    dsh(&project, "plugin --profile team remove @acme/greet").succeeds();
    assert_has(&greeting(&project, &["team"]).0, "unknown tool");
    assert_eq!(project.home.join("profiles/team/bundles").read_dir().unwrap().count(), 0);
}

#[test]
fn a_git_url_is_pinned_to_a_commit() {
    let project = project();
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.args(["-C", "repo", "-c", "user.name=a", "-c", "user.email=a@a"]).args(line.split(' '));
        Outcome::of(git.current_dir(&project.work).env("HOME", &project.user_home))
            .succeeds()
            .stdout
    };
    write_bundle(&project, "repo", "one");
    for line in ["init", "add .", "commit -m one", "branch old"] {
        git(line);
    }
    let first = git("rev-parse HEAD");
    write_bundle(&project, "repo", "two");
    git("commit -am two");
    let add = format!("plugin --profile new add git+file://{}/repo", project.work.display());

    assert_has(&dsh(&project, &format!("{add}#old")).succeeds().stdout, &format!("#{first}"));
    dsh(&project, &format!("{add}#nope")).fails_with("no branch, tag or commit `nope`");
    assert_eq!(greeting(&project, &["new"]).0, "one!");
    dsh(&project, &add).succeeds();
    assert_eq!(greeting(&project, &["new"]).0, "two!");
}

#[test]
fn a_bundle_that_fails_stops_the_start_unless_its_row_is_optional() {
    let project = project();
    write_bundle(&project, "greet", "hello");
    let row = |more| format!("- insert: [{{id: odd, name: lsp, config: {{nope: 1}}{more}}}]");
    dsh(&project, "plugin add greet").succeeds();
    project.write("odd/cordis.patch.yml", row(""));
    dsh(&project, "plugin add odd").fails_with("odd/cordis.patch.yml:1");
    project.write("odd/cordis.patch.yml", row(", optional: true"));
    assert_has(
        &dsh(&project, "plugin add odd").succeeds().stderr,
        "warning: odd/cordis.patch.yml:1",
    );
    let (said, stderr) = greeting(&project, &["headless"]);
    assert_eq!(said, "hello!");
    assert_has(&stderr, "bundles/odd/cordis.patch.yml:1");

    std::fs::remove_dir_all(project.home.join("profiles/_all/bundles/odd")).unwrap();
    dsh(&project, "headless go").fails_with("`dsh plugin remove odd`");
    dsh(&project, "plugin remove odd").succeeds();
    assert_eq!(greeting(&project, &["headless"]).1, "");
}

#[test]
fn what_cannot_be_a_bundle_or_a_profile_is_refused() {
    let project = project();
    project.write("empty/README", "").write("bad/cordis.patch.yml", "- id: [");
    project.write("twin.yml", "- insert: [{id: tools, name: tool-todo}]");
    project.write("up/package.json", r#"{"name": "../up"}"#);
    for (line, words) in [
        ("plugin add ./left-pad", "give a folder, a git URL"),
        ("plugin add empty", "it has no cordis.patch.yml"),
        ("plugin add bad", "bad/cordis.patch.yml:"),
        ("plugin add twin.yml", "`tools`"),
        ("plugin add up", "cannot be called `../up`"),
        ("plugin remove nope", "has no bundle `nope`"),
        ("profile new headless", "already"),
        ("profile new doctor", "is a command"),
        ("profile new ../x", "a profile's name is"),
        ("profile new x --from headles", "did you mean `headless`?"),
        ("profile show x", "is not one of the profiles"),
    ] {
        dsh(&project, line).fails_with(words);
    }
    assert_has(&dsh(&project, "plugin list").stdout, "no installed bundles");
    assert_eq!(project.home.join("profiles/_all").read_dir().unwrap().count(), 1);
}

#[test]
fn a_profile_that_the_original_wrote_works_and_can_be_reset() {
    let project = project();
    let folder = project.home.join("profiles/mine");
    let bundles = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless", "@acme/greet"];
    let manifest = json!({ "dsh": { "profile": { "bundles": bundles } } });
    let patch = "- {id: greet, name: '@acme/greet', config: {end: '?'}}";
    project.write(folder.join("package.json"), manifest.to_string());
    project.write(folder.join("cordis.yml"), "[]").write(folder.join("cordis.patch.yml"), patch);
    write_bundle(&project, folder.join("node_modules/@acme/greet"), "hello");
    assert_eq!(greeting(&project, &["mine"]), ("hello?".into(), "".into()));
    dsh(&project, "plugin --profile mine remove @acme/greet").succeeds();
    assert_has(&greeting(&project, &["mine"]).1, "there is no row `greet`");

    greeting(&project, &["mine", "--from-default-profile", "headless"]);
    assert_eq!(greeting(&project, &["mine"]).1, "");
    assert_eq!(project.read(folder.join("cordis.patch.yml.bak")), patch);
}

#[test]
fn bundles_added_at_once_are_all_kept_and_a_broken_record_is_never_replaced() {
    let project = project();
    let add = |number| {
        let file = format!("b{number}.yml");
        project.write(&file, "[]").dsh(&["plugin", "add", &file]).spawn().unwrap()
    };
    for child in (0..8).map(add).collect::<Vec<_>>() {
        Outcome::awaiting(child).succeeds();
    }
    assert_eq!(dsh(&project, "plugin list").stdout.trim().lines().count(), 8);

    let record = project.home.join("profiles/headless/profile.json");
    dsh(project.write(&record, "{oops"), "plugin add b0.yml").fails_with("profile.json");
    assert_has(&dsh(&project, "profile list").succeeds().stdout, "Broken");
    assert_eq!(project.read(record), "{oops");
}
