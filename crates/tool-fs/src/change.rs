//! `write`, and the result of any change of a file.

use kernel::{Fault, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Files, Rewritten};
use seam_sandbox::{Escalation, SandboxPolicy};
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::envelope;
use crate::lossless::NoLossyWriteBack;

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

/// The change in lines. The model knows from now on those that it has written.
pub(crate) fn note_lines(call: &Invocation, done: &Rewritten) -> seam_session::LineChange {
    let diff = text::diff::Diff::of(done.before.as_deref().unwrap_or_default(), &done.after);
    let written =
        Vec::from_iter(diff.hunks.iter().flat_map(|hunk| diff.new[hunk.new.clone()].concat()));
    let text = String::from_utf8_lossy(&written).into();
    call.agent.ctx().emit(&seam_fs::LinesShown { agent: call.agent.clone(), text });
    seam_session::LineChange::of(&diff)
}

/// The result of a rewrite. `words` is given the counts of lines, unless the file is new.
pub(crate) fn report(
    call: &Invocation,
    done: &Rewritten,
    value: Value,
    words: impl FnOnce(&str) -> String,
) -> Output {
    let change = Some(note_lines(call, done)).filter(|_| done.before.is_some());
    let counts = change.as_ref().map(|it| format!(" (+{} -{} lines)", it.added, it.removed));
    let mut output = Output::new(words(&counts.unwrap_or_default()), value);
    output.change = change;
    output
}

pub(crate) fn before_and_after(path: &std::path::Path, done: &Rewritten) -> Value {
    let before = done.before.as_deref().map(String::from_utf8_lossy);
    json!({ "path": path, "before": before, "after": String::from_utf8_lossy(&done.after) })
}
