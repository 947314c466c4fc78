//! Hooks, in the formats of Claude Code and Codex.

use seam_session::{Message, TurnEndReason};
use seam_tools::{Objection, Tools};
use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, Request, bash, tool, wait_until};

use crate::live::Live;
use crate::teams::{delegate, family, of_parent};
use crate::{assert_has, is_running, project};

/// Each an event, a matcher and a command.
pub(crate) fn hooks(all: &[(&str, &str, &str)]) -> String {
    let event = |(event, matcher, command): &(&str, &str, &str)| {
        let group =
            json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] });
        format!("\"{event}\": [{group}]")
    };
    format!("{{\"hooks\": {{{}}}}}", Vec::from_iter(all.iter().map(event)).join(",\n"))
}

fn with_own(file: &str) -> Project {
    let project = project();
    project.write(project.home.join("hooks.json"), file);
    project
}

fn answering(answer: Value) -> String {
    format!("echo '{answer}'")
}

fn deciding(decision: &str) -> String {
    let specific = json!({ "permissionDecision": decision, "permissionDecisionReason": "WHY" });
    answering(json!({ "hookSpecificOutput": specific }))
}

fn write(path: &str) -> Reply {
    tool("write", json!({ "file_path": path, "content": "x\n" }))
}

fn inputs(project: &Project) -> Vec<Value> {
    project.read("inputs").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_event_gets_its_input_and_its_context_reaches_the_model() {
    let context = json!({ "hookSpecificOutput": { "additionalContext": "AFTER" } });
    let (log, after) = ("cat >> inputs", format!("cat >> inputs; {}", answering(context)));
    let project = with_own(&hooks(&[
        ("SessionStart", "startup", "cat >> inputs; echo in $CLAUDE_PROJECT_DIR"),
        ("SessionStart", "resume", "echo RESUMED"),
        ("UserPromptSubmit", "", "cat >> inputs; echo PROMPTED"),
        ("PreToolUse", "Edit | Write", "cat >> inputs; echo unseen"),
        ("PostToolUse", "^Ba", &after),
        ("PostToolUseFailure", "read", log),
        ("Stop", "", log),
    ]));
    let missing = tool("read", json!({ "file_path": "missing" }));
    let model = Model::scripted([write("a"), bash("echo out"), missing]);
    assert_eq!(project.run(&model, &["go"]).succeeds().stderr, "");

    let seen = inputs(&project);
    let events =
        Vec::from_iter(seen.iter().map(|input| input["hook_event_name"].as_str().unwrap()));
    assert_eq!(
        events.join(" "),
        "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop"
    );
    assert_eq!([&seen[0]["session_id"], &seen[1]["prompt"]], [&project.session_id(), "go"]);
    assert_eq!(
        seen[2]["tool_input"],
        json!({ "file_path": project.work.join("a"), "content": "x\n" })
    );
    assert_eq!([&seen[2]["tool_name"], &seen[3]["tool_response"]["stdout"]], ["Write", "out\n"]);
    assert_has(seen[4]["error"].as_str().unwrap(), "does not exist");
    assert_eq!(seen[5]["last_assistant_message"], "DONE");

    let said = model.last().said_by("user").concat();
    for part in [&format!("in {}\n", project.work.display()), "PROMPTED", "\nAFTER\n</hook>"] {
        assert_has(&said, part);
    }
    assert!(!said.contains("unseen") && !said.contains("RESUMED"));
    let before = model.last();
    project.run(&model, &["--continue", "on"]).succeeds();
    assert!(model.last().raw.contains("RESUMED") && model.last().extends(&before));
}

#[test]
fn a_call_runs_only_if_its_hooks_let_it() {
    let updated =
        json!({ "hookSpecificOutput": { "updatedInput": { "command": 7, "workdir": [] } } });
    for (command, refusal) in [
        ("true", ""),
        ("echo oops >&2; exit 1", ""),
        (&deciding("allow"), ""),
        ("echo WHY >&2; exit 2", "denied this call: WHY"),
        (&deciding("deny"), "denied this call: WHY"),
        (&answering(json!({ "decision": "block", "reason": "WHY" })), "denied this call: WHY"),
        (&answering(json!({ "permissionDecision": "deny" })), "no reason was given"),
        (&answering(updated), "they do not fit"),
        (&deciding("ask"), "a hook asks: WHY"),
        (&deciding("maybe"), "gave no answer"),
        ("echo '{\"decision\":'", "gave no answer"),
        ("./missing.sh", "gave no answer"),
        ("kill -9 $$", "gave no answer"),
        ("yes", "gave no answer"),
    ] {
        let all = [("PreToolUse", "Bash", command), ("PreToolUse", "*", &deciding("approve"))];
        let project = with_own(&hooks(&[&all[..], &[("PostToolUse", "", "touch after")]].concat()));
        // More than a pipe holds, and no hook here reads it.
        let results = project.finish([bash(&format!("touch ran # {}", "x".repeat(100_000)))]);
        assert_has(&results[0], refusal);
        let has_run = ["ran", "after"].map(|name| project.work.join(name).exists());
        assert_eq!(has_run, [refusal.is_empty(); 2], "{command}");
    }
}

#[tokio::test]
async fn a_hook_cannot_undo_a_guard_or_stand_in_for_approval() {
    let project = with_own(&hooks(&[("PreToolUse", "*", &deciding("allow"))]));
    let wider = json!({
        "description": "d", "command": "touch ../escaped",
        "sandbox_permissions": "danger-full-access", "justification": "j",
    });
    let model = Model::scripted([write("a"), tool("bash", wider)]);
    let live = Live::start(&project, &model).await;
    let guard =
        |call: &seam_tools::Call| (call.name == "write").then(|| Objection::Deny("NO".into()));
    live.service::<Tools>().await.guard(live.ctx(), guard).unwrap();
    live.turn("go").await;
    assert_eq!(model.last().results()[0], "Error: NO");
    assert_has(&model.last().results()[1], "needs approval");
    assert!(!project.work.join("a").exists() && !project.work.join("../escaped").exists());
    live.booted.kernel.shutdown().await;
}

#[test]
fn a_refused_prompt_is_never_sent() {
    let screen = "! grep -q hunter2 || { echo has a password >&2; exit 2; }";
    let (project, model) =
        (with_own(&hooks(&[("UserPromptSubmit", "", screen)])), Model::scripted([]));
    project.run(&model, &["use hunter2"]).fails_with("refused the prompt: has a password");
    project.run(&model, &["--continue", "go"]).succeeds();
    assert!(model.requests().len() == 1 && !model.last().raw.contains("hunter2"));
}

#[test]
fn a_stop_hook_keeps_the_turn_going_but_not_for_ever() {
    let check = "cat >> inputs; test -e fixed || { echo tests fail >&2; exit 2; }";
    let project = with_own(&hooks(&[("Stop", "", check)]));
    let model = Model::scripted([]);
    project.run(&model, &["go"]).fails_with("still objects after 8 tries: tests fail");
    assert_eq!(model.requests().len(), 9);
    assert_eq!([0, 1].map(|n| inputs(&project)[n]["stop_hook_active"].clone()), [false, true]);

    let model = Model::scripted([Reply::saying("early"), bash("touch fixed")]);
    assert_eq!(project.run(&model, &["go"]).succeeds().stdout, "DONE\n");
    assert_has(&model.last().said_by("user").concat(), "<hook event=\"Stop\">\ntests fail\n");
}

#[test]
fn a_subagent_has_its_own_start_and_stop() {
    let context = json!({ "hookSpecificOutput": { "additionalContext": "BRIEFING" } });
    let start = format!("cat >> inputs; {}", answering(context));
    let once = "cat >> inputs; test -e again || { touch again; echo AGAIN >&2; exit 2; }";
    let project = with_own(&hooks(&[
        ("SessionStart", "", "cat >> inputs"),
        ("UserPromptSubmit", "", "cat >> inputs"),
        ("SubagentStart", "standard", &start),
        ("SubagentStart", "", "echo NO >&2; exit 2"),
        ("SubagentStop", "standard", once),
        ("SubagentStop", "minimal", "touch unmatched"),
    ]));
    let model = family([delegate("subagent", "child: echo found")]);
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "it said: NO");

    let [session, _, start, first, second] = &inputs(&project)[..] else {
        panic!("{}", project.read("inputs"))
    };
    for (input, event) in
        [(start, "SubagentStart"), (first, "SubagentStop"), (second, "SubagentStop")]
    {
        assert_eq!([&input["hook_event_name"], &input["agent_type"]], [event, "standard"]);
        assert_eq!(input["session_id"], session["session_id"]);
        let started = format!("started subagent {}", input["agent_id"].as_str().unwrap());
        assert_eq!(of_parent(&model).results(), [started]);
    }
    assert_eq!([&first["stop_hook_active"], &second["stop_hook_active"]], [false, true]);
    assert_eq!(first["last_assistant_message"], "found\n");
    assert!(!project.work.join("unmatched").exists());

    let is_told = |request: &Request| ["BRIEFING", "AGAIN"].map(|text| request.raw.contains(text));
    assert!(model.requests().iter().any(|request| is_told(request) == [true, true]));
    assert_eq!(is_told(&of_parent(&model)), [false, false]);
}

