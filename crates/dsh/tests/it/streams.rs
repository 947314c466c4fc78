//! Replies that are empty, cut, refused or malformed.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use testkit::{Call, Exchange, Model, Outcome, Project, Reply, bash, wait_until};

use crate::assert_has;

fn project() -> Project {
    let project = crate::project();
    project.patch("- {id: llm-deepseek, config: {retryPolicy: {mode: normal, maxRetries: 2, backoff: {initialDelayMs: 1}}}}");
    project
}

fn events(data: &[String]) -> Reply {
    Reply {
        raw: Some(data.iter().map(|data| format!("data: {data}\n\n")).collect()),
        ..Reply::default()
    }
}

fn finish(reason: &str) -> [String; 2] {
    [json!({ "choices": [{ "finish_reason": reason }] }).to_string(), "[DONE]".into()]
}

#[test]
fn a_reply_with_no_text_and_no_call_is_retried_and_then_a_failure() {
    let thinking = || Reply { reasoning: "hmm".into(), ..Reply::default() };
    project().finish([thinking(), Reply::saying(" \n")]);
    let model = Model::answering(move |_| thinking());
    assert_eq!(project().run(&model, &["go"]).fails_with("dsh: EMPTY_RESPONSE:").stdout, "\n");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_cut_stream_is_retried_and_nothing_of_it_is_kept_or_run() {
    let project = project();
    let overloaded = events(&finish("insufficient_system_resource"));
    let model = Model::scripted([
        Reply { text: "Half a sen".into(), is_cut: true, ..bash("touch ran") },
        overloaded,
    ]);
    assert_eq!(project.run(&model, &["go"]).succeeds().stdout, "DONE\n");
    assert!(
        model.requests().iter().all(|request| request.raw == model.last().raw)
            && !project.work.join("ran").exists()
    );
}

#[test]
fn a_silent_stream_times_out_and_is_retried() {
    let project = crate::project();
    project.patch("- {id: llm-deepseek, config: {streamIdleTimeoutMs: 500, retryPolicy: {backoff: {initialDelayMs: 1}}}}");
    project.finish([Reply { is_cut: true, hangs: true, ..Reply::saying("Half") }]);
    assert_eq!(project.logged("llm/retry")[0]["failure"]["code"], "TIMEOUT");
}

#[test]
fn a_long_retry_after_is_obeyed_shown_and_can_be_cancelled() {
    let slow_down =
        Reply { headers: vec![("retry-after", "30".into())], ..Reply::error(429, "slow down") };
    let (project, model) = (project(), Model::scripted([slow_down]));
    let stderr = std::fs::File::create(project.work.join("stderr")).unwrap();
    let run = project.headless(&model, &["go"]).stderr(stderr).spawn().unwrap();
    wait_until(|| project.read("stderr").contains("slow down (HTTP 429); retry 1 in 30.0s"));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!((Outcome::awaiting(run).code, model.requests().len()), (130, 1));
}

#[test]
fn a_retry_after_of_over_an_hour_is_named_and_not_waited_for() {
    let spent = Reply { headers: vec![("retry-after", "3601".into())], ..Reply::error(429, "no") };
    project().run(&Model::scripted([spent]), &["go"]).fails_with("a wait of 61 minutes");
}

#[test]
fn a_final_refusal_stops_at_once_with_the_providers_words() {
    let in_stream =
        events(&[json!({ "error": { "type": "invalid_request_error", "message": "no way" } })
            .to_string()]);
    for (reply, words) in [
        (
            Reply::error(429, "You exceeded your current quota"),
            "dsh: QUOTA: You exceeded your current quota",
        ),
        (Reply::error(422, "bad \x1b[2J field"), "dsh: INVALID_REQUEST: bad \\u{1b}[2J field"),
        (Reply { hangs: true, ..in_stream }, "dsh: INVALID_REQUEST: no way"),
        (
            Reply { raw: Some("<html>Sign in</html>".into()), ..Reply::default() },
            "dsh: MALFORMED_RESPONSE:",
        ),
        (events(&finish("content_filter")), "dsh: CONTENT_FILTER:"),
    ] {
        let model = Model::scripted([reply]);
        project().run(&model, &["go"]).fails_with(words);
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn calls_that_share_an_index_or_lack_ids_stay_apart() {
    let delta = |id: &str, name: &str, arguments: &str| {
        let call =
            json!({ "index": 0, "id": id, "function": { "name": name, "arguments": arguments } });
        json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }).to_string()
    };
    let echo = |id, word| {
        [
            delta(id, "bash", r#"{"description":"d","#),
            delta("", "", &format!(r#""command":"echo {word}"}}"#)),
        ]
    };
    let reply =
        |first, second| events(&[echo(first, "a"), echo(second, "b"), finish("stop")].concat());
    let results = project().finish([reply("", ""), reply("x", "y"), reply("x", "call_1_3_1")]);
    assert_eq!(results.concat(), "a\nb\n".repeat(3));
}

#[test]
fn a_reply_cut_by_the_limit_runs_nothing_and_the_turn_goes_on() {
    let project = project();
    let calls = [bash("touch ran").calls, vec![Call::new("write", r#"{"file_path":"a"#)]].concat();
    let model = Model::scripted([Reply { hits_limit: true, ..Reply::calling(calls) }]);
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "warning: the output limit");
    assert!(
        model.last().results().iter().all(|result| result.contains("output limit"))
            && !project.work.join("ran").exists()
    );
    assert_eq!(project.logged("turn/end")[0]["reason"]["kind"], "max-tokens");

    let model = Model::scripted([Reply { hits_limit: true, ..Reply::saying("Half") }]);
    assert_eq!(project.run(&model, &["go"]).fails_with("dsh: MAX_TOKENS:").stdout, "Half\n");
}

#[test]
fn a_call_written_as_text_is_not_an_answer() {
    let markup = || Reply::saying("<｜DSML｜invoke name=\"bash\">");
    let model = Model::scripted([markup(), bash("true")]);
    assert_eq!(project().run(&model, &["go"]).succeeds().stdout, "DONE\n");
    assert_has(model.last().said_by("user").last().unwrap(), "nothing ran");
    project()
        .run(&Model::answering(move |_| markup()), &["go"])
        .fails_with("dsh: TOOL_CALL_AS_TEXT:");
}

#[test]
fn half_a_surrogate_pair_is_replaced_on_entry() {
    let project = project();
    let text = events(
        &[&[r#"{"choices":[{"delta":{"content":"a\ud83d"}}]}"#.to_owned()][..], &finish("stop")]
            .concat(),
    );
    let model = Model::scripted([
        Reply::calling([Call::new("write", r#"{"file_path":"f","content":"b\ude00"}"#)]),
        text,
    ]);
    assert_eq!(project.run(&model, &["go"]).succeeds().stdout, "a\u{fffd}\n");
    assert_eq!(project.read("f"), "b\u{fffd}");
}

#[test]
fn bad_calls_get_errors_and_never_poison_the_history() {
    let deep = format!("{{\"command\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let cases = [
        (Call::new("bash", r#"{"command": "echo"#), "Error: invalid arguments: not a JSON object"),
        (Call::new("bash", "[1]"), "not a JSON object"),
        (Call::new("bash", deep), "recursion limit"),
        (
            Call::new("bash", r#"{"script": "true"}"#),
            "missing required property \"command\"; there is no parameter script",
        ),
        (
            Call::new("read", r#"{"file_path": [7]}"#),
            "\"file_path\": value is not of type \"string\"",
        ),
        (Call::new("raed", "{}"), "Error: unknown tool \"raed\"; did you mean `read`?"),
        (Call::new("multi.use", ""), "unknown tool \"multi.use\""),
        (
            Call::new(
                "bash",
                r#"{"description":"d","command":"echo ok","workdir":null,"timeoutMs":9e3}"#,
            ),
            "ok",
        ),
    ];
    let model = Model::scripted([Reply::calling(cases.iter().map(|(call, _)| call.clone()))]);
    project().run(&model, &["go"]).succeeds();
    let (request, results) = (model.last(), model.last().results());
    assert_eq!(results.len(), cases.len());
    results.iter().zip(&cases).for_each(|(result, (_, words))| assert_has(result, words));
    assert!(request.exchanges().contains(&Exchange::Call(cases[0].0.id.clone(), "{}".into())));
    assert!(!request.raw.contains("\"name\":\"multi.use\""));
}

#[test]
fn the_step_budget_ends_a_turn_that_would_not() {
    let (project, model) = (project(), Model::answering(|_| bash("true")));
    project
        .patch("- {id: agent-loop, config: {maxSteps: 3}}")
        .run(&model, &["go"])
        .fails_with("dsh: MAX_STEPS:");
    assert_eq!(model.requests().len(), 3);
}
