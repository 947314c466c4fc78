//! Several changes in one call: all or none, byte for byte, and under the same policy as one.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testkit::{Model, Reply, Wire, bash, tool};

use crate::hooks::hooks;
use crate::{assert_has, project, sh};

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}\n*** End Patch")
}

fn patch(body: &str) -> Reply {
    tool("apply_patch", json!({ "input": envelope(body) }))
}

fn edits(path: &str, pairs: &[(&str, &str)]) -> Reply {
    let edits = Vec::from_iter(
        pairs.iter().map(|(old, new)| json!({ "old_string": old, "new_string": new })),
    );
    tool("edit", json!({ "file_path": path, "edits": edits }))
}

#[test]
fn edits_apply_all_or_none_and_overlook_only_spaces_at_line_ends() {
    let project = project();
    let results = project.write("f.txt", "one  \r\ntwo\r\nthree\r\n").finish([
        edits("f.txt", &[("one\ntwo \n", "one\n2\n"), ("three", "3")]),
        edits("f.txt", &[("2", "two"), ("absent", "x")]),
        edits("f.txt", &[("  one", "x")]),
    ]);
    assert_has(&results[0], "(+2 -2 lines). The old text differed in spaces");
    assert_has(&results[1], "nothing was changed, since edit 2 of 2 fails");
    assert_has(&results[2], "was not found");
    assert_eq!(project.read("f.txt"), "one  \r\n2\r\n3\r\n");
}

#[test]
fn a_patch_changes_moves_makes_and_removes_files_and_can_be_rewound() {
    let (project, old) = (project(), "\u{feff}fn a\r\n  x \r\nfn b\r\n  x \r\nend");
    sh(project.write("a.txt", old).write("run", "1\n").write("gone", "g\n"), "chmod +x run");
    let results = project.finish([patch(
        "*** Delete File: gone\n*** Update File: a.txt\n@@ fn b\n   x\n+  y\n@@\n-end\n+fin\n*** End of File\n\
         *** Update File: run\n*** Move to: bin/run\n@@\n-1\n+2\n*** Add File: new\n+n",
    )]);
    assert_has(
        &results[0],
        "Edited a.txt (+2 -1 lines).\nMoved run to bin/run (+1 -1 lines).\nCreated new (+1 -0 lines).\nDeleted gone",
    );
    assert_eq!(
        ["a.txt", "bin/run", "new"].map(|it| project.read(it)),
        ["\u{feff}fn a\r\n  x \r\nfn b\r\n  x \r\n  y\r\nfin", "2\n", "n\n"]
    );
    assert_ne!(project.work.join("bin/run").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!(project.logged("tool/result")[0]["change"]["added"], 4);
    testkit::Outcome::of(&mut project.dsh(&[
        "sessions",
        "rewind",
        &project.session_id(),
        "--turn",
        "1",
        "--only",
        "files",
        "--yes",
    ]))
    .succeeds();
    assert_eq!(sh(&project, "ls; cat a.txt"), format!("a.txt\ngone\nrun\n{old}"));
}

#[test]
fn a_patch_that_fails_anywhere_changes_nothing() {
    let project = project();
    let good =
        "*** Update File: a\n*** Move to: moved\n-1\n+2\n*** Add File: new\n+n\n*** Delete File: b";
    let bad = [
        "*** Update File: c\n-absent\n+x",
        "*** Add File: ../outside/x\n+x",
        "*** Add File: c\n+unseen",
        "*** Update File: c\nunsigned",
        "*** Update File: c\n*** Move to: b",
    ];
    let results = project
        .write("a", "1\n")
        .write("b", "b\n")
        .write("c", "c\n")
        .finish(bad.map(|bad| patch(&format!("{good}\n{bad}"))));
    for (result, cause) in results.iter().zip([
        "hunk 1 was not found",
        "access denied",
        "has not been read",
        "line 10 of the patch",
        "exists",
    ]) {
        assert_has(result, cause);
    }
    assert_eq!(sh(&project, "ls; ls ../outside; cat a b c"), "a\nb\nc\n1\nb\nc\n");
}

#[test]
fn a_patch_in_the_shell_is_applied_and_what_follows_it_runs() {
    let project = project();
    let (first, second) = (
        envelope("*** Update File: f\n-1\n+$2"),
        envelope("*** Delete File: sub/f\n*** Add File: sub/f\n+g\n\n+h\n"),
    );
    let results = project.write("sub/f", "1\n").finish([
        bash(&format!("cd sub && apply_patch <<'EOF'\n{first}\nEOF\ncat f")),
        tool("bash", json!({ "command": ["apply_patch", second] })),
    ]);
    assert_eq!(results, ["Edited f (+1 -1 lines).\n$2\n", "Edited sub/f (+3 -1 lines)."]);
    assert_eq!(project.read("sub/f"), "g\n\nh\n");
    assert_eq!(project.logged("tool/call")[0]["declared"]["kind"], "edit");
}

#[test]
fn rules_hooks_and_guards_for_one_edit_hold_for_each_part() {
    let project = project();
    let hook = "! grep -q '\"new_string\":\"[^\"]*walrus' || exit 2";
    project.write(project.home.join("hooks.json"), hooks(&[("PreToolUse", "Edit", hook)]));
    let guard = "export function apply(ctx) { ctx.tools.guard((call) => call.name === 'write' && call.arguments.file_path.endsWith('guarded') ? 'no' : undefined) }";
    project.write(project.home.join("guard.js"), guard);
    project.patch(
        "- {id: approval, merge: {rules: {'write(ruled)': deny}}}\n- insert: [{name: ./guard.js}]",
    );
    let in_shell = |body: &str| {
        bash(&format!(
            "apply_patch <<EOF\n{}\nEOF",
            envelope(&format!("*** Add File: fine\n+x\n{body}"))
        ))
    };
    let results = project.write("a", "1\n2\n").finish([
        in_shell("*** Add File: ruled\n+x"),
        in_shell("*** Add File: guarded\n+x"),
        in_shell("*** Update File: a\n-1\n+walrus"),
        edits("a", &[("1", "x"), ("2", "walrus")]),
    ]);
    for (result, cause) in
        results.iter().zip(["forbids", "Error: no", "a hook has denied", "a hook has denied"])
    {
        assert_has(result, cause);
    }
    assert_eq!(sh(&project, "ls; cat a"), "a\n1\n2\n");
}

#[test]
fn a_model_is_offered_the_tool_that_it_was_trained_on() {
    for (name, expected) in [("gpt-5", "apply_patch"), ("other", "edit")] {
        let model = Model::scripted([]);
        project()
            .patch(&model.patch(Wire::Responses))
            .run(&model, &["--model", name, "go"])
            .succeeds();
        let mut offered = model.last().tools();
        offered.retain(|tool| ["apply_patch", "edit"].contains(&&**tool));
        assert_eq!(offered, [expected]);
    }
}
