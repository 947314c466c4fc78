//! Tasks that outlast the window.

use std::sync::Arc;

use kernel::CancellationToken;
use seam_context::Compaction;
use serde_json::json;
use testkit::{Model, Project, Reply, Request, Wire, bash, tool};

use crate::live::{Live, Trace};
use crate::{assert_has, project};

pub(crate) fn asks_for_summary(request: &Request) -> bool {
    request.said_by("user").last().is_some_and(|last| last.contains("Reply with the notes alone"))
}

fn windowed(tokens: u64) -> Project {
    let project = project();
    project.patch(&format!("- {{id: llm-deepseek, config: {{defaultContextWindow: {tokens}}}}}\n- {{id: bash-sandbox, merge: {{maxShownBytes: 64000}}}}"));
    project
}

fn printing(bytes: usize) -> Reply {
    bash(&format!("seq 1000000 1999999 | head -c {bytes}"))
}

/// Follows `script`, and answers each request for a summary with `summary()`.
fn summarising(
    script: impl IntoIterator<Item = Reply>,
    summary: impl Fn() -> Reply + Send + 'static,
) -> Model {
    let mut script = Vec::from_iter(script).into_iter();
    Model::answering(move |request| match asks_for_summary(request) {
        true => summary(),
        false => script.next().unwrap_or_else(|| Reply::saying("DONE")),
    })
}

fn notes() -> Reply {
    Reply::saying("NOTES")
}

fn steps(count: usize, bytes: usize) -> impl Iterator<Item = Reply> {
    (0..count).map(move |_| printing(bytes))
}

fn summaries(model: &Model) -> Vec<Arc<Request>> {
    model.requests().into_iter().filter(|request| asks_for_summary(request)).collect()
}

fn checkpoint(request: &Request) -> String {
    let mut checkpoints = request.said_by("user");
    checkpoints.retain(|text| text.starts_with("Earlier messages were"));
    assert_eq!(checkpoints.len(), 1, "{checkpoints:?}");
    checkpoints.remove(0)
}

/// Runs a task of `count` steps against a server that counts tokens, and returns how many
/// requests did not extend the one before.
fn marathon(wire: Wire, window: u64, count: usize) -> usize {
    let (project, breaks) = (project(), Trace::default());
    let (seen, mut step, mut previous) = (breaks.clone(), 0, String::new());
    let answer = move |request: &Request| {
        if asks_for_summary(request) {
            assert!(
                request
                    .prompt()
                    .starts_with(&previous[previous.find(&request.prompt()[..20]).unwrap()..])
            );
            return notes();
        }
        if !request.raw.starts_with(&previous) {
            seen.note(step);
        }
        previous = request.raw.trim_end_matches([']', '}']).into();
        step += 1;
        let read = tool("read", json!({ "file_path": "page", "limit": 1 + step * 7 % 23 }));
        if step > count {
            Reply::saying("DONE")
        } else {
            Reply { reasoning: format!("step {step}"), ..read }
        }
    };
    let model = Model::answering(answer).with_window(window).forgetful();
    project.patch(&model.patch(wire)).write("page", "a line of no great length\n".repeat(30));
    assert_eq!(project.run(&model, &["the task"]).succeeds().stdout, "DONE\n");
    assert_eq!((model.overflows(), project.logged("step/end").len()), (0, count + 1));
    assert!(model.last().said_by("user")[0].starts_with("the task"));
    let breaks = breaks.all().len();
    assert_eq!(project.logged("compaction/summary").len(), breaks);
    assert_eq!(project.logged("request/cache-break").len(), breaks);
    breaks
}

#[test]
fn two_thousand_steps_fit_a_32k_window_on_each_wire() {
    std::thread::scope(|threads| {
        for wire in Wire::ALL {
            threads.spawn(move || assert!((10..40).contains(&marathon(wire, 32_768, 2000))));
        }
    });
}

#[test]
fn an_8k_window_is_compacted_ahead_of_time() {
    assert!((2..20).contains(&marathon(Wire::Chat, 8192, 100)));
}

#[test]
fn a_window_smaller_than_declared_is_learnt_from_each_wires_refusal() {
    for wire in Wire::ALL {
        let (project, model) = (project(), summarising(steps(40, 5000), notes));
        project.patch(&model.patch(wire));
        let model = model.with_window(30_000);
        assert_eq!(project.run(&model, &["go"]).succeeds().stdout, "DONE\n");
        assert!((1..=3).contains(&model.overflows()), "{wire:?}: {}", model.overflows());
    }
}

