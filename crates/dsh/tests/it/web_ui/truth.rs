//! What a page claims is so.

use serde_json::json;
use testkit::{Model, Reply, Site, Wire, bash, tool, wait_until};

use super::{assert_has, finished, site};
use crate::{delegating, project};

fn save_rules(site: &Site, was: &str, now: &str) -> String {
    site.post("/x/row?row=approval", &[("was.config.rules", was), ("config.rules", now)])
        .succeeds()
        .body
}

#[test]
fn a_rule_that_is_deleted_does_not_bring_back_the_one_below_it() {
    let (project, model) = (project(), Model::scripted([bash("touch ../outside/a")]));
    let site = site(
        project.patch("- {id: approval, config: {rules: {'bash(touch *)': danger-full-access}}}"),
        &model,
    );
    save_rules(&site, "bash(touch *): danger-full-access", "bash(touch *): deny");
    assert_has(&save_rules(&site, "bash(touch *): deny", ""), &["in force"]);
    finished(&site, "go");
    assert!(
        !project.work.join("../outside/a").exists()
            && !site.get("/settings/permissions").body.contains("touch")
    );
}

#[test]
fn a_rule_applies_while_another_change_waits_for_a_restart() {
    let (project, model) = (project(), Model::scripted([bash("touch a")]));
    let site = site(&project, &model);
    assert_has(
        &site.post("/x/row?row=web-server", &[("config.idleSeconds", "60")]).body,
        &["Restart dsh"],
    );
    assert_has(&save_rules(&site, "", "bash(touch *): deny"), &["in force"]);
    finished(&site, "go");
    assert!(!project.work.join("a").exists());
}

#[test]
fn a_stale_picker_gives_no_more_than_the_default_does_now() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    for (default, shown) in
        [("read-only", "danger-full-access"), ("danger-full-access", "read-only")]
    {
        site.post("/x/default-permission", &[("preset", default)]).succeeds();
        let page =
            site.post("/", &[("text", "go"), ("permission", shown), ("shown", shown)]).json();
        assert_has(
            &site.follow(page["go"].as_str().unwrap(), "").until("id=\"controls\""),
            &["value=\"read-only\" selected"],
        );
    }
}

#[test]
fn a_value_that_cannot_work_is_refused_at_its_field() {
    let (project, model) = (project(), Model::scripted([]));
    let site = site(&project, &model);
    let values = [
        ("agent-presets", "config.default", "none"),
        ("agent-default-model", "config.provider", "none"),
        ("budget", "config.maxUsd", "-1"),
        ("llm-deepseek", "config.baseURL", "ftp://a.test"),
        ("compaction-basic", "config.thresholdRatio", "0.02"),
    ];
    for (row, field, value) in values {
        assert_eq!(
            site.post(&format!("/x/row?row={row}"), &[(field, value)]).json()["field"],
            field,
            "{row}"
        );
    }
    assert_eq!(
        site.post(
            "/x/provider",
            &[("id", "a"), ("api", "openai-completions"), ("url", "ftp://a.test")]
        )
        .json()["field"],
        "url"
    );
    testkit::Outcome::of(&mut project.dsh(&[
        "config",
        "set",
        "compaction-basic.thresholdRatio",
        "0.02",
    ]))
    .fails_with("from 0.1 to 1");
    assert!(!project.home.join("cordis.patch.yml").exists());
}

#[test]
fn providers_with_like_names_keep_their_own_keys() {
    let (project, model, servers) =
        (project(), Model::scripted([]), [(); 2].map(|()| Model::scripted([])));
    let (site, names) = (site(&project, &model), ["my-srv", "My-Srv"]);
    for (name, server) in names.iter().zip(&servers) {
        site.post(
            "/x/provider",
            &[
                ("id", name),
                ("api", "openai-completions"),
                ("url", &server.url()),
                ("key", &format!("key-{name}")),
            ],
        )
        .succeeds();
    }
    for (name, server) in names.iter().zip(&servers) {
        site.post("/x/default-model", &[("model", &format!("{name}/m"))]).succeeds();
        finished(&site, "go");
        assert_eq!(server.last().headers["authorization"], format!("Bearer key-{name}"));
    }
}

