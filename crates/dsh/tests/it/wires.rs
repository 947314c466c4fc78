//! What each wire sends and reads, and what survives a change of model.

use seam_session::{Message, Placement, Role, Surface, UserMessage};
use serde_json::{Value, json};
use testkit::{API_KEY, Model, Outcome, Reply, Wire, bash};

use crate::live::Live;
use crate::{assert_has, project};

fn thinking(reasoning: &str, reply: Reply) -> Reply {
    Reply { reasoning: reasoning.into(), ..reply }
}

fn raw(events: &[Value]) -> Reply {
    Reply {
        raw: Some(events.iter().map(|event| format!("data: {event}\n\n")).collect()),
        ..Reply::default()
    }
}

#[test]
fn a_task_runs_on_every_wire_and_each_request_extends_the_last() {
    for wire in Wire::ALL {
        let model = Model::scripted([
            thinking(
                "first",
                Reply { text: "\n\n".into(), ..Reply::together([bash("echo a"), bash("echo b")]) },
            ),
            Reply { text: "Half".into(), is_cut: true, ..bash("touch ran") },
            thinking("second", testkit::tool("read", json!({ "file_path": "missing" }))),
            thinking("third", Reply::saying("DONE")),
        ]);
        let (project, model) = (project(), model.with_window(32_000));
        assert_eq!(
            project.patch(&model.patch(wire)).run(&model, &["go"]).succeeds().stdout,
            "DONE\n"
        );
        project.run(&model, &["--session-id", &project.session_id(), "again"]).succeeds();

        let (requests, last) = (model.requests(), model.last());
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])), "{wire:?}");
        assert_eq!(
            (last.wire(), &last.results()[..2]),
            (Some(wire), &["a\n".to_owned(), "b\n".into()][..])
        );
        assert!(last.tools().contains(&"bash".into()) && last.said_by("system").len() == 1);
        assert!(!project.work.join("ran").exists());
        assert_eq!(
            ["first", "second", "third"].map(|word| last.raw.contains(&format!("\"{word}\""))),
            [wire != Wire::Chat; 3]
        );
        let usage = &project.logged("assistant/message")[1]["usage"];
        let count = |name: &str| usage[name].as_u64().unwrap();
        assert_eq!(count("inputTokens") + count("cacheReadTokens"), requests[2].tokens());
    }
}

#[test]
fn each_wires_words_for_overflow_are_recognised() {
    for wire in Wire::ALL {
        let (project, model) = (project(), Model::scripted([]).with_window(100));
        project
            .patch(&model.patch(wire))
            .run(&model, &["go"])
            .fails_with("dsh: CONTEXT_WINDOW_EXCEEDED:");
    }
}

#[test]
fn messages_has_cache_breakpoints_and_the_key_in_its_own_header() {
    let (project, model) = (project(), Model::scripted([]));
    let run = |name: &str| {
        let mut command = project.dsh(&["headless", "--model", name, "--effort", "high", "go"]);
        Outcome::of(
            command.env("ANTHROPIC_BASE_URL", model.url()).env("ANTHROPIC_API_KEY", API_KEY),
        )
        .succeeds();
        model.last()
    };
    let request = run("anthropic/claude-opus-5");
    assert_eq!(
        [&request.body["cache_control"], &request.body["system"][0]["cache_control"]],
        [&json!({ "type": "ephemeral" }); 2]
    );
    assert_eq!(
        (&*request.headers["x-api-key"], request.headers.get("authorization")),
        (API_KEY, None)
    );
    assert_eq!(
        [&request.body["thinking"]["type"], &request.body["output_config"]["effort"]],
        ["adaptive", "high"]
    );
    assert_eq!(
        run("anthropic/claude-haiku-4-5").body["thinking"],
        json!({ "type": "enabled", "budget_tokens": 16_384 })
    );
}

#[test]
fn signed_reasoning_goes_only_to_its_own_model_and_stays_in_the_log() {
    let mut count = 0;
    let (project, model) = (
        project(),
        Model::answering(move |_| {
            count += 1;
            thinking(&format!("thought-{count}"), Reply::saying("ok"))
        }),
    );
    let run = |args: &[&str]| {
        let mut command = project.headless(&model, &[args, &["go"]].concat());
        Outcome::of(
            command.env("ANTHROPIC_BASE_URL", model.url()).env("OPENAI_BASE_URL", model.url()),
        )
        .succeeds();
        (1..9).filter(|n| model.last().raw.contains(&format!("thought-{n}"))).collect::<Vec<_>>()
    };
    run(&["--model", "anthropic/a"]);
    let switch = |name| run(&["--session-id", &project.session_id(), "--model", name]);
    let models = [
        "openai/a",
        "deepseek-official/a",
        "anthropic/a",
        "anthropic/b",
        "openai/a",
        "openai/b",
        "deepseek-official/b",
    ];
    assert_eq!(models.map(switch), [&[][..], &[], &[1], &[], &[2], &[], &[3]]);
    let replies = project.logged("assistant/message");
    assert!(replies[0]["message"]["content"][0]["seal"]["data"]["signature"].is_string());
}

