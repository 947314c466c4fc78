//! Questions, answers and rules, through a host that answers from a script.

use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use seam_approval::{Action, Answer, ApprovalPrompt, ApprovalRequest, Span};
use seam_sandbox::Permissions;
use seam_session::TurnEndReason;
use seam_tools::{Objection, Tools};
use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, bash, tool};

use crate::live::Live;
use crate::{assert_has, project};

const SAVED_V1: &str = include_str!("../fixtures/approvals-v1.yaml");
const FULL: &str = "danger-full-access";
const NO: Answer = Answer::Reject(None);

/// A UI that gives its answers in turn, and then rejects. Both directions pass through JSON.
struct Host {
    live: Live,
    model: Model,
    asked: Arc<Mutex<Vec<ApprovalPrompt>>>,
}

impl Host {
    async fn start(
        project: &Project,
        script: impl IntoIterator<Item = Reply>,
        answers: impl IntoIterator<Item = Answer>,
    ) -> Self {
        let (model, asked) =
            (Model::scripted(script), Arc::<Mutex<Vec<ApprovalPrompt>>>::default());
        let (live, seen) = (Live::start(project, &model).await, asked.clone());
        let answers: Vec<_> = answers.into_iter().map(|answer| json!(answer)).collect();
        let answer = move |request: Arc<ApprovalRequest>| {
            let mut seen = seen.lock().unwrap();
            let answer = answers
                .get(seen.len())
                .map_or(NO, |answer| serde_json::from_value(answer.clone()).unwrap());
            seen.push(serde_json::from_value(json!(request.question)).unwrap());
            async { Ok(Some(answer)) }
        };
        live.ctx().on_serial(answer).unwrap();
        Self { live, model, asked }
    }

    async fn set(&self, preset: &str) {
        self.live
            .service::<dyn Permissions>()
            .await
            .apply(self.live.agent.session(), preset)
            .unwrap();
    }

    /// Runs a last turn. Returns all the questions, and all the results that the model saw.
    async fn finish(self) -> (Vec<ApprovalPrompt>, Vec<String>) {
        assert_eq!(self.live.turn("go").await, TurnEndReason::Completed);
        self.live.booted.kernel.shutdown().await;
        (self.asked.lock().unwrap().clone(), self.model.last().results())
    }
}

fn wider(mode: &str, mut reply: Reply) -> Reply {
    let mut arguments: Value = serde_json::from_str(&reply.calls[0].arguments).unwrap();
    (arguments["sandbox_permissions"], arguments["justification"]) = (mode.into(), "needed".into());
    reply.calls[0].arguments = arguments.to_string();
    reply
}

fn unconfined(command: &str) -> Reply {
    wider(FULL, bash(command))
}

fn read(path: &str) -> Reply {
    tool("read", json!({ "file_path": path }))
}

fn write(path: &str) -> Reply {
    tool("write", json!({ "file_path": path, "content": "new\n" }))
}

fn with_rules(rules: Value) -> Project {
    let project = project();
    project.patch(&format!("- {{id: approval, merge: {{rules: {rules}}}}}\n- {{id: repeat-tool-reminder, disabled: true}}"));
    project
}

fn outcomes(project: &Project, event: &str) -> Vec<Value> {
    project.logged(event).into_iter().map(|mut data| data["outcome"].take()).collect()
}

/// Runs the calls in the binary, which has nobody to ask, and expects each to `run`, `ask` or be
/// denied.
#[track_caller]
fn assert_fates<const N: usize>(project: &Project, flags: &[&str], cases: [(Reply, &str); N]) {
    let model = Model::scripted([Reply::together(cases.iter().map(|(call, _)| call.clone()))]);
    project.run(&model, &[flags, &["go"]].concat()).succeeds();
    let results = model.last().results();
    assert_eq!(results.len(), N);
    for ((call, expected), result) in cases.iter().zip(results) {
        let fate = match () {
            () if result.starts_with("Error: this call needs approval") => "ask",
            () if result.starts_with("Error: the user's rule") => "deny",
            () => "run",
        };
        assert_eq!(fate, *expected, "{}: {result}", call.calls[0].arguments);
    }
}

