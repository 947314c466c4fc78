//! `read`, `write`, `edit`, `glob`, `grep` and `todo_write`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::json;
use testkit::{Reply, bash, tool};

use crate::{assert_has, project};

fn read(path: &str) -> Reply {
    tool("read", json!({ "file_path": path }))
}

fn write(path: &str, content: &str) -> Reply {
    tool("write", json!({ "file_path": path, "content": content }))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    tool("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

/// The file after one edit, and the edit's result.
fn edited(before: &[u8], old: &str, new: &str) -> (Vec<u8>, String) {
    let project = project();
    let mut results = project.write("f", before).finish([read("f"), edit("f", old, new)]);
    (fs::read(project.work.join("f")).unwrap(), results.remove(1))
}

#[test]
fn read_shows_a_numbered_window() {
    let project = project();
    project
        .write("f", "\u{feff}one\r\ntwo\r\nthree")
        .write("long", "😀".repeat(3000))
        .write("empty", "")
        .write("binary", b"a\0b");
    project.write("wide", format!("{}\n", "x".repeat(1000)).repeat(100));
    let window = |offset| tool("read", json!({ "file_path": "f", "offset": offset, "limit": 1 }));
    let others = ["long", "wide", "empty", "binary", ".", "/dev/zero", "absent"].map(read);
    let results = project.finish([read("f"), window(2), window(9), Reply::together(others)]);
    let body = "1: one\n2: two\n3: three\n\n(End of file - total 3 lines)";
    assert_eq!(
        results[0],
        format!(
            "<path>{}/f</path>\n<type>file</type>\n<content>\n{body}\n</content>",
            project.work.display()
        )
    );
    let expected = [
        "\n2: two\n\n(Showing lines 2-2 of 3. Use offset=3 to continue.)",
        "the file has 3 lines",
        &format!("1: {}... (line truncated to 2000 chars)\n\n(End", "😀".repeat(2000)),
        "(Showing lines 1-51 of 100.",
        "total 0 lines",
        "is binary",
        "<type>directory</type>",
        "not a regular file",
        "does not exist",
    ];
    results[1..].iter().zip(expected).for_each(|(result, words)| assert_has(result, words));
}

#[test]
fn an_edit_changes_no_other_byte() {
    assert_eq!(
        edited(b"\xef\xbb\xbfone\r\ntwo\r\nthree", "one\ntwo", "1\n$&2").0,
        b"\xef\xbb\xbf1\r\n$&2\r\nthree"
    );
    assert_eq!(
        edited(b"// caf\xe9 \xc4\xe3\nx = 1\n", "x = 1", "x = 2").0,
        b"// caf\xe9 \xc4\xe3\nx = 2\n"
    );
}

#[test]
fn replacement_characters_are_never_written_back() {
    let project = project();
    let results =
        project.write("f", b"caf\xe9\n").finish([read("f"), write("f", "caf\u{fffd}!\n")]);
    assert_has(&results[0], "not UTF-8");
    assert!(
        results[1].starts_with("Error:")
            && fs::read(project.work.join("f")).unwrap() == b"caf\xe9\n"
    );
}

#[test]
fn a_failed_edit_changes_nothing_and_shows_the_way() {
    let file = b"fn a() {\n\tlet total = 1;\n}\nfn b() {\n}\n";
    for (old, new, words) in [
        (
            "fn a() {\n    let total = 1;",
            "x",
            "the nearest lines are:\n1: fn a() {\n2: \tlet total = 1;",
        ),
        ("let total = 0;", "let total = 1;", "may have been made already:\n2: \tlet total = 1;"),
        ("}", ")", "more than once (lines 3, 5)"),
        ("", "x", "must not be empty"),
    ] {
        let (after, result) = edited(file, old, new);
        assert_has(&result, words);
        assert_eq!(after, file);
    }
}

#[test]
fn an_edit_goes_through_a_link_keeps_the_mode_and_never_writes_in_place() {
    let project = project();
    let script = project.write("run.sh", "echo old\n").work.join("run.sh");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    symlink("run.sh", project.work.join("link")).unwrap();
    let opened_before = fs::File::open(&script).unwrap();
    project.finish([read("link"), edit("link", "old", "new")]);
    assert!(project.work.join("link").is_symlink());
    assert_eq!(
        (&*project.read("run.sh"), script.metadata().unwrap().mode() & 0o777),
        ("echo new\n", 0o755)
    );
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "echo old\n");
    assert_eq!(fs::read_dir(&project.work).unwrap().count(), 2);
}

#[test]
fn a_whole_write_needs_the_file_as_it_is_now_and_an_edit_only_its_old_text() {
    let project = project();
    let all = tool(
        "edit",
        json!({ "file_path": "f", "old_string": "e", "new_string": "E", "replace_all": true }),
    );
    let script = [
        write("f", "x"),
        all,
        edit("f", "mine", "ours"),
        write("f", "x"),
        read("f"),
        bash("sed -i /gone/d f"),
        edit("f", "ours", "x"),
        write("f", "x\ngone\n"),
    ];
    let results = project.write("f", "mine\ngone\nkept\n").finish(script);
    [0, 1, 3].iter().for_each(|at| assert_has(&results[*at], "has not been read"));
    assert_has(&results[7], "has changed since it was read");
    assert_eq!(project.read("f"), "x\nkept\n");
}

#[test]
fn calls_that_change_things_run_in_the_order_given() {
    let project = project();
    let calls = [
        write("a/b/f", "1"),
        edit("a/b/f", "1", "12"),
        edit("a/b/f", "2", "23"),
        bash("sleep 0.1; cp a/b/f g"),
        read("g"),
    ];
    let results = project.finish([Reply::together(calls)]);
    assert_has(&results[0], "Created file");
    assert_has(&results[4], "1: 123");
}

#[test]
fn search_respects_ignore_files_and_includes_hidden_ones() {
    let project = project();
    project
        .write(".gitignore", "build/\n")
        .write(".git/config", "needle")
        .write("build/a.rs", "needle")
        .write("bin", b"needle\0");
    project
        .write(".hidden/b.rs", "x\r\nneedle\r\n")
        .write("src/c.rs", "needle")
        .write("src/d.txt", "needle");
    fs::File::open(project.work.join("src/c.rs"))
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    let results = project.finish([Reply::together([
        tool("glob", json!({ "pattern": "*.rs" })),
        tool("glob", json!({ "pattern": "src/*.{txt,md}" })),
        tool("glob", json!({ "pattern": "*.rs", "path": "build" })),
        tool("grep", json!({ "pattern": "^needle$", "include": "*.rs" })),
        tool("grep", json!({ "pattern": "thread" })),
        tool("grep", json!({ "pattern": "(" })),
    ])]);
    let matches = "Found 2 matches\n\n.hidden/b.rs\nLine 2: needle\n\nsrc/c.rs\nLine 1: needle";
    assert_eq!(
        Vec::from_iter(results[..4].iter().map(|it| it.split("\n\n(").next().unwrap())),
        [".hidden/b.rs\nsrc/c.rs", "src/d.txt", "build/a.rs", matches]
    );
    assert!(results[4].starts_with("No matches found\n"), "{}", results[4]);
    assert_has(&results[5], "Error: invalid pattern");
}

#[test]
fn a_match_in_a_huge_line_is_a_marked_excerpt() {
    let project = project();
    project.write("min.js", format!("{0}needle{0}", "é".repeat(1_250_000)));
    let result = project.finish([tool("grep", json!({ "pattern": "needle" }))]).remove(0);
    assert!(result.contains("éneedleé") && result.len() < 2200 && !result.contains('\u{fffd}'));
    assert_has(&result, "[clipped; the match is at column 2500001]");
}

#[test]
fn a_broad_search_stops_early_and_says_how_to_narrow_it() {
    let project = project();
    for number in 0..300 {
        project.write(format!("d{}/f{number}", number % 7), "e\n".repeat(50));
    }
    let results = project.finish([
        tool("grep", json!({ "pattern": "e" })),
        tool("glob", json!({ "pattern": "f*" })),
    ]);
    assert_eq!(results[0].matches("\nLine ").count(), 250);
    assert_has(&results[0], "Incomplete: there are more than 250. Narrow");
    assert_has(&results[1], "more than 100");
}

#[test]
fn a_checklist_is_logged_and_a_bad_one_refused() {
    let project = project();
    let todos = |second| json!({ "todos": [{ "content": "a", "status": "completed" }, { "content": second, "status": "pending" }] });
    let results = project.finish([tool("todo_write", todos("b")), tool("todo_write", todos("a"))]);
    assert_eq!(
        results,
        [
            "1 pending, 0 in progress, 1 completed",
            "Error: item 2 is blank or repeats an earlier one"
        ]
    );
    assert_eq!(project.logged("todo/write"), [todos("b")]);
}
