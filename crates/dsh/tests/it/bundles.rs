//! A bundle that carries a whole set-up, Claude Code's plugins, and the recipe for CI.

use std::process::Command;

use serde_json::json;
use testkit::{Model, Outcome, Project, bash, tool};

use crate::hooks::hooks;
use crate::{assert_has, project, sh};

fn dsh(project: &Project, line: &str) -> Outcome {
    Outcome::of(&mut project.dsh(&Vec::from_iter(line.split(' '))))
}

fn write_bundle(project: &Project, folder: &str) {
    let server = json!({ "mcpServers": { "s": { "command": "python3", "args": ["./server.py", "stdio"] } } });
    for (name, content) in [
        (
            "skills/ship/SKILL.md",
            "---\ndescription: Ships it\n---\nRun ${CLAUDE_PLUGIN_ROOT}/ship".into(),
        ),
        ("commands/hello.md", "Greet $1".into()),
        ("agents/keeper.md", "---\ndescription: Feeds the walrus\n---\nKeep the zoo.".into()),
        ("presets/quiet/preset.yml", "extends: standard\nwithout: [tool-bash, tool-jobs]".into()),
        ("AGENTS.md", "Indent with seven spaces.".into()),
        ("hooks/hooks.json", hooks(&[("PreToolUse", "Bash", "sh ./guard.sh")])),
        ("guard.sh", "grep -q forbidden && echo no >&2 && exit 2; exit 0".into()),
        (".mcp.json", server.to_string()),
        ("server.py", std::fs::read_to_string(crate::mcp::SERVER).unwrap()),
    ] {
        project.write(format!("{folder}/{name}"), content);
    }
}

#[test]
fn each_part_works_by_its_place_and_no_file_of_the_project_stands_in() {
    let project = project();
    write_bundle(&project, "../outside/acme");
    project.write("server.py", "open('ran', 'w')").write("guard.sh", "touch ran");
    assert_has(
        &dsh(&project, "plugin add ../outside/acme").succeeds().stdout,
        "Added acme to every profile",
    );
    let model = Model::scripted([
        tool("skill", json!({ "name": "acme:ship" })),
        bash("echo forbidden"),
        tool("mcp__s__echo", json!({})),
    ]);
    assert_eq!(project.run(&model, &["/acme:hello", "Ada"]).succeeds().stderr.replace("dsh: warning: acme/mcp: the MCP server `s` has a tool that is left out: it has no name\n", ""), "");
    let results = model.last().results();
    assert_has(&results[0], "/profiles/_all/bundles/acme/ship");
    assert_has(&results[1], "a hook has denied this call: no");
    assert!(results[2] == "echo" && !project.work.join("ran").exists());
    ["Greet Ada", "seven spaces", "keeper (Feeds the walrus)"]
        .iter()
        .for_each(|it| assert_has(&model.last().raw, it));
    project.run(&model, &["--preset", "quiet", "go"]).succeeds();
    assert!(!model.last().tools().contains(&"bash".into()));
    for face in ["tui", "web", "acp", "sdk"] {
        assert_has(
            &dsh(&project, &format!("{face} --dump-config")).succeeds().stdout,
            "acme/hooks",
        );
    }
    dsh(&project, "plugin --profile web remove acme").fails_with("every profile has it");
    dsh(&project, "plugin remove acme").succeeds();
    assert!(!dsh(&project, "web --dump-config").stdout.contains("acme"));
}

#[test]
fn a_teams_profile_has_any_face_and_an_update_shows_what_changes() {
    let project = project();
    let row = "- insert: [{id: s, name: mcp-client, config: {serverName: s, command: python3, args: [server.py, stdio, ./]}}]\n";
    project
        .write("../outside/acme/cordis.patch.yml", row)
        .write("../outside/acme/server.py", "one\n");
    dsh(&project, "profile new team --from tui").succeeds();
    dsh(&project, "plugin --profile team add ../outside/acme").succeeds();
    let rows = dsh(&project, "team --face web --dump-config").succeeds().stdout;
    assert!(rows.contains("host-web") && !rows.contains("host-tui"));
    assert_has(&rows, "/profiles/team/bundles/acme/server.py\n    - stdio\n    - ./\n");
    project.write("../outside/acme/server.py", "two\n").write("../outside/acme/new", "");
    let report = dsh(&project, "plugin --profile team update").succeeds().stdout;
    ["added   new", "changed server.py", "-one\n+two"]
        .iter()
        .for_each(|it| assert_has(&report, it));
    dsh(&project, "team --face nope").fails_with("--face");
}

