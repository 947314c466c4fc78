//! A rewind takes back the agent's work alone, loses nothing, and says what it has done.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, bash, tool, wait_until};

use super::tree;
use crate::sessions::{json, sessions, turn};
use crate::{assert_has, project, sh, shell, unprivileged};

const REPOSITORY: &str = "git init -q; seq 20 > a; git add .; git commit -qm a";

enum Move {
    Agent(Reply),
    /// A subagent's command.
    Child(String),
    /// The user's, while the model thinks.
    User(Command),
}

fn play(project: &Project, args: &[&str], moves: Vec<Move>) -> String {
    let (mut moves, mut for_child) = (moves.into_iter(), None);
    let model = Model::answering(move |request| {
        if request.said_by("user").iter().any(|it| it == "child") {
            return for_child.take().unwrap_or(Reply::saying("ok"));
        }
        loop {
            match moves.next() {
                Some(Move::User(mut command)) => drop(command.output().unwrap()),
                Some(Move::Agent(reply)) => return reply,
                Some(Move::Child(script)) => {
                    for_child = Some(bash(&script));
                    let meta = json!({ "name": "w", "description": "d" });
                    return tool(
                        "workflow",
                        json!({ "script": "return await agent('child')", "meta": meta }),
                    );
                }
                None => return Reply::saying("DONE"),
            }
        }
    });
    let run = project.run(&model, &[&["--json"], args].concat()).succeeds();
    run.events()[0]["sessionId"].as_str().unwrap().into()
}

fn rewind(project: &Project, id: &str, more: &[&str]) -> Outcome {
    let args = [&["sessions", "rewind", id, "--yes"], more].concat();
    Outcome::of(&mut unprivileged(&project.dsh(&args)))
}

fn rewrite(path: &str) -> [Reply; 2] {
    [
        tool("read", json!({ "file_path": path })),
        tool("write", json!({ "file_path": path, "content": "new\n" })),
    ]
}

#[test]
fn what_the_user_changes_during_a_turn_is_left_merged_or_a_conflict() {
    let project = project();
    sh(&project, "seq 20 > before; seq 20 > after; touch gone");
    let user = |script| Move::User(shell(&project, script));
    let id = play(
        &project,
        &["go"],
        vec![
            Move::Agent(bash("touch own")),
            user("echo mine > new; rm gone; echo mine >> before"),
            Move::Agent(bash("sed -i s/^1$/one/ before after")),
            user("echo mine >> after"),
        ],
    );
    let told = rewind(&project, &id, &[]).fails_with("CONFLICT").stdout;
    assert_has(&told, "after  CONFLICT: someone else");
    assert_has(&told, "Someone else changed these during the turn: before, gone, new");
    assert_has(&told, "count as its work: before, own");
    rewind(&project, &id, &["--conflicts", "keep"]).succeeds();
    assert_eq!(
        sh(&project, "ls; sed -s '2,20d' after before"),
        "after\nbefore\nnew\none\nmine\n1\nmine\n"
    );
}

#[test]
fn a_subagent_that_outlasts_its_parents_turn_is_taken_back() {
    let project = project();
    let model = Model::answering(|request| {
        match (request.said_by("user").iter().any(|it| it == "child"), request.results().len()) {
            (true, 0) => bash("touch early; sleep 0.3; touch late"),
            (true, 1) => bash("touch later"),
            (false, 0) => tool("subagent", json!({ "description": "d", "prompt": "child" })),
            _ => Reply::saying("ok"),
        }
    });
    let id = project.run(&model, &["--json", "go"]).succeeds().events()[0]["sessionId"].clone();
    assert_eq!(sh(&project, "ls"), "early\nlate\nlater\n");
    rewind(&project, id.as_str().unwrap(), &["--turn", "1"]).succeeds();
    assert_eq!(sh(&project, "ls"), "");
    sessions(&project, &["verify"]).succeeds();
}

#[test]
fn what_a_slow_command_or_another_session_does_meanwhile_is_a_conflict() {
    let project = project();
    project.patch("- {id: bash-sandbox, merge: {timeoutMs: 100}}");
    let id = turn(&project, &["go"], [bash("sleep 1; touch late")]);
    assert_has(
        &rewind(&project, &id, &["--turn", "1"]).fails_with("CONFLICT").stdout,
        "late  CONFLICT",
    );

    let project = crate::project();
    let model = Model::scripted([bash("touch own; until [ -e theirs ]; do sleep 0.02; done")]);
    let mut run = project.headless(&model, &["go"]).spawn().unwrap();
    wait_until(|| project.work.join("own").exists());
    let id = project.session_id();
    project.finish([tool("write", json!({ "file_path": "theirs", "content": "x" }))]);
    run.wait().unwrap();
    rewind(&project, &id, &["--conflicts", "keep"]).succeeds();
    assert_eq!(sh(&project, "ls"), "theirs\n");
}