#[test]
fn old_results_are_pruned_when_that_is_enough() {
    let (project, model) = (windowed(64_000), summarising(steps(8, 45_000), notes));
    project.run(&model, &["go"]).succeeds();
    assert!(summaries(&model).is_empty());
    let results = model.last().results();
    assert_eq!(results.len(), 8);
    assert_has(&results[0], "bytes left out");
    assert!(
        results[0].starts_with("1000000\n") && results[0].len() < 5300 && results[7].len() > 30_000
    );
    assert!(project.logged("tool/result")[0].to_string().len() > 30_000, "the log keeps it whole");
    let cause = &project.logged("request/cache-break")[0]["causes"][0];
    assert_eq!((&cause["part"], &cause["row"]), (&json!("history"), &json!("compaction-basic")));
}

#[test]
fn the_summary_is_made_from_the_cached_history_and_the_essentials_survive_it() {
    let project = windowed(32_000);
    project.write("AGENTS.md", "Indent with seven spaces.");
    project.finish([]);
    let todos = json!({ "todos": [{ "content": "paint it", "status": "pending" }, { "content": "sand it", "status": "completed" }] });
    let opening = [
        tool("todo_write", todos),
        tool("write", json!({ "file_path": "shed.rs", "content": "x" })),
    ];
    let model = summarising(opening.into_iter().chain(steps(70, 5000)), notes);
    project.run(&model, &["--session-id", &project.session_id(), "make it green"]).succeeds();

    let requests = model.requests();
    let asked: Vec<_> =
        (0..requests.len()).filter(|index| asks_for_summary(&requests[*index])).collect();
    assert!(asked.len() >= 2, "{asked:?}");
    for index in asked {
        let (before, summary) = (&requests[index - 1], &requests[index]);
        assert!(summary.exchanges().starts_with(&before.exchanges()));
        assert_eq!(summary.body["tools"], before.body["tools"]);
    }
    let last = model.last();
    assert_eq!(last.said_by("user")[0], "go");
    assert_has(&last.said_by("user").concat(), "seven spaces");
    let checkpoint = checkpoint(&last);
    for part in ["<compacted-summary>\nNOTES\n", "make it green", "- paint it", "- shed.rs"] {
        assert_has(&checkpoint, part);
    }
    assert!(!checkpoint.contains("sand it"));
    assert_eq!(project.logged("tool/result").len(), 72, "nothing has left the log");

    let resumed = Model::scripted([]);
    project.run(&resumed, &["--session-id", &project.session_id(), "more"]).succeeds();
    assert!(resumed.last().exchanges().starts_with(&last.exchanges()));
}

#[test]
fn one_result_larger_than_the_window_is_cut_before_it_is_sent() {
    let (project, model) = (windowed(8192), summarising(steps(1, 45_000), notes));
    project.run(&model, &["go"]).succeeds();
    assert!(model.last().raw.len() < 3 * 8192);
    assert_has(&model.last().results()[0], "bytes left out");
    assert_eq!(project.logged("request/cache-break").len(), 0);
}

#[test]
fn a_history_far_too_large_for_a_new_model_is_summarised_in_pieces() {
    let project = project();
    project.finish(steps(30, 5000));
    project.patch("- {id: llm-deepseek, config: {models: [{id: small, contextWindow: 8192}]}}");
    let model = summarising([], notes);
    project
        .run(&model, &["--session-id", &project.session_id(), "--model", "small", "next"])
        .succeeds();
    assert!(model.requests().iter().all(|request| request.raw.len() < 3 * 8192));
    let pieces = summaries(&model);
    assert!((2..=12).contains(&pieces.len()), "{}", pieces.len());
    assert_has(&pieces[1].said_by("user")[0], "<earlier-summary>\nNOTES");
    assert_has(&checkpoint(&model.last()), "NOTES");
    assert_eq!(model.last().said_by("user").last().unwrap(), "next");
}

