//! The binary against real outside programs. `cargo xtask interop` installs them and runs this.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod acp_client;
mod actionlint;
mod browser;
mod codex;
mod firefox;
mod language_server;
mod llama_cpp;
mod llama_server;
mod mcp_everything;
mod node_plugins;
mod ollama;
mod otlp;
mod python_sdk;
mod real_model;
mod sshd;
mod toolchains;

use std::path::PathBuf;

use testkit::Project;

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_dsh"))
}

/// A file that has been installed for these tests.
fn installed(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("DSH_INTEROP").expect("run `cargo xtask interop`")).join(path)
}