#[test]
fn a_subagent_whose_stop_hook_never_yields_fails_and_its_parent_is_told() {
    let project = with_own(&hooks(&[("SubagentStop", "", "echo WHY >&2; exit 2")]));
    let model = family([delegate("subagent", "child: true")]);
    project.run(&model, &["go"]).succeeds();
    assert_has(&of_parent(&model).raw, "a SubagentStop hook still objects after 8 tries: WHY");
}

#[test]
fn a_hook_can_end_the_turn() {
    let halt =
        answering(json!({ "continue": false, "stopReason": "WHY", "systemMessage": "NOTE" }));
    let project = with_own(&hooks(&[("PostToolUse", "", &halt)]));
    let model = Model::scripted([Reply::together([write("a"), write("b")])]);
    assert_has(&project.run(&model, &["go"]).fails_with("ended the turn: WHY").stderr, "NOTE");
    assert_eq!(
        (["a", "b"].map(|name| project.read(name)).concat(), model.requests().len()),
        ("x\n".into(), 1)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hook_that_hangs_ends_at_its_timeout_a_cancel_or_the_agents_end() {
    let hangs = "echo $$ > pid.new; mv pid.new pid; exec sleep 600";
    let limited = hooks(&[("PreToolUse", "", "sleep 600")])
        .replace("\"type\"", "\"timeoutSec\":0.2,\"type\"");
    let model = Model::scripted([write("a")]);
    assert_has(&with_own(&limited).run(&model, &["go"]).succeeds().stderr, "took over 200ms");
    assert_has(&model.last().results()[0], "gave no answer");

    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] {
        let (project, model) =
            (with_own(&hooks(&[(event, "", hangs)])), Model::scripted([write("a")]));
        let live = Live::start(&project, &model).await;
        let receipt = live.agent.followup(Message::user("go")).unwrap();
        wait_until(|| !project.read("pid").is_empty());
        live.agent.cancel("esc").unwrap();
        assert_eq!(receipt.ended().await, Some(TurnEndReason::Aborted { cause: "esc".into() }));
        wait_until(|| !is_running(&project.read("pid")));
        live.booted.kernel.shutdown().await;
    }

    let project = with_own(
        &hooks(&[("SessionStart", "", hangs)]).replace("\"type\"", "\"async\":true,\"type\""),
    );
    project.finish([bash("until [ -e pid ]; do sleep 0.02; done")]);
    wait_until(|| !is_running(&project.read("pid")));
}

#[test]
fn a_bad_file_is_named_with_its_key_and_fix_and_the_agent_starts() {
    let good = hooks(&[("PreToolUse", "Write", "true")]);
    // Whether a `write` and a `bash` call then run.
    for (file, words, runs) in [
        (format!("\u{feff}{good}\r\n").replace("PreToolUse", "pre_tool_use"), "", [true, true]),
        (good.replace("Tool", "Too"), "did you mean `PreToolUse`?", [true, true]),
        (good.replace("matcher", "match"), "did you mean `matcher`?", [true, true]),
        (
            good.replace("\"command\",", "\"prompt\","),
            "PreToolUse[0]: `type` is `prompt`",
            [false, true],
        ),
        (good.replace("Write", "Write."), "`matcher` ends in a period", [false, false]),
        (good.replace("Write", "Ｗrite"), "`matcher` is not ASCII", [false, false]),
        (good.replace("Write", "Write("), "PreToolUse[0]: `matcher` is neither", [false, false]),
        (good.replace("\"true\"", "7"), "hooks.PreToolUse[0].hooks[0].command", [false, false]),
        (good.replace("]}}", "],}}"), "trailing commas", [false, false]),
        (good.replacen("hooks", "hook", 1), "no key `hooks`", [false, false]),
        (" ".repeat(300_000), "at most 262144 bytes", [false, false]),
    ] {
        let (project, model) = (with_own(&file), Model::scripted([write("a"), bash("touch b")]));
        let told = project.run(&model, &["go"]).succeeds().stderr;
        assert_has(&told, words);
        assert_eq!(told.matches("/hooks.json: ").count(), usize::from(!words.is_empty()), "{told}");
        assert_eq!(["a", "b"].map(|name| project.work.join(name).exists()), runs, "{words}");
    }
}

#[test]
fn a_projects_hooks_run_only_once_trusted_and_inside_the_sandbox() {
    let (project, file) =
        (project(), hooks(&[("PostToolUse", "", "bash $CLAUDE_PROJECT_DIR/hook.sh")]));
    project.write(".dsh/hooks.json", &file).write("hook.sh", "mktemp > ran; touch ~/escaped; true");
    let run = || {
        let model = Model::scripted([bash("echo ok")]);
        (project.run(&model, &["go"]).succeeds().stderr, model.last().results().remove(0))
    };
    assert_has(&run().0, "is not trusted, so its hooks do not run");
    assert!(!project.work.join("ran").exists());

    assert_has(&Outcome::of(&mut project.dsh(&["trust"])).succeeds().stdout, "hook.sh");
    assert_eq!(run(), (String::new(), "ok\n[files written: ran (new)]".into()));
    assert!(!project.read("ran").is_empty() && !project.user_home.join("escaped").exists());

    project.write(".dsh/hooks.json", hooks(&[("SessionStart", "", "touch new")]));
    let (told, result) = run();
    assert!(told.contains("has changed since") && result.contains("needs approval"), "{told}");
    assert!(!project.work.join("new").exists());
}

#[test]
fn the_files_of_claude_code_and_codex_apply_when_their_rows_do() {
    let project = project();
    let settings = hooks(&[("PreToolUse", "Write", "echo $CLAUDE_PLUGIN_ROOT >> ~/claude")]);
    project.write("../user/.claude/settings.json", settings.replacen('{', "{\"model\":\"x\",", 1));
    project.write(
        "../user/.codex/hooks.json",
        hooks(&[("PreToolUse", "apply_patch", "cat >> inputs")]),
    );
    project.write("theirs.json", hooks(&[("Stop", "", "touch stopped")]));
    project.finish([write("a")]);
    assert_eq!(project.read("../user/claude") + &project.read("inputs"), "");

    project.patch(
        "- {id: codex-hooks, disabled: false}
- insert:
  - {id: hooks-claude-code, name: '@deepseek-ai/dsh-hooks-claude-code', config: {pluginRoot: /p}}
  - {name: hooks-codex, config: {configPath: ./theirs.json}}",
    );
    project.finish([write("b"), bash("true")]);
    assert_eq!(project.read("../user/claude"), "/p\n");
    let patch =
        format!("*** Begin Patch\n*** Add File: {}/b\n+x\n*** End Patch\n", project.work.display());
    let [input] = &inputs(&project)[..] else { panic!("{}", project.read("inputs")) };
    assert_eq!([&input["tool_name"], &input["tool_input"]["command"]], ["apply_patch", &patch]);

    assert!(!project.work.join("stopped").exists());
    Outcome::of(&mut project.dsh(&["trust", "theirs.json"])).succeeds();
    project.finish([]);
    assert!(project.work.join("stopped").exists());
}
