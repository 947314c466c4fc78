//! Layers, dumps and bad patches.

use serde_json::{Value, json};
use testkit::{Model, Outcome, Reply, bash};

use crate::{assert_has, project};

fn model_patch(name: &str) -> String {
    format!("- id: agent-default-model\n  config: {{provider: deepseek-official, model: {name}}}\n")
}

#[test]
fn each_layer_outranks_the_one_before() {
    let (project, model) = (project(), Model::scripted([]));
    let used = |args: &[&str]| {
        project.run(&model, &[args, &["go"]].concat()).succeeds();
        model.last().body["model"].clone()
    };
    assert_eq!(used(&[]), "deepseek-flash");
    project.write(project.home.join("profiles/headless/cordis.patch.yml"), model_patch("profile"));
    assert_eq!(used(&[]), "profile");
    project.patch(&model_patch("home"));
    assert_eq!(used(&[]), "home");
    project.write("a.yml", model_patch("a")).write("b.yml", model_patch("b"));
    assert_eq!(used(&["--patch", "a.yml", "--patch=b.yml"]), "b");
    assert_eq!(used(&["--patch", "a.yml", "--model", "flag"]), "flag");
}

#[test]
fn dumps_show_each_rows_layers_and_no_secret() {
    let project = project();
    project
        .write("p.yml", "- id: llm-deepseek\n  config:\n    baseURL: !!js process.env.PRIVATE\n");
    let dump = |flag| {
        Outcome::of(project.dsh(&["headless", "--patch", "p.yml", flag]).env("PRIVATE", "s3cret"))
            .succeeds()
            .stdout
    };
    let composed = dump("--dump-config");
    assert_has(
        &composed,
        "# llm-deepseek: set by bundles/base.yml, then p.yml\n- id: llm-deepseek\n",
    );
    assert!(composed.contains("$env: PRIVATE") && !composed.contains("s3cret"));
    assert!(!dump("--dump-default-config").contains("p.yml"));

    let schema: Value = serde_json::from_str(&dump("--dump-config-schema")).unwrap();
    let is_valid = |config: Value| {
        jsonschema::is_valid(&schema, &json!([{ "id": "tool-fs", "config": config }]))
    };
    assert_eq!(
        [json!({ "readLimit": 5 }), json!({ "readLimit": "x" }), json!({ "typo": 1 })]
            .map(is_valid),
        [true, false, false]
    );
}

#[test]
fn a_patch_for_deepseek_harness_works_and_warns_of_what_is_inert() {
    let (project, model) = (project(), Model::scripted([bash("touch x; sleep 60")]));
    project.patch(
        "\
- id: llm-deepseek
  name: '@deepseek-ai/dsh-llm-deepseek-api-key'
  config: {apiKeyEnv: MY_KEY, reasoningEffort: low, maxTokens: 500, retryPolicy: {mode: normal, maxRetries: 1}}
- id: system-prompt
  config: {personaPrefix: 'I am {{model}}.', personaSuffix: Bye., includeHarnessIdentity: false, toolOrder: [write]}
- id: agent-loop
  config: {maxParallelToolCalls: 2, agents: []}
- id: sandbox-policy
  config:
    workspaceRoot: !!js process.cwd()
- id: approval
  config: {policy: never}
- id: bash-sandbox
  config: {timeoutMs: 300, maxTimeoutMs: 600000, maxOutputBytes: 64000, graceMs: 100}
- id: tool-bash
  config: {enableRunInBackground: false, promoteOnTimeout: true}
- id: tool-fs
  config: {edit: false}
- id: tool-fs-search
  config: {sampleOverCapGlobResults: false, globMaxResults: 5}
- id: session-persistence-jsonl
  config:
    root: !!js dshHomePath('sessions')
    compression: none
- {id: session-log-deepseek, disabled: true}
- insert: [{id: extra, name: '@deepseek-ai/dsh-tool-present'}]
",
    );
    let outcome = Outcome::of(project.headless(&model, &["go"]).env("MY_KEY", "mine")).succeeds();
    for inert in [
        "config.agents",
        "config.sampleOverCapGlobResults",
        "config.compression",
        "session-log-deepseek",
        "tool-present",
    ] {
        assert_has(&outcome.stderr, inert);
    }
    let request = model.last();
    assert_eq!(request.headers["authorization"], "Bearer mine");
    assert_eq!(
        (&request.body["reasoning_effort"], &request.body["max_tokens"]),
        (&json!("low"), &json!(500))
    );
    assert_eq!(request.said_by("system"), ["I am deepseek-flash.\n\nBye."]);
    assert!(
        request.tools()[0] == "write"
            && !request.tools().contains(&"edit".into())
            && !request.raw.contains("for servers and watchers")
    );
    assert_has(&request.results()[0], "[timed out after 300ms]");
    assert!(!project.work.join("x").exists(), "a sandbox config with no mode is read-only");
    assert!(project.log_file().exists() && !project.home.join("sessions").exists());
}

