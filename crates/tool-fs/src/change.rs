//! `write` and `edit`.

use kernel::{Fault, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Files, FsError, Rewritten};
use seam_sandbox::{Escalation, SandboxPolicy};
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::envelope;
use crate::lossless::NoLossyWriteBack;
use crate::replace::replace;

pub(crate) struct Write {
    pub(crate) files: Use<dyn Files>,
    pub(crate) policy: Use<dyn SandboxPolicy>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct WriteArgs {
    file_path: String,
    content: String,
    #[serde(flatten)]
    _escalation: Escalation,
}

impl Tool for Write {
    const NAME: &'static str = "write";
    const KIND: ToolKind = ToolKind::Edit;
    const IMPACT: Impact = Impact::Sandboxed;
    const RETURNS: &'static str = "{path, operation}";
    type Args = WriteArgs;

    fn description(&self) -> String {
        "Create a file and its directories, or replace the whole of a file that you have read."
            .into()
    }

    fn rewrite(args: WriteArgs, old: Option<&[u8]>) -> Option<Vec<u8>> {
        Some(crate::overwrite::in_style_of(old.unwrap_or_default(), &args.content))
    }

    fn declare(args: WriteArgs, agent: &Agent, call: &mut Declaration) {
        call.writes.push(seam_fs::locate(agent, &args.file_path));
        call.body = Some(Body::Change { old: None, new: "content".into() });
    }

    async fn run(&self, args: WriteArgs, call: &Invocation) -> Result<Output, Fault> {
        let (path, within) =
            (seam_fs::locate(&call.agent, &args.file_path), self.policy.confinement(call).await?);
        let change = |old: Option<&[u8]>| {
            let Some(old) = old else { return Ok(args.content.into_bytes()) };
            NoLossyWriteBack::check(old, &args.content)?;
            let new = crate::overwrite::in_style_of(old, &args.content);
            crate::overwrite::check(&call.agent, old, &new).map(|()| new)
        };
        let done = self.files.rewrite(&call.agent, &path, &within, change).await?;
        let (operation, text) = if done.before.is_some() {
            ("update", "Updated file")
        } else {
            ("create", "Created file")
        };
        let mut value = before_and_after(&path, &done);
        value["operation"] = operation.into();
        Ok(report(call, &done, value, |counts| envelope(&path, &format!("{text}{counts}"))))
    }
}

pub(crate) struct Edit {
    pub(crate) files: Use<dyn Files>,
    pub(crate) policy: Use<dyn SandboxPolicy>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct EditArgs {
    file_path: String,
    /// The exact text, without line numbers. It must occur once, unless replace_all is set.
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
    #[serde(flatten)]
    _escalation: Escalation,
}

impl Tool for Edit {
    const NAME: &'static str = "edit";
    const KIND: ToolKind = ToolKind::Edit;
    const IMPACT: Impact = Impact::Sandboxed;
    const RETURNS: &'static str = "{path, before, after}";
    type Args = EditArgs;

    fn description(&self) -> String {
        "Replace text in a file that you have read.".into()
    }

    fn rewrite(args: EditArgs, old: Option<&[u8]>) -> Option<Vec<u8>> {
        replace(old?, &args.old_string, &args.new_string, args.replace_all).ok()
    }

    fn declare(args: EditArgs, agent: &Agent, call: &mut Declaration) {
        call.writes.push(seam_fs::locate(agent, &args.file_path));
        call.body = Some(Body::Change { old: Some("old_string".into()), new: "new_string".into() });
    }

    async fn run(&self, args: EditArgs, call: &Invocation) -> Result<Output, Fault> {
        let (path, within) =
            (seam_fs::locate(&call.agent, &args.file_path), self.policy.confinement(call).await?);
        let change = |old: Option<&[u8]>| {
            let old = old.ok_or_else(|| FsError::NotFound(path.clone()))?;
            NoLossyWriteBack::check(old, &args.new_string)?;
            Ok(replace(old, &args.old_string, &args.new_string, args.replace_all)?)
        };
        let done = self.files.rewrite(&call.agent, &path, &within, change).await?;
        Ok(report(call, &done, before_and_after(&path, &done), |counts| {
            format!("Edited {}{counts}.", path.display())
        }))
    }
}

/// The result of a rewrite. `words` is given the counts of lines, unless the file is new.
pub(crate) fn report(
    call: &Invocation,
    done: &Rewritten,
    value: Value,
    words: impl FnOnce(&str) -> String,
) -> Output {
    let diff = text::diff::Diff::of(done.before.as_deref().unwrap_or_default(), &done.after);
    let written =
        Vec::from_iter(diff.hunks.iter().flat_map(|hunk| diff.new[hunk.new.clone()].concat()));
    let text = String::from_utf8_lossy(&written).into();
    call.agent.ctx().emit(&seam_fs::LinesShown { agent: call.agent.clone(), text });
    let change = done.before.as_ref().map(|_| seam_session::LineChange::of(&diff));
    let counts = change.as_ref().map(|it| format!(" (+{} -{} lines)", it.added, it.removed));
    let mut output = Output::new(words(&counts.unwrap_or_default()), value);
    output.change = change;
    output
}

fn before_and_after(path: &std::path::Path, done: &Rewritten) -> Value {
    let before = done.before.as_deref().map(String::from_utf8_lossy);
    json!({ "path": path, "before": before, "after": String::from_utf8_lossy(&done.after) })
}
