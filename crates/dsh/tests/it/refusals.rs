//! No refusal ends a session for good.

use serde_json::{Value, json};
use testkit::{Model, Reply, bash};

use crate::model_catalog::moved;
use crate::{assert_has, project};

#[test]
fn an_error_is_sorted_by_its_status_and_structure_before_its_words() {
    let said = |words: &str| json!({ "error": { "message": words } });
    let daily = json!([{ "error": { "message": "quota", "details": [{ "quotaId": "RequestsPerDay" }, { "retryDelay": "9s" }] } }]);
    let wrapped = json!({ "error": { "message": "Provider returned error", "metadata": { "raw": said("prompt is too long").to_string() } } });
    let (overflow, cap) = ("CONTEXT_WINDOW_EXCEEDED", "OUTPUT_LIMIT_REFUSED");
    let cases: [(u16, Value, &str, Option<u64>); 23] = [
        (
            422,
            said(
                "`inputs` tokens + `max_new_tokens` must be <= 16000. Given: 17000 `inputs` tokens",
            ),
            overflow,
            None,
        ),
        (
            400,
            said(
                "`max_completion_tokens` must be less than or equal to `8192`, less than the `context_window`",
            ),
            cap,
            None,
        ),
        (402, said("This request requires more credits, or fewer max_tokens."), cap, None),
        (
            400,
            said("The input (9 tokens) is longer than the model's context length (8 tokens)."),
            overflow,
            None,
        ),
        (400, said("Too many tokens in this conversation"), overflow, None),
        (400, said("Your request exceeded model token limit: 8"), overflow, None),
        (500, said("Context size has been exceeded."), overflow, None),
        (400, said("the length of the prompt cannot be greater than 8"), overflow, None),
        (
            400,
            said("'max_tokens' is too large: 9. This model's maximum context length is 8"),
            overflow,
            None,
        ),
        (413, said("rate_limit_exceeded: tokens per minute"), overflow, None),
        (429, said("Request too large for m on tokens per min"), overflow, None),
        (400, wrapped, overflow, None),
        (400, said("messages.1.image: exceeds 5 MB"), "INVALID_REQUEST", None),
        (500, said("context deadline exceeded"), "SERVER", None),
        (400, said("`max_tokens` must be less than or equal to `8192`"), cap, None),
        (
            400,
            said("max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens"),
            cap,
            None,
        ),
        (
            400,
            json!({ "error": { "message": "bad call", "failed_generation": "rate limit" } }),
            "REJECTED_CALL",
            None,
        ),
        (429, said("You exceeded your current quota."), "QUOTA", None),
        (429, daily, "QUOTA", Some(9000)),
        (
            429,
            json!([said("You exceeded your current quota. Please retry in 1.5s.")]),
            "RATE_LIMIT",
            Some(1500),
        ),
        (429, said("Try again in 1m30.5s"), "RATE_LIMIT", Some(90_500)),
        (429, said("Please retry after 20 seconds."), "RATE_LIMIT", Some(20_000)),
        (503, json!({ "message": "loading", "retry_after": 2 }), "SERVER", Some(2000)),
    ];
    for (status, body, code, wait) in cases {
        let failure = seam_wire::provider_failure(Some(status), &body.to_string());
        assert_eq!(
            (&*failure.code, failure.retry_after.map(|it| it.as_millis() as u64)),
            (code, wait),
            "{body}"
        );
    }
}

#[test]
fn the_one_result_that_is_refused_is_masked_and_the_user_is_told() {
    let mut first = Some(Reply::together([bash("seq 99"), bash("echo FLAG''GED")]));
    let model = Model::answering(move |request| match request.raw.contains("FLAGGED") {
        true => Reply::error(400, "Content Exists Risk"),
        false => first.take().unwrap_or(Reply::saying("DONE")),
    });
    let project = project();
    assert_has(
        &project.run(&model, &["go"]).succeeds().stderr,
        "refused a tool's result, so the model goes on without it: Content Exists Risk",
    );
    project.run(&model, &["--continue", "on"]).succeeds();
    let results = model.last().results();
    assert!(results[0].contains("98\n99") && results[1].contains("left out"), "{results:?}");
}

#[test]
fn a_refusal_that_passes_masks_nothing() {
    let model = Model::scripted([bash("echo kept"), Reply::error(400, "Provider returned error")]);
    assert_eq!(project().run(&model, &["go"]).succeeds().stderr, "");
    assert_has(&model.last().results()[0], "kept");
}

#[test]
fn a_refused_prompt_does_not_fail_the_next() {
    let model = Model::answering(|it| {
        if it.raw.contains("POISON") {
            Reply::error(400, "Content Exists Risk")
        } else {
            Reply::saying("ok")
        }
    });
    let project = project();
    project.run(&model, &["POISON"]).fails_with("Content Exists Risk");
    assert_has(
        &project.run(&model, &["--continue", "never mind"]).succeeds().stderr,
        "an earlier prompt",
    );
}