#[test]
fn a_bad_summary_is_tried_once_more_and_then_leaves_the_history_in_force() {
    let cut = || Reply { hits_limit: true, ..Reply::saying("half a") };
    for bad in [cut, || Reply::saying(" "), || bash("touch ran")] {
        let (project, model) = (windowed(32_000), summarising(steps(27, 5000), bad));
        let outcome = project.run(&model, &["go"]).succeeds();
        assert_has(&outcome.stderr, "the history was not compacted");
        let tries = summaries(&model);
        assert_eq!((tries.len(), model.last().results().len()), (2, 27));
        assert_eq!(tries[1].body["thinking"]["type"], "disabled");
        assert!(tries[1].body["max_tokens"].as_u64() > tries[0].body["max_tokens"].as_u64());
        assert!(project.logged("compaction/end")[0]["error"].is_object());
        assert!(!project.work.join("ran").exists());
    }
}

#[test]
fn with_no_summary_to_be_had_the_oldest_history_is_dropped_with_a_notice() {
    let (project, model) = (windowed(32_000), summarising(steps(45, 5000), || Reply::saying("")));
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "older history was dropped");
    assert_has(&checkpoint(&model.last()), "no new summary");
    assert!(summaries(&model).len() <= 6);
}

#[test]
fn a_provider_that_is_down_costs_no_history() {
    let (project, model) =
        (windowed(32_000), summarising(steps(45, 5000), || Reply::error(401, "no")));
    project.run(&model, &["go"]).fails_with("AUTH");
    assert!(project.log().iter().all(|entry| !entry["surfaceOp"].is_object()));
}

#[test]
fn each_providers_refusal_is_recovered_from() {
    for (status, words) in [
        (400, "This model's maximum context length is 30000 tokens"),
        (400, "Your input exceeds the context window of this model"),
        (500, "request exceeds the available context size (30000 tokens)"),
        (400, "prompt is too long: 31000 tokens > 30000 maximum"),
        (413, "Payload Too Large"),
    ] {
        let (mut script, refused) = (Vec::from_iter(steps(40, 5000)).into_iter(), Trace::default());
        let seen = refused.clone();
        let model = Model::answering(move |request| match request.raw.len() {
            90_000.. => {
                seen.note("refused");
                Reply::error(status, words)
            }
            _ if asks_for_summary(request) => notes(),
            _ => script.next().unwrap_or_else(|| Reply::saying("DONE")),
        });
        assert_eq!(project().run(&model, &["go"]).succeeds().stdout, "DONE\n");
        assert!((1..=8).contains(&refused.all().len()), "{words}: {}", refused.all().len());
        assert_has(&checkpoint(&model.last()), "NOTES");
    }
}

#[test]
fn a_message_that_can_never_fit_fails_and_the_session_goes_on() {
    let project = windowed(8192);
    let model = Model::answering(|request| match request.raw.len() {
        30_000.. => Reply::error(400, "prompt is too long"),
        _ => Reply::saying("DONE"),
    });
    project.run(&model, &[&"word ".repeat(20_000)]).fails_with("shorten the message");
    assert_eq!(model.requests().len(), 1);
    project.run(&model, &["--session-id", &project.session_id(), "never mind"]).succeeds();
}

#[tokio::test]
async fn a_host_can_ask_for_compaction() {
    let (project, model) = (project(), summarising(steps(3, 10_000), notes));
    let (live, never) = (Live::start(&project, &model).await, CancellationToken::new());
    let compaction = live.service::<dyn Compaction>().await;
    assert!(!compaction.compact(&live.agent, &never).await.unwrap());
    live.turn("one").await;
    assert!(compaction.compact(&live.agent, &never).await.unwrap());
    live.turn("two").await;
    assert_has(&checkpoint(&model.last()), "NOTES");
    assert!(model.last().results().is_empty());
}

#[test]
fn a_skill_in_use_outlasts_pruning_and_a_summary() {
    for (filler, count, bytes) in [(0, 40, 3000), (1500, 8, 20_000)] {
        let project = windowed(40_000);
        let half = "Do it.\n".repeat(filler / 2);
        project.write(
            ".agents/skills/ship.md",
            format!("---\ndescription: Ships\n---\n{half}Tag it marzipan.\n{half}"),
        );
        let load = testkit::tool("skill", serde_json::json!({ "name": "ship" }));
        let model =
            summarising([load].into_iter().chain(steps(count, bytes)), notes).with_window(40_000);
        project.run(&model, &["go"]).succeeds();
        assert!(!summaries(&model).is_empty() || !project.logged("compaction/prune").is_empty());
        assert_has(&model.last().raw, "Tag it marzipan.");
    }
}
