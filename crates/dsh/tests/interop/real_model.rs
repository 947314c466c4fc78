//! A real model that calls a tool. It tests the wire and the loop, not how well a task is done.

use testkit::{Outcome, Wire};

use crate::llama_server::{Llama, inputs};
use crate::project;

/// A small model on a CPU needs a short prompt and one tool.
const ONE_TOOL: &str = "\
- {id: system-prompt, config: {includeHarnessIdentity: false, includeRuntimeContext: false}}
- {id: tool-bash, config: {enableRunInBackground: false}}
- {id: agent-loop, config: {maxSteps: 4}}
- {id: tool-fs, disabled: true}
- {id: tool-fs-search, disabled: true}
- {id: tool-goal, disabled: true}
- {id: tool-jobs, disabled: true}
- {id: tool-plan, disabled: true}
- {id: tool-subagent, disabled: true}
- {id: tool-subagent-control, disabled: true}
- {id: tool-subagent-fork, disabled: true}
- {id: tool-todo, disabled: true}
- {id: tool-web, disabled: true}
- {id: tool-workflow, disabled: true}
- {id: tool-working-directory, disabled: true}
";

fn creates_a_file(wire: Wire) {
    let (server, project) = (Llama::start("smollm2-1.7b-q8_0.gguf", 8192), project());
    project.patch(&(server.patch(wire) + ONE_TOOL));
    let outcome = Outcome::of(&mut project.dsh(&[
        "headless",
        "--json",
        "Run this command: echo hi > hello.txt",
    ]));
    let inputs = inputs(&project);
    println!("input and cached tokens by step: {inputs:?}");
    assert_eq!(project.read("hello.txt").trim(), "hi", "{outcome:#?}");
    outcome.succeeds();
    let [(first, 0), (_, cached), ..] = inputs[..] else {
        panic!("expected a cold step, then another")
    };
    assert!(cached >= first);
}

#[test]
fn over_chat_completions() {
    creates_a_file(Wire::Chat);
}

#[test]
fn over_messages() {
    creates_a_file(Wire::Messages);
}

/// Its scores are printed, whatever they are.
#[test]
fn takes_a_task_of_the_starter_suite() {
    let (server, project) = (Llama::start("smollm2-1.7b-q8_0.gguf", 8192), project());
    project.patch(&(server.patch(Wire::Chat) + ONE_TOOL));
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/../../evals/starter");
    let args = ["eval", "run", suite, "--tasks", "git-ignore", "--json"];
    let report = Outcome::of(&mut project.dsh(&args)).succeeds().stdout;
    let trial = serde_json::from_str::<serde_json::Value>(&report).unwrap()["trials"][0].take();
    println!("{trial:#}");
    assert!(trial["tokens"]["output"].as_u64() > Some(0) && trial["verdict"].is_object());
}

#[test]
fn passes_the_live_check_with_the_window_that_the_server_reports() {
    let (server, project) = (Llama::start("smollm2-1.7b-q8_0.gguf", 6144), project());
    let report =
        Outcome::of(&mut project.patch(&server.patch(Wire::Chat)).dsh(&["doctor", "--live"]))
            .succeeds()
            .stdout;
    println!("{report}");
    for line in ["a window of 6144 tokens", "it calls a tool", "tokens from the cache"] {
        assert!(report.contains(line), "{line}");
    }
}