#[test]
fn a_mask_that_does_not_help_is_taken_back() {
    let refusal = || Reply::error(400, "no such parameter");
    let (project, model) =
        (project(), Model::scripted([bash("echo kept"), refusal(), refusal(), refusal()]));
    let stderr = project.run(&model, &["go"]).fails_with("no such parameter").stderr;
    assert!(!stderr.contains("goes on without"), "{stderr}");
    project.run(&model, &["--continue", "on"]).succeeds();
    assert_has(&model.last().results()[0], "kept");
}

#[test]
fn a_refusal_that_only_a_shorter_request_cures_leads_to_compaction() {
    let mut steps = 0..8;
    let model = Model::answering(move |request| match request.raw.len() {
        40_000.. => Reply::error(400, "请求无效"),
        _ if request.raw.contains("about to be removed") => Reply::saying("notes"),
        _ => steps.next().map_or(Reply::saying("DONE"), |n| bash(&format!("seq {n} 1200"))),
    });
    let project = project();
    let stderr = project.run(&model, &["go"]).succeeds().stderr;
    assert_eq!(stderr.matches("goes on without").count(), 2, "{stderr}");
    assert!(!model.last().results().last().unwrap().contains("provider refused"));
}

#[test]
fn a_rejected_call_goes_back_to_the_model_three_times_at_most() {
    let body =
        json!({ "error": { "code": "tool_use_failed", "message": "missing properties: 'name'" } });
    let model =
        Model::answering(move |_| Reply { raw: Some(body.to_string()), ..Reply::error(400, "") });
    project().run(&model, &["go"]).fails_with("dsh: REJECTED_CALL");
    assert_eq!(
        (model.requests().len(), model.last().raw.matches("missing properties").count()),
        (4, 3)
    );
}

#[test]
fn a_cap_that_is_too_high_is_lowered_to_what_the_provider_says() {
    let model = Model::scripted([
        Reply::error(400, "max_tokens is too large: 32000. This model supports at most 4096."),
        bash("true"),
    ]);
    moved("mine", &model, json!({})).run(&model, &["--model", "mine/m", "go"]).succeeds();
    assert_eq!(
        Vec::from_iter(model.requests().iter().filter_map(|it| it.max_tokens())),
        [32_000, 4096, 4096]
    );
}

#[test]
fn the_next_model_that_can_takes_over_with_retries_of_its_own() {
    let down = || Reply::error(503, "down");
    let model = Model::scripted([down(), down(), down(), bash("true")]);
    let project = moved("mine", &model, json!({}));
    project
        .write("f.yml", "- {id: model-fallback, config: {models: [mine/a, openai/gpt-5, mine/b]}}");
    let stderr =
        project.run(&model, &["--patch", "f.yml", "--model", "mine/a", "go"]).succeeds().stderr;
    assert_has(&stderr, "openai/gpt-5 cannot take over: set OPENAI_API_KEY");
    assert_has(&stderr, "mine/b takes over from mine/a");
    assert_eq!(
        Vec::from_iter(model.requests().iter().map(|it| it.body["model"].clone())),
        ["a", "a", "b", "b", "b"]
    );
    assert_eq!(project.logged("model/selected").pop().unwrap()["model"], "b");
    let model = Model::answering(move |_| down());
    moved("mine", &model, json!({}))
        .run(&model, &["--model", "mine/a", "go"])
        .fails_with("dsh: SERVER");
}

#[test]
fn heartbeats_alone_are_a_stall() {
    use std::io::{Read, Write};
    for beat in [": keep-alive\n\n", "data: {\"type\":\"ping\"}\n\n", "data: {\"choices\":[]}\n\n"]
    {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let provider = json!({ "baseURL": format!("http://{}", listener.local_addr().unwrap()), "streamIdleTimeoutMs": 1000, "retryPolicy": { "maxRetries": 0 } });
        let server = std::thread::spawn(move || {
            let mut socket = listener.accept().unwrap().0;
            socket.read_exact(&mut [0]).unwrap();
            socket.write_all(b"HTTP/1.1 200 -\r\n\r\n").unwrap();
            (0..600).any(|_| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                socket.write_all(beat.as_bytes()).is_err()
            })
        });
        let project = project();
        project.patch(
            &json!([{ "id": "llm-pi-ai", "config": { "providers": { "mine": provider } } }])
                .to_string(),
        );
        testkit::Outcome::of(&mut project.dsh(&["headless", "--model", "mine/m", "go"]))
            .fails_with("dsh: TIMEOUT");
        assert!(server.join().unwrap(), "{beat}");
    }
}
