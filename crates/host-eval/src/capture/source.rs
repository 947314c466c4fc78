//! The files before and after a change. Each function returns a name for the task, and its instruction.

use std::path::Path;
use std::process::{Command, Stdio};

use eval_suite::Packing;
use kernel::Fault;
use seam_session::{TurnStart, UserMessage};

use crate::EvalCommand;
use crate::stage::last_words;

fn git(folder: &Path, args: &[&str]) -> Result<Vec<u8>, Fault> {
    let output = Command::new("git").args(args).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("capturing needs git: {error}"))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(format!("git {}: {}", args[0], last_words(&output)).into())
    }
}

pub(super) fn commit(
    repository: &Path,
    revision: &str,
    before: &Path,
    after: &Path,
) -> Result<(String, String), Fault> {
    let said = |args: &[&str]| {
        git(repository, args).map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
    };
    let id = said(&[
        "rev-parse",
        "--verify",
        "--short",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ])?;
    if said(&["log", "-1", "--format=%P", &id])?.is_empty() {
        return Err(format!("{id} has no parent here; choose a later commit").into());
    }
    for (revision, folder) in [(format!("{id}^"), before), (id.clone(), after)] {
        eval_suite::unpack(&git(repository, &["archive", &revision])?, folder)?;
    }
    let message = said(&["log", "-1", "--format=%B", &id])?;
    Ok((id, format!("Make this change:\n\n{message}")))
}

impl EvalCommand {
    pub(super) async fn session(
        &self,
        start: &str,
        before: &Path,
        after: &Path,
    ) -> Result<(String, String), Fault> {
        let (rewind, log) = (
            self.rewind.get().ok_or("this needs the row rewind")?,
            self.sessions.read(&self.sessions.find(start).await?).await?,
        );
        let changes = rewind.changes(&log).await?;
        if changes.files.is_empty() {
            return Err("the session has changed no file".into());
        }
        changes.caveats().lines().for_each(console::warn);
        rewind
            .stage(&log, None, log.events().next().map_or(1, |first: TurnStart| first.turn), before)
            .await?;
        // A history can hold the answer, or a secret.
        if before.join(".git").is_dir() {
            std::fs::remove_dir_all(before.join(".git"))?;
        }
        eval_suite::unpack(&eval_suite::pack(before, Packing::All, "")?, after)?;
        let patch = after.with_extension("patch");
        std::fs::write(&patch, changes.patch())?;
        git(after, &["apply", &patch.to_string_lossy()])?;
        let prompts = log
            .events()
            .map(|UserMessage(it)| it)
            .filter(|it| it.source.kind == "user")
            .map(|it| it.text());
        let name = text::head(log.header.id.as_str().trim_start_matches("session-"), 8).into();
        Ok((name, Vec::from_iter(prompts).join("\n\n")))
    }
}
