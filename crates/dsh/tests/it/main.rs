//! The product, through the real loader and binary.
#![allow(clippy::unwrap_used)]

mod acp;
mod adapters;
mod approvals;
mod arguments;
mod bounds;
mod bundles;
mod catalog;
mod claude_files;
mod code_mode;
mod commands;
mod compaction;
mod config;
mod confinement;
mod cost;
mod credentials;
mod durability;
mod endings;
mod eval;
mod everyday;
mod examples;
mod feedback;
mod files;
mod formats;
mod gemini;
mod habits;
mod headless;
mod help;
mod hooks;
mod host_list;
mod hosts;
mod images;
mod import;
mod kept_work;
mod key_sources;
mod kv_cache;
mod lasting_protection;
mod live;
mod local_servers;
mod managed;
mod mcp;
mod missing_names;
mod model_catalog;
mod moving_in;
mod network;
mod orientation;
mod patches;
mod pipeline;
mod plugins;
mod presets;
mod profiles;
mod prompt;
mod providers;
mod reference;
mod refusals;
mod reload;
mod repeats;
mod replay;
mod repositories;
mod retention;
mod rewind;
mod rpc;
mod running_commands;
mod sandbox;
mod sdk;
mod searches;
mod secrets;
mod sessions;
mod settings;
mod shell;
mod skills;
mod steering;
mod streams;
mod structured;
mod submodules;
mod teams;
mod telemetry;
mod terminals;
mod terms;
mod trust;
mod tui;
mod turns;
mod web;
mod web_ui;
mod wires;
mod world;

use std::process::Command;

use testkit::Project;

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_dsh"))
}

/// `wrapper`, given `command` as its last arguments, in that one's folder and with only its variables.
fn through(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    wrapped.current_dir(command.get_current_dir().unwrap()).env_clear();
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapped
}

/// `command`, bound by the modes of files even if root runs it.
fn unprivileged(command: &Command) -> Command {
    match rustix::process::geteuid().is_root() {
        true => {
            through(&["setpriv", "--bounding-set=-dac_override,-chown", "--inh-caps=-all"], command)
        }
        false => through(&["env"], command),
    }
}

/// A parent that starts one subagent with `more` arguments, and a child that follows `script`.
fn delegating(
    mut more: serde_json::Value,
    script: impl IntoIterator<Item = testkit::Reply>,
) -> testkit::Model {
    (more["description"], more["prompt"]) = ("d".into(), "child".into());
    let (mut start, mut script) =
        (Some(testkit::tool("subagent", more)), Vec::from_iter(script).into_iter());
    testkit::Model::answering(move |request| {
        let is_child = request.said_by("user").iter().any(|it| it == "child");
        if is_child { script.next() } else { start.take() }
            .unwrap_or(testkit::Reply::saying("DONE"))
    })
}

/// Runs a script of the user's in the workspace, and returns what it prints.
#[track_caller]
fn sh(project: &Project, script: &str) -> String {
    testkit::Outcome::of(&mut shell(project, script)).succeeds().stdout
}

fn shell(project: &Project, script: &str) -> Command {
    let identity = "[user]\nname = a\nemail = a@example.com\n[init]\ndefaultBranch = main\n";
    project.write(project.user_home.join(".gitconfig"), identity);
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(&project.work).env("HOME", &project.user_home);
    shell
}

/// Panics unless `text` has `part`, and shows both.
#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Whether the process with this id is alive, and no zombie.
fn is_running(pid: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{}/status", pid.trim()));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}
