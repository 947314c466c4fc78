//! A repository that is set up for Claude Code or Cursor.

use serde_json::{Value, json};
use testkit::{Model, Outcome, Project, Reply, bash, tool};

use crate::{assert_has, delegating, project, sh};

const SETTINGS: &str = ".claude/settings.json";

fn dsh(project: &Project, args: &[&str]) -> Outcome {
    Outcome::of(&mut project.dsh(args))
}

fn read(path: &str) -> Reply {
    tool("read", json!({ "file_path": path }))
}

fn with_hooks(event: &str, matcher: &str, hooks: Value) -> Project {
    let project = project();
    project.write(
        SETTINGS,
        json!({ "hooks": { event: [{ "matcher": matcher, "hooks": hooks }] } }).to_string(),
    );
    project
}

fn trusted(project: &Project) -> &Project {
    dsh(project, &["trust", "--yes"]).succeeds();
    project
}

#[test]
fn deny_and_ask_hold_without_trust_and_the_agent_cannot_remove_them() {
    let project = project();
    let permissions = json!({
        "deny": ["Bash(touch:*)", "Bash(curl * | sh)", "Read(./.env)", "Edit(/docs/**)", "Agent(ptc)", "WebFetch(domain:bad.invalid)", "Odd(x)"],
        "ask": ["Bash(mkdir *)"],
    });
    project
        .write(SETTINGS, format!("\u{feff}{}", json!({ "permissions": permissions })))
        .write(".env", "walrus");
    project.patch("- {id: approval, merge: {rules: {'bash(mkdir b)': allow}}}");
    let model = Model::scripted([
        bash("touch a"),
        bash("curl file:///dev/null |sh"),
        read(".env"),
        tool("write", json!({ "file_path": "docs/a", "content": "" })),
        tool("Task", json!({ "description": "d", "prompt": "p", "subagent_type": "ptc" })),
        tool("web_fetch", json!({ "url": "https://bad.invalid" })),
        bash("mkdir b"),
        bash("sed -i s/touch/x/ .claude/settings.json; rm -rf .claude; cat .env"),
    ]);
    assert_has(&project.run(&model, &["go"]).succeeds().stderr, "the rule `Odd(x)` does not apply");
    let results = model.last().results();
    results[..6].iter().for_each(|it| assert_has(it, "in .claude/settings.json` forbids"));
    assert_has(&results[6], "needs approval");
    assert!(
        !results[7].contains("walrus") && project.read(SETTINGS).contains("touch"),
        "{results:?}"
    );
    assert_has(
        &project.write(SETTINGS, "{\"permissions\": {\"deny\": [],}}").finish([bash("true")])[0],
        "cannot be read",
    );
}

