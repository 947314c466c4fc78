//! The product, through the real loader and binary.
#![allow(clippy::unwrap_used)]

mod acp;
mod adapters;
mod approvals;
mod catalog;
mod code_mode;
mod commands;
mod compaction;
mod config;
mod confinement;
mod cost;
mod credentials;
mod durability;
mod eval;
mod examples;
mod files;
mod formats;
mod headless;
mod help;
mod hooks;
mod hosts;
mod images;
mod import;
mod kv_cache;
mod live;
mod mcp;
mod network;
mod pipeline;
mod plugins;
mod presets;
mod profiles;
mod prompt;
mod providers;
mod reference;
mod reload;
mod repeats;
mod replay;
mod retention;
mod rewind;
mod rpc;
mod sandbox;
mod sdk;
mod sessions;
mod settings;
mod shell;
mod skills;
mod steering;
mod streams;
mod structured;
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
