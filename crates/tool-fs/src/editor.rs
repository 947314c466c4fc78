//! `str_replace_editor`: viewing and editing in one tool, for models that were trained on it.

use std::fmt::Write;
use std::path::Path;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Files, FsError, Glob, MAX_REWRITE_BYTES, OpenFile};
use seam_sandbox::SandboxPolicy;
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use crate::lossless::NoLossyWriteBack;
use crate::replace::replace;

const FILES_LISTED: usize = 300;

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct EditorConfig {
    /// The most characters of one view.
    max_output_chars: usize,
}

impl Default for EditorConfig {
    fn default() -> Self {
        Self { max_output_chars: 16_000 }
    }
}

/// Registers `str_replace_editor`.
pub struct Editor {
    config: EditorConfig,
    files: Use<dyn Files>,
    policy: Use<dyn SandboxPolicy>,
}

impl Plugin for Editor {
    const NAME: &'static str = "tool-str-replace-editor";
    type Config = EditorConfig;
    type Needs = (Use<Tools>, Use<dyn Files>, Use<dyn SandboxPolicy>);

    async fn start(ctx: Ctx, needs: Self::Needs, config: EditorConfig) -> Result<(), Fault> {
        let (tools, files, policy) = needs;
        tools.register(&ctx, Self { config, files, policy })?;
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    View,
    Create,
    StrReplace,
    Insert,
}

/// The arguments of `str_replace_editor`.
#[derive(Deserialize, JsonSchema)]
pub struct EditorArgs {
    command: Verb,
    path: String,
    /// For create: the content.
    file_text: Option<String>,
    /// For str_replace: the exact text, which must occur once.
    old_str: Option<String>,
    /// For str_replace and insert: the new text.
    new_str: Option<String>,
    /// For insert: the line to insert after; 0 is the top.
    insert_line: Option<usize>,
    /// For view: the first and last line, from 1; -1 is the end.
    #[schemars(length(equal = 2))]
    view_range: Option<Vec<i64>>,
}

impl Tool for Editor {
    const NAME: &'static str = "str_replace_editor";
    const KIND: ToolKind = ToolKind::Edit;
    const IMPACT: Impact = Impact::Sandboxed;
    type Args = EditorArgs;

    fn description(&self) -> String {
        "View a file or directory, create a file, or edit a file.".into()
    }

    fn rewrite(args: EditorArgs, old: Option<&[u8]>) -> Option<Vec<u8>> {
        changed(args.path.as_ref(), old, &args).ok()
    }

    fn declare(args: EditorArgs, agent: &Agent, call: &mut Declaration) {
        let path = seam_fs::locate(agent, &args.path);
        let (old, new) = match args.command {
            Verb::View => {
                (call.kind, call.impact) = (ToolKind::Read, Impact::ReadOnly);
                return call.reads.push(path);
            }
            Verb::Create => (None, "file_text"),
            _ => (Some("old_str".into()), "new_str"),
        };
        call.writes.push(path);
        call.body = Some(Body::Change { old, new: new.into() });
    }

    async fn run(&self, args: EditorArgs, call: &Invocation) -> Result<Output, Fault> {
        let path = seam_fs::locate(&call.agent, &args.path);
        if let Verb::View = args.command {
            let text = self.view(&path, args.view_range, call).await?;
            let lines = text.lines().filter_map(|line| Some([line.split_once('\t')?.1, "\n"]));
            call.agent.ctx().emit(&seam_fs::LinesShown {
                agent: call.agent.clone(),
                text: lines.flatten().collect(),
            });
            return Ok(Output::new(&text, text.as_str().into()));
        }
        let within = self.policy.confinement(call).await?;
        let change = |old: Option<&[u8]>| changed(&path, old, &args);
        let basis = if let Verb::StrReplace = args.command {
            seam_fs::Basis::Quoted
        } else {
            seam_fs::Basis::Seen
        };
        let done = self.files.change(&call.agent, &path, &within, basis, Box::new(change)).await?;
        let verb = if done.before.is_some() { "Edited" } else { "Created" };
        let words = |counts: &str| format!("{verb} {}{counts}.", path.display());
        Ok(crate::change::report(call, &done, words("").into(), words))
    }
}

impl Editor {
    async fn view(
        &self,
        path: &Path,
        range: Option<Vec<i64>>,
        call: &Invocation,
    ) -> Result<String, Fault> {
        let show = async |file: OpenFile| {
            let mut bytes = Vec::new();
            file.reader.take(MAX_REWRITE_BYTES).read_to_end(&mut bytes).await?;
            if bytes.contains(&0) {
                return Err(
                    format!("{} is binary or UTF-16, not UTF-8 text", path.display()).into()
                );
            }
            self.numbered(text::without_bom(&String::from_utf8_lossy(&bytes)), range.as_deref())
        };
        match self.files.read(&call.agent, path, show).await {
            Err(fault) if matches!(fault.downcast_ref(), Some(FsError::IsFolder(_))) => {
                self.listing(path, call).await
            }
            shown => shown,
        }
    }

