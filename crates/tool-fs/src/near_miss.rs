//! Answers a path that does not exist with the ones that the model may have meant.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kernel::{Ctx, Fault, Use};
use seam_agent::Agent;
use seam_fs::{Files, FsError, Glob};
use seam_tools::Execute;

const PATIENCE: Duration = Duration::from_secs(1);
const MAX_CANDIDATES: usize = 1000;
const SHOWN: usize = 3;

/// For any tool that fails on a missing file.
pub(crate) fn listen(ctx: &Ctx, files: Use<dyn Files>) -> Result<(), Fault> {
    ctx.around(move |run: Execute, next| {
        let (files, call) = (files.clone(), run.0.clone());
        async move {
            let fault: Fault = match next.run(run).await {
                Err(fault) => fault,
                output => return output,
            };
            let Some(FsError::NotFound(missing)) = fault.downcast_ref() else { return Err(fault) };
            let cwd = call.agent.session().cwd();
            let near = nearest(&*files, &call.agent, missing).await;
            let names = Vec::from_iter(
                near.iter().map(|path| path.strip_prefix(&cwd).unwrap_or(path).to_string_lossy()),
            );
            Err(if names.is_empty() {
                fault
            } else {
                format!("{fault}; did you mean {}?", names.join(" or ")).into()
            })
        }
    })?;
    Ok(())
}

async fn nearest(files: &dyn Files, agent: &Agent, missing: &Path) -> Vec<PathBuf> {
    let mut candidates = Vec::new();
    // The first part that is missing may be misspelled.
    for (wrong, folder) in missing.ancestors().zip(missing.ancestors().skip(1)) {
        if let Ok(listing) = files.list(agent, folder, MAX_CANDIDATES).await {
            let name = wrong.file_name().unwrap_or_default().to_string_lossy();
            let near =
                text::nearest(&name, listing.names.iter().map(|it| it.trim_end_matches('/')));
            let rest = missing.strip_prefix(wrong).into_iter().flatten();
            let mended =
                near.map(|near| rest.fold(folder.join(near), |path, part| path.join(part)));
            if let Some(path) = mended
                && matches!(files.open(agent, &path).await, Ok(_) | Err(FsError::IsFolder(_)))
            {
                candidates.push(path);
            }
            break;
        }
    }
    // Or the file may be in another folder, or have another extension.
    if let Some(stem) = missing.file_stem().and_then(|it| it.to_str()) {
        let (stem, cancel) = (globset::escape(stem), agent.ctx().closing());
        let query = Glob {
            root: agent.session().workspace(),
            pattern: format!("{{{stem},{stem}.*}}"),
            limit: MAX_CANDIDATES,
            within: files.confinement(agent),
        };
        let _end_the_walk = cancel.drop_guard_ref();
        let found = tokio::time::timeout(PATIENCE, files.glob(query, &cancel)).await;
        candidates.extend(found.into_iter().flatten().flat_map(|found| found.items));
    }
    let distance = |path: &PathBuf| {
        strsim::levenshtein(
            text::tail(&path.to_string_lossy(), 200),
            text::tail(&missing.to_string_lossy(), 200),
        )
    };
    candidates.sort_by_cached_key(|path| (distance(path), path.clone()));
    candidates.dedup();
    candidates.truncate(SHOWN);
    candidates
}
