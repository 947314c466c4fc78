//! `edit`.

use kernel::{Fault, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Basis, Files, FsError};
use seam_sandbox::SandboxPolicy;
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Part, Tool, ToolKind};
use serde::Deserialize;
use serde_json::json;

use crate::change::{before_and_after, report};
use crate::lossless::NoLossyWriteBack;
use crate::replace::{Replaced, replace};

const MAX_EDITS: usize = 200;

pub(crate) struct Edit {
    pub(crate) files: Use<dyn Files>,
    pub(crate) policy: Use<dyn SandboxPolicy>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    file_path: String,
    /// The exact text, without line numbers. It must occur once, unless replace_all is set.
    old_string: Option<String>,
    new_string: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// Several replacements instead, made in order: all or none.
    #[serde(default)]
    edits: Vec<Replacement>,
    #[serde(flatten)]
    _escalation: seam_sandbox::Escalation,
}

#[derive(Deserialize, JsonSchema)]
struct Replacement {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Args {
    fn replacements(mut self) -> Result<Vec<Replacement>, String> {
        match (self.old_string, self.new_string) {
            (Some(old_string), Some(new_string))
                if old_string != new_string || self.edits.is_empty() =>
            {
                self.edits.insert(
                    0,
                    Replacement { old_string, new_string, replace_all: self.replace_all },
                );
            }
            // Some models fill every parameter, and leave blank those that they do not mean.
            (old, new) if old == new && !self.edits.is_empty() => {
                self.edits.iter_mut().for_each(|edit| edit.replace_all |= self.replace_all);
            }
            _ => return Err("give old_string and new_string, or edits".into()),
        }
        (self.edits.len() <= MAX_EDITS)
            .then_some(self.edits)
            .ok_or(format!("one call can make {MAX_EDITS} edits"))
    }
}

/// The file after all of them, with the most places that any one has changed.
fn apply(file: &[u8], edits: &[Replacement]) -> Result<Replaced, String> {
    let mut all = Replaced { content: file.into(), places: 0, is_loose: false };
    for (number, edit) in (1..).zip(edits) {
        let done = NoLossyWriteBack::check(file, &edit.new_string).and_then(|()| {
            replace(&all.content, &edit.old_string, &edit.new_string, edit.replace_all)
        });
        let done = done.map_err(|cause| match edits.len() {
            1 => cause,
            count => format!("nothing was changed, since edit {number} of {count} fails: {cause}"),
        })?;
        all = Replaced {
            content: done.content,
            places: all.places.max(done.places),
            is_loose: all.is_loose || done.is_loose,
        };
    }
    Ok(all)
}

impl Tool for Edit {
    const NAME: &'static str = "edit";
    const KIND: ToolKind = ToolKind::Edit;
    const IMPACT: Impact = Impact::Sandboxed;
    const RETURNS: &'static str = "{path, before, after}";
    type Args = Args;

    fn description(&self) -> String {
        "Replace text in a file.".into()
    }

    fn rewrite(args: Args, old: Option<&[u8]>) -> Option<Vec<u8>> {
        Some(apply(old?, &args.replacements().ok()?).ok()?.content)
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        call.writes.push(seam_fs::locate(agent, &args.file_path));
        let one = Body::Change { old: Some("old_string".into()), new: "new_string".into() };
        call.body = args.edits.is_empty().then_some(one);
    }

    fn parts(args: Args, _: &Agent) -> Vec<Part> {
        let (path, is_plain) = (args.file_path.clone(), args.edits.is_empty());
        let edits = args.replacements().ok().filter(|_| !is_plain);
        let part = |edits: Vec<Replacement>| {
            let (old, new): (Vec<_>, Vec<_>) =
                edits.into_iter().map(|it| (it.old_string, it.new_string)).unzip();
            as_part(&path, &old, &new)
        };
        Vec::from_iter(edits.map(part))
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let (path, within) =
            (seam_fs::locate(&call.agent, &args.file_path), self.policy.confinement(call).await?);
        let (edits, mut basis, mut is_loose) = (args.replacements()?, Basis::Quoted, false);
        // Text that is replaced in several places may be in one that the model knows nothing of.
        if edits.iter().any(|edit| edit.replace_all)
            && let Some(old) = self.files.load(&call.agent, &path, &within).await?
            && apply(&old, &edits)?.places > 1
        {
            basis = Basis::Seen;
        }
        let change = Box::new(|old: Option<&[u8]>| {
            if let (None, [only]) = (old, &edits[..])
                && only.old_string.is_empty()
            {
                return Ok(only.new_string.clone().into());
            }
            let done = apply(old.ok_or_else(|| FsError::NotFound(path.clone()))?, &edits)?;
            is_loose = done.is_loose;
            Ok(done.content)
        });
        let done = self.files.change(&call.agent, &path, &within, basis, change).await?;
        let remark =
            if is_loose { " The old text differed in spaces at the ends of lines." } else { "" };
        let verb = if done.before.is_some() { "Edited" } else { "Created" };
        Ok(report(call, &done, before_and_after(&path, &done), |counts| {
            format!("{verb} {}{counts}.{remark}", path.display())
        }))
    }
}

/// Several replacements in one file, as policy sees them.
pub(crate) fn as_part(path: &str, old: &[String], new: &[String]) -> Part {
    Part {
        name: Edit::NAME,
        arguments: json!({ "file_path": path, "old_string": old.join("\n"), "new_string": new.join("\n") }),
    }
}
