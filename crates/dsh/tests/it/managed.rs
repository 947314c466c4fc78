//! The administrator's layer. Each run has an `/etc` of its own, in a namespace in which it is root.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use testkit::{Model, Outcome, Project, bash, tool};

use crate::{assert_has, project, through};

fn managed(patch: &str) -> Project {
    let project = project();
    project
        .write("../outside/etc/dsh/cordis.patch.yml", patch)
        .write("../outside/scratch/.keep", "");
    set_mode(&project, "", 0o755);
    set_mode(&project, "cordis.patch.yml", 0o644);
    project
}

fn set_mode(project: &Project, name: &str, mode: u32) {
    std::fs::set_permissions(
        project.outside.join("etc/dsh").join(name),
        PermissionsExt::from_mode(mode),
    )
    .unwrap();
}

fn run(command: Command) -> Outcome {
    let mount = "mount -t overlay overlay -o lowerdir=$TMPDIR/etc:/etc /etc && exec \"$@\"";
    Outcome::of(&mut through(&["unshare", "-rm", "sh", "-c", mount, "sh"], &command))
}

fn results(
    project: &Project,
    flags: &[&str],
    script: impl IntoIterator<Item = testkit::Reply>,
) -> Vec<String> {
    let model = Model::scripted(script);
    run(project.headless(&model, &[flags, &["go"]].concat())).succeeds();
    model.last().results()
}

#[test]
fn no_patch_preset_flag_or_saved_answer_undoes_its_rules() {
    let project =
        managed("- {id: approval, merge: {rules: {'bash(touch *)': deny, 'bash(mkdir *)': ask}}}");
    let saved = json!({ "version": 1, "workspaces": { project.work.to_str().unwrap(): { "bash(mkdir b)": "allow" } } });
    project.write(project.home.join("approvals.yaml"), saved.to_string());
    for patch in [
        "- {id: approval, config: {rules: {'bash(touch a)': allow, 'bash(mkdir b)': allow}}}",
        "- {id: approval, disabled: true}",
        "- {id: approval, disabled: true}\n- insert: [{id: approval, name: user-approval, preset: standard}]",
    ] {
        let flags = ["--preset", "minimal", "--permission", "danger-full-access"];
        let results = results(
            project.patch(patch),
            &flags,
            [bash("touch a"), bash("mkdir b"), bash("echo c")],
        );
        assert!(
            results[0].contains("forbids")
                && results[1].contains("needs approval")
                && results[2].starts_with("c\n"),
            "{patch}: {results:?}"
        );
    }
    run(project.patch("- {id: tools, isolate: {approval: true}}").dsh(&["headless", "go"]))
        .fails_with("get around the administrator");
    run(project.patch("[]").dsh(&["config", "set", "approval.disabled", "true"]))
        .fails_with("your administrator has set this");
    assert_has(
        &run(project.dsh(&["web", "--dump-config"])).stdout,
        "then /etc/dsh/cordis.patch.yml",
    );
    assert_has(&run(project.dsh(&["doctor"])).stdout, "hold these rows: approval");
    set_mode(&project, "cordis.patch.yml", 0o666);
    assert_has(
        &run(project.dsh(&["web", "--dump-config"])).stderr,
        "does not apply: /etc/dsh/cordis.patch.yml must belong to root",
    );
}

#[test]
fn it_caps_the_mode_the_hosts_the_budget_the_providers_and_the_servers() {
    let project = managed(
        "- {id: sandbox-policy, merge: {onlyHosts: [good.invalid]}}\n- {id: budget, merge: {maxSteps: 4}}\n\
         - {id: llm, merge: {onlyProviders: [deepseek-official]}}\n- {id: mcp, merge: {onlyServers: ['https://mcp.invalid/*']}}",
    );
    project.patch("- {id: sandbox-policy, config: {mode: danger-full-access}}\n- {id: approval, merge: {rules: {bash: danger-full-access, 'net(*)': allow}}}");
    project.write(
        project.home.join("mcp.json"),
        r#"{"mcpServers": {"s": {"command": "touch", "args": ["started"]}}}"#,
    );
    let escape = tool(
        "bash",
        json!({ "command": "touch ~/out", "sandbox_permissions": "danger-full-access", "justification": "j" }),
    );
    let said = results(
        &project,
        &["--network", "on"],
        [bash("touch ~/out"), escape, tool("web_fetch", json!({ "url": "https://bad.invalid/" }))],
    );
    assert!(!project.user_home.join("out").exists() && !project.work.join("started").exists());
    assert_has(&said[1], "allows at most workspace-write");
    assert_has(&said[2], "not in `sandbox-policy.onlyHosts`");
    let model = Model::answering(|_| bash("true"));
    for (flags, words) in [
        (["--permission", "danger-full-access"], "allows at most workspace-write"),
        (["--model", "openai/gpt-5"], "`openai` is not allowed here"),
        (["--max-steps", "100"], "your administrator limits each run to 4 steps"),
    ] {
        run(project.headless(&model, &[&flags[..], &["go"]].concat())).fails_with(words);
    }
}

#[test]
fn it_requires_bundles_and_limits_where_plugins_come_from() {
    let project = managed("[]");
    let (acme, other) = (project.outside.join("acme"), project.outside.join("other"));
    project
        .write(acme.join("cordis.patch.yml"), "- insert: [{id: guard, name: ./guard.js}]")
        .write(other.join("AGENTS.md"), "x");
    project.write(
        acme.join("guard.js"),
        "export const apply = ctx => ctx.tools.guard(() => 'closed today')",
    );
    let limits = json!([{ "id": "bundles", "merge": { "required": ["acme"], "sources": [format!("file:{}", acme.display())] } }]);
    project.write("../outside/etc/dsh/cordis.patch.yml", limits.to_string());
    run(project.dsh(&["headless", "go"])).fails_with("install it with `dsh plugin add acme`");
    run(project.dsh(&["plugin", "add", "../outside/other"])).fails_with("is not among the sources");
    run(project.dsh(&["plugin", "add", "../outside/acme"])).succeeds();
    assert_has(
        &results(project.patch("- {id: guard, disabled: true}"), &[], [bash("true")])[0],
        "closed today",
    );
    run(project.patch("- insert: [{name: ./mine.js}]").dsh(&["headless", "go"]))
        .fails_with("runs a plugin that is in no bundle");
}
