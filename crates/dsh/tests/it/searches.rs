//! A search looks at what git tracks and what the call names, and says what it has left out.

use serde_json::{Value, json};
use testkit::{Model, Project, Reply, tool};

use crate::{assert_has, project, sh};

fn grep(mut more: Value) -> Reply {
    more["pattern"] = "walrus".into();
    tool("grep", more)
}

fn glob(pattern: &str) -> Reply {
    tool("glob", json!({ "pattern": pattern }))
}

fn with_walruses(project: &Project, files: &str) {
    sh(project, &format!("for f in {files}; do mkdir -p $(dirname $f); echo walrus > $f; done"));
}

#[test]
fn ignored_files_are_searched_if_tracked_or_named_and_else_mentioned() {
    let project = project();
    with_walruses(&project, "lib/tracked.ts lib/stray.ts pkg/dist/app.js build/out.js .env");
    sh(
        &project,
        "git init -q; printf 'lib\ndist/\nbuild/*\n.env\n' > .gitignore; git add -f lib/tracked.ts",
    );
    let results = project.finish([
        grep(json!({})),
        glob("**/dist/*.js"),
        glob("build/*.js"),
        glob(".env"),
        grep(json!({ "path": "build" })),
        glob("*.js"),
    ]);
    assert_eq!(
        Vec::from_iter(results[..4].iter().map(|it| it.split("\n\n(").next().unwrap())),
        [
            "Found 1 match\n\nlib/tracked.ts\nLine 1: walrus",
            "pkg/dist/app.js",
            "build/out.js",
            ".env"
        ]
    );
    assert_has(&results[0], "(4 git-ignored paths were not searched.)");
    assert_has(&results[4], "build/out.js");
    assert_has(
        &results[5],
        "2 git-ignored paths were not searched: pkg/dist, build/out.js. To search one",
    );
}

#[test]
fn a_repository_of_dotfiles_above_the_project_hides_nothing() {
    for rules in ["'*' > .gitignore", "'/*' > .git/info/exclude", "'*\n!*/' > .gitignore"] {
        let project = project();
        with_walruses(&project, "src/a.ts node_modules/b.ts");
        sh(&project, &format!("echo node_modules > .gitignore; cd ..; git init -q; echo {rules}"));
        assert_eq!(
            project.finish([glob("*.ts")]),
            ["src/a.ts\n\n(1 git-ignored paths were not searched.)"]
        );
    }
}

#[test]
fn nuls_and_links_are_searched_if_named_and_else_mentioned() {
    let project = project();
    with_walruses(&project, "../outside/shared/note.md");
    sh(&project, "ln -s ../outside/shared shared; printf 'a\\0b\\nwalrus\\n' > keys.js");
    let results = project.finish([
        grep(json!({})),
        grep(json!({ "path": "keys.js" })),
        glob("shared/*.md"),
        grep(json!({ "path": "shared" })),
    ]);
    assert_has(&results[0], "1 links were not followed: shared.");
    assert_has(&results[0], "1 binary files were not searched: keys.js.");
    assert_has(&results[1], "Line 2: walrus");
    assert_eq!(results[2], "shared/note.md");
    assert_has(&results[3], "shared/note.md");
}

#[test]
fn a_tilde_is_the_home_folder_in_every_tool_and_for_the_rules() {
    let project = project();
    with_walruses(&project, "~/notes/a.md ~/private");
    project.patch("- {id: approval, merge: {rules: {'read(~/private)': deny}}}");
    let model = Model::scripted([
        tool("read", json!({ "file_path": "~/notes/a.md" })),
        grep(json!({ "path": "~/notes" })),
        glob("~/notes/*.md"),
        tool("bash", json!({ "description": "d", "command": "ls", "workdir": "~/notes" })),
        tool("read", json!({ "file_path": "~/private" })),
        tool("write", json!({ "file_path": "~/new", "content": "x" })),
    ]);
    project.run(&model, &["go"]).succeeds();
    let results = model.last().results();
    results[..4].iter().for_each(|result| {
        assert!(result.contains("a.md") && !result.contains("Error"), "{result}")
    });
    assert_has(&results[4], "read(~/private)");
    assert_has(&results[5], "denied");
}