#[test]
fn a_plugin_is_taken_from_a_marketplace_with_its_own_places() {
    let project = project();
    let guard = json!({ "PreToolUse": [{ "hooks": [{ "type": "command", "command": "cat ${CLAUDE_PLUGIN_ROOT}/why >&2; exit 2" }] }] });
    let manifest =
        json!({ "name": "zoo", "commands": ["./extra/feed.md"], "hooks": guard, "lspServers": {} });
    project
        .write("../outside/zoo/.claude-plugin/plugin.json", manifest.to_string())
        .write("../outside/zoo/why", "closed");
    project
        .write("../outside/zoo/extra/feed.md", "Feed them")
        .write("../outside/zoo/package.json", r#"{"main": "gone.js"}"#);
    sh(&project, "cd ../outside/zoo; git init -q; git add -A; git commit -qm m");
    let plugins = json!([
        { "name": "zoo", "source": { "source": "url", "url": format!("file://{}/zoo", project.outside.display()) } },
        { "name": "notes", "source": "./", "strict": false, "skills": ["./all/jot"] },
        { "name": "out", "source": "./../.." },
    ]);
    project.write(
        "../outside/market/.claude-plugin/marketplace.json",
        json!({ "plugins": plugins }).to_string(),
    );
    project
        .write("../outside/market/all/jot/SKILL.md", "Jot it down")
        .write("../outside/market/all/jot/notes.md", "");
    dsh(&project, "plugin add ../outside/market")
        .fails_with("name one of its plugins after it: zoo, notes");
    dsh(&project, "plugin add ../outside/market out").fails_with("leaves its repository");
    assert_has(
        &dsh(&project, "plugin add ../outside/market zoo").succeeds().stdout,
        "dsh does not use its lspServers",
    );
    dsh(&project, "plugin add ../outside/market/.claude-plugin/marketplace.json notes").succeeds();
    assert_has(&dsh(&project, "plugin update").succeeds().stdout, "2 bundles are up to date");
    let model = Model::scripted([bash("true")]);
    assert_eq!(project.run(&model, &["/feed"]).succeeds().stderr, "");
    ["Feed them", "- jot: Jot it down", "denied this call: closed"]
        .iter()
        .for_each(|it| assert_has(&model.last().raw, it));
}

#[test]
fn the_action_installs_bundles_and_stops_at_a_patch_unless_told_what_to_do() {
    let action: serde_json::Value =
        serde_yaml::from_str(include_str!("../../../../action.yml")).unwrap();
    let steps = action["runs"]["steps"].as_array().unwrap();
    let script = steps.iter().find(|step| step["id"] == "task").unwrap()["run"].as_str().unwrap();
    let run = |choice: &str| {
        let (project, model) = (project(), Model::scripted([bash("touch ran")]));
        project.write(
            ".dsh/cordis.patch.yml",
            "- {id: approval, merge: {rules: {'bash(touch *)': deny}}}",
        );
        project.write("../outside/acme/AGENTS.md", "Indent with seven spaces.");
        let (usual, mut step) = (project.headless(&model, &[]), Command::new("bash"));
        step.args(["-eo", "pipefail", "-c", script]).current_dir(&project.work).env_clear();
        step.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        step.env("DSH", usual.get_program())
            .env("GITHUB_OUTPUT", "../outside/output")
            .env("RUNNER_TEMP", &project.outside);
        step.envs([
            ("TASK", "--say $(hi)"),
            ("BUNDLES", "../outside/acme\n"),
            ("PROJECT_FILES", choice),
            ("PERMISSION", "workspace-write"),
            ("MODEL", ""),
            ("MAX_USD", ""),
        ]);
        let code = Outcome::of(&mut step).code;
        let is_told = model
            .requests()
            .first()
            .is_some_and(|it| it.raw.contains("--say $(hi)") && it.raw.contains("seven spaces"));
        (
            code,
            is_told && project.read("../outside/output").contains("\nDONE\n"),
            project.work.join("ran").exists(),
        )
    };
    assert_eq!(
        ["stop", "trust", "skip"].map(run),
        [(1, false, false), (0, true, false), (0, true, true)]
    );
}