    fn numbered(&self, content: &str, range: Option<&[i64]>) -> Result<String, Fault> {
        let total = content.lines().count() as i64;
        let (first, last) = match range {
            Some(&[first, -1]) => (first, total),
            Some(&[first, last]) => (first, last.min(total)),
            _ if total == 0 => return Ok("(empty file)".into()),
            _ => (1, total),
        };
        if !(1..=last).contains(&first) {
            return Err(format!("view_range must lie within the file's {total} lines").into());
        }
        let (mut shown, most) = (String::new(), self.config.max_output_chars);
        for (number, line) in (1..=last).zip(content.lines()).skip(first as usize - 1) {
            if shown.len() + line.len() > most && !shown.is_empty() {
                return Ok(shown + &format!("<response clipped> View from line {number} for more."));
            }
            writeln!(shown, "{number:6}\t{}", text::head(line, most))?;
        }
        Ok(shown)
    }

    async fn listing(&self, root: &Path, call: &Invocation) -> Result<String, Fault> {
        let (pattern, within) = ("./{*,*/*}".into(), self.files.confinement(&call.agent));
        let query = Glob { root: root.into(), pattern, limit: FILES_LISTED, within };
        let mut found = self.files.glob(query, call.cancel()).await?;
        found.items.sort();
        let mut shown = format!("Files in {}, two levels deep:\n", root.display());
        for path in &found.items {
            writeln!(shown, "{}", path.strip_prefix(root).unwrap_or(path).display())?;
        }
        Ok(shown + if found.more { "<response clipped>" } else { "" })
    }
}

fn changed(path: &Path, old: Option<&[u8]>, args: &EditorArgs) -> Result<Vec<u8>, Fault> {
    let needs = |name: &str| format!("this command needs {name}");
    let old = match (&args.command, old) {
        (Verb::Create, None) => {
            return Ok(args.file_text.clone().ok_or_else(|| needs("file_text"))?.into_bytes());
        }
        (Verb::Create, Some(_)) => return Err("the file exists; change it with str_replace".into()),
        (_, old) => old.ok_or_else(|| FsError::NotFound(path.into()))?,
    };
    let new = args.new_str.as_deref();
    NoLossyWriteBack::check(old, new.unwrap_or_default())?;
    Ok(match args.command {
        Verb::Insert => {
            let after = args.insert_line.ok_or_else(|| needs("insert_line"))?;
            insert(old, after, new.ok_or_else(|| needs("new_str"))?)
        }
        _ => {
            let sought = args.old_str.as_deref().ok_or_else(|| needs("old_str"))?;
            replace(old, sought, new.unwrap_or_default(), false)
                .map(|done| done.content)
                .map_err(|cause| cause.replace("_string", "_str"))
        }
    }?)
}

fn insert(file: &[u8], after: usize, new: &str) -> Result<Vec<u8>, String> {
    let (mark, body) = file.split_at(if file.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
    let lines: Vec<_> = body.split_inclusive(|byte| *byte == b'\n').collect();
    let (above, below) = lines
        .split_at_checked(after)
        .ok_or_else(|| format!("insert_line must be from 0 to {}", lines.len()))?;
    let ending =
        if lines.first().is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    let opening = if above.last().is_some_and(|line| !line.ends_with(b"\n")) { ending } else { "" };
    let added: String =
        [opening].into_iter().chain(new.lines().flat_map(|line| [line, ending])).collect();
    Ok([mark, &above.concat(), added.as_bytes(), &below.concat()].concat())
}