#[test]
fn an_edit_goes_back_under_each_name_of_its_file() {
    let project = project();
    sh(&project, "echo old > f; ln f g");
    rewind(&project, &turn(&project, &["go"], rewrite("f")), &[]).succeeds();
    assert_eq!(sh(&project, "cat f g"), "old\nold\n");
}

#[test]
fn the_only_copy_of_ignored_data_stays() {
    for (script, survivor) in [
        ("mv data sets", "sets/deep/only"),
        ("mv data/deep/only a", "a"),
        ("cp -r data sets; rm -r data", "sets/deep/only"),
    ] {
        let project = project();
        sh(
            &project,
            &format!(
                "echo /data/ > .gitignore; {REPOSITORY}; mkdir -p data/deep; echo 1,2 > data/deep/only; sleep 0.05"
            ),
        );
        let id = turn(&project, &["go"], [bash(script)]);
        let told = rewind(&project, &id, &["--conflicts", "keep"]).succeeds().stdout;
        assert_has(&told, &format!("Left alone: {survivor}\n"));
        assert_eq!(project.read(survivor), "1,2\n");
    }
}

#[test]
fn what_a_file_tool_changes_or_git_tracks_is_covered_wherever_it_is() {
    let project = project();
    project.patch("- {id: rewind, config: {maxFileBytes: 100}}");
    let files = "local.ini out/deep/x lib/tracked ../outside/note by-command.ini";
    sh(
        &project,
        &format!(
            "mkdir -p out/deep lib; echo old | tee {files}; seq 100 > big; printf '*.ini\nout\nlib\n' > .gitignore"
        ),
    );
    sh(&project, &format!("{REPOSITORY}; git add -f lib"));
    let script =
        ["local.ini", "out/deep/x", "big", "../outside/note"].into_iter().flat_map(rewrite);
    let script = script.chain([bash("echo new | tee lib/tracked by-command.ini")]);
    let id = turn(&project, &["--add-dir", "../outside", "go"], script);
    let after = tree(&project.work);
    assert_has(&rewind(&project, &id, &[]).succeeds().stdout, "Left alone: by-command.ini\n");
    assert_eq!(
        sh(&project, &format!("cat {files}; wc -l < big")),
        "old\nold\nold\nold\nnew\n100\n"
    );
    rewind(&project, &id, &["--undo"]).succeeds();
    assert_eq!((tree(&project.work), project.read("../outside/note")), (after, "new\n".into()));
}

#[test]
fn files_of_another_commit_need_consent_and_a_moved_head_is_named() {
    for (script, conflicts) in [
        ("git switch -q next", true),
        ("git merge -q next", true),
        ("git switch -qc new; touch b", false),
    ] {
        let project = project();
        sh(
            &project,
            &format!(
                "{REPOSITORY}; git switch -qc next; touch b; git add b; git commit -qm b; git switch -q main"
            ),
        );
        let told = rewind(&project, &turn(&project, &["go"], [bash(script)]), &[]);
        assert_has(&told.stdout, "HEAD has moved from the branch main");
        assert_eq!((told.code != 0, &*sh(&project, "git status --porcelain")), (conflicts, ""));
    }
}

#[test]
fn a_rewind_gets_into_read_only_folders_or_else_changes_nothing() {
    let project = project();
    sh(&project, "mkdir -p d/e; echo old | tee a d/e/f ../outside/z; chmod 555 d");
    let before = tree(&project.work);
    let script =
        [bash("chmod u+w d; echo new | tee a d/e/f d/g; mkdir n; touch n/f; chmod 555 d d/e n")];
    let id = turn(
        &project,
        &["--add-dir", "../outside", "go"],
        script.into_iter().chain(rewrite("../outside/z")),
    );
    let after = tree(&project.work);
    sh(&project, "chmod 555 ../outside");
    rewind(&project, &id, &[]).fails_with("nothing was rewound");
    assert_eq!(tree(&project.work), after);
    sh(&project, "chmod 755 ../outside");
    rewind(&project, &id, &["--turn", "1"]).succeeds();
    assert_eq!(tree(&project.work), before);
}

#[test]
fn no_snapshot_has_a_secret_and_no_command_can_read_one() {
    let project = project();
    project.patch("- {id: sandbox-policy, merge: {secrets: [keys]}}");
    project.write("keys/k", "DUMMY-KEY").write("plain", "PLAIN-TEXT");
    let results =
        project.finish([bash("touch f"), bash("grep -ras PLAIN-TEX[T] $DSH_HOME/snapshots; true")]);
    assert_eq!(results[1], "(no output)");
    let found = format!("grep -raoh 'DUMMY-KEY\\|PLAIN-TEXT' {}/snapshots", project.home.display());
    assert_eq!(sh(&project, &found), "PLAIN-TEXT\n");
}

