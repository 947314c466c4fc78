//! Goals, plan mode, questions and schedules.

use std::sync::Arc;

use seam_question::Asked;
use serde_json::json;
use testkit::{Model, Outcome, Reply, bash, tool, wait_until};

use crate::live::Live;
use crate::{assert_has, project};

fn update(revision: u32, action: &str) -> Reply {
    tool(
        "update_goal",
        json!({ "goal_id": "goal-1", "revision": revision, "action": action, "blocked_reason": "no access" }),
    )
}

#[test]
fn a_checked_goal_completes_only_when_its_command_passes() {
    let script = [
        Reply::saying("done, honestly"),
        update(1, "complete"),
        update(1, "pause"),
        bash("touch ready"),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.run(&model, &["--until", "ls ready", "make it ready"]).succeeds();
    assert_has(&model.requests()[1].raw, "The check `ls ready` fails");
    assert_has(&model.last().results()[0], "fails (exit code: 2)");
    assert_has(&model.last().results()[1], "only the user");
    assert_eq!(project.logged("goal/change").last().unwrap()["goal"]["phase"], "complete");
}

#[test]
fn an_unmet_goal_ends_at_its_round_limit_or_when_blocked_and_fails() {
    let (project, model) = (project(), Model::scripted([]));
    project.patch("- {id: goal, config: {defaultMaxGoalRounds: 3}}");
    project.run(&model, &["--until", "false", "go"]).fails_with("its 3 rounds are used up");
    assert_eq!(model.requests().len(), 4);
    project.run(&model, &["--continue", "something else"]).succeeds();
    project
        .run(&Model::scripted([update(1, "blocked")]), &["--until", "false", "go"])
        .fails_with("no access");
}

#[test]
fn the_models_own_goal_goes_on_until_it_says_so() {
    let script = [
        tool("create_goal", json!({ "objective": "count" })),
        Reply::saying("one"),
        update(7, "complete"),
        update(1, "complete"),
    ];
    let (project, model) = (project(), Model::scripted(script));
    project.run(&model, &["go"]).succeeds();
    assert_has(&model.requests()[2].raw, "round 1 of 256): count");
    assert_has(&model.last().results()[1], "at revision 1");
    assert_eq!(model.requests().len(), 5);
}

#[tokio::test]
async fn plan_mode_changes_nothing_until_the_user_approves_and_keeps_the_prefix() {
    let write = || tool("write", json!({ "file_path": "a", "content": "x" }));
    let plan = |text: &str| tool("exit_plan_mode", json!({ "plan": text }));
    let question = json!({ "questions": [{ "id": "q", "question": "Which?", "options": [{ "label": "Approve" }] }] });
    let script = [
        plan("# Early"),
        Reply::saying("hello"),
        write(),
        bash("ls; touch b"),
        tool(
            "bash",
            json!({ "description": "d", "command": "touch c", "sandbox_permissions": "workspace-write", "justification": "x" }),
        ),
        plan("# Bad"),
        write(),
        plan("# Good"),
        write(),
        tool("ask_user_question", question),
    ];
    let (project, model) = (project(), Model::scripted(script));
    let live = Live::start(project.patch("- {id: tool-ask-user, disabled: false}"), &model).await;
    let user = |asked: Arc<Asked>| async move {
        let id = asked.questions[0].id.clone();
        Ok(Some(vec![match asked.questions[0].detail.as_deref() {
            Some("# Bad") => seam_question::UserAnswer {
                id,
                custom: Some("add tests".into()),
                ..Default::default()
            },
            _ => seam_question::UserAnswer { id, selected: vec!["Approve".into()], custom: None },
        }]))
    };
    live.agent.ctx().on_serial(user).unwrap();
    live.turn("hi").await;
    seam_commands::run(&live.agent, "/plan", &Default::default()).await.unwrap();
    live.turn("go").await;
    live.booted.kernel.shutdown().await;

    let expected = [
        "not the one in plan mode",
        "allows no changes",
        "read-only mode",
        "allows no changes",
        "They say: add tests",
        "allows no changes",
        "approves",
        "Created",
        r#""selected":["Approve"]"#,
    ];
    model.last().results().iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
    assert_eq!(["a", "b", "c"].map(|name| project.work.join(name).exists()), [true, false, false]);
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn with_nobody_to_approve_a_plan_stays_a_plan_across_a_resume() {
    let project = project();
    let model = Model::scripted([
        tool("exit_plan_mode", json!({ "plan": "# P" })),
        Reply::saying("the plan"),
        bash("touch a"),
    ]);
    project.run(&model, &["/plan", "tidy up"]).succeeds();
    project.run(&model, &["--continue", "go"]).succeeds();
    assert_has(&model.last().results()[0], "nobody is available");
    assert!(!project.work.join("a").exists());
}

#[test]
fn a_schedule_outlives_its_host_and_fires_once() {
    let project = project();
    let create = |title: &str, key: &str, seconds: u32| {
        tool("schedule_create", json!({ "title": title, "prompt": "wake up", key: seconds }))
    };
    project.patch("- insert: [{name: '@deepseek-ai/dsh-tool-schedule', id: tool-schedule}]");
    let script = [
        create("gone", "every_seconds", 3600),
        tool("schedule_delete", json!({ "id": "schedule-1" })),
        create("soon", "after_seconds", 3),
    ];
    project.finish(script);
    let model = Model::scripted([]);
    let mut serve = project.dsh(&["schedule", "serve"]);
    serve.env("DEEPSEEK_BASE_URL", model.url()).env("DEEPSEEK_API_KEY", testkit::API_KEY);
    let mut server = serve.spawn().unwrap();
    wait_until(|| project.logged("turn/end").len() == 2);
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(Outcome::of(&mut project.dsh(&["schedule", "list"])).succeeds().stdout.trim(), "");
    project.run(&model, &["--continue", "anything else?"]).succeeds();
    assert_eq!(model.last().raw.matches("Scheduled prompt").count(), 1);
}
