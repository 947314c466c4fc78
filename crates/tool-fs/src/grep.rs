//! `grep`.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use kernel::{Fault, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Files, Grep, GrepOptions, Match, MatchKind};
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::search::{SearchTools, caveats, shown};

const MAX_CONTEXT_LINES: usize = 200;
/// With context, a result may have this many lines for each match that it may have without.
const LINES_PER_MATCH: usize = 4;

pub(crate) struct GrepTool {
    pub(crate) files: Use<dyn Files>,
    pub(crate) limits: SearchTools,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// A regular expression, in ripgrep's syntax.
    pattern: String,
    /// The directory or file to search.
    path: Option<String>,
    /// One glob that files must match, such as `*.{ts,tsx}`.
    include: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    /// Lines to show around each match.
    context: Option<usize>,
    #[serde(default)]
    multiline: bool,
    #[serde(default)]
    output: Form,
    before: Option<usize>,
    after: Option<usize>,
    #[serde(default)]
    literal: bool,
    limit: Option<usize>,
    case_sensitive: Option<bool>,
    r#type: Option<String>,
    #[expect(dead_code, reason = "lines are always numbered")]
    line_numbers: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Form {
    #[default]
    Content,
    FilesWithMatches,
    Count,
}

impl Tool for GrepTool {
    const NAME: &'static str = "grep";
    const KIND: ToolKind = ToolKind::Search;
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "{matches: {path, lineNumber, line}[]}";
    const UNLISTED: &'static [&'static str] =
        &["before", "after", "literal", "limit", "case_sensitive", "type", "line_numbers"];
    type Args = Args;

    fn description(&self) -> String {
        "Search file contents, and get the matching lines with their numbers. Skips git-ignored and binary files unless you name them.".into()
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.limits.timeout_ms))
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        call.reads.push(seam_fs::locate(agent, args.path.as_deref().unwrap_or(".")));
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let [before, after] = [args.before, args.after]
            .map(|side| side.or(args.context).unwrap_or(0).min(MAX_CONTEXT_LINES));
        let most = self.limits.grep_max_matches.saturating_mul(if before + after > 0 {
            LINES_PER_MATCH
        } else {
            1
        });
        let is_multiline = args.multiline
            || (!args.literal
                && args.pattern.replace(r"\\", "").replace(r"[^\n", "").contains(r"\n"));
        // ripgrep's globs start at the working directory, and ours at the folder that is searched.
        let folder = format!("{}/", args.path.as_deref().unwrap_or(".").trim_end_matches('/'));
        let query = Grep {
            root: seam_fs::locate(&call.agent, args.path.as_deref().unwrap_or(".")),
            pattern: args.pattern,
            include: match (
                args.include.filter(|it| !it.is_empty()),
                args.r#type.filter(|it| !it.is_empty()),
            ) {
                (None, Some(name)) => Some(glob_of_type(&name)?),
                (include, _) => include.map(|it| {
                    it.strip_prefix(&folder).map_or(it.clone(), |rest| format!("./{rest}"))
                }),
            },
            options: GrepOptions {
                ignores_case: args.ignore_case || args.case_sensitive == Some(false),
                is_literal: args.literal,
                is_multiline,
                before,
                after,
                counts: args.output != Form::Content,
            },
            limit: args
                .limit
                .filter(|it| *it > 0)
                .map_or(most, |it| it.saturating_mul(1 + before + after).min(most)),
            max_line_bytes: self.limits.grep_max_line_bytes,
            within: self.files.confinement(&call.agent),
        };
        let (found, cwd) =
            (self.files.grep(query, call.cancel()).await?, call.agent.session().cwd());
        let matches = found.items.iter().filter_map(|it| match it.kind {
            MatchKind::Line => Some(json!({ "path": shown(&it.path, &cwd), "lineNumber": it.line_number, "line": it.text })),
            MatchKind::Count(count) => Some(json!({ "path": shown(&it.path, &cwd), "count": count })),
            MatchKind::Context => None,
        });
        let text = render(&found.items, args.output, &cwd)? + &caveats(&found, call)?;
        Ok(Output::new(text, json!({ "matches": matches.collect::<Value>() })))
    }
}

fn glob_of_type(name: &str) -> Result<String, String> {
    let types = ignore::types::TypesBuilder::new().add_defaults().definitions();
    let found = types
        .iter()
        .find(|it| it.name() == name)
        .ok_or("ripgrep has no such file type; use include")?;
    Ok(format!("{{{}}}", found.globs().join(",")))
}

fn render(items: &[Match], form: Form, cwd: &Path) -> Result<String, std::fmt::Error> {
    let mut text = match (items.iter().filter(|it| it.kind != MatchKind::Context).count(), form) {
        (0, _) => "No matches found".into(),
        (1, Form::Content) => "Found 1 match".into(),
        (count, Form::Content) => format!("Found {count} matches"),
        (count, _) => format!("Found matches in {count} file(s)"),
    };
    for file in items.chunk_by(|a, b| a.path == b.path) {
        write!(
            text,
            "\n{}{}",
            if form == Form::Content { "\n" } else { "" },
            shown(&file[0].path, cwd)
        )?;
        for Match { line_number, text: line, clipped_at, kind, .. } in file {
            let clipped =
                clipped_at.map(|column| format!(" [clipped; the match is at column {column}]"));
            match kind {
                MatchKind::Line => {
                    write!(text, "\nLine {line_number}: {line}{}", clipped.unwrap_or_default())?
                }
                MatchKind::Context => write!(
                    text,
                    "\nLine {line_number}- {line}{}",
                    clipped.map_or("", |_| " [clipped]")
                )?,
                MatchKind::Count(count) if form == Form::Count => write!(text, ": {count}")?,
                MatchKind::Count(_) => {}
            }
        }
    }
    Ok(text)
}