#[tokio::test]
async fn one_call_is_widened_and_a_rejection_reaches_the_model() {
    let (project, command) = (project(), "touch ../outside/a");
    let script =
        [bash(command), unconfined(command), bash("touch ../outside/b"), unconfined(command)];
    let answers = [Answer::Allow(Span::Once), Answer::Reject(Some(" use ./tmp\n".into()))];
    let (asked, results) = Host::start(&project, script, answers).await.finish().await;
    assert_eq!(["a", "b"].map(|name| project.outside.join(name).exists()), [true, false]);
    assert_has(&results[0], "[sandbox: file access denied");
    assert!(
        results[3].ends_with("did not run: the user rejected it, saying: use ./tmp"),
        "{}",
        results[3]
    );
    let mut shown = json!(asked[0]);
    shown
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["callId", "arguments", "declared"].contains(&key.as_str()));
    assert_eq!(
        shown,
        json!({
            "tool": "bash",
            "action": { "kind": "run", "command": command, "cwd": project.work },
            "diff": null,
            "reason": "danger-full-access: needed",
            "sandbox": FULL,
            "choices": ["once", "session", "always"],
            "rules": ["bash(touch ../outside/a)"],
        })
    );
    assert_eq!(outcomes(&project, "approval/decided"), ["allowed-once", "rejected"]);
    assert_eq!(project.logged("approval/decided")[1]["reason"], "use ./tmp");
}

#[tokio::test]
async fn a_write_is_shown_as_a_diff_of_the_real_file_and_showing_is_no_reading() {
    let project = with_rules(json!({ "write": "ask" }));
    project.write("a.txt", "one\r\ntwo\r\n").write("unread", "private\n");
    symlink("a.txt", project.work.join("link")).unwrap();
    let edit =
        |old| tool("edit", json!({ "file_path": "link", "old_string": old, "new_string": "2" }));
    let script = [read("link"), edit("two"), write("b.txt"), edit("absent"), write("unread")];
    let answers = [Answer::Allow(Span::Once), NO, NO, Answer::Allow(Span::Once)];
    let (asked, _) = Host::start(&project, script, answers).await.finish().await;
    assert_eq!(asked[0].action, Action::Write { path: project.work.join("a.txt") });
    assert!(asked[0].diff.as_ref().unwrap().ends_with("@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n"));
    assert_eq!(
        asked[1].diff,
        Some(format!("--- /dev/null\n+++ {}/b.txt\n@@ -0,0 +1 @@\n+new\n", project.work.display()))
    );
    assert_eq!(asked[2].diff, None);
    assert_eq!(
        ["a.txt", "b.txt", "unread"].map(|name| project.read(name)),
        ["one\r\n2\r\n", "", "private\n"]
    );
    assert!(!project.read(project.log_file()).contains("private"));
}

#[tokio::test]
async fn a_consent_for_the_session_covers_that_command_until_the_mode_is_set_or_the_run_ends() {
    let (project, command) = (project(), "echo 'a *' | tee -a ../outside/log");
    let again = || unconfined(command);
    let script = [
        again(),
        again(),
        unconfined("echo 'a b' | tee -a ../outside/log"),
        Reply::saying("ok"),
        again(),
        again(),
    ];
    let yes = Answer::Allow(Span::Session);
    let host = Host::start(&project, script, [yes.clone(), NO, yes]).await;
    host.live.turn("one").await;
    host.set("workspace-write").await;
    let (asked, _) = host.finish().await;
    assert_eq!(asked[1].rules, ["bash(echo 'a b')"]);
    assert_eq!((asked.len(), project.read("../outside/log")), (3, "a *\n".repeat(4)));
    assert_eq!(outcomes(&project, "approval/ruled"), ["allowed"; 2]);

    let model = Model::scripted([again()]);
    project.run(&model, &["--continue", "go"]).succeeds();
    assert_has(model.last().results().last().unwrap(), "nobody is available");
    assert!(!project.home.join("approvals.yaml").exists());
}

