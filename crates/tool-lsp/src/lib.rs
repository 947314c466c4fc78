//! The `lsp` tool.

mod invariant;

use std::num::NonZeroU64;
use std::time::Duration;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_lsp::{Languages, Location, Query, Remark};
use seam_sandbox::SandboxPolicy;
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The most rows of an answer.
    max_locations: usize,
    /// The most bytes of an answer.
    max_result_chars: usize,
    /// How long a question may take, with the server's start.
    timeout_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_locations: 100, max_result_chars: 16_000, timeout_ms: 60_000 }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Operation {
    GoToDefinition,
    FindReferences,
    GoToImplementation,
    Hover,
    Diagnostics,
}

/// The arguments of `lsp`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    operation: Operation,
    file_path: String,
    /// From 1. Needed for all but diagnostics.
    line: Option<NonZeroU64>,
    /// From 1, in UTF-16 units, on the symbol.
    character: Option<NonZeroU64>,
}

/// Registers the tool.
pub struct LspTool {
    config: Config,
    languages: Use<Languages>,
    policy: Use<dyn SandboxPolicy>,
}

impl Plugin for LspTool {
    const NAME: &'static str = "tool-lsp";
    type Config = Config;
    type Needs = (Use<Tools>, Use<Languages>, Use<dyn SandboxPolicy>);

    async fn start(
        ctx: Ctx,
        (tools, languages, policy): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        tools.register(&ctx, Self { config, languages, policy })?;
        Ok(())
    }
}

impl Tool for LspTool {
    const NAME: &'static str = "lsp";
    const KIND: ToolKind = ToolKind::Search;
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = Args;

    fn description(&self) -> String {
        "Ask the language server about a symbol, or for a file's errors. More exact than grep."
            .into()
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.config.timeout_ms))
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        call.reads.push(seam_fs::locate(agent, &args.file_path));
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let question = match args.operation {
            Operation::GoToDefinition => Query::Definition,
            Operation::FindReferences => Query::References,
            Operation::GoToImplementation => Query::Implementation,
            Operation::Hover => Query::Hover,
            Operation::Diagnostics => Query::Diagnostics,
        };
        let (line, character) = match args.line.zip(args.character) {
            Some((line, character)) => (line.get(), character.get()),
            None if question == Query::Diagnostics => (1, 1),
            None => return Err("this operation needs line and character".into()),
        };
        let about =
            Location { path: seam_fs::locate(&call.agent, &args.file_path), line, character };
        let server = self.languages.covering(call.agent.ctx(), &about)?;
        let asked = server.ask(&call.agent, question, about, self.policy.confinement(call).await?);
        let mut remarks = call.cancel().run_until_cancelled(asked).await.ok_or("cancelled")??;
        remarks.sort_by_key(|remark| remark.at.clone());
        remarks.dedup();

        let cwd = call.agent.session().cwd();
        let row = |Remark { at, text, .. }: &Remark| match at {
            Some(Location { path, line, character }) => {
                let path = path.strip_prefix(&cwd).unwrap_or(path).display();
                format!("{path}:{line}:{character} {text}").trim_end().to_owned()
            }
            None => text.clone(),
        };
        let rows =
            Vec::from_iter(remarks.iter().take(self.config.max_locations).map(row)).join("\n");
        let shown = text::head(&rows, self.config.max_result_chars);
        let text = match remarks.len() {
            0 => "No results".into(),
            all if all > self.config.max_locations || shown.len() < rows.len() => {
                format!("{shown}\n(Incomplete: there are {all} results.)")
            }
            _ => rows,
        };
        Ok(Output::new(text, serde_json::json!({ "results": remarks })))
    }
}
