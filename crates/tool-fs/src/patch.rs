//! `apply_patch`: changes of several files, all or none, in the format that OpenAI's models write.

mod hunks;
mod parse;
mod shell;

use std::path::{Path, PathBuf};

use kernel::{Ctx, Fault, Late, Use};
use parse::{Action, FilePatch};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_fs::{Basis, Files, FsError, Rewritten};
use seam_sandbox::{Confinement, SandboxPolicy};
use seam_session::{Block, LineChange};
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Part, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

use crate::edit::Edit;

kernel::needs! {
    /// What tells which of the two tools a model is to be offered.
    pub struct Models {
        llm: Late<dyn seam_llm::Llm>,
        choice: Late<dyn seam_agent::ModelChoice>,
    }
}

pub(crate) struct ApplyPatch {
    pub(crate) files: Use<dyn Files>,
    pub(crate) policy: Use<dyn SandboxPolicy>,
    pub(crate) tools: Use<Tools>,
}

/// A model is told of either `edit` or `apply_patch`, and can call both.
pub(crate) fn register(ctx: &Ctx, tool: ApplyPatch, models: Models) -> Result<(), Fault> {
    tool.tools.clone().register(ctx, tool)?;
    ctx.on_bail(|written: &seam_tools::CommandWritten| {
        Ok(shell::arguments(&written.0).map(|it| (ApplyPatch::NAME.into(), it)))
    })?;
    ctx.around(|mut done: seam_tools::PostExecute, next| {
    if done.output.status().is_failure() && done.call.declared.command.as_deref().is_some_and(shell::has_patch) {
        done.output.note("[apply_patch is no program here. It works as the start of a command, after at most a cd.]");
    }
    next.run(done)
})?;
    ctx.in_band(kernel::Band::First).around(move |mut assembly: seam_prompt::Assembly, next| {
        let agent = &assembly.agent;
        let model = models.llm.get().zip(models.choice.get()).and_then(|(llm, choice)| {
            llm.model(agent.ctx(), &choice.current(agent.session())).ok()
        });
        let has = |name| assembly.tools.iter().any(|tool| tool.name == name);
        let by_patch =
            model.is_some_and(|it| it.edits_by_patch) && has(ApplyPatch::NAME) && has(Edit::NAME);
        assembly
            .tools
            .retain(|tool| tool.name != if by_patch { Edit::NAME } else { ApplyPatch::NAME });
        next.run(assembly)
    })?;
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    input: String,
    /// The folder that its paths start from.
    workdir: Option<String>,
    /// The call for the rest of a command that has begun with the patch.
    then: Option<Rest>,
    #[serde(flatten)]
    _escalation: seam_sandbox::Escalation,
}

#[derive(Deserialize, JsonSchema)]
struct Rest {
    tool: String,
    arguments: String,
}

impl Args {
    fn locate(&self, agent: &Agent, path: &str) -> PathBuf {
        let start = self.workdir.as_deref().filter(|_| !path.starts_with('~')).unwrap_or_default();
        seam_fs::locate(agent, &Path::new(start).join(path).to_string_lossy())
    }
}

/// What has been done to a file, so that it can be taken back.
enum Done {
    Written(PathBuf, Option<Vec<u8>>),
    Moved(PathBuf, PathBuf),
    Removed(PathBuf),
}

impl Tool for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const KIND: ToolKind = ToolKind::Edit;
    const IMPACT: Impact = Impact::Sandboxed;
    const UNLISTED: &'static [&'static str] = &["workdir", "then"];
    type Args = Args;

    fn description(&self) -> String {
        "Change files, all or none. Between `*** Begin Patch` and `*** End Patch`, start each file with \
         `*** Add File: PATH`, `*** Delete File: PATH`, or `*** Update File: PATH` and any `*** Move to: PATH`. \
         Start each hunk with `@@`, and each line with a space, - or +.".into()
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        let files = parse::patch(&args.input).unwrap_or_default();
        let paths = Vec::from_iter(
            files.iter().flat_map(|file| [file.path].into_iter().chain(file.moved_to)),
        );
        call.writes.extend(paths.iter().map(|path| args.locate(agent, path)));
        call.about(&paths.join(", "));
        call.body = Some(Body::Patch { argument: "input".into() });
    }

    fn parts(args: Args, agent: &Agent) -> Vec<Part> {
        let mut parts = Vec::new();
        let place = |path| args.locate(agent, path).to_string_lossy().into_owned();
        for file in parse::patch(&args.input).unwrap_or_default() {
            let write = |content: &str| Part {
                name: crate::change::Write::NAME,
                arguments: json!({ "file_path": place(file.path), "content": content }),
            };
            match &file.action {
                Action::Add(content, _) => parts.push(write(content)),
                Action::Delete => parts.push(write("")),
                Action::Update(hunks) => {
                    let [old, new] = ['+', '-'].map(|other| {
                        Vec::from_iter(hunks.iter().map(|it| it.without(other).join("\n")))
                    });
                    let paths = [file.path].into_iter().chain(file.moved_to);
                    parts.extend(paths.map(|path| crate::edit::as_part(&place(path), &old, &new)));
                }
            }
        }
        parts
    }

    fn rewrite(args: Args, old: Option<&[u8]>) -> Option<Vec<u8>> {
        let files = parse::patch(&args.input).ok()?;
        changed(files.first()?, Path::new(""), old, &mut Vec::new()).ok()
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let (agent, within) = (&call.agent, self.policy.confinement(call).await?);
        let mut files = parse::patch(&args.input)?;
        // A removal is the one step that cannot be taken back.
        files.sort_by_key(|file| matches!(file.action, Action::Delete));
        let (mut remarks, mut removed) = (Vec::new(), Vec::new());
        for file in &files {
            let path = args.locate(agent, file.path);
            let old = self.files.load(agent, &path, &within).await?;
            changed(file, &path, old.as_deref(), &mut remarks)?;
            removed.push(old.filter(|_| matches!(file.action, Action::Delete)));
        }
        let (mut done, mut changes, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for (file, before) in files.iter().zip(removed) {
            let outcome = match self.carry_out(file, &args, call, &within, &mut done).await {
                Ok(written) => written.unwrap_or(Rewritten { before, after: Vec::new() }),
                Err(fault) => {
                    return Err(
                        format!("{fault}\n{}", self.take_back(done, agent, &within).await).into()
                    );
                }
            };
            let change = crate::change::note_lines(call, &outcome);
            let name =
                file.moved_to.map_or(file.path.into(), |to| format!("{} to {to}", file.path));
            let verb = match file.action {
                Action::Delete => "Deleted",
                _ if file.moved_to.is_some() => "Moved",
                _ if outcome.before.is_none() => "Created",
                _ => "Edited",
            };
            lines.push(format!("{verb} {name} (+{} -{} lines).", change.added, change.removed));
            changes.push((format!("{verb} {name}"), change));
        }
        let mut output = Output::new(
            [lines, remarks].concat().join("\n"),
            json!({ "paths": call.declared.writes }),
        );
        output.change = Some(match &changes[..] {
            [(_, only)] => only.clone(),
            several => LineChange::of_files(several),
        });
        if let Some(Rest { tool, arguments }) = args.then {
            let rest = self.tools.call_within(call, &tool, arguments).await;
            output.note(&Block::text_of(&rest.content));
            output = output.with_status(rest.status());
        }
        Ok(output)
    }
}

