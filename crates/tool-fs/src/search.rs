//! `glob`, and what it shares with `grep`.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Files, Found, Glob, Omission};
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

const INCLUDE: &str = " To search one, give it as path.";

/// Registers the tools.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SearchTools {
    /// The most paths that `glob` lists.
    glob_max_results: usize,
    /// The number of matches at which `grep` stops.
    pub(crate) grep_max_matches: usize,
    /// A longer line is clipped around its match.
    pub(crate) grep_max_line_bytes: usize,
    /// How long a search may take.
    pub(crate) timeout_ms: u64,
}

impl Default for SearchTools {
    fn default() -> Self {
        Self {
            glob_max_results: 100,
            grep_max_matches: 250,
            grep_max_line_bytes: 2000,
            timeout_ms: 30_000,
        }
    }
}

impl Plugin for SearchTools {
    const NAME: &'static str = "tool-fs-search";
    type Config = Self;
    type Needs = (Use<Tools>, Use<dyn Files>);

    async fn start(ctx: Ctx, (tools, files): Self::Needs, limits: Self) -> Result<(), Fault> {
        tools.register(&ctx, GlobTool { files: files.clone(), limits: limits.clone() })?;
        tools.register(&ctx, crate::grep::GrepTool { files, limits })?;
        Ok(())
    }
}

struct GlobTool {
    files: Use<dyn Files>,
    limits: SearchTools,
}

#[derive(Deserialize, JsonSchema)]
struct GlobArgs {
    /// Such as `src/**/*.rs`. With no `/` it matches at any depth.
    pattern: String,
    /// The directory to search.
    path: Option<String>,
}

impl GlobArgs {
    /// The folder, and the pattern below it. A pattern that starts elsewhere names its own folder.
    fn locate(self, agent: &Agent) -> (std::path::PathBuf, String) {
        let is_elsewhere = self.pattern.starts_with("~/")
            || (self.path.is_none() && self.pattern.starts_with('/'));
        let plain =
            &self.pattern[..self.pattern.find(['*', '?', '[', '{']).unwrap_or(self.pattern.len())];
        match plain
            .rfind('/')
            .filter(|_| is_elsewhere)
            .map(|slash| self.pattern.split_at(slash + 1))
        {
            Some((folder, rest)) => (seam_fs::locate(agent, folder), format!("./{rest}")),
            None => (seam_fs::locate(agent, self.path.as_deref().unwrap_or(".")), self.pattern),
        }
    }
}

impl Tool for GlobTool {
    const NAME: &'static str = "glob";
    const KIND: ToolKind = ToolKind::Search;
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "{paths: string[]}";
    type Args = GlobArgs;

    fn description(&self) -> String {
        "Find files by name, newest first. Skips git-ignored files unless you name them.".into()
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.limits.timeout_ms))
    }

    fn declare(args: GlobArgs, agent: &Agent, call: &mut Declaration) {
        call.reads.push(args.locate(agent).0);
    }

    async fn run(&self, args: GlobArgs, call: &Invocation) -> Result<Output, Fault> {
        let (root, pattern) = args.locate(&call.agent);
        let query = Glob {
            root: root.clone(),
            pattern,
            limit: self.limits.glob_max_results,
            within: self.files.confinement(&call.agent),
        };
        let found = self.files.glob(query, call.cancel()).await?;
        let cwd = call.agent.session().cwd();
        let paths: Vec<_> = found.items.iter().map(|path| shown(path, &cwd)).collect();
        let list = if paths.is_empty() { "No files found".into() } else { paths.join("\n") };
        Ok(Output::new(list + &caveats(&found, call)?, json!({ "root": root, "paths": paths })))
    }
}

pub(crate) fn shown(path: &Path, cwd: &Path) -> String {
    path.strip_prefix(cwd).unwrap_or(path).to_string_lossy().into()
}

/// What the model must know so as not to take a partial result for the whole.
pub(crate) fn caveats<T>(found: &Found<T>, call: &Invocation) -> Result<String, Fault> {
    let mut notes = String::new();
    if call.cancel().is_cancelled() {
        return Err("the search was cancelled".into());
    }
    if found.more {
        write!(
            notes,
            "\n\n(Incomplete: there are more than {}. Narrow the pattern or the path.)",
            found.items.len()
        )?;
    }
    for (why, (count, named)) in &found.left_out.0 {
        let (what, fix) = match why {
            Omission::Unreadable => ("could not be searched", ""),
            Omission::Link => ("links were not followed", INCLUDE),
            Omission::BinaryRest => ("files were searched only up to a NUL byte", INCLUDE),

            Omission::Binary => ("binary files were not searched", INCLUDE),
            Omission::Ignored => ("git-ignored paths were not searched", INCLUDE),
        };
        // Most projects have some of each, so beside a result their number is enough.
        if matches!(why, Omission::Binary | Omission::Ignored) && !found.items.is_empty() {
            write!(notes, "\n\n({count} {what}.)")?;
            continue;
        }
        let cwd = call.agent.session().cwd();
        let names = Vec::from_iter(named.iter().map(|path| shown(path.as_ref(), &cwd))).join(", ");
        let more = if *count > named.len() { ", …" } else { "" };
        write!(notes, "\n\n({count} {what}: {names}{more}.{fix})")?;
    }
    Ok(notes)
}
