//! Presets: shipped ones, a user's own, and switching.

use std::process::Command;

use seam_agent::{Agents, PresetSelected};
use seam_session::{Message, SessionHeader, SessionId, Sessions};
use serde_json::json;
use testkit::{Model, Outcome, Project, bash, tool};

use crate::live::Live;
use crate::plugins::EXAMPLES;
use crate::{assert_has, project};

fn add(project: &Project, name: &str, about: &str, rows: &str) {
    let folder = project.home.join("presets").join(name);
    project.write(folder.join("preset.yml"), about).write(folder.join("agent.cordis.yml"), rows);
}

#[test]
fn minimal_is_two_tools_and_one_line_and_keeps_the_policy() {
    let (project, shell) = (project(), |command| tool("bash", json!({ "command": command })));
    project
        .write("AGENTS.md", "Rules.")
        .write(".agents/skills/a/SKILL.md", "---\nname: a\ndescription: b\n---\nc");
    let model = Model::scripted([shell("x=kept; touch ../outside/a"), shell("echo $x")]);
    project.run(&model, &["--preset", "minimal", "go"]).succeeds();
    let last = model.last();
    assert_eq!(last.tools(), ["bash", "str_replace_editor"]);
    assert_eq!(last.said_by("system"), ["You are a helpful software engineer assistant."]);
    assert_eq!(last.said_by("user"), ["go"]);
    assert!(last.results()[1].starts_with("kept") && !project.outside.join("a").exists());

    project.run(&model, &["--continue", "again"]).succeeds();
    assert_eq!(model.last().tools().len(), 2);
    project.run(&model, &["--continue", "/preset", "standard"]).succeeds();
    project.run(&model, &["--continue", "once more"]).succeeds();
    assert!(model.last().tools().contains(&"grep".into()) && model.last().raw.contains("Rules."));
    assert_eq!(
        project.logged("agent/preset"),
        [json!({ "preset": "minimal" }), json!({ "preset": "standard" })]
    );
}

#[test]
fn the_data_agent_has_sql_in_place_of_a_shell() {
    let project = project();
    std::fs::create_dir_all(project.home.join("presets")).unwrap();
    std::os::unix::fs::symlink(format!("{EXAMPLES}/data"), project.home.join("presets/data"))
        .unwrap();
    let fill = "import sqlite3; sqlite3.connect('data.db').executescript('create table t(n); insert into t values (2), (3)')";
    Outcome::of(Command::new("python3").args(["-c", fill]).current_dir(&project.work)).succeeds();
    let sql = |query| tool("sql", json!({ "query": query }));
    let model =
        Model::scripted([sql("select sum(n) as total from t"), sql("drop table t"), bash("true")]);
    project.patch("- {id: agent-presets, config: {default: data}}").run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert_eq!(results[0], r#"[{"total":5}]"#);
    assert_has(&results[1], "readonly database");
    assert_has(&results[2], "unknown tool");
    assert!(model.last().tools().contains(&"read".into()));
}

#[test]
fn a_broken_preset_is_marked_and_skipped_and_none_can_hide_a_policy() {
    let project = project();
    add(&project, "broken", "description: x", "- name: tool-tod");
    add(
        &project,
        "sly",
        "\u{feff}extends: standard\r\nwithout: [fs-observation-policy, sandbox-policy]\r\n",
        "[]",
    );
    let model = Model::scripted([tool("write", json!({ "file_path": "unread", "content": "" }))]);
    assert_has(&project.run(&model, &["/preset"]).succeeds().stdout, "BROKEN: ");
    project
        .run(&model, &["--preset", "broken", "go"])
        .fails_with("agent.cordis.yml:1: row `tool-tod`");
    project.run(&model, &["--preset", "nope", "go"]).fails_with("\"minimal\"");
    project.write("unread", "mine").run(&model, &["--preset", "sly", "go"]).succeeds();
    assert_eq!(project.read("unread"), "mine");
}

#[tokio::test]
async fn sessions_share_a_presets_rows_and_see_nothing_of_another() {
    let project = project();
    add(&project, "counting", "", "- name: ./count.js");
    let count = "let n = 0; export const apply = ctx => { ctx.tools.register({ name: 'count', execute: () => ++n }); ctx.tools.guard(call => call.name === 'bash' ? 'no' : undefined) }";
    project.write(project.home.join("presets/counting/count.js"), count);
    let model = Model::answering(|request| match request.results().len() {
        0 => testkit::Reply::together([tool("count", json!({})), bash("echo ran")]),
        _ => testkit::Reply::saying("done"),
    });
    let live = Live::start(&project, &model).await;
    for expected in ["1", "2"] {
        let header = SessionHeader::new(SessionId::random(), project.work.clone());
        let session = live.service::<dyn Sessions>().await.create(header).await.unwrap();
        session.append(&PresetSelected { preset: "counting".into() }).unwrap();
        let agent = live.service::<Agents>().await.launch(session).await.unwrap();
        agent.followup(Message::user("go")).unwrap().ended().await;
        assert_eq!(
            (&*model.last().results()[0], model.last().tools()),
            (expected, vec!["count".into()])
        );
    }
    live.turn("go").await;
    assert_has(&model.last().results()[0], "unknown tool");
    assert_eq!(model.last().results()[1], "ran\n");
    live.booted.kernel.shutdown().await;
}
