//! The files that a session has altered. Few servers watch for themselves, and one that has missed
//! a new file reports errors that are none.

use std::collections::HashMap;
use std::path::PathBuf;

use kernel::{Ctx, Fault};
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_fs::{Alteration, FilesAltered};

const MAX_FILES: usize = 10_000;

/// By server, what it has not been told yet.
#[derive(Default)]
struct Untold(Mutex<HashMap<String, HashMap<PathBuf, Alteration>>>);

pub(crate) fn listen(ctx: &Ctx) -> Result<(), Fault> {
    ctx.on(|FilesAltered { agent, files }: &FilesAltered| {
        for untold in agent.session().root().local::<Untold>().0.lock().values_mut() {
            for (how, path) in files.iter().take(MAX_FILES.saturating_sub(untold.len())) {
                let known = untold.entry(path.clone()).or_insert(*how);
                *known = if *how == Alteration::Written { *known } else { *how };
            }
        }
        Ok(())
    })?;
    Ok(())
}

/// What has been altered since the last call for this server, by the session or its kin.
pub(crate) fn take(agent: &Agent, server: &str) -> HashMap<PathBuf, Alteration> {
    let key = format!("{} {server}", agent.session().id());
    std::mem::take(agent.session().root().local::<Untold>().0.lock().entry(key).or_default())
}
