//! MCP servers, over stdio and HTTP.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use seam_agent::Agents;
use seam_mcp::{Mcp, Standing};
use seam_session::{Message, SessionHeader, SessionId, Sessions};
use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, bash, tool, wait_until};

use crate::live::{Live, Trace};
use crate::{assert_has, is_running, project};

pub(crate) const SERVER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp_server.py");
pub(crate) const PATIENT: &str = "- {id: mcp, merge: {startupWaitMs: 60000}}\n";

fn stdio() -> Value {
    json!({ "command": "python3", "args": [SERVER, "stdio"] })
}

/// Adds the server `s` in a row of the original's, followed by `more` of the patch.
fn serve<'a>(project: &'a Project, mut config: Value, more: &str) -> &'a Project {
    config["serverName"] = "s".into();
    let row = json!({ "id": "mcp-s", "name": "@deepseek-ai/dsh-mcp-client", "config": config });
    project.patch(&format!("{PATIENT}- insert: [{row}]\n{more}"))
}

/// The server over HTTP. It ends when its input is closed.
struct Remote {
    process: Child,
    origin: String,
}

impl Remote {
    fn start(project: &Project, mode: &str) -> Self {
        let mut command = Command::new("python3");
        command.args([SERVER, mode]).current_dir(&project.work);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let origin = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { process, origin: origin.unwrap().unwrap() }
    }

