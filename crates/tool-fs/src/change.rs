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

    fn rewrite(args: WriteArgs, _: Option<&[u8]>) -> Option<Vec<u8>> {
        Some(args.content.into_bytes())
    }

    fn declare(args: WriteArgs, agent: &Agent, call: &mut Declaration) {
        call.writes.push(seam_fs::locate(agent, &args.file_path));
        call.body = Some(Body::Change { old: None, new: "content".into() });
    }

    async fn run(&self, args: WriteArgs, call: &Invocation) -> Result<Output, Fault> {
        let (path, within) =
            (seam_fs::locate(&call.agent, &args.file_path), self.policy.confinement(call).await?);
        let change = |old: Option<&[u8]>| {
            NoLossyWriteBack::check(old.unwrap_or_default(), &args.content)?;
            Ok(args.content.into_bytes())
        };
        let done = self.files.rewrite(&call.agent, &path, &within, change).await?;
        let (operation, text) = if done.before.is_some() {
            ("update", "Updated file")
        } else {
            ("create", "Created file")
        };
        let mut value = before_and_after(&path, &done);
        value["operation"] = operation.into();
        Ok(Output::new(envelope(&path, text), value))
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
        Ok(Output::new(format!("Edited {}.", path.display()), before_and_after(&path, &done)))
    }
}

fn before_and_after(path: &std::path::Path, done: &Rewritten) -> Value {
    let before = done.before.as_deref().map(String::from_utf8_lossy);
    json!({ "path": path, "before": before, "after": String::from_utf8_lossy(&done.after) })
}
