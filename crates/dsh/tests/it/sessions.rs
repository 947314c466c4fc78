//! `dsh sessions` and `dsh usage`.

use std::fs;

use serde_json::{Value, json};
use testkit::{API_KEY, Model, Outcome, Project, Reply, bash, tool};

use crate::import::{foreign_log, store};
use crate::{assert_has, project};

pub(crate) fn sessions(project: &Project, args: &[&str]) -> Outcome {
    Outcome::of(&mut project.dsh(&[&["sessions"], args].concat()))
}

#[track_caller]
pub(crate) fn json(project: &Project, args: &[&str]) -> Value {
    sessions(project, &[args, &["--json"]].concat()).succeeds().events().remove(0)
}

/// Runs one turn with `args`, and returns the session's id.
#[track_caller]
pub(crate) fn turn(
    project: &Project,
    args: &[&str],
    script: impl IntoIterator<Item = Reply>,
) -> String {
    let run = project.run(&Model::scripted(script), &[&["--json"], args].concat()).succeeds();
    run.events()[0]["sessionId"].as_str().unwrap().into()
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_list_has_titles_foreign_sessions_and_damaged_ones() {
    let project = project();
    assert_eq!(sessions(&project, &[]).succeeds().stdout, "No sessions.\n");
    store(&project, "session.v4.jsonl", foreign_log(&project).concat());
    project.write(project.home.join("session-logs/bad.jsonl"), "\u{0}\u{1}");
    let id = turn(&project, &["\n  修复 the login\nin detail"], []);
    turn(&project, &["--cwd", "../outside", "elsewhere"], []);

    let all = json(&project, &["list"]);
    assert_eq!((&all[0]["title"], &all[1]["id"]), (&json!("elsewhere"), &json!(id)));
    assert!(column(&all, "problem").as_array().unwrap().contains(&json!("its header is damaged")));
    assert_eq!(
        column(&json(&project, &["list", "--here"]), "title"),
        json!(["修复 the login", "Their title"])
    );
    let table = sessions(&project, &["list"]).succeeds().stdout;
    assert_has(&table, "[DeepSeek Harness] Their title");
    assert_has(&table, &format!("\n{}  20", &id[8..16]));
    let missing = sessions(&project, &["show", "nope", "--json"]).fails_with("not found");
    assert_eq!(missing.events()[0]["code"], "SESSION_NOT_FOUND");
}

#[test]
fn listing_reads_only_the_start_of_a_log() {
    let project = project();
    let id = turn(&project, &["short"], []);
    // A hole, which takes no room but could never be read through.
    fs::File::options().write(true).open(project.log_file()).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(json(&project, &["list"])[0]["title"], "short");
    assert_ne!(turn(&project, &["another"], []), id);
}

#[test]
fn show_prints_the_transcript_and_exactly_what_a_request_held() {
    let (project, model) = (project(), Model::scripted([bash("echo hi")]));
    project.run(&model, &["greet"]).succeeds();
    let (id, sent) = (project.session_id(), model.last());
    let text = sessions(&project, &["show", &id[8..12]]).succeeds().stdout;
    assert_has(&text, "== Turn 1 ==\n\n[User]\ngreet\n");
    assert_has(&text, "[Result: bash]\nhi\n\n[Assistant]\nDONE\n");

    let shown = json(&project, &["show", &id, "--request", "2"]);
    let texts = |role: &str| {
        let messages =
            shown["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
        messages.map(|message| message["content"][0]["text"].clone()).collect::<Value>()
    };
    assert_eq!(
        [json!([shown["system"]]), texts("user"), texts("tool"), column(&shown["tools"], "name")],
        [sent.said_by("system"), sent.said_by("user"), sent.results(), sent.tools()]
            .map(Value::from)
    );
    assert!(
        !sessions(&project, &["show", &id, "--request", "1"]).succeeds().stdout.contains("echo hi")
    );
    sessions(&project, &["show", &id, "--request", "3"]).fails_with("the last is 2");
}

#[test]
fn search_finds_words_and_chinese_and_survives_the_loss_of_its_index() {
    let project = project();
    let first =
        turn(&project, &["请修复登录页面的错误"], [bash("printf 'Café\\nparse_config OR failed'")]);
    let second = turn(&project, &["--cwd", "../outside", "录音 failed"], []);
    let found = |query: &[&str]| column(&json(&project, &[&["search"], query].concat()), "id");
    assert_eq!(found(&["登录"]), json!([first]));
    assert_eq!(found(&["录", "--here"]), json!([first]));
    assert_eq!(found(&["录音", "fail"]), json!([second]));
    assert_eq!(found(&["cafe", "\"parse_config", "OR", "*", "--limit", "1"]), json!([first]));
    assert_eq!(found(&["登页"]), json!([]));
    assert_eq!(json(&project, &["search", "页面"])[0]["snippet"], "请修复登录页面的错误");
    sessions(&project, &["search", "()"]).fails_with("a query needs a word");

    turn(&project, &["--continue", "zebra"], []);
    assert_eq!((found(&["zebra"]), found(&["登录"])), (json!([first]), json!([first])));
    project.write(project.home.join("cache/search-v1.sqlite"), "junk".repeat(999));
    assert_eq!(found(&["zebra"]), json!([first]));
    fs::remove_file(project.home.join(format!("session-logs/{first}.jsonl"))).unwrap();
    assert_eq!(found(&["zebra"]), json!([]));
}

#[test]
fn the_model_can_search_and_read_the_sessions_of_its_own_workspace() {
    let project = project();
    let own = turn(&project, &["the zebra is called Zed"], []);
    let other = turn(&project, &["--cwd", "../outside", "a private zebra"], []);
    let read = |id| tool("session_event_read", json!({ "session_id": id, "seq": 0 }));
    project.patch(crate::catalog::OPT_IN);
    let results = project.finish([
        tool("session_search", json!({ "query": "zebra" })),
        read(&own),
        read(&other),
    ]);
    assert_eq!(
        (results[0].lines().count(), results[0].starts_with(&own)),
        (1, true),
        "{results:?}"
    );
    assert_has(&results[1], "User]\nthe zebra is called Zed\n");
    assert_has(&results[2], "another workspace");
}

#[test]
fn a_fork_has_the_turns_up_to_its_cut_and_goes_its_own_way() {
    let (project, model) = (project(), Model::scripted([]));
    let id = turn(&project, &["one"], [bash("echo 1")]);
    turn(&project, &["--continue", "two"], []);
    let (file, parent) = (project.log_file(), project.read(project.log_file()));
    for (args, wanted) in [
        (&["--turn", "0"][..], &["on"][..]),
        (&["--turn", "1"], &["one", "on"]),
        (&[], &["one", "two", "on"]),
    ] {
        let fork = sessions(&project, &[&["fork", &id], args].concat()).succeeds().stdout;
        project.run(&model, &["--session-id", fork.trim(), "on"]).succeeds();
        let mut said = model.last().said_by("user");
        said.retain(|text| !text.starts_with('<'));
        assert_eq!(said, wanted);
    }
    assert_eq!(project.read(file), parent);
    sessions(&project, &["fork", &id, "--turn", "3"]).fails_with("choose one from 0 to 2");
    assert_eq!(sessions(&project, &["verify"]).succeeds().stdout, "4 of 4 session(s) are sound.\n");
}

#[test]
fn an_export_masks_secrets_and_keeps_markup_as_text() {
    let (project, markup) = (project(), "<script>alert(1)</script>\n```\n# x");
    project.write(project.home.join(".env"), "DEEPSEEK_API_KEY=from-the-env-file");
    let task = format!("{} hunter2-hunter2 from-the-env-file {API_KEY}", "<b>".repeat(24));
    let id = turn(&project, &[&task], [Reply::saying(markup)]);
    let export = |args: &[&str]| {
        Outcome::of(
            project
                .dsh(&[&["sessions", "export", &id], args].concat())
                .env("MY_TOKEN", "hunter2-hunter2"),
        )
        .succeeds()
        .stdout
    };
    let markdown = export(&[]);
    assert_has(&markdown, &format!("````\n{markup}\n````"));
    assert!(markdown.starts_with(r"# \<b\>"));
    export(&["--output", "page.html"]);
    let page = project.read("page.html");
    assert_has(&page, "&lt;script&gt;alert(1)");
    assert!(!page.contains("<script") && !page.contains("<b>"));
    for document in [markdown, page] {
        assert_has(&document, "[masked] [masked] [masked]");
        assert!(!document.contains("hunter"));
    }
}

#[test]
fn verify_names_each_loss_and_broken_invariant() {
    let project = project();
    let id = turn(&project, &["go"], [bash("true")]);
    let log = project.read(project.log_file());
    project.write(project.log_file(), log.replace(r#"{"type":"tool/result""#, "junk"));
    let findings = sessions(&project, &["verify", &id]).fails_with("UNSOUND").stdout;
    for part in ["of the log is damaged", "invariant seam-session/well-formed", "do not pair"] {
        assert_has(&findings, part);
    }
}

#[test]
fn usage_counts_each_request_once_and_never_guesses_a_price() {
    let project = project();
    project.patch("- {id: cost-meter, config: {prices: {deepseek-official/priced: {input: 1000, cacheRead: 0, output: 0}}}}");
    let id = turn(
        &project,
        &["--model", "priced", "one"],
        [tool("read", json!({ "file_path": "missing" }))],
    );
    sessions(&project, &["fork", &id]).succeeds();
    turn(&project, &["--cwd", "../outside", "--model", "other", "two"], []);
    project
        .run(&Model::scripted([Reply::error(401, "no")]), &["--model", "other", "three"])
        .fails_with("AUTH");

    let usage =
        |args: &[&str]| Outcome::of(&mut project.dsh(&[&["usage"], args].concat())).succeeds();
    let report = usage(&["--json"]).events().remove(0);
    let pick = |totals: &Value, keys: &[&str]| {
        keys.iter().map(|key| totals[key].clone()).collect::<Value>()
    };
    let keys = [
        "turns",
        "requests",
        "inputTokens",
        "cachedTokens",
        "outputTokens",
        "failedTurns",
        "failedCalls",
        "usd",
    ];
    assert_eq!(pick(&report["total"], &keys), json!([3, 3, 60, 300, 30, 1, 1, null]));
    assert_eq!(
        pick(&report["model"]["deepseek-official/priced"], &keys),
        json!([1, 2, 40, 200, 20, 0, 1, 0.04])
    );
    assert_eq!(report["project"][project.outside.to_str().unwrap()]["requests"], 1);
    assert_has(&usage(&["--by", "model"]).stdout, "$0.0400 + unknown");
    assert_eq!(usage(&["--since", "9000-01-01", "--json"]).events()[0]["day"], json!({}));

    turn(&project, &["--session-id", &id, "more"], []);
    assert_eq!(usage(&["--json"]).events()[0]["total"]["requests"], 4);
    sessions(&project, &["delete", &id]).succeeds();
    assert_eq!(usage(&["--json"]).events()[0]["total"]["requests"], 1);
    project.write(project.home.join("cache/usage-v1.json"), "{junk");
    assert_eq!(usage(&["--json"]).events()[0]["total"]["requests"], 1);
}
