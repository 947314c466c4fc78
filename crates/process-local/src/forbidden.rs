//! Files that a command must not make. No mount can protect a missing name, so they are looked for.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Forbidden {
    pub(crate) files: Vec<PathBuf>,
    /// Whether the confiner looks for them while the command runs.
    pub(crate) is_watched: bool,
}

impl Forbidden {
    /// Removes those that are there, and says so.
    pub(crate) fn sweep(&self) -> Option<String> {
        let remove = |file: &&PathBuf| match file.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(file).is_ok(),
            Ok(_) => fs::remove_file(file).is_ok(),
            Err(_) => false,
        };
        let removed = self.files.iter().filter(remove);
        let notes = removed.map(|file| format!("{} is protected; removed", file.display()));
        notes.reduce(|all, next| all + ", and " + &next)
    }

    /// Waits until one is made. The command has to be stopped then, or it could make it again.
    pub(crate) async fn made(&self) -> String {
        while !self.is_watched && !self.files.is_empty() {
            tokio::time::sleep(POLL).await;
            if let Some(removed) = self.sweep() {
                return format!("{removed}, and the command was stopped");
            }
        }
        std::future::pending().await
    }
}
