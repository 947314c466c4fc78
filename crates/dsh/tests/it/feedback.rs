//! What follows a change: its syntax, a language server's errors, and a reminder to check it.

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, bash, tool};

use crate::{assert_has, project, sh};

const SERVER: &str = include_str!("../fixtures/language_server.py");

fn edit(path: &str, old: &str, new: &str) -> Reply {
    tool("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

#[test]
fn only_an_edit_that_breaks_the_syntax_is_told_the_line() {
    let files = [
        ("a.py", "import os\ndef f():\n    return max(1, 2)\n", "2)"),
        ("a.js", "let a\nfunction f() {\n  return max(1, 2);\n}\n", "2)"),
        ("a.ts", "let a: number\nfunction f() {\n  return max(1, 2);\n}\n", "2)"),
        ("a.rs", "extern \"C\" { pub type T; }\nfn f() {\n    let a = 1 + 2; a\n}\n", "2;"),
        ("a.go", "package a\nfunc f() int {\n\treturn max(1, 2)\n}\n", "2)"),
        ("A.java", "class A {\nint f() {\n  return max(1, 2);\n}\n}\n", "2)"),
        ("a.rb", "def f\n  puts 1\n  max(1, 2)\nend\n", "2)"),
        ("a.php", "<?php\nfunction f() {\n  return max(1, 2);\n}\n", "2)"),
        ("a.c", "int a;\nint f() {\n  return max(1, 2);\n}\n", "2)"),
        ("a.cpp", "int a;\nint f() {\n  return max(1, 2);\n}\n", "2)"),
        ("a.json", "\u{feff}{\r\n\"a\": 1,\r\n\"b\": [1, 2]}", "2]"),
        ("a.yml", "a: 1\nb: 1\nc: {d: [1, 2]}", "2]"),
        ("a.toml", "a = 1\nb = 1\nc = {d = [1, 2]}", "2]"),
    ];
    let project = project();
    let script = files.iter().flat_map(|(name, content, end)| {
        project.write(name, content);
        let sound = end.replace('2', "7");
        [edit(name, end, &sound), edit(name, &sound, "7"), edit(name, "7", "8")]
    });
    for (results, (name, ..)) in project.finish(Vec::from_iter(script)).chunks(3).zip(files) {
        assert_has(&results[1], &format!("[syntax error in {name} at line 3: "));
        assert!(!results[0].contains("syntax") && !results[2].contains("syntax"), "{results:?}");
    }
}

#[test]
fn wrong_indentation_in_python_is_an_error() {
    let files = ["if a:\nb\n", "a\n  b\n", "if a:\n    b\n  c\n"];
    let writes = files.map(|content| {
        tool("write", json!({ "file_path": format!("{}.py", content.len()), "content": content }))
    });
    project().finish(writes).iter().for_each(|result| assert_has(result, "[syntax error in"));
}

#[test]
fn nesting_without_end_is_written_and_not_parsed() {
    let write = |name: &str, unit: &str| {
        tool(
            "write",
            json!({ "file_path": name, "content": format!("const A: u8 = {}1;", unit.repeat(30_000)) }),
        )
    };
    let results = project().finish([
        write("a.rs", "("),
        write("b.rs", "!"),
        write("a.ts", "["),
        write("b.ts", "a=>"),
    ]);
    results.iter().for_each(|result| assert_has(result, "Created file"));
}

/// Runs `model` with the fixture as `gopls`.
fn with_server(project: &Project, model: &Model, delay: &str) {
    sh(project.write(project.user_home.join("bin/gopls"), SERVER), "chmod +x ~/bin/gopls");
    let path = format!("{}/bin:{}", project.user_home.display(), std::env::var("PATH").unwrap());
    Outcome::of(project.headless(model, &["go"]).env("PATH", path).env("DELAY", delay)).succeeds();
}

#[test]
fn an_installed_server_reports_only_new_errors_and_cannot_write() {
    let project = project();
    project
        .patch("- {id: lsp-check, config: {waitMs: 60000}}")
        .write("a.go", "// BAD old\n// one\n// two\n");
    let model = Model::scripted([
        edit("a.go", "one", "BAD new"),
        edit("a.go", "two", "2"),
        edit("a.go", "// 2", "// BAD third"),
    ]);
    with_server(&project, &model, "0");
    let notes = Vec::from_iter(
        model.last().results().iter().map(|it| it.lines().skip(2).collect::<String>()),
    );
    assert_eq!(notes, ["a.go:2 error: // BAD new", "", "a.go:3 error: // BAD third"]);
    assert!(!project.work.join("planted").exists());
}

#[test]
fn a_slow_server_holds_no_edit_up_and_its_errors_come_later() {
    let project = project();
    project.patch("- {id: lsp-check, config: {waitMs: 1}}").write("a.go", "// one\n");
    let model = Model::answering(|request| match request.results().len() {
        0 => edit("a.go", "one", "BAD"),
        ..200 if !request.raw.contains("a.go:1 error") => bash("sleep 0.2"),
        _ => Reply::saying("DONE"),
    });
    with_server(&project, &model, "1");
    assert!(!model.last().results()[0].contains("error"));
    assert_eq!(model.last().raw.matches("a.go:1 error: // BAD").count(), 1);
}

#[test]
fn the_lsp_tool_answers_for_the_file_as_it_is_now_from_pushes_and_pulls() {
    for pulls in ["", "yes"] {
        let project = project();
        let server = json!({ "command": "python3", "args": ["-c", SERVER], "env": { "DELAY": "1.5", "PULLS": pulls }, "extensionToLanguage": { ".x": "x" } });
        project.patch(&format!("- insert: [{{name: lsp}}, {{name: tool-lsp}}, {{name: lsp-stdio, config: {{servers: {{x: {server}}}}}}}]"));
        let ask = || tool("lsp", json!({ "operation": "diagnostics", "file_path": "a.x" }));
        let results = project.write("a.x", "BAD one\n").finish([
            ask(),
            bash("printf 'good\\nBAD two' > a.x"),
            ask(),
        ]);
        assert_eq!(
            [&results[0], &results[2]],
            ["a.x:1:1 error: BAD one", "a.x:2:1 error: BAD two"]
        );
    }
}

#[test]
fn a_turn_that_changes_code_and_runs_nothing_is_reminded_once() {
    let write = |name: &str| tool("write", json!({ "file_path": name, "content": "" }));
    for (patch, script, reminders) in [
        ("[]", vec![bash("true"), write("a.py"), Reply::saying("done"), write("b.py")], 1),
        ("[]", vec![write("a.py"), bash("false")], 0),
        ("[]", vec![write("a.py"), bash("git diff; cat a.py")], 1),
        (
            "[]",
            vec![bash(
                "apply_patch <<E\n*** Begin Patch\n*** Add File: a.py\n+1\n*** End Patch\nE\nfalse",
            )],
            0,
        ),
        ("[]", vec![write("README.md")], 0),
        ("[]", vec![write("../outside/a.py")], 0),
        ("- {id: check-reminder, disabled: true}", vec![write("a.py")], 0),
        ("- {id: tool-bash, disabled: true}", vec![write("a.py")], 0),
        ("- {id: approval, merge: {rules: {bash: deny}}}", vec![write("a.py")], 0),
    ] {
        let model = Model::scripted(script);
        project().patch(patch).run(&model, &["go"]).succeeds();
        assert_eq!(model.last().raw.matches("run nothing since").count(), reminders, "{patch}");
    }
}

#[test]
fn a_command_names_the_files_that_it_has_changed_in_a_large_workspace_too() {
    for others in [0, 2500] {
        let project = project();
        sh(
            project.write(".gitignore", "*.o"),
            &format!("echo 1 | tee a b c; mkdir d; cd d; touch 0 $(seq {others})"),
        );
        let together = Reply::together([
            edit("c", "1", "2"),
            bash("sed -i s/1/2/ a; mv b e; touch x.o"),
            bash("cat a"),
        ]);
        assert_eq!(
            project.finish([together])[1..],
            ["(no output)\n[files written: a, b (removed), e (new)]", "2\n"]
        );
    }
}
