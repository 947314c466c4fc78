//! Going back to before a turn.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use testkit::{Model, Project, bash, tool, wait_until};

use crate::sessions::{json, sessions, turn};
use crate::{assert_has, project, sh};

mod safety;
mod size;

/// Each path's mode, and its content or target.
fn tree(path: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let found = path.symlink_metadata().unwrap();
    let content =
        fs::read_link(path).map(|to| to.display().to_string().into()).or_else(|_| fs::read(path));
    let mut all = BTreeMap::from([(
        path.into(),
        (found.mode(), content.unwrap_or_default().escape_ascii().to_string()),
    )]);
    if found.is_dir() {
        all.extend(fs::read_dir(path).unwrap().flat_map(|child| tree(&child.unwrap().path())));
    }
    all
}

pub(crate) fn snapshot_bytes(project: &Project) -> u64 {
    let files = fs::read_dir(project.home.join("snapshots/v1")).into_iter().flatten();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn only_the_agents_changes_go_back_and_the_rewind_can_be_undone() {
    let (project, model) = (project(), Model::scripted([]));
    sh(&project, "git init -q; seq 20 > a; echo b > b; echo out > .gitignore; git add .");
    let id = turn(&project, &["one"], [bash("echo kept > first")]);
    let write = tool("write", json!({ "file_path": "new/c", "content": "c\n" }));
    turn(
        &project,
        &["--continue", "two"],
        [write, bash("sed -i s/^2$/two/ a; rm b; echo built > out")],
    );
    sh(&project, "sed -i s/^19$/mine/ a; echo u > untracked; echo s > staged; git add staged");
    let (before, git) = (tree(&project.work), tree(&project.work.join(".git")));

    let shown = sessions(&project, &["rewind", &id]).succeeds().stdout;
    assert_has(&shown, "-two\n+2\n");
    assert_has(&shown, "Modify a\nAdd    b\nRemove new/\nRemove new/c\nLeft alone: out\n");
    assert_eq!(tree(&project.work), before);

    let fork = json(&project, &["rewind", &id, "--yes"])["fork"].clone();
    assert!(project.read("a").starts_with("1\n2\n") && project.read("a").ends_with("mine\n20\n"));
    let others = ["b", "first", "untracked", "staged", "out"].map(|name| project.read(name));
    assert_eq!(others, ["b\n", "kept\n", "u\n", "s\n", "built\n"]);
    assert!(!project.work.join("new").exists());
    assert_eq!(tree(&project.work.join(".git")), git);
    assert_eq!(project.run(&model, &["--json", "--continue", "on"]).events()[0]["sessionId"], fork);
    assert_eq!(
        (model.last().results().len(), model.last().said_by("user").contains(&"on".into())),
        (1, true)
    );

    sessions(&project, &["rewind", fork.as_str().unwrap(), "--undo"]).fails_with(&id);
    sessions(&project, &["rewind", &id, "--undo", "--yes"]).succeeds();
    assert_eq!(tree(&project.work), before);
    sessions(&project, &["verify"]).succeeds();
}

#[test]
fn files_or_conversation_go_back_alone() {
    let (project, model) = (project(), Model::scripted([]));
    let id = turn(&project, &["one"], [bash("echo 1 > f")]);
    assert!(json(&project, &["rewind", &id, "--only", "conversation", "-y"])["fork"].is_string());
    assert_eq!(project.read("f"), "1\n");
    assert!(json(&project, &["rewind", &id, "--only", "files", "-y"])["fork"].is_null());
    assert_eq!(project.read("f"), "");
    project.run(&model, &["--session-id", &id, "on"]).succeeds();
    assert_has(
        &model.last().said_by("user").concat(),
        "Read them again before you rely on them: f",
    );
    sessions(&project, &["rewind", &id, "--turn", "9"])
        .fails_with("there is no turn 9; the last is 2");
}

#[test]
fn a_conflict_stops_everything_until_the_user_chooses() {
    let project = project();
    let id = turn(project.write("f", "old\n"), &["go"], [bash("echo agent > f; touch g")]);
    project.write("f", "mine\n");
    let rewind = |args: &[&str]| {
        sessions(&project, &[&["rewind", &id, "--only", "files", "--yes"], args].concat())
    };
    assert_has(&rewind(&[]).fails_with("nothing has been changed").stdout, "Modify f  CONFLICT");
    assert!(project.work.join("g").exists());
    rewind(&["--conflicts", "keep"]).succeeds();
    assert_eq!((&*project.read("f"), project.work.join("g").exists()), ("mine\n", false));
    rewind(&["--conflicts", "overwrite"]).succeeds();
    assert_eq!(project.read("f"), "old\n");
    sessions(&project, &["rewind", &id, "--undo", "--yes"]).succeeds();
    assert_eq!(project.read("f"), "mine\n");
}

#[test]
fn any_mix_of_changes_goes_back_exactly() {
    let mut dice = fastrand::Rng::with_seed(25);
    let names = ["a", "b", "a/x", "b/x", "a/x/y", "$'odd \\xff\\n'"];
    for _ in 0..6 {
        let mut changes = || -> String {
            let change = |_| {
                let (name, n) = (names[dice.usize(..names.len())], dice.u8(..));
                match dice.u8(..7) {
                    0 => format!("rm -rf {name}; "),
                    1 => format!("rm -f {name}; mkdir -p {name}; "),
                    2 => format!("rm -rf {name}; ln -s /nowhere {name}; "),
                    3 => format!("chmod 750 {name}; "),
                    4 => format!("rm -rf {name}; printf '\\0{n}' > {name}; "),
                    _ => format!("printf '\\xef\\xbb\\xbf{n}\\r\\n' >> {name}; "),
                }
            };
            (0..8).map(change).collect()
        };
        let (project, mut states) = (project(), Vec::new());
        let id = turn(project.write("b/x", "x"), &["start"], []);
        for _ in 0..3 {
            states.push(tree(&project.work));
            turn(&project, &["--continue", "on"], [bash(&changes())]);
        }
        for number in [3, 2, 4] {
            sessions(
                &project,
                &["rewind", &id, "--only", "files", "-y", "--turn", &number.to_string()],
            )
            .succeeds();
            assert_eq!(tree(&project.work), states[number - 2]);
        }
    }
}

#[test]
fn what_was_ever_ignored_or_too_large_is_never_touched() {
    let project = project();
    project.patch("- {id: rewind, config: {maxFileBytes: 100}}");
    project
        .write(".gitignore", "secrets/\n")
        .write("secrets/key", "k")
        .write("later", "l")
        .write("big", [0; 200]);
    let id = turn(
        &project,
        &["go"],
        [bash("echo later > .gitignore; echo 2 >> later; echo small > big; mkdir d; touch d/f")],
    );
    project.write("d/mine", "m");
    assert_eq!(
        json(&project, &["rewind", &id, "-y"])["leftAlone"],
        json!(["big", "d", "later", "secrets"])
    );
    let contents =
        [".gitignore", "secrets/key", "later", "big", "d/mine"].map(|name| project.read(name));
    assert_eq!(contents, ["secrets/\n", "k", "l2\n", "small\n", "m"]);
}

#[test]
fn nothing_is_restored_through_a_link_that_the_user_has_made() {
    let project = project();
    let id = turn(project.write("d/f", "f"), &["go"], [bash("rm d/f")]);
    sh(&project, "rmdir d; ln -s ../outside d");
    assert_eq!(
        json(&project, &["rewind", &id, "-y", "--conflicts", "overwrite"])["leftAlone"],
        json!(["d/f"])
    );
    assert!(!project.outside.join("f").exists());
}

#[test]
fn after_a_kill_every_change_needs_consent_and_a_live_session_is_refused() {
    let project = project();
    let model = Model::scripted([bash("echo x > ran; while [ -e ran ]; do sleep 0.02; done")]);
    let mut run = project.headless(&model, &["go"]).spawn().unwrap();
    wait_until(|| project.read("ran") == "x\n");
    let id = project.session_id();
    let overwrite = ["rewind", &id, "-y", "--conflicts", "overwrite"];
    sessions(&project, &overwrite).fails_with("SESSION_LOCKED");
    run.kill().unwrap();
    run.wait().unwrap();
    assert_has(
        &sessions(&project, &overwrite[..3]).fails_with("CONFLICT").stdout,
        "this may be your own change",
    );
    sessions(&project, &overwrite).succeeds();
    assert!(!project.work.join("ran").exists());
}

#[test]
fn diff_is_a_patch_of_the_sessions_own_changes_and_a_moved_workspace_still_rewinds() {
    let project = project();
    sh(&project, "seq 20 > a");
    let id = turn(&project, &["one"], [bash("sed -i s/^1$/one/ a; echo n > n")]);
    sh(&project, "sed -i s/^10$/mine/ a; echo m > m");
    turn(&project, &["--continue", "two"], [bash("sed -i s/^20$/twenty/ a")]);
    let patch = sessions(&project, &["diff", &id]).succeeds().stdout;
    let changed: Vec<_> = patch.lines().filter(|line| line.starts_with(['-', '+'])).collect();
    assert_eq!(
        changed,
        ["--- a/a", "+++ b/a", "-1", "+one", "-20", "+twenty", "--- /dev/null", "+++ b/n", "+n"]
    );
    sh(
        project.write("../patch", patch),
        "git apply --check -R ../patch; mkdir ../moved; mv * ../moved",
    );

    turn(&project, &["--session-id", &id, "--cwd", "../moved", "three"], [bash("rm m")]);
    sessions(&project, &["rewind", &id, "--turn", "1", "-y"]).succeeds();
    assert!(project.read("../moved/a").starts_with("1\n2\n"));
    assert_eq!(["../moved/m", "../moved/n"].map(|name| project.read(name)), ["m\n", ""]);
}

#[test]
fn snapshots_are_bounded_and_a_turn_without_one_is_named() {
    let project = project();
    project.patch("- {id: rewind, config: {maxBytes: 300000}}");
    let id = turn(&project, &["start"], []);
    for _ in 0..5 {
        turn(&project, &["--continue", "on"], [bash("head -c 100000 /dev/urandom > f")]);
        assert!((100_000..=300_000).contains(&snapshot_bytes(&project)));
    }
    assert_eq!(
        json(&project, &["rewind", &id, "--turn", "1"])["uncoveredTurns"],
        json!([2, 3, 4, 5])
    );
    turn(&project, &["--cwd", "../outside", "other"], [bash("head -c 100000 /dev/urandom > f")]);
    assert!(snapshot_bytes(&project) <= 300_000);

    let model = Model::scripted([bash("true"), bash("true")]);
    sh(project.write("huge", [0; 200_000]), "git init -q; git add huge");
    let told = project.run(&model, &["go"]).succeeds().stderr;
    assert_eq!(told.matches("files cannot be rewound").count(), 1, "{told}");
}

#[test]
fn the_first_request_comes_before_any_snapshot_and_a_damaged_store_is_set_aside() {
    let project = project();
    let (folder, mut script) = (project.home.join("snapshots"), vec![bash("touch f")]);
    let model = Model::answering(move |_| match script.pop() {
        Some(first) if !folder.exists() => first,
        _ => testkit::Reply::saying("DONE"),
    });
    project.run(&model, &["go"]).succeeds();
    assert!(project.work.join("f").exists());

    let store =
        fs::read_dir(project.home.join("snapshots/v1")).unwrap().next().unwrap().unwrap().path();
    let id =
        turn(project.write(store, "junk".repeat(999)), &["--continue", "on"], [bash("touch g")]);
    assert_eq!(json(&project, &["rewind", &id, "--turn", "1", "-y"])["uncoveredTurns"], json!([1]));
    assert_eq!(["f", "g"].map(|name| project.work.join(name).exists()), [true, false]);
}
