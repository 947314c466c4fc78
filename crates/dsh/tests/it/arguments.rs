//! A call in another agent's words works the first time, and gets past no rule.

use serde_json::json;
use testkit::{Model, Reply, bash, tool};

use crate::{assert_has, project};

#[test]
fn quoted_values_and_other_names_are_read_and_the_log_keeps_what_was_written() {
    let project = project();
    let edits = r#"[{"oldText": "bee", "newText": "wasp"}]"#;
    let results = project.write("sub/f.txt", "ant\nbee\ncat\n").finish([
        tool("Read", json!({ "path": "sub/f.txt", "offset": "2", "limit": 1.0 })),
        tool("shell", json!({ "cmd": ["bash", "-lc", "sleep 0.1; ls"], "cwd": "sub", "timeout": "30s", "sandbox_permissions": "use_default", "run_in_background": "False" })),
        tool("edit", json!({ "filePath": "sub/f.txt", "edits": edits })),
        tool("bash", json!({ "command": ["echo", "a  b"], "sideways": 1, "sandboxPermissions": "danger-full-access" })),
    ]);
    assert_has(&results[0], "<content>\n2: bee\n\n");
    assert_eq!(results[1], "f.txt\n");
    assert_eq!(project.read("sub/f.txt"), "ant\nwasp\ncat\n");
    assert_has(
        &results[3],
        "a  b\n[bash has no parameter sandboxPermissions, sideways. It has: description, command",
    );
    let logged = &project.logged("tool/call")[1];
    assert_has(logged["arguments"].as_str().unwrap(), "\"cmd\"");
    assert_eq!(logged["repaired"]["timeoutMs"], 30_000);
}

#[test]
fn rules_judge_the_repaired_call() {
    let project = project();
    project.patch("- {id: approval, merge: {rules: {'bash(touch *)': deny, 'write(kept)': deny}}}");
    let results = project.finish([
        tool("Bash", json!({ "cmd": ["touch", "made"] })),
        tool("write", json!({ "path": "kept", "contents": "x" })),
    ]);
    results.iter().for_each(|result| assert_has(result, "forbids this call"));
    assert_eq!(project.work.read_dir().unwrap().count(), 0);
}

#[test]
fn grep_takes_the_options_that_models_know() {
    let grep = |options| tool("grep", options);
    let results = project().write("a.md", "before\nWalrus\nafter\nwalrus(\n").write("b.py", "walrus\n").finish([
        grep(json!({ "pattern": "WALRUS$", "-i": true, "-B": 1, "-A": "1", "glob": "*.md", "-n": true })),
        grep(json!({ "pattern": "(?i)walrus", "output_mode": "count" })),
        grep(json!({ "pattern": "walrus", "output_mode": "files_with_matches", "type": "py" })),
        grep(json!({ "pattern": "before.Walrus", "multiline": true })),
        grep(json!({ "pattern": "s(", "literal": true })),
grep(json!({ "pattern": "walrus", "glob": "!*.md", "output": "count" })),
grep(json!({ "pattern": "walrus", "glob": "*.ts, *.py", "output": "count" })),
    ]);
    assert_eq!(
        results,
        [
            "Found 1 match\n\na.md\nLine 1- before\nLine 2: Walrus\nLine 3- after",
            "Found matches in 2 file(s)\na.md: 2\nb.py: 1",
            "Found matches in 1 file(s)\nb.py",
            "Found 2 matches\n\na.md\nLine 1: before\nLine 2: Walrus",
            "Found 1 match\n\na.md\nLine 4: walrus(",
            "Found matches in 1 file(s)\nb.py: 1",
            "Found matches in 1 file(s)\nb.py: 1",
        ]
    );
}

#[test]
fn a_path_that_is_nearly_right_gets_the_right_one() {
    let read = |path: &str| tool("read", json!({ "file_path": path }));
    let edit = tool("edit", json!({ "file_path": "app.ts", "old_string": "a", "new_string": "b" }));
    let results = project().write("src/_render.py", "").write("web/ui/app.tsx", "a").finish([
        read("src/render.py"),
        read("scr/_render.py"),
        edit,
        read("unlike"),
    ]);
    assert_has(&results[0], "did you mean src/_render.py?");
    assert_has(&results[1], "did you mean src/_render.py?");
    assert_has(&results[2], "did you mean web/ui/app.tsx?");
    assert!(results[3].ends_with("does not exist"));
}

#[test]
fn read_shows_a_folder_a_notebook_and_a_pdf() {
    let output = json!({ "data": { "image/png": "QUJD", "text/plain": ["<Figure>"] } });
    let notebook = json!({ "cells": [{ "cell_type": "code", "source": ["a = 1\n", "plot(a)"], "outputs": [output] }] });
    let page = "BT /F 12 Tf 72 700 Td (First line) Tj 0 -14 Td [(Sec)20(ond)-300(line)] TJ ET";
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        "<</Type/Pages/Kids[3 0 R]/Count 1>>".into(),
        "<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>".into(),
        format!("<</Length {}>>\nstream\n{page}\nendstream", page.len()),
        String::from("<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"),
    ];
    let (mut pdf, mut index) =
        (String::from("%PDF-1.4\n"), String::from("xref\n0 6\n0000000000 65535 f \n"));
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let pdf =
        format!("{pdf}{index}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", pdf.len());
    let reads = [".", "n.ipynb", "d/a.PDF", "d/bad.pdf"]
        .map(|path| tool("read", json!({ "file_path": path })));
    let results = project()
        .write("n.ipynb", notebook.to_string())
        .write("d/a.PDF", pdf)
        .write("d/bad.pdf", "no")
        .finish(reads);
    assert_has(&results[0], "<content>\nd/\nn.ipynb\n\n(2 entries)");
    assert_has(
        &results[1],
        "2: [cell 1: code]\n3: a = 1\n4: plot(a)\n5: [output]\n6: <Figure>\n7: [image/png, left out]",
    );
    assert_has(&results[2], "1: [page 1]\n2: First line\n3: Second line\n");
    assert_has(&results[3], "cannot be read as a PDF");
}

#[test]
fn output_is_folded_and_both_streams_share_its_room() {
    let bar = r"echo kept; for i in $(seq 9000); do printf '\r\033[32m%s of 9000\033[0m' $i; done";
    let results = project().finish([
        bash(bar),
        bash("seq 9000; seq 9000 >&2"),
        bash("echo ${NO_COLOR-}${PAGER-}${EDITOR-}none"),
    ]);
    assert_eq!((&*results[0], &*results[2]), ("kept\n9000 of 9000", "none\n"));
    assert_has(&results[1], "9000\n[stderr]\n1\n2\n");
    assert!(
        results[1].len() < 12_500 && results[1].matches("all of the output is in").count() == 2
    );
}

#[test]
fn job_output_waits_for_a_text_and_says_if_it_has_not_come() {
    let model = Model::answering(|request| {
        let results = request.results();
        let wait = |text, limit| {
            tool(
                "job_output",
                json!({ "job_id": results[0].rsplit(' ').next(), "until": text, "timeout_ms": limit }),
            )
        };
        match results.len() {
            0 => tool(
                "bash",
                json!({ "command": "sleep 0.2; echo listening; sleep 600", "run_in_background": true }),
            ),
            1 => wait("listening", 600_000),
            2 => wait("never", 50),
            _ => Reply::saying("DONE"),
        }
    });
    project().run(&model, &["go"]).succeeds();
    assert_eq!(
        model.last().results()[1..],
        [
            "listening\n[status: running]",
            "(no new output)\n[that text is not in the new output after 50ms]\n[status: running]"
        ]
    );
}