impl ApplyPatch {
    /// `None` for a removal.
    async fn carry_out(
        &self,
        file: &FilePatch<'_>,
        args: &Args,
        call: &Invocation,
        within: &Confinement,
        done: &mut Vec<Done>,
    ) -> Result<Option<Rewritten>, Fault> {
        let (agent, mut path) = (&call.agent, args.locate(&call.agent, file.path));
        let basis = match file.action {
            Action::Add(_, false) => Basis::Seen,
            Action::Add(_, true) | Action::Update(_) => Basis::Quoted,
            Action::Delete => {
                self.files.relocate(agent, &path, None, within).await?;
                done.push(Done::Removed(path));
                return Ok(None);
            }
        };
        if let Some(to) = file.moved_to.map(|to| args.locate(agent, to)) {
            self.files.relocate(agent, &path, Some(&to), within).await?;
            done.push(Done::Moved(std::mem::replace(&mut path, to.clone()), to));
        }
        let change = Box::new(|old: Option<&[u8]>| {
            let new = changed(file, &path, old, &mut Vec::new())?;
            old.filter(|_| basis == Basis::Seen)
                .map_or(Ok(()), |old| crate::overwrite::check(agent, old, &new))
                .map(|()| new)
        });
        let written = self.files.change(agent, &path, within, basis, change).await?;
        done.push(Done::Written(path, written.before.clone()));
        Ok(Some(written))
    }

    /// Says what stays changed.
    async fn take_back(&self, done: Vec<Done>, agent: &Agent, within: &Confinement) -> String {
        let mut left = Vec::new();
        for step in done.into_iter().rev() {
            let (is_undone, path) = match step {
                Done::Written(path, Some(before)) => (
                    self.files
                        .change(agent, &path, within, Basis::Quoted, Box::new(|_| Ok(before)))
                        .await
                        .is_ok(),
                    path,
                ),
                Done::Written(path, None) => {
                    (self.files.relocate(agent, &path, None, within).await.is_ok(), path)
                }
                Done::Moved(from, to) => {
                    (self.files.relocate(agent, &to, Some(&from), within).await.is_ok(), from)
                }
                Done::Removed(path) => (false, path),
            };
            left.extend((!is_undone).then(|| path.display().to_string()));
        }
        match left.is_empty() {
            true => "No file has been changed.".into(),
            false => format!("The patch has been applied only to {}.", left.join(", ")),
        }
    }
}

fn changed(
    file: &FilePatch,
    path: &Path,
    old: Option<&[u8]>,
    remarks: &mut Vec<String>,
) -> Result<Vec<u8>, Fault> {
    let existing = || old.ok_or_else(|| FsError::NotFound(path.into()));
    Ok(match &file.action {
        Action::Add(content, _) => {
            crate::lossless::NoLossyWriteBack::check(old.unwrap_or_default(), content)?;
            crate::overwrite::in_style_of(old.unwrap_or_default(), content)
        }
        Action::Delete => existing().map(|_| Vec::new())?,
        Action::Update(all) => hunks::apply(existing()?, all, &mut |remark| {
            remarks.push(format!("{}: {remark}", file.path))
        })
        .map_err(|cause| format!("no file has been changed, since in {} {cause}", file.path))?,
    })
}

/// `file` after every update in `patch`, whichever file that names. It touches no disk, for the fuzzer.
pub fn patched(file: &[u8], patch: &str) -> Result<Vec<u8>, String> {
    parse::patch(patch)?.iter().try_fold(file.to_vec(), |file, one| match &one.action {
        Action::Update(changes) => hunks::apply(&file, changes, &mut drop),
        _ => Ok(file),
    })
}