#[tokio::test]
async fn a_saved_consent_holds_in_later_runs_of_that_workspace() {
    let (project, call) = (project(), || unconfined("touch ../outside/a"));
    Host::start(&project, [call()], [Answer::Allow(Span::Always)]).await.finish().await;
    let (file, saved) = (
        project.home.join("approvals.yaml"),
        SAVED_V1.replace("WORKSPACE", project.work.to_str().unwrap()),
    );
    assert_eq!(
        (project.read(&file), outcomes(&project, "approval/decided")),
        (saved.clone(), vec![json!("allowed-always")])
    );

    std::fs::remove_file(project.outside.join("a")).unwrap();
    project
        .write(&file, format!("\u{feff}# mine\r\n{}", saved.replace('\n', "\r\n")))
        .write("../other/f", "");
    assert_fates(&project, &["--cwd", "../other"], [(call(), "ask")]);
    assert_fates(&project, &["--permission", "read-only"], [(call(), "ask")]);
    assert_fates(
        &project,
        &[],
        [(call(), "run"), (unconfined("touch ../outside/a ../outside/b"), "ask")],
    );
    assert!(project.outside.join("a").exists());
    project.patch("- {id: approval, merge: {rules: {bash(touch *): deny}}}");
    assert_fates(&project, &[], [(call(), "deny")]);
}

#[tokio::test]
async fn a_damaged_file_of_saved_consents_grants_nothing_and_is_kept() {
    let (project, call) = (project(), || unconfined("true"));
    let file = project.home.join("approvals.yaml");
    let host = Host::start(
        project.write(&file, "version: ["),
        [call(), call()],
        [Answer::Allow(Span::Always)],
    )
    .await;
    assert_eq!(host.finish().await.0.len(), 1);
    assert_eq!(
        (&*project.read(&file), outcomes(&project, "approval/decided")),
        ("version: [", vec![json!("allowed-for-session")])
    );
    assert_has(
        &project.run(&Model::scripted([call()]), &["go"]).stderr,
        "approvals.yaml is passed over",
    );
}

#[tokio::test]
async fn what_no_rule_can_name_or_a_plugin_objects_to_is_allowed_only_once() {
    let project = with_rules(json!({ "bash(echo *)": FULL }));
    let commands = ["ls $HOME", "cat <<E\nx\nE", "echo guarded", "echo guarded"];
    let host =
        Host::start(&project, commands.map(unconfined), vec![Answer::Allow(Span::Always); 4]).await;
    let guard = |call: &seam_tools::Call| {
        (call.arguments["command"] == "echo guarded").then(|| Objection::Ask("mine".into()))
    };
    host.live.service::<Tools>().await.guard(host.live.ctx(), guard).unwrap();
    let (asked, _) = host.finish().await;
    assert!(asked.iter().all(|question| question.choices == [Span::Once]));
    assert_eq!(asked[3].reason, "danger-full-access: needed; mine");
    assert_eq!(outcomes(&project, "approval/decided"), ["allowed-once"; 4]);
}

#[tokio::test]
async fn a_cancel_or_a_stricter_mode_during_the_wait_stops_the_call() {
    let project = with_rules(json!({ "bash": "ask" }));
    let model = Model::scripted([wider("workspace-write", bash("touch a")), bash("touch b")]);
    let live = Live::start(&project, &model).await;
    let permissions = live.service::<dyn Permissions>().await;
    let answer = move |request: Arc<ApprovalRequest>| {
        permissions.apply(request.agent.session(), "read-only").unwrap();
        async move {
            if request.question.arguments["command"] == "touch b" {
                request.agent.cancel("test").unwrap();
                std::future::pending::<()>().await;
            }
            Ok(Some(Answer::Allow(Span::Once)))
        }
    };
    live.ctx().on_serial(answer).unwrap();
    assert!(matches!(live.turn("go").await, TurnEndReason::Aborted { .. }));
    live.booted.kernel.shutdown().await;
    assert_has(&model.last().results()[0], "the policy changed");
    assert_eq!(outcomes(&project, "approval/decided"), ["allowed-once", "cancelled"]);
    assert!(!project.work.join("a").exists() && !project.work.join("b").exists());
}

