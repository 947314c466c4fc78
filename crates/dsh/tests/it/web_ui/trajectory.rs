//! The Trajectory view, against what the model's server has seen.

use serde_json::{Value, json};
use testkit::{Model, Reply, Wire, bash, tool};

use super::{assert_has, attribute, between, finished, fork, long_answer, say, site};
use crate::{delegating, project};

#[test]
fn it_shows_the_request_that_was_sent_and_traces_a_cache_miss_to_its_row() {
    let (project, model) =
        (project(), Model::scripted([bash("echo hello")]).with_window(1_000_000));
    let site = site(&project, &model);
    let session = finished(&site, "one");
    site.post("/x/row?row=tool-ralph", &[("switch", "on")]).succeeds();
    site.post(&session, &[("text", "two")]).succeeds();
    site.follow(&session, "").until("Turn 2");
    let view = |query: &str| site.get(&format!("{session}/trajectory{query}")).succeeds().body;

    let sent = &model.requests()[1];
    let shown = site.get(&format!("/x/request?session={}&turn=1&step=2", &session[3..])).json();
    let names = shown["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]);
    assert_eq!(Value::from_iter(names.cloned()), Value::from(sent.tools()));
    assert_eq!(shown["system"], sent.said_by("system")[0]);
    assert_eq!(
        shown["messages"].as_array().unwrap().last().unwrap()["content"][0]["text"],
        sent.results()[0]
    );

    let misses = view("?mode=cache");
    assert_eq!(misses.matches("tokens were not cached").count(), 1);
    assert_has(
        &misses,
        &["Turn 2, step 1", "<code>ralph</code> was added", "/settings/plugins?row=tool-ralph"],
    );
    let link = attribute(misses.split("not cached").last().unwrap(), "href", "difference");
    assert_has(&view(&link), &["+    &quot;name&quot;: &quot;ralph&quot;", "Added"]);
    assert!(
        view("?source=tool").contains("echo hello") && !view("?source=user").contains("echo hello")
    );
}

#[test]
fn it_shows_what_compaction_masked_and_where_a_fork_diverges() {
    let first = String::from_iter((0..1000).map(|line| format!("first answer {line}\n")));
    let script = [&first, "second answer", "the notes", "another answer"].map(Reply::saying);
    let (project, model) = (project(), Model::scripted(script).with_window(1_000_000));
    let site = site(&project, &model);
    let session = finished(&site, "begin");
    site.post(&session, &[("text", "left")]).succeeds();
    site.follow(&session, "").until("Turn 2");
    say(&site, &session, "/compact");
    let masked = site.get(&format!("{session}/trajectory?mode=compaction")).body;
    let (hidden, instead) =
        masked.split_once("Masked").expect(&masked).1.split_once("Seen instead").unwrap();
    assert_has(hidden, &["first answer"]);
    assert_has(instead, &["the notes"]);

    let fork = fork(&site, &session);
    site.post(&fork, &[("text", "right")]).succeeds();
    site.follow(&fork, "").until("Turn 2");
    let compared = site.get(&format!("{fork}/trajectory?mode=compare")).body;
    let (own, other) =
        compared.split_once("This session").unwrap().1.split_once("The other").unwrap();
    assert_has(own, &["right", "another answer"]);
    assert_has(other, &["left", "second answer"]);
    assert!(!compared.contains("first answer"));
}

/// With these, each request to the scripted model costs two dollars.
fn priced(model: &Model) -> String {
    let prices = "{test/model: {input: 10000, cacheRead: 8000, output: 100000}}";
    format!("{}- {{id: cost-meter, merge: {{prices: {prices}}}}}", model.patch(Wire::Chat))
}

/// Each turn's rows add up to its figure, and all of them to what the model's server has served.
#[track_caller]
fn assert_costs_add_up(timeline: &str, model: &Model) {
    let dollars = |text: &str| text.split('<').next().unwrap().parse::<f64>().unwrap();
    let (mut all, paid) = (0.0, 2.0 * model.requests().len() as f64);
    for turn in timeline.split("<section class=\"turn\">").skip(1) {
        let figures = Vec::from_iter(turn.split("class=\"figure\">$").skip(1).map(dollars));
        assert_eq!(figures[0], figures[1..].iter().sum::<f64>(), "{figures:?}");
        all += figures[0];
    }
    assert_eq!([all, dollars(between(timeline, "<dt>Cost</dt><dd>$", "</dd>"))], [paid; 2]);
}

#[test]
fn the_rows_add_up_with_a_compaction() {
    let script = [long_answer(), Reply::saying("second"), Reply::saying("the notes")];
    let (project, model) = (project(), Model::scripted(script));
    let site = site(project.patch(&priced(&model)), &model);
    let session = finished(&site, "one");
    for text in ["two", "/compact", "three"] {
        say(&site, &session, text);
    }
    site.follow(&session, "").until("Turn 3");
    assert_eq!(model.requests().len(), 4);
    assert_costs_add_up(&site.get(&format!("{session}/trajectory")).body, &model);
}

#[test]
fn the_rows_add_up_with_a_subagent() {
    let (project, model) = (project(), delegating(json!({}), [bash("true")]));
    project.patch(&priced(&model)).run(&model, &["go"]).succeeds();
    let site = site(&project, &model);
    let session = attribute(&site.get("/").body, "href", "/s/");
    assert_costs_add_up(&site.get(&format!("{session}/trajectory")).body, &model);
}

#[test]
fn it_draws_where_the_time_and_the_tokens_went() {
    let script = [bash("sleep 1"), tool("read", json!({ "file_path": "long" }))];
    let (project, model) = (project(), Model::scripted(script));
    let site = site(project.write("long", "many words on one line\n".repeat(1800)), &model);
    let session = finished(&site, "go");
    let page = site.get(&format!("{session}/trajectory?mode=usage")).body;
    let [time, tokens] =
        ["<h2>Time</h2>", "estimated tokens</h2>"].map(|title| between(&page, title, "</section>"));
    assert_has(between(time, ">bash<", "</div>"), &["<rect", " s · "]);
    let width = |name| between(between(tokens, name, "</div>"), "width=\"", "%").parse::<f64>();
    let [read, bash] = [">read<", ">bash<"].map(|name| width(name).unwrap());
    assert!(read > 50.0 && bash < 1.0, "{tokens}");
}