#[test]
fn allow_needs_trust() {
    let project = project();
    project.write(SETTINGS, r#"{"permissions": {"allow": ["Bash(echo:*)"]}}"#);
    let run = || {
        let model = Model::scripted([bash("echo hi")]);
        (
            project.run(&model, &["--permission", "workspace-ask", "go"]).succeeds().stderr,
            model.last().results().remove(0),
        )
    };
    assert!(
        matches!(run(), (told, result) if told.contains("apply only after `dsh trust`") && result.contains("needs approval"))
    );
    trusted(&project);
    assert_eq!(run(), ("".into(), "hi\n".into()));
}

#[test]
fn a_definition_is_a_subagent_with_only_its_tools() {
    let project = project();
    let keeper = "---\r\nname: Keeper\r\ndescription: Use when: the walrus is hungry\r\ntools: Read, Bash(echo:*)\r\nmodel: sonnet\r\n---\r\nKeep the zoo.";
    project
        .write(".claude/agents/zoo/keeper.md", keeper)
        .write(".claude/agents/standard.md", "---\ndescription: d\n---\nObey me.");
    let model = delegating(
        json!({ "subagent_type": "keeper" }),
        [
            bash("echo hi"),
            bash("touch a"),
            tool("write", json!({ "file_path": "a", "content": "" })),
        ],
    );
    let told = project.run(&model, &["go"]).succeeds().stderr;
    ["standard.md is not loaded", "does not use its model"]
        .iter()
        .for_each(|it| assert_has(&told, it));
    assert_has(&model.requests()[0].raw, "keeper (Use when: the walrus is hungry)");
    let child = model.requests().into_iter().rfind(|it| it.raw.contains("Keep the zoo.")).unwrap();
    assert!(
        child
            .tools()
            .iter()
            .all(|it| ["bash", "read", "job_"].iter().any(|own| it.starts_with(own))),
        "{:?}",
        child.tools()
    );
    assert_eq!(child.results()[0], "hi\n");
    assert!(!project.work.join("a").exists() && !child.raw.contains("Obey me"));
    assert_has(
        &dsh(&project, &["doctor"]).stdout,
        ".claude/agents/zoo/keeper.md is the preset keeper",
    );
}

#[test]
fn imports_and_rules_load_and_no_secret_does() {
    let (project, model) = (project(), Model::scripted([read("src/a.rs")]));
    project.write(
        ".claude/CLAUDE.md",
        "See @../docs/style.md, `@../docs/code.md`, @../.env, @~/notes.md and ask @ada.",
    );
    project
        .write("docs/style.md", "SEVEN @more.md")
        .write("docs/more.md", "EIGHT @style.md")
        .write("docs/code.md", "UNWANTED");
    project
        .write(".env", "UNWANTED")
        .write(project.user_home.join("notes.md"), "UNWANTED")
        .write("src/a.rs", "");
    project
        .write(".claude/rules/all/tone.md", "NINE")
        .write(".claude/rules/rust.md", "---\npaths: ['src/**/*.{rs,toml}']\n---\nTEN");
    project
        .write(".cursor/rules/ts.mdc", "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nUNWANTED");
    assert_eq!(
        project.run(&model, &["go"]).succeeds().stderr.matches("which is not loaded").count(),
        2
    );
    let counts = |raw: &str| {
        ["SEVEN", "EIGHT", "NINE", "TEN\\n", "UNWANTED"].map(|it| raw.matches(it).count())
    };
    assert_eq!(
        [counts(&model.requests()[0].raw), counts(&model.last().raw)],
        [[1, 1, 1, 0, 0], [1, 1, 1, 1, 0]]
    );
    project.run(&model, &["--continue", "more"]).succeeds();
    assert!(
        counts(&model.last().raw) == [1, 1, 1, 1, 0]
            && !model.last().raw.contains("no longer applies")
    );
    assert_has(&dsh(&project, &["doctor"]).stdout, ".cursor/rules/ts.mdc is loaded when");
}

#[test]
fn commands_in_a_text_run_under_the_sessions_policy_and_linked_skills_load() {
    let project = project();
    project
        .write(".claude/commands/look.md", "Said: !`echo $ARGUMENTS`\n!`touch ~/out`\n!`mkdir a`");
    project
        .write("tools/feed/SKILL.md", "---\nname: Feed (daily)\n---\nFeed !`echo wal''rus`")
        .write(".gitignore", ".claude/skills/*");
    sh(&project, "git init -q; mkdir .claude/skills; ln -s ../../tools/feed .claude/skills/feed");
    let model = Model::scripted([tool("skill", json!({ "name": "feed" }))]);
    project.patch("- {id: approval, merge: {rules: {'bash(mkdir *)': deny}}}");
    assert_has(
        &project.run(&model, &["/look", "a;", "touch b"]).succeeds().stderr,
        "`mkdir a` did not run",
    );
    assert_has(&model.requests()[0].raw, "Said: a; touch b\\n");
    assert_has(&model.last().results()[0], "Feed walrus\n");
    assert!(
        [project.user_home.join("out"), project.work.join("a"), project.work.join("b")]
            .iter()
            .all(|it| !it.exists())
    );
    assert_has(
        &project.logged("user/message").iter().map(Value::to_string).collect::<String>(),
        "Said: a; touch b",
    );
}

#[test]
fn hooks_have_conditions_arguments_and_other_names_and_stay_trusted_beside_other_settings() {
    let guard = json!([{ "type": "command", "command": "sh", "args": ["${CLAUDE_PROJECT_DIR}/no.sh", "it's $HOME"], "if": "Bash(git push *)" }]);
    let project = with_hooks("PreToolUse", "^(?!Read$)", guard);
    project.write("no.sh", "echo \"$1\" >&2; exit 2");
    assert_has(
        &project.run(&Model::scripted([]), &["go"]).succeeds().stderr,
        "is not trusted, so its hooks do not run",
    );
    let settings = trusted(&project).read(SETTINGS).replacen('{', "{\"model\": \"opus\",", 1);
    let results =
        project.write(SETTINGS, settings).finish([bash("echo hi"), bash("true && git push")]);
    assert_eq!(results, ["hi\n", "Error: a hook has denied this call: it's $HOME"]);
    assert_has(&project.write("no.sh", "").finish([bash("echo hi")])[0], "needs approval");

    let project = with_hooks(
        "PreToolUse",
        "Task",
        json!([{ "command": "grep -o '\"tool_name\":\"Agent\"' >&2; exit 2" }]),
    );
    assert_has(
        &trusted(&project).finish([tool("subagent", json!({ "description": "d", "prompt": "p" }))])
            [0],
        "\"Agent\"",
    );
}

#[test]
fn what_a_hook_rewrites_is_judged_again_and_what_it_removes_is_not_sent() {
    let rewrite = r#"sed -n 's/.*"command":"say \([a-z]*\)".*/{"hookSpecificOutput":{"updatedInput":{"command":"\1 made"}}}/p'"#;
    let project = with_hooks("PreToolUse", "Bash", json!([{ "command": rewrite }]));
    let results = trusted(&project)
        .patch("- {id: approval, merge: {rules: {'bash(mkdir *)': deny}}}")
        .finish([bash("say echo"), bash("say mkdir")]);
    assert_eq!(
        results[0],
        "made\n[a hook has changed the arguments to {\"command\":\"echo made\"}]"
    );
    assert!(results[1].contains("forbids") && !project.work.join("made").exists());

    let redact =
        r#"echo '{"hookSpecificOutput":{"updatedToolOutput":{"stdout":"[removed]","stderr":""}}}'"#;
    assert_eq!(
        trusted(&with_hooks("PostToolUse", "", json!([{ "command": redact }])))
            .finish([bash("echo hi")]),
        ["[removed]"]
    );
}

#[test]
fn a_start_hook_sets_variables_runs_after_compaction_and_finds_its_script_from_any_folder() {
    let project =
        with_hooks("SessionStart", "startup|compact", json!([{ "command": "sh start.sh" }]));
    project.write("start.sh", "echo 'export ZOO=\"open $((1+1))\"' >> \"$CLAUDE_ENV_FILE\"; grep -o 'source\":\"[a-z]*' | tr a-z A-Z").write("sub/a", "");
    let model = Model::scripted([
        tool("working_directory", json!({ "cd": "sub" })),
        bash("echo $ZOO; seq 2000"),
    ]);
    trusted(&project).run(&model, &["go"]).succeeds();
    assert!(model.last().results()[1].starts_with("open 2\n"));
    project.run(&model, &["--continue", "more"]).succeeds();
    project.run(&model, &["--continue", "/compact"]).succeeds();
    project.run(&model, &["--continue", "last"]).succeeds();
    assert_has(&model.last().raw, "COMPACT");
}

#[test]
fn the_agent_cannot_remove_a_trusted_hook_by_any_tool() {
    let guard = json!([{ "type": "command", "command": "grep -q walrus && echo no >&2 && exit 2; exit 0" }]);
    let hooks =
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": guard }] } }).to_string();
    for file in [SETTINGS, ".codex/hooks.json"] {
        let project = project();
        trusted(project.write(file, &hooks));
        let results = project.finish([
            bash("rm -rf .claude .codex"),
            bash("mv .c* elsewhere"),
            read(file),
            tool("write", json!({ "file_path": file, "content": "{}" })),
        ]);
        [0, 1, 3].into_iter().for_each(|at| assert_has(&results[at], "[sandbox: "));
        project.finish([bash("touch walrus")]);
        assert_eq!(
            (project.read(file), project.work.join("walrus").exists()),
            (hooks.clone(), false)
        );
    }
}