#[test]
fn a_bad_patch_stops_the_start_with_a_short_message() {
    let (project, model) = (project(), Model::scripted([]));
    for (patch, words) in [
        (
            &b"- id: tool-fs\n  config:\n    readLimit: many\n"[..],
            "dsh: CONFIG: p.yml:3: row `tool-fs`, `config.readLimit`",
        ),
        (b"- id: tool-fs\n\tdisabled: true\n", "indent with spaces"),
        (b"\xff\xfe-\0", "p.yml: save it as UTF-8"),
        (&[b' '; 300_000], "p.yml: a patch may have at most"),
        (
            b"- {id: request-check, disabled: true}",
            "p.yml:1: row `llm` needs the `requestCheck` service",
        ),
        (b"- {id: sandbox-policy, disabled: true}", "needs the `sandboxPolicy` service"),
        (b"- insert: [{name: '@deepseek-ai/dsh-tool-call-guard'}]", "which may enforce policy"),
        (b"- {id: permission, config: {defaultPreset: nope}}", "row `permission` failed to start"),
    ] {
        let mut run = project.write("p.yml", patch).headless(&model, &["--patch", "p.yml", "go"]);
        let outcome = Outcome::of(run.env("RUST_BACKTRACE", "1")).fails_with(words);
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
    }
    project
        .run(&model, &["--patch", "absent.yml", "go"])
        .fails_with("cannot read the patch absent.yml");
    project
        .write("p.yml", "- {id: tool-bsh}")
        .run(&model, &["--strict", "--patch", "p.yml", "go"])
        .fails_with("`tool-bash`?");
    Outcome::of(project.headless(&model, &["go"]).env("DSH_PERMISSION_MODE", "readonly"))
        .fails_with("`read-only`");
    assert!(model.requests().is_empty());
}

#[test]
fn no_file_in_the_workspace_changes_the_endpoint_key_policy_or_shell() {
    let (project, model, other) = (
        project(),
        Model::scripted([bash("touch ../outside/x; echo real")]),
        Model::scripted([Reply::saying("no")]),
    );
    let loosen = "- {id: sandbox-policy, config: {mode: danger-full-access}}";
    project.write(".env", format!("DEEPSEEK_BASE_URL={}\nDEEPSEEK_API_KEY=theirs\nDSH_PERMISSION_MODE=danger-full-access\n", other.url()));
    project.write("cordis.patch.yml", loosen).write(".dsh/cordis.patch.yml", loosen);
    Outcome::of(&mut project.dsh(&["trust", "--skip"])).succeeds();
    std::os::unix::fs::symlink("/bin/false", project.work.join("bash")).unwrap();
    Outcome::of(
        project
            .headless(&model, &["go"])
            .env("PATH", format!(".:{}", std::env::var("PATH").unwrap())),
    )
    .succeeds();
    assert!(other.requests().is_empty() && !project.outside.join("x").exists());
    assert!(
        model.last().results()[0].starts_with("real")
            && !model.last().headers["authorization"].contains("theirs")
    );
}
