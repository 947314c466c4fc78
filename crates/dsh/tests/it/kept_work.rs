//! A change to a file changes what it says, and nothing else.

use std::os::unix::fs::MetadataExt;

use serde_json::json;
use testkit::{Model, Outcome, Reply, bash, tool};

use crate::{assert_has, project, sh, unprivileged};

fn read(path: &str) -> Reply {
    tool("read", json!({ "file_path": path }))
}

fn write(path: &str, content: &str) -> Reply {
    tool("write", json!({ "file_path": path, "content": content }))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    tool("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

fn rows(range: std::ops::Range<usize>) -> String {
    range.map(|n| format!("row {n};\n")).collect()
}

#[test]
fn processes_that_edit_one_file_lose_no_edit_that_is_reported() {
    for set_up in ["true", "ln f other-name"] {
        let project = project();
        sh(project.write("f", rows(0..100)), set_up);
        project
            .patch("- {id: rewind, disabled: true}\n- {id: fs-observation-policy, disabled: true}");
        let work = |first: usize| {
            let edits =
                (first..first + 25).map(|n| edit("f", &format!("row {n};"), &format!("ROW {n};")));
            project.finish(edits).iter().filter(|result| result.starts_with("Edited")).count()
        };
        let made: usize = std::thread::scope(|threads| {
            [0, 25, 50, 75]
                .map(|first| threads.spawn(move || work(first)))
                .map(|it| it.join().unwrap())
                .iter()
                .sum()
        });
        assert!(made > 0);
        assert_eq!(project.read("f").matches("ROW").count(), made);
    }
}

#[test]
fn links_attributes_and_the_owner_stay() {
    let project = project();
    sh(
        &project,
        "mkdir shut; echo 1 | tee linked marked shut/f theirs; ln linked twin; chmod 555 shut; chmod 666 theirs; chown 2:33 theirs || true",
    );
    let (marked, flags) = (project.work.join("marked"), rustix::fs::XattrFlags::empty());
    let has_attributes = rustix::fs::setxattr(&marked, "user.note", b"kept", flags).is_ok();
    let owner = || project.work.join("theirs").metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let (before, names) = (owner(), ["linked", "marked", "shut/f", "theirs"]);
    let model =
        Model::scripted(names.into_iter().flat_map(|name| [read(name), edit(name, "1", "22")]));
    Outcome::of(&mut unprivileged(&project.headless(&model, &["go"]))).succeeds();
    assert_eq!(
        sh(&project, "chmod 755 shut; cat twin marked shut/f theirs"),
        "22\n".repeat(4),
        "{:?}",
        model.last().results()
    );
    assert_eq!(
        (owner(), rustix::fs::getxattr(&marked, "user.note", &mut [0; 9][..]).is_ok()),
        (before, has_attributes)
    );
}

#[test]
fn a_whole_write_keeps_the_endings_and_the_mark_and_counts_truly() {
    let project = project();
    project.write("f", format!("\u{feff}{}", rows(0..653).replace('\n', "\r\n")));
    assert_has(&project.finish([read("f"), write("f", "a\nb\n")])[1], "(+2 -653 lines)");
    assert_eq!(project.read("f"), "\u{feff}a\r\nb\r\n");
    let change = &project.logged("tool/result")[1]["change"];
    assert_eq!((&change["added"], &change["removed"]), (&json!(2), &json!(653)));
}

#[test]
fn a_write_drops_no_line_unseen_or_for_a_placeholder() {
    let project = project();
    let long = format!("a\n{}\n", "x".repeat(3000));
    project.write("f", rows(0..3000)).write("long", &long).write("g", rows(5000..5200));
    let rest = tool("read", json!({ "file_path": "f", "offset": 2001 }));
    let results = project.finish([
        read("f"),
        write("f", &rows(0..2000)),
        read("long"),
        write("long", "b\n"),
        read("g"),
        write("g", &(rows(5000..5002) + "# ... existing rows ...\nrow 5199;\n")),
        rest,
        write("f", &rows(0..10)),
    ]);
    assert_has(
        &results[1],
        "drop 1000 line(s) that you have not been shown in full, from line 2001",
    );
    assert_has(&results[3], "drop 1 line(s)");
    assert_has(&results[5], "drop 197 lines for the placeholder");
    assert_eq!(
        ["f", "long", "g"].map(|name| project.read(name)),
        [rows(0..10), long, rows(5000..5200)]
    );
}

#[test]
fn what_a_child_leaves_in_its_worktree_is_on_the_branch_that_it_names() {
    for script in [
        "echo x > f",
        "git switch -qc other; echo x > f",
        "git switch -q --detach; echo x > f; touch a.log",
    ] {
        let project = project();
        sh(
            &project,
            "git init -q; echo '*.log' > .gitignore; git add .; git commit -qm a; rm ~/.gitconfig",
        );
        let model = crate::delegating(json!({ "worktree": true }), [bash(script)]);
        project.run(&model, &["go"]).succeeds();
        let answer = model.last().said_by("user").pop().unwrap();
        assert_has(&answer, "committed on the branch ");
        let (branch, folder) =
            answer.split_once("on the branch ").unwrap().1.split_once(", in ").unwrap();
        assert_eq!(sh(&project, &format!("git show {branch}:f; git status --porcelain")), "x\n");
        assert!(
            !folder.contains("/.git/") && folder.contains("a.log") == script.contains("a.log"),
            "{answer}"
        );
    }
}

#[test]
fn instructions_that_are_removed_or_emptied_are_withdrawn_once() {
    let (project, model) = (project(), Model::scripted([]));
    sh(
        &project,
        "git init -q; mkdir sub; echo top > AGENTS.md; echo low > sub/AGENTS.md; echo stays > CLAUDE.md; touch sub/f",
    );
    project.write(project.home.join("AGENTS.md"), "own").finish([read("sub/f")]);
    sh(project.write(project.home.join("AGENTS.md"), " \n"), "rm AGENTS.md sub/AGENTS.md");
    for _ in 0..2 {
        project.run(&model, &["--continue", "on"]).succeeds();
        assert_eq!(model.last().raw.matches("no longer applies").count(), 3);
    }
}
