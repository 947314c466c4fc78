//! An ordinary day's use of dsh, from which the compiler learns what code matters.

use std::path::Path;

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, Terminal, Wire, bash, tool};

const STARTS: usize = 10;
const FILES: usize = 200;
const ROUNDS: usize = 20;

/// It panics if `binary` fails at any of it.
pub(super) fn exercise(binary: &Path) {
    let project = Project::new(binary);
    for _ in 0..STARTS {
        project.finish([]);
    }
    for file in 0..FILES {
        let line = |line| format!("pub fn item_{file}_{line}() -> usize {{ {line} }}\n");
        project.write(format!("src/part{file}.rs"), String::from_iter((0..300).map(line)));
    }
    project.write("AGENTS.md", "Keep it short.").finish([bash("git init -q && git add -A")]);
    project.finish((0..ROUNDS).flat_map(work));
    project.run(&Model::scripted(work(ROUNDS)), &["--continue", "go on"]).succeeds();
    for args in [&["sessions", "list"][..], &["sessions", "search", "item"], &["usage"]] {
        Outcome::of(&mut project.dsh(args)).succeeds();
    }

    let model = Model::scripted(work(ROUNDS + 1));
    let mut terminal = Terminal::start(&project.with_model(&model, &[]), 100, 40);
    terminal.shows("Ask anything").press("go").shows("go").press("\r").shows("DONE");
    terminal.press("\x04");
    assert!(terminal.ends().success());

    for wire in Wire::ALL {
        let (project, model) =
            (Project::new(binary), Model::scripted([bash("seq 300"), bash("ls")]));
        project.patch(&model.patch(wire)).run(&model, &["go"]).succeeds();
    }
}

fn work(round: usize) -> Vec<Reply> {
    let file = format!("src/part{round}.rs");
    let edit = json!({ "file_path": file, "old_string": format!("item_{round}_7()"), "new_string": "seventh()" });
    let mut steps = vec![
        tool("glob", json!({ "pattern": "src/*1.rs" })),
        tool("grep", json!({ "pattern": format!("item_{round}_299") })),
        tool("grep", json!({ "pattern": r"fn \w+_17_2\d\d\(" })),
        tool("read", json!({ "file_path": file })),
        Reply { text: "I will **rename** `item`.".into(), ..tool("edit", edit) },
        tool("write", json!({ "file_path": format!("notes/{round}.md"), "content": "# Notes\n" })),
        bash("git status --short | tail -n 20"),
    ];
    steps.extend((0..8).map(|step| bash(&format!("seq {round}{step}000 {round}{step}200"))));
    steps
}