#[test]
fn a_wait_for_another_process_is_announced() {
    let project = project();
    project.finish([bash("touch f")]);
    let hold = format!(
        "import glob, os, sqlite3, time
db = sqlite3.connect(glob.glob('{}/snapshots/v1/*')[0]); db.execute('BEGIN EXCLUSIVE'); open('held', 'w')
while os.path.exists('held'): time.sleep(0.05)",
        project.home.display()
    );
    let mut holder =
        Command::new("python3").args(["-c", &hold]).current_dir(&project.work).spawn().unwrap();
    wait_until(|| project.work.join("held").exists());
    let (model, log) = (Model::scripted([bash("touch g")]), project.outside.join("stderr"));
    let mut run = project
        .headless(&model, &["go"])
        .stderr(std::fs::File::create(&log).unwrap())
        .spawn()
        .unwrap();
    wait_until(|| project.read(&log).contains("for another dsh"));
    sh(&project, "rm held");
    assert!(
        holder.wait().unwrap().success()
            && run.wait().unwrap().success()
            && project.work.join("g").exists()
    );
}

fn random_change(dice: &mut fastrand::Rng) -> String {
    let names = ["a", "b", "d/x", "data", "data/only", "ro/f", "huge", "linked", "x.log"];
    let [one, other] = [(); 2].map(|()| names[dice.usize(..names.len())]);
    let n = dice.u32(..);
    match dice.u8(..11) {
        0 => format!("mv {one} {other}"),
        1 => format!("mv {one} moved{n}"),
        2 => format!("rm -rf {one}"),
        3 => format!("ln -sf {one} {other}"),
        4 => format!("ln {one} hard{n}"),
        5 => format!("seq {n} $(({n} + 99)) > {one}"),
        6 => format!("chmod a-w {one} $(dirname {one})/d"),
        7 => format!("git add -A; git commit -qm {n}"),
        8 => "git switch -q next || git switch -q main".into(),
        9 => format!("echo {one} >> .gitignore"),
        _ => format!("mkdir -p $(dirname {one}); echo {n} >> {one}"),
    }
}

#[test]
fn whoever_changes_whatever_the_undo_is_whole_and_nothing_unkept_goes() {
    for seed in 0..12 {
        let (project, mut dice) = (project(), fastrand::Rng::with_seed(seed));
        project.patch("- {id: rewind, config: {maxFileBytes: 200}}");
        sh(&project, &format!(
            "printf 'data\n*.log\n' > .gitignore; mkdir d ro data; echo b > b; echo x > d/x; echo f > ro/f; ln b linked
            echo ONLY > data/only; echo LOG > x.log; seq 500 > huge; chmod 555 ro; {REPOSITORY}
            git switch -qc next; echo next > b2; git add b2; git commit -qm next; git switch -q main; sleep 0.05"
        ));
        let moves = (0..10).map(|step| match dice.u8(..5) {
            0 => Move::Child(random_change(&mut dice)),
            1 => Move::User(shell(
                &project,
                &format!("echo USER{step} > user{step}; {}", random_change(&mut dice)),
            )),
            2 => Move::Agent(tool(
                "write",
                json!({ "file_path": format!("data/w{step}"), "content": "w" }),
            )),
            _ => Move::Agent(bash(&random_change(&mut dice))),
        });
        let id = play(&project, &["go"], moves.collect());
        let before = tree(&project.work);
        let unkept = || {
            let all = tree(&project.work)
                .into_iter()
                .filter(|(path, _)| !path.starts_with(project.work.join(".git")));
            let is_unkept = |text: &String| {
                text.len() > 300 || ["ONLY", "LOG", "USER"].iter().any(|it| text.starts_with(it))
            };
            BTreeSet::from_iter(all.map(|(_, (_, text))| text).filter(is_unkept))
        };
        let (precious, choice) = (unkept(), ["keep", "overwrite"][seed as usize % 2]);
        let rewound =
            json(&project, &["rewind", &id, "-y", "--only", "files", "--conflicts", choice]);
        assert!(choice == "overwrite" || unkept().is_superset(&precious), "seed {seed}: {rewound}");
        if rewound["files"] != json!([]) {
            rewind(&project, &id, &["--undo"]).succeeds();
        }
        assert_eq!(tree(&project.work), before, "seed {seed}");
        sh(&project, "chmod -R u+w .");
    }
}
