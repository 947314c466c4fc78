//! Small plugins for DeepSeek Harness, on the real Cordis kernel and the real registries.

mod installing;
mod limits;
mod services;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use testkit::{Model, Outcome, Project, Reply, tool};

use crate::installed;

/// What each test's plugin starts with. `tool(name, run)` adds a tool that answers with text.
const PRELUDE: &str = "import fs from 'node:fs'
import { defineTool } from '@deepseek-ai/dsh-tools'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import Schema from '@deepseek-ai/schemastery'
const said = (text) => createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'plugin', plugin: 'p' } })
const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
const tool = (name, run) => defineTool({ name, description: name, parameters: {}, output, execute: async (_, exec) => String(await run(exec)) })
";

fn path() -> String {
    format!("{}:{}", installed("node/bin").display(), std::env::var("PATH").unwrap())
}

static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut launch = launch::Launch::new("headless", installed("node"), installed("node"));
    launch.env = std::env::vars_os().chain([("PATH".into(), path().into())]).collect();
    node_packages::runtime(&launch, |_| {}).unwrap().parent().unwrap().into()
});

fn project() -> Project {
    let project = crate::project();
    std::os::unix::fs::symlink(&*RUNTIME, project.home.join("node-runtime")).unwrap();
    project
}

fn module(inject: &str, body: &str) -> String {
    format!(
        "{PRELUDE}export const inject = {}\nexport async function apply(ctx, config) {{\n{body}\n}}\n",
        json!(Vec::from_iter(inject.split_whitespace()))
    )
}

/// A project whose home patch has the row `p`, and then `more`.
fn with_plugin(inject: &str, body: &str, more: &str) -> Project {
    let project = project();
    project.write(project.home.join("p.mjs"), module(inject, body));
    project.patch(&format!("- insert: [{{id: p, name: ./p.mjs, optional: false}}]\n{more}"));
    project
}

fn dsh(project: &Project, model: &Model, args: &[&str]) -> Command {
    let mut command = project.with_model(model, args);
    command.env("PATH", path());
    command
}

fn run(project: &Project, model: &Model, args: &[&str]) -> Outcome {
    Outcome::of(&mut dsh(project, model, &[&["headless"], args].concat()))
}

fn call(name: &str) -> Reply {
    tool(name, json!({}))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
