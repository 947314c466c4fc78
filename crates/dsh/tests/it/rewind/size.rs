//! Large files and crowded workspaces.

use testkit::{Model, bash};

use super::snapshot_bytes;
use crate::sessions::{sessions, turn};
use crate::{assert_has, project, sh};

#[test]
fn the_versions_of_a_large_file_share_their_room_and_each_comes_back() {
    let project = project();
    sh(&project, "seq 300000 > big");
    let (first, id) = (project.read("big"), turn(&project, &["start"], []));
    for change in ["echo end >> big", "sed -i '1i start' big", "sed -i /^150000$/d big"] {
        turn(&project, &["--continue", "on"], [bash(change)]);
    }
    assert!(snapshot_bytes(&project) < first.len() as u64 * 5 / 4);
    sessions(&project, &["rewind", &id, "--turn", "3", "-y"]).succeeds();
    assert!(project.read("big") == format!("{first}end\n"));
}

#[test]
fn untracked_data_is_left_out_and_named_and_the_source_is_still_rewound() {
    let cases = [
        (
            "maxBytes: 400000",
            "head -c 150000 /dev/urandom | tee data/a > data/b",
            "untracked files",
        ),
        ("maxFiles: 100", "cd data; touch a $(seq 200)", "untracked folders"),
    ];
    for (limit, data, told) in cases {
        let project = project();
        project.patch(&format!("- {{id: rewind, config: {{{limit}}}}}"));
        sh(
            &project,
            &format!("git init -q; mkdir src data; echo old > src/a; git add src; {data}"),
        );
        let model = Model::scripted([bash("echo new | tee src/a src/b data/a"), bash("true")]);
        let warnings = project.run(&model, &["go"]).succeeds().stderr;
        assert_eq!(warnings.matches(told).count(), 1, "{warnings}");
        sessions(&project, &["rewind", &project.session_id(), "--turn", "1", "-y"]);
        let files = ["src/a", "src/b", "data/a"].map(|name| project.read(name));
        assert_eq!(files, ["old\n", "", "new\n"], "{limit}");
    }
}

#[test]
fn a_full_store_keeps_what_a_rewind_and_its_undo_need() {
    let (project, fill) = (project(), "head -c 150000 /dev/urandom > data");
    sh(project.patch("- {id: rewind, config: {maxBytes: 450000}}").write("a", "old"), fill);
    let id = turn(&project, &["go"], [bash(&format!("echo new > a; {fill}"))]);
    sh(&project, fill);
    assert_has(&sessions(&project, &["rewind", &id]).stdout, "Modify a");

    let project = crate::project();
    sh(project.patch("- {id: rewind, config: {maxBytes: 900000}}"), "seq 40000 > a; seq 30000 > b");
    let id = turn(&project, &["go"], [bash("rm a; for n in 1 2 3 4; do seq $n 20000 > $n; done")]);
    sh(&project, "for n in 5 6 7; do seq $n 20000 > $n; done");
    for (flag, exists) in [("--turn=1", true), ("--undo", false)] {
        sessions(&project, &["rewind", &id, flag, "-y"]).succeeds();
        assert_eq!(project.work.join("a").exists(), exists);
    }
}

#[test]
fn files_that_come_to_be_left_out_are_not_called_removed_and_a_loss_is_named() {
    let project = project();
    project.write("data/a", "").write("big", "").write(".gitignore", "big\n");
    let results = project.finish([bash("echo data >> .gitignore; rm big")]);
    assert_has(&results[0], "[files written: .gitignore]");
    let told = sessions(&project, &["rewind", &project.session_id()]).stdout;
    assert_has(&told, "No snapshot has these, which were removed or moved: big\n");
}

#[test]
fn a_store_of_the_second_format_is_read_and_a_later_one_is_refused() {
    let project = project();
    let id = turn(project.write("a", "one two"), &["go"], [bash("rm a")]);
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/snapshots-v2.sql");
    let execute = |sql: &str| {
        let store = format!("{}/snapshots/v1/*.sqlite", project.home.display());
        let script =
            "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())";
        sh(
            project.write("../outside/sql", sql),
            &format!("python3 -c '{script}' {store} < ../outside/sql"),
        );
    };
    let rewind = || sessions(&project, &["rewind", &id, "--turn", "1", "-y"]);
    execute("PRAGMA user_version = 3");
    assert_has(&rewind().stderr, "format 3; upgrade dsh");
    execute(&std::fs::read_to_string(fixture).unwrap());
    rewind().succeeds();
    assert_eq!(project.read("a"), "one two");
}