#[test]
fn cards_have_true_counts_and_marks_and_dollars_stay_text() {
    let script = [
        tool("read", json!({ "file_path": "a" })),
        tool("write", json!({ "file_path": "a", "content": "1\n2\n" })),
        bash("cat a; exit 3"),
        Reply::saying("$5-$10 in $HOME/$USER, or $x^2$"),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.write("a", String::from_iter((1..=100).map(|n| format!("{n}\n"))));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    assert_has(&site.get(&session).body, &["+0 −98", "Failed", "$5-$10 in $HOME/$USER, or <math"]);
    assert_has(&site.get(&format!("{session}/trajectory")).body, &["Failed"]);
    assert_has(
        &site.get(&format!("{session}/trajectory?mode=usage")).body,
        &["class=\"share\" data-source=\"tool\"", "System prompt"],
    );
}

#[test]
fn a_rewind_names_what_it_has_left_and_returns_the_prompt() {
    let (project, model) = (project(), Model::scripted([bash("echo 1 > a; echo 1 > b")]));
    let site = site(&project, &model);
    let session = finished(&site, "make both");
    project.write("a", "mine");
    let answer =
        site.post(&format!("{session}/-/rewind?turn=1"), &[("what", "both")]).succeeds().json();
    let dialog = answer["dialog"].as_str().unwrap();
    assert_has(dialog, &["Left alone: a"]);
    let fork = super::attribute(dialog, "href", "rewound");
    assert_has(
        &site.get(&fork).body,
        &[
            "make both</textarea>",
            &format!("class=\"crumb\" href=\"{session}\""),
            "aria-label=\"Fork\"",
        ],
    );
    assert!(!project.work.join("b").exists());
    assert_eq!(
        site.post(fork.split('?').next().unwrap(), &[("text", "/rewind undo yes")]).json()["go"],
        session
    );
    assert!(project.work.join("b").exists());
}

#[test]
fn a_call_is_interrupted_after_a_kill_and_another_programs_session_is_followed() {
    let wait = || bash("echo early; until [ -e ../outside/go ]; do sleep 0.05; done");
    let (project, model) = (project(), Model::scripted([wait(), wait()]));
    let first = site(&project, &model);
    let session = first.begin("go");
    first.follow(&session, "").until("Running");
    drop(first);
    let site = site(&project, &model);
    assert_has(&site.get(&session).body, &["Interrupted"]);

    let mut script = project.headless(&model, &["--continue", "again"]).spawn().unwrap();
    let mut tab = site.follow(&session, "");
    tab.until("Another program has this session open");
    project.write("../outside/go", "");
    tab.until("Turn 2");
    script.wait().unwrap();
}

#[test]
fn a_subagent_is_running_until_it_is_stopped_and_its_cost_is_a_row() {
    let (project, model) = (project(), delegating(json!({}), [bash("sleep 600")]));
    let site = site(&project, &model);
    let session = site.begin("go");
    let panel = || site.get(&format!("{session}/panel/agents")).body;
    wait_until(|| {
        panel().contains("Running")
            && model.requests().iter().any(|it| it.said_by("user").contains(&"child".into()))
    });
    wait_until(|| {
        site.get(&format!("{session}/trajectory"))
            .body
            .contains(">subagent</span></span><span class=\"summary\">deepseek")
    });
    site.post(&super::attribute(&panel(), "data-post", "stop-agent"), &[]).succeeds();
    wait_until(|| panel().contains("Stopped"));
}

#[test]
fn a_cache_miss_is_on_the_request_that_has_paid_for_it() {
    let (project, model) =
        (project(), Model::scripted([Reply::saying("one"), Reply::error(400, "no")]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    wait_until(|| site.post(&session, &[("text", "/model deepseek-v4-pro")]).status == 200);
    site.post(&session, &[("text", "fails")]).succeeds();
    assert_has(&site.follow(&session, "").until("Turn 2"), &["value=\"Try again.\""]);
    site.post(&session, &[("text", "Try again.")]).succeeds();
    site.follow(&session, "").until("Turn 3");
    let misses = site.get(&format!("{session}/trajectory?mode=cache")).body;
    assert!(
        misses.contains("<h2>Turn 3, step 1") && !misses.contains("<h2>Turn 2, step 1"),
        "{misses}"
    );
}

#[test]
fn cache_writes_and_costs_are_right_on_every_wire() {
    let raw = |body: String| Reply { raw: Some(body), ..Reply::default() };
    let gemini = json!({
        "candidates": [{ "content": { "parts": [{ "text": "hi" }] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 120, "cachedContentTokenCount": 100, "candidatesTokenCount": 10 },
    });
    let ollama = json!({ "message": { "content": "hi" }, "done": true, "done_reason": "stop", "prompt_eval_count": 120, "eval_count": 10 });
    let writing = || Reply { cache_writes: 300, ..Reply::saying("hi") };
    let mut cases = Vec::from(Wire::ALL.map(|wire| (wire.api(), writing(), 420, "$8.00")));
    // These two have no count of what is written.
    cases.push(("google-generative-ai", raw(format!("data: {gemini}\n\n")), 120, "$2.00"));
    cases.push(("ollama-chat", raw(format!("{ollama}\n")), 120, "$2.20"));
    for (api, reply, input, cost) in cases {
        let (project, is_written) = (project(), reply.cache_writes > 0);
        let model = Model::answering(move |_| reply.clone()).lenient();
        let prices = "{input: 10000, cacheRead: 8000, cacheWrite: 20000, output: 100000}";
        project.patch(&format!(
            "{}- {{id: cost-meter, merge: {{prices: {{test/model: {prices}}}}}}}",
            model.patch(Wire::Chat).replace(Wire::Chat.api(), api)
        ));
        let site = site(&project, &model);
        let session = finished(&site, "go");
        let log = project.log();
        let seq = &log.iter().find(|it| it["type"] == "assistant/message").unwrap()["seq"];
        let page = site.get(&format!("{session}/trajectory?at={seq}")).body;
        let (total, row) =
            (format!("<dt>Tokens in</dt><dd>{input}</dd>"), format!(">{input} / 10<"));
        assert_has(&page, &[&total, &row]);
        assert_eq!(
            page.matches(&format!("<dt>Cost</dt><dd>{cost}</dd>")).count(),
            2,
            "{api}: {page}"
        );
        assert_eq!(page.contains("<dt>Written to the cache</dt><dd>300</dd>"), is_written, "{api}");
    }
}