    fn config(&self) -> Value {
        json!({ "transport": "streamable-http", "url": format!("{}/mcp", self.origin) })
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}

fn call(name: &str) -> Reply {
    tool(&format!("mcp__s__{name}"), json!({}))
}

fn dsh(project: &Project, args: &[&str]) -> Outcome {
    Outcome::of(&mut project.dsh(args))
}

fn heard(project: &Project, method: &str) -> usize {
    project.read("heard.txt").lines().filter(|line| *line == method).count()
}

fn mcp_tools(model: &Model) -> Vec<String> {
    model.last().tools().into_iter().filter(|name| name.contains("mcp")).collect()
}

#[test]
fn tools_and_resources_work_over_both_transports() {
    let project = project();
    let remote = Remote::start(&project, "http");
    for config in [stdio(), remote.config()] {
        let results = serve(&project, config, "").finish([
            tool("mcp__s__echo", json!({ "text": "好" })),
            call("fail"),
            tool("list_mcp_resources", json!({ "server": "s" })),
            tool("read_mcp_resource", json!({ "server": "s", "uri": "note:1" })),
            tool("read_mcp_resource", json!({ "server": "t", "uri": "note:1" })),
        ]);
        let list = "MCP server: s\n{\"resources\":[{\"uri\":\"note:1\"}]}";
        assert_eq!([&results[0], &results[2], &results[3]], ["echo 好", list, "a note"]);
        assert_has(&results[1], "fail");
        assert_has(&results[4], "`t` is not one of the MCP servers [s]");
    }
    assert_eq!(heard(&project, "DELETE"), 1);
}

#[test]
fn odd_names_get_legal_stable_aliases_and_a_bad_tool_fails_no_request() {
    let (project, model) = (project(), Model::scripted([]));
    let outcome = serve(&project, stdio(), "").run(&model, &["go"]).succeeds();
    assert_has(&outcome.stderr, "`s` has a tool that is left out: it has no name");
    let mut aliases = mcp_tools(&model);
    aliases.retain(|name| name.starts_with("mcp__s__a_b_") || name.contains("xxx"));
    assert!(aliases.len() == 4 && aliases.iter().all(|name| name.len() <= 64), "{aliases:?}");
    assert!(!model.last().raw.contains(r#""type":"strange""#));

    let calls = aliases.iter().map(|alias| tool(alias, json!({})));
    let mut results = project.finish(calls.chain([tool("mcp__s__odd", json!({ "a": "1" }))]));
    results.sort();
    assert_eq!(results, ["a.b", "a/b", "odd 1", &"x".repeat(90), &"x".repeat(91)]);
}

#[test]
fn a_mute_server_is_named_holds_nothing_up_and_ends_with_the_agent() {
    let project = project();
    let mute = json!({ "command": "sh", "args": ["-c", "echo $$ > pid; exec sleep 600"], "startupTimeoutMs": 600_000 });
    let model = Model::scripted([bash("until [ -s pid ]; do sleep 0.05; done")]);
    let outcome =
        serve(&project, mute, "- {id: mcp, merge: {startupWaitMs: 1}}").run(&model, &["go"]);
    assert_has(&outcome.succeeds().stderr, "the MCP server `s` has not started");
    assert!(mcp_tools(&model).is_empty() && !is_running(&project.read("pid")));

    let mute = json!({ "command": "sleep", "args": ["600"], "startupTimeoutMs": 50 });
    let outcome = serve(&project, mute, "").run(&model, &["go"]).succeeds();
    assert_has(&outcome.stderr, "`s` has failed: not ready in 50 ms");
}

#[test]
fn a_dead_server_is_named_with_its_last_words_and_stops_the_start_only_if_asked() {
    let (project, model) = (project(), Model::scripted([]));
    let mut dead = json!({ "command": "sh", "args": ["-c", "echo no database >&2; exit 7"] });
    let words = "exit code: 7; it said: no database";
    assert_has(&serve(&project, dead.clone(), "").run(&model, &["go"]).succeeds().stderr, words);
    let doctor = dsh(&project, &["doctor"]);
    assert_has(&doctor.stdout, &format!("FAIL  mcp       s (sh): failed: it ended with {words}"));
    dead["failOnStartupError"] = true.into();
    serve(&project, dead.clone(), "").run(&model, &["go"]).succeeds();
    serve(&project, dead, "- {id: mcp-s, optional: false}").run(&model, &["go"]).fails_with(words);
}

#[test]
fn a_server_that_dies_comes_back_and_the_prefix_stays() {
    let (project, model) = (project(), Model::scripted([call("die"), call("echo")]));
    let outcome = serve(&project, stdio(), "").run(&model, &["go"]).succeeds();
    let results = model.last().results();
    assert_has(&outcome.stderr, "is being connected again: ");
    assert_has(&results[0], "may or may not have run");
    assert_eq!((&*results[1], heard(&project, "tools/call")), ("echo", 2));
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_forgotten_session_is_opened_again_once() {
    let project = project();
    let remote = Remote::start(&project, "http");
    let script = ["forget", "echo", "amnesia", "echo"].map(call);
    let results = serve(&project, remote.config(), "").finish(script);
    assert_eq!((&*results[1], heard(&project, "initialize")), ("echo", 3));
    assert_has(&results[3], "it keeps forgetting the session");
}

#[test]
fn progress_extends_the_timeout_and_silence_meets_it() {
    let project = project();
    let remote = Remote::start(&project, "http");
    let mut config = remote.config();
    config["toolCallTimeoutMs"] = 2000.into();
    let told = bash("until grep -q cancelled heard.txt; do sleep 0.05; done; echo told");
    let results = serve(&project, config, "").finish([call("slow"), call("hang"), told]);
    // The server may write its file while the command waits, and then the result names that too.
    assert_eq!((&*results[0], results[2].lines().next()), ("slow", Some("told")));
    assert_has(&results[1], "no answer or progress in 2000 ms");
}

#[test]
fn many_tools_are_found_on_demand_and_rules_still_apply() {
    let forward =
        |name| tool("call_mcp_tool", json!({ "name": name, "arguments": { "text": "a" } }));
    let find = tool("find_mcp_tools", json!({ "query": "phrase" }));
    let script = [find, forward("mcp__s__echo"), forward("mcp__s__die"), forward("bash")];
    let (project, model) = (project(), Model::scripted(script));
    let patch = "- {id: mcp, merge: {maxSchemaBytes: 100}}\n- {id: approval, merge: {rules: {mcp__s__die: deny}}}";
    serve(&project, stdio(), patch).run(&model, &["go"]).succeeds();
    assert!(!mcp_tools(&model).iter().any(|name| name.starts_with("mcp__")));
    let results = model.last().results();
    assert!(
        results[0].starts_with(r#"{"name":"mcp__s__echo","description":"Repeats"#),
        "{results:?}"
    );
    assert_eq!((&*results[1], heard(&project, "tools/call")), ("echo a", 1));
    assert_has(&results[3], "starts with mcp__");
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_read_only_session_runs_only_read_only_tools_unasked() {
    let project = project();
    let results = serve(&project, stdio(), "- {id: sandbox-policy, merge: {mode: read-only}}")
        .finish([call("echo"), call("die")]);
    assert_eq!((&*results[0], heard(&project, "tools/call")), ("echo", 1));
    assert_has(&results[1], "the session is read-only");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_in_one_agents_scope_is_its_alone_and_follows_list_changes() {
    let (project, model) = (project(), Model::scripted([call("grow")]));
    let mut live = Live::start(project.patch(PATIENT), &model).await;
    let (mcp, mut config) = (live.service::<dyn Mcp>().await, stdio());
    config["serverName"] = "s".into();
    mcp.mount(live.agent.ctx(), serde_json::from_value(config).unwrap()).await.unwrap();
    live.turn("one").await;
    wait_until(|| matches!(mcp.statuses(live.agent.ctx())[0].standing, Standing::Ready(15)));
    live.turn("two").await;
    assert!(mcp_tools(&model).contains(&"mcp__s__grown".into()));
    assert_eq!(live.types("/mcp").await.text.trim(), "s  python3  15 tools");
    assert_has(&live.types("/mcp reconnect s").await.text, "14 tools");

    let header = SessionHeader::new(SessionId::random(), project.work.clone());
    let session = live.service::<dyn Sessions>().await.create(header).await.unwrap();
    let other = live.service::<Agents>().await.launch(session).await.unwrap();
    other.followup(Message::user("three")).unwrap().ended().await;
    assert_eq!(mcp_tools(&model), [""; 0]);
    live.booted.kernel.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_is_ended_by_a_slow_unload_is_not_reported() {
    static WARNINGS: LazyLock<Trace> = LazyLock::new(Trace::default);
    let (project, model, mut product) = (project(), Model::scripted([]), dsh::product());
    product.on_warning = |problem| WARNINGS.note(problem);
    let live = Live::of(&product, project.patch(PATIENT), &model).await.unwrap();
    let (mcp, mut config) = (live.service::<dyn Mcp>().await, stdio());
    (config["serverName"], config["failOnStartupError"]) = ("s".into(), true.into());
    mcp.mount(live.agent.ctx(), serde_json::from_value(config).unwrap()).await.unwrap();
    let linger = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        Ok(())
    };
    live.agent.ctx().defer("linger", linger).unwrap();
    let before = WARNINGS.all();
    live.booted.kernel.shutdown().await;
    assert_eq!(WARNINGS.all(), before);
}

#[test]
fn servers_are_added_listed_and_removed() {
    let project = project();
    let add = ["mcp", "add", "s", "-e", "SUFFIX=${WORD:-too} $1", "--", "python3", SERVER, "stdio"];
    dsh(project.patch(PATIENT), &add).succeeds();
    dsh(&project, &add).fails_with("it has `s` already");
    assert_eq!(dsh(&project, &["mcp", "list"]).succeeds().stdout.trim(), "s  python3  14 tools");
    assert_eq!(project.finish([call("echo")]), ["echo too $1"]);
    dsh(&project, &["mcp", "remove", "s"]).succeeds();
    assert_has(&dsh(&project, &["mcp", "list"]).succeeds().stdout, "There are no MCP servers");

    let file = project.home.join("mcp.json");
    dsh(project.write(&file, "{oops"), &add).fails_with("line 1 column 2");
    assert_eq!(project.read(&file), "{oops");
    dsh(&project, &["mcp", "list"]).fails_with("write plain JSON");
}

#[test]
fn a_projects_file_counts_only_as_it_was_trusted() {
    let (project, model) = (project(), Model::scripted([]));
    let servers =
        json!({ "s": stdio(), "bad": { "comand": "x" }, "keyed": { "url": "${NO_URL}" } });
    let text = format!("\u{feff}{:#}", json!({ "mcpServers": servers })).replace('\n', "\r\n");
    let warnings = || project.run(&model, &["go"]).succeeds().stderr;
    project.patch(PATIENT).write(".mcp.json", &text);
    dsh(&project, &["mcp", "add", "--project", "mine", "true"]).succeeds();
    assert_has(&warnings(), ".mcp.json: it is not trusted");
    assert_eq!(heard(&project, "initialize"), 0);

    dsh(project.write(".mcp.json", &text), &["trust", "--yes"]).succeeds();
    let said = warnings();
    assert_has(&said, "server `bad`: unknown field `comand`");
    assert_has(&said, "server `keyed`: set NO_URL");
    dsh(&project, &["mcp", "remove", "--project", "bad"]).succeeds();
    assert_eq!(project.finish([call("echo")]), ["echo"]);

    project.write(".mcp.json", text);
    assert_has(&warnings(), ".mcp.json: it or a program that it names has changed");
    assert_eq!(heard(&project, "initialize"), 2);
}

#[test]
fn signing_in_stores_tokens_which_are_renewed_and_forgotten() {
    let project = project();
    let remote = Remote::start(&project, "oauth");
    let refused = || dsh(&project, &["mcp", "list"]).stdout.contains("`dsh mcp login s`");
    serve(&project, remote.config(), "");
    assert!(refused());

    assert!(sign_in(&project).0);
    let stored = include_str!("../fixtures/mcp-token-v1.json").replace("ORIGIN", &remote.origin);
    assert_has(
        &project.read(project.home.join(".credentials.yaml")),
        stored.trim().trim_end_matches('}'),
    );

    let script = ["expire", "echo", "expire", "echo"];
    assert_eq!(project.finish(script.map(call)), script);
    assert!(!project.read(project.log_file()).contains("access-"));
    dsh(&project, &["mcp", "logout", "s"]).succeeds();
    assert!(refused());
}

#[test]
fn long_numbers_reach_a_server_digit_for_digit() {
    let arguments = "{\"text\": \"a\",\n \"n\": 1234567890123456789012, \"deep\": [{\"x\": -98765432109876543210}]}";
    let forwarded = format!("{{\"name\": \"mcp__s__echo\", \"arguments\": {arguments}}}");
    for (name, written, more) in [
        ("mcp__s__echo", arguments, ""),
        ("call_mcp_tool", &*forwarded, "- {id: mcp, merge: {maxSchemaBytes: 1}}"),
    ] {
        let (project, mut call) = (project(), tool(name, json!({})));
        call.calls[0].arguments = written.into();
        let server =
            json!({ "command": "sh", "args": ["-c", "tee sent | python3 $0 stdio", SERVER] });
        serve(&project, server, more).finish([call]);
        assert_has(
            &project.read("sent"),
            "\"n\":1234567890123456789012,\"deep\":[{\"x\": -98765432109876543210}]",
        );
    }
}

#[test]
fn instructions_and_data_reach_the_model_once_and_texts_stay_apart() {
    let rows = || tool("mcp__s__echo", json!({ "text": "rows" }));
    let (project, model) = (project(), Model::scripted([rows(), rows()]));
    serve(&project, stdio(), "").run(&model, &["go"]).succeeds();
    assert_eq!(model.last().results()[0], "12\n7\n{\"rows\":[\"walrus\"]}");
    assert_eq!(model.last().raw.matches("Count before noon.").count(), 1);
}

/// Whether it has succeeded, and what it has said.
fn sign_in(project: &Project) -> (bool, String) {
    let mut login = project.dsh(&["mcp", "login", "s"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = String::new();
    for line in BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap) {
        let browser =
            "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])";
        if line.starts_with("http") {
            Outcome::of(Command::new("python3").args(["-c", browser, &line])).succeeds();
        }
        said += &line;
    }
    (login.wait().unwrap().success(), said)
}

#[test]
fn a_sign_in_needs_pkce_and_the_right_issuer_and_steps_up_for_a_scope() {
    let project = project();
    let remote = Remote::start(&project, "oauth");
    let mut config = remote.config();
    config["oauth"] = json!({ "clientId": "client" });
    serve(&project, config, "");
    for (fault, words) in
        [("no-pkce", "PKCE"), ("other-issuer", "does not name the sign-in service")]
    {
        let (is_signed_in, said) = sign_in(project.write(fault, ""));
        assert!(!is_signed_in && said.contains(words), "{said}");
        std::fs::remove_file(project.work.join(fault)).unwrap();
    }
    assert_has(&sign_in(&project).1, "redirect_uri=http%3A%2F%2Flocalhost%3A");
    assert_has(
        &project.finish([call("grow")])[0],
        "it needs the scope `admin`; grant that with `dsh mcp login s`",
    );
    assert!(sign_in(&project).0);
    assert_eq!(project.finish([call("grow")]), ["grow"]);
}

#[test]
fn a_server_with_no_handshake_gets_its_headers() {
    let project = project();
    let remote = Remote::start(&project, "stateless");
    let echo = |text| tool("mcp__s__echo", json!({ "text": text }));
    let results = serve(&project, remote.config(), "").finish([echo("plain"), echo("好")]);
    assert_eq!(results, ["echo plain plain", "echo 好 =?base64?5aW9?="]);
}

#[test]
fn the_files_of_editors_are_read_with_their_comments_variables_and_limits() {
    let (project, model) = (project(), Model::scripted([call("echo")]));
    let server = json!({
        "type": "stdio", "command": "python3", "args": [SERVER, "stdio"], "envFile": "${workspaceFolder}/vars",
        "name": "Echo", "enabled": true, "timeout": 30, "includeTools": ["echo", "die"], "disabledTools": ["die"],
    });
    project.write(
        ".vscode/mcp.json",
        format!("\u{feff}{{ // ours\r\n\"servers\": {{\"s\": {server},}}, \"inputs\": []}}"),
    );
    project
        .write("vars", "SUFFIX=there\n")
        .write(".cursor/mcp.json", r#"{"mcpServers": {"t": {"comand": "x"}}}"#);
    dsh(&project, &["trust", "--yes"]).succeeds();
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "did you mean `command`?");
    assert_eq!(model.last().results(), ["echo there"]);
    assert_eq!(
        Vec::from_iter(mcp_tools(&model).into_iter().filter(|it| it.starts_with("mcp__"))),
        ["mcp__s__echo"]
    );
    assert_has(&dsh(&project, &["doctor"]).stdout, "server `s` is listed; not used: name");
}