#[tokio::test]
async fn a_change_of_mode_is_told_once_and_keeps_the_prefix() {
    let (project, turn) = (project(), |name| [write(name), Reply::saying("ok")]);
    let host = Host::start(&project, [turn("a"), turn("b"), turn("c")].concat(), []).await;
    for preset in ["workspace-write", "read-only", "workspace-write"] {
        host.set(preset).await;
        host.live.turn("go").await;
    }
    assert!(host.model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
    assert_eq!(["a", "b", "c"].map(|name| project.work.join(name).exists()), [true, false, true]);
    let told = host.model.last().said_by("user");
    let modes: Vec<_> = told
        .iter()
        .filter_map(|text| text.split_once("sandbox mode to ")?.1.split('.').next())
        .collect();
    assert_eq!(modes, ["read-only", "workspace-write"]);
}

#[test]
fn each_part_of_a_command_is_judged_alone() {
    let project = with_rules(
        json!({ "bash": "ask", "bash(git *)": "allow", "bash(grep *)": "allow", "bash(git push *)": "deny" }),
    );
    let runs = [
        "git log && git status",
        "git log 2>&1 | grep 'a && touch x'",
        "timeout 5 git log",
        "sh -c 'git log'",
    ];
    let asks = [
        "git log && touch x",
        "git log $(touch x)",
        "git log `touch x`",
        "git log > x",
        "PAGER=x git log",
        "env touch x",
        "git log; touch x '",
        "./git log",
        "git $verb",
        "git -C . push",
        "git log | sh",
        "# nothing",
    ];
    let denied = [
        "git log || git 'push'",
        "env git push",
        "/usr/bin/git push",
        "xargs git push",
        "grep a <(eval git push)",
    ];
    assert_fates(&project, &[], runs.map(|command| (bash(command), "run")));
    assert_eq!(
        project.logged("approval/ruled")[1]["rules"],
        json!(["bash(git *)", "bash(grep *)"])
    );
    assert_fates(&project, &[], asks.map(|command| (bash(command), "ask")));
    assert_fates(&project, &[], denied.map(|command| (bash(command), "deny")));
    assert!(!project.work.join("x").exists());
}

#[test]
fn only_a_rule_that_names_a_mode_answers_the_sandbox() {
    let project = with_rules(
        json!({ "bash(git *)": FULL, "bash(grep *)": FULL, "bash(ls *)": "allow", "write(docs)": "workspace-write" }),
    );
    let cases = [
        (unconfined("git log && touch ../outside/x"), "ask"),
        (unconfined("git log | grep a"), "run"),
        (unconfined("git init -q ../outside/asked"), "run"),
        (bash("git init -q ../outside/unasked"), "run"),
        (unconfined("ls"), "ask"),
        (wider(FULL, write("docs/a")), "ask"),
    ];
    assert_fates(&project, &[], cases);
    assert_eq!(
        ["x", "asked", "unasked"].map(|name| project.outside.join(name).exists()),
        [false, true, false]
    );
    let cases = [
        (wider("workspace-write", write("docs/a")), "run"),
        (wider("workspace-write", write("b")), "ask"),
        (unconfined("git log"), "ask"),
    ];
    assert_fates(&project, &["--permission", "read-only"], cases);
    assert_eq!(project.read("docs/a"), "new\n");
}

#[test]
fn a_path_is_judged_by_where_it_leads() {
    let project = with_rules(json!({
        "read(.env)": "deny", "read(~/private/**)": "ask", "Edit(./gen/*.rs)": "deny", "write(notes/)": FULL, "todo_*": "deny",
    }));
    project
        .write("app/.env", "SECRET")
        .write("gen/a.rs", "")
        .write("notes/old", "")
        .write("../outside/f", "");
    for (target, link) in [
        ("app/.env", "alias"),
        ("gen", "made"),
        ("../../outside/f", "notes/door"),
        ("../../outside/none", "notes/trap"),
    ] {
        symlink(target, project.work.join(link)).unwrap();
    }
    let cases = [
        (read("app/.env"), "deny"),
        (read("alias"), "deny"),
        (tool("read_image", json!({ "file_path": "gen/../app/.env" })), "deny"),
        (write("app/.env"), "deny"),
        (bash("wc < alias"), "deny"),
        (tool("grep", json!({ "pattern": "a", "path": project.user_home.join("private") })), "ask"),
        (read("gen/a.rs"), "run"),
        (write("absent/../made/b.rs"), "deny"),
        (write("app/gen/b.rs"), "run"),
        (bash("echo > gen/c.rs"), "deny"),
        (bash("cd gen; echo > c.rs"), "ask"),
        (wider(FULL, write("notes/old")), "run"),
        (wider(FULL, write("notes/door")), "ask"),
        (wider(FULL, write("notes/trap")), "ask"),
        (tool("todo_write", json!({ "todos": [] })), "deny"),
    ];
    assert_fates(&project, &[], cases);
    assert!(!project.read(project.log_file()).contains("SECRET"));
}

#[test]
fn rules_hold_under_full_access_and_each_decision_is_logged() {
    let project = with_rules(json!({ "bash(rm *)": "deny", "bash(mv *)": "ask" }));
    let cases = [(bash("rm a"), "deny"), (bash("mv a b"), "ask"), (bash("ls"), "run")];
    assert_fates(project.write("a", "mine"), &["--permission", FULL], cases);
    assert_eq!(project.read("a"), "mine");
    let (ruled, asked) = (project.logged("approval/ruled"), project.logged("approval/asked"));
    assert_eq!(
        [&ruled[0]["outcome"], &ruled[0]["rules"][0], &asked[0]["reason"]],
        ["rejected", "bash(rm *)", "the rule `bash(mv *)` asks"]
    );
    assert_eq!((ruled.len(), outcomes(&project, "approval/decided")), (1, vec![json!("rejected")]));
}

#[test]
fn config_set_adds_a_rule_and_refuses_a_bad_one() {
    let project = project();
    let set = |rules: Value| {
        Outcome::of(&mut project.dsh(&["config", "set", "approval.rules", &rules.to_string()]))
    };
    set(json!({ "read(.env)": "deny" })).succeeds();
    set(json!({ "bash(rm *)": "deny" })).succeeds();
    for (rule, words) in [
        ("git push", "write it as TOOL"),
        ("grep(x)", "write it as TOOL"),
        ("bash(a && b)", "its own rule"),
        ("bash(rm $x)", "only wildcard"),
        ("bash(git:*)", "end it with ` *`"),
        ("read(../x)", "has no `..`"),
        ("write([a)", "unclosed"),
        ("", "1 to 1000 bytes"),
    ] {
        set(json!({ rule: "deny" })).fails_with(words);
    }
    set(json!({ "bash": "never" })).fails_with("`deny`");
    assert_fates(&project, &[], [(read(".env"), "deny"), (bash("rm x"), "deny")]);
}

#[test]
fn the_rules_hold_for_every_tool_that_runs_commands_or_changes_files() {
    let project = project();
    project.patch(
        "- {id: approval, merge: {rules: {bash(rm *): deny, write(gen): deny}}}\n\
         - {id: tool-bash, disabled: true}\n\
         - insert: [{name: tool-bash-persistent}, {name: tool-str-replace-editor}, {name: terminal}, {name: tool-terminal}]",
    );
    let editor = |verb| {
        tool("str_replace_editor", json!({ "command": verb, "path": "gen/a", "file_text": "" }))
    };
    let cases = [
        (bash("rm a"), "deny"),
        (bash("cd gen"), "run"),
        (bash("echo > a"), "ask"),
        (tool("terminal_send", json!({ "sessionId": "pty-1", "text": "rm a" })), "deny"),
        (editor("view"), "run"),
        (editor("create"), "deny"),
    ];
    assert_fates(project.write("gen/b", ""), &[], cases);
}
