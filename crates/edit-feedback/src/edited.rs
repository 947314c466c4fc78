//! The files of a call, before and after it, whichever tool it is of.

use std::path::PathBuf;

use kernel::{Fault, Next};
use seam_agent::Agent;
use seam_fs::{Files, FsError};
use seam_tools::{Execute, Output};
use tokio::io::AsyncReadExt;

/// A larger file is generated, and is not checked.
const MAX_FILE_BYTES: u64 = 1024 * 1024;

pub(crate) struct Edited {
    pub(crate) path: PathBuf,
    /// As the model would write it.
    pub(crate) name: String,
    /// `None` if it is new.
    pub(crate) before: Option<String>,
    pub(crate) after: String,
}

/// Runs the call. Also gives each file that it has changed, and that `is_covered`.
pub(crate) async fn run(
    files: &dyn Files,
    run: Execute,
    next: Next<Execute>,
    is_covered: impl Fn(&std::path::Path) -> bool,
) -> Result<(Output, Vec<Edited>), Fault> {
    let (call, mut known, mut edited) = (run.0.clone(), Vec::new(), Vec::new());
    for path in call.declared.writes.iter().filter(|path| is_covered(path)) {
        known.extend(load(files, &call.agent, path).await.map(|before| (path.clone(), before)));
    }
    let output = next.run(run).await?;
    for (path, before) in known {
        if let Some(Some(after)) =
            load(files, &call.agent, &path).await.filter(|after| *after != before)
        {
            let name = path
                .strip_prefix(call.agent.session().cwd())
                .unwrap_or(&path)
                .display()
                .to_string();
            edited.push(Edited { path, name, before, after });
        }
    }
    Ok((output, edited))
}

/// `None` if it cannot be checked, and `Some(None)` if it is missing.
async fn load(files: &dyn Files, agent: &Agent, path: &std::path::Path) -> Option<Option<String>> {
    let file = match files.open(agent, path).await {
        Err(FsError::NotFound(_)) => return Some(None),
        opened => opened.ok().filter(|file| file.stat.size <= MAX_FILE_BYTES)?,
    };
    let mut content = String::new();
    file.reader.take(MAX_FILE_BYTES).read_to_string(&mut content).await.ok()?;
    Some(Some(text::without_bom(&content).into()))
}
