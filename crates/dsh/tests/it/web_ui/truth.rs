//! What a page claims is so.

use serde_json::json;
use testkit::{Model, Reply, Site, Wire, bash, tool, wait_until};

use super::{ASK_FOR_BASH, assert_has, between, finished, say, site};
use crate::project;

fn save_rules(site: &Site, was: &str, now: &str) -> String {
    site.post("/x/row?row=approval", &[("was.config.rules", was), ("config.rules", now)])
        .succeeds()
        .body
}

#[test]
fn a_rule_that_is_deleted_does_not_bring_back_the_one_below_it() {
    let touch = |name: &str| {
        let mut call = json!({ "description": "d", "command": format!("touch ../outside/{name}") });
        (call["sandbox_permissions"], call["justification"]) =
            ("danger-full-access".into(), "needed".into());
        tool("bash", call)
    };
    let (project, model) =
        (project(), Model::scripted([touch("a"), Reply::saying("made"), touch("b")]));
    let site = site(
        project.patch("- {id: approval, config: {rules: {'bash(touch *)': danger-full-access}}}"),
        &model,
    );
    finished(&site, "go");
    save_rules(&site, "bash(touch *): danger-full-access", "bash(touch *): deny");
    assert_has(&save_rules(&site, "bash(touch *): deny", ""), &["in force"]);
    let (session, is_made) = (site.begin("again"), |name| project.outside.join(name).exists());
    wait_until(|| is_made("b") || site.get(&session).body.contains("Run this command?"));
    assert_eq!(["a", "b"].map(is_made), [true, false]);
    assert!(!site.get("/settings/permissions").body.contains("touch"));
}

#[test]
fn a_rule_applies_while_another_change_waits_for_a_restart() {
    let (project, model) = (project(), Model::scripted([bash("touch a")]));
    let site = site(&project, &model);
    assert_has(
        &site.post("/x/row?row=web-server", &[("config.idleSeconds", "60")]).body,
        &["Restart dsh"],
    );
    let answer = save_rules(&site, "", "bash(touch *): deny");
    finished(&site, "go");
    assert!(!project.work.join("a").exists());
    assert_has(&answer, &["in force"]);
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
fn the_card_of_a_write_shows_the_lines_that_it_has_removed() {
    let script = [
        tool("read", json!({ "file_path": "a" })),
        tool("write", json!({ "file_path": "a", "content": "1\n2\n" })),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.write("a", String::from_iter((1..=100).map(|n| format!("{n}\n"))));
    let site = site(&project, &model);
    let page = site.get(&finished(&site, "go")).body;
    assert_has(between(&page, "<b>write</b>", "</details>"), &["+0 −98", "-100"]);
}

#[test]
fn a_command_that_exits_with_an_error_is_marked() {
    let (project, model) = (project(), Model::scripted([bash("cat a; exit 3"), bash("cat a")]));
    let site = site(project.write("a", "text"), &model);
    let session = finished(&site, "go");
    for view in [session.clone(), format!("{session}/trajectory")] {
        assert_eq!(site.get(&view).body.matches(">Failed<").count(), 1, "{view}");
    }
    assert_has(between(&site.get(&session).body, "exit 3", "</summary>"), &[">Failed<"]);
}

#[test]
fn prices_and_variables_are_no_mathematics() {
    let answer = Reply::saying("$5-$10 in $HOME/$USER, or $x^2$");
    let (project, model) = (project(), Model::scripted([answer]));
    let site = site(&project, &model);
    assert_has(&site.get(&finished(&site, "go")).body, &["$5-$10 in $HOME/$USER, or <math"]);
}

/// Kills dsh while a call's card says `state`, and asserts what the card says after a restart.
#[track_caller]
fn assert_a_kill_interrupts(patch: &str, state: &str) {
    let (project, model) = (project(), Model::scripted([bash("sleep 600")]));
    let first = site(project.patch(patch), &model);
    let session = first.begin("go");
    first.follow(&session, "").until(state);
    drop(first);
    let site = site(&project, &model);
    for html in [site.get(&session).body, site.follow(&session, "").until("<b>bash</b>")] {
        assert_has(between(&html, "<b>bash</b>", "</summary>"), &[">Interrupted<"]);
        assert!(!html.contains(state), "{html}");
    }
}

#[test]
fn a_command_is_interrupted_after_a_kill() {
    assert_a_kill_interrupts("[]", ">Running<");
}

#[test]
fn an_approval_is_interrupted_after_a_kill() {
    assert_a_kill_interrupts(ASK_FOR_BASH, ">Needs approval<");
}

#[test]
fn another_programs_session_says_so_and_is_followed() {
    let wait = bash("touch begun; for _ in $(seq 1200); do [ -e go ] || sleep 0.05; done");
    let (project, model) = (project(), Model::scripted([wait]));
    let script = project.headless(&model, &["go"]).spawn().unwrap();
    wait_until(|| project.work.join("begun").exists());
    let (site, session) = (site(&project, &model), format!("/s/{}", project.session_id()));
    let mut tab = site.follow(&session, "");
    let status = tab.until("id=\"status\"");
    project.write("go", "");
    testkit::Outcome::awaiting(script).succeeds();
    assert_has(&status, &["Another program has this session open"]);
    tab.until("Turn 1");
}

#[test]
fn a_cache_miss_is_on_the_request_that_has_paid_for_it() {
    let (project, model) =
        (project(), Model::scripted([Reply::saying("one"), Reply::error(400, "no")]));
    let site = site(&project, &model);
    let session = finished(&site, "go");
    for text in ["/model deepseek-v4-pro", "fails", "works"] {
        say(&site, &session, text);
    }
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