#[tokio::test]
async fn thinking_after_a_rewrite_is_dropped_and_new_thinking_is_kept() {
    let (project, model) = (
        project(),
        Model::scripted((1..=5).map(|n| thinking(&format!("thought-{n}"), Reply::saying("ok")))),
    );
    let live = Live::start(project.patch(&model.patch(Wire::Messages)), &model).await;
    let sent = || {
        (1..=5).filter(|n| model.last().raw.contains(&format!("thought-{n}"))).collect::<Vec<_>>()
    };
    live.turn("one").await;
    live.turn("two").await;
    let session = live.agent.session();
    let second = session.read(|now: &Surface| {
        now.items().iter().find(|(_, m)| m.role == Role::User && m.text() == "two").unwrap().0
    });
    session
        .append_at(&UserMessage(Message::user("2")), Placement::replacing(second, second))
        .unwrap();
    live.turn("three").await;
    live.turn("four").await;
    assert_eq!(sent(), [1, 3]);

    let change = |mut assembly: seam_prompt::Assembly, next: kernel::Next<_>| {
        assembly.system += "More.";
        next.run(assembly)
    };
    live.ctx().around(change).unwrap();
    live.turn("five").await;
    assert_eq!((sent(), model.requests().len()), (vec![], 5));
}

#[test]
fn hidden_and_redacted_thinking_comes_back_unaltered_and_in_order() {
    let blocks = json!([
        { "type": "thinking", "thinking": "", "signature": "s" },
        { "type": "redacted_thinking", "data": "r" },
        { "type": "tool_use", "id": "c", "name": "job_list", "input": {} },
    ]);
    let mut events = Vec::new();
    for block in blocks.as_array().unwrap() {
        events.extend([
            json!({ "type": "content_block_start", "content_block": block }),
            json!({ "type": "content_block_stop" }),
        ]);
    }
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } }));
    let (project, model) = (project(), Model::scripted([raw(&events)]));
    // By this name the server checks no signature.
    let outcome = project
        .patch(&model.patch(Wire::Messages))
        .run(&model, &["--model", "deepseek", "go"])
        .succeeds();
    assert_eq!((&model.last().body["messages"][1]["content"], &*outcome.stderr), (&blocks, ""));
}

#[test]
fn an_error_inside_a_stream_is_retried_or_final_by_its_kind() {
    let overloaded =
        json!({ "type": "error", "error": { "type": "overloaded_error", "message": "busy" } });
    let refusal = json!({ "type": "message_delta", "delta": { "stop_reason": "refusal" } });
    let failed = |code| json!({ "type": "response.failed", "response": { "instructions": "rate limit", "error": { "code": code } } });
    for (wire, events, words) in [
        (Wire::Messages, [overloaded, refusal], "dsh: CONTENT_FILTER:"),
        (Wire::Responses, [failed("server_error"), failed("insufficient_quota")], "dsh: QUOTA:"),
    ] {
        let (project, model) = (project(), Model::scripted(events.map(|event| raw(&[event]))));
        project.patch(&model.patch(wire)).run(&model, &["go"]).fails_with(words);
        assert_eq!(project.logged("llm/retry")[0]["failure"]["code"], "SERVER");
    }
}

#[test]
fn a_gateways_signed_details_come_back_whole_and_think_tags_are_not_the_answer() {
    let delta = |delta| json!({ "choices": [{ "delta": delta }] });
    let detail = |text, signature| {
        delta(
            json!({ "reasoning": text, "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }] }),
        )
    };
    let call =
        delta(json!({ "tool_calls": [{ "function": { "name": "job_list", "arguments": "{}" } }] }));
    let stop = json!({ "choices": [{ "finish_reason": "stop" }] });
    let model = Model::scripted([
        raw(&[detail("a", ""), detail("b", ""), detail("", "s"), call, stop]),
        Reply::saying("<think>hm</think>\n\nDONE"),
    ]);
    let project = project();
    let outcome = project.patch(&model.patch(Wire::Chat)).run(&model, &["go"]).succeeds();
    assert_eq!(
        (&*outcome.stdout, &*outcome.stderr),
        ("DONE\n", "dsh: reasoning:\nab\ndsh: reasoning:\nhm\n")
    );
    assert_has(
        &model.last().raw,
        r#""reasoning_details":[{"type":"reasoning.text","index":0,"text":"ab","signature":"s"}]"#,
    );
}

#[test]
fn deepseek_speaks_messages_by_its_url_or_its_config_and_a_404_names_the_setting() {
    let (project, model) =
        (project(), Model::scripted([thinking("hm", bash("true")), bash("true")]));
    Outcome::of(
        project.headless(&model, &["go"]).env("DEEPSEEK_BASE_URL", model.url() + "/anthropic/"),
    )
    .succeeds();
    let request = model.last();
    assert_eq!(
        (&*request.path, &request.body["thinking"]["type"]),
        ("/anthropic/v1/messages", &json!("enabled"))
    );
    assert_eq!(request.body["messages"][1]["content"][0]["thinking"], "hm");

    let model = Model::scripted([Reply::error(404, "")]);
    project.run(&model, &["go"]).fails_with("`dsh config set llm-deepseek.api anthropic-messages`");
    project
        .patch("- {id: llm-deepseek, config: {api: anthropic-messages}}")
        .run(&model, &["go"])
        .succeeds();
    assert_eq!(model.last().path, "/v1/messages");
}
