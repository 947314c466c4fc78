//! The files that a session has written, which the model must remember across a compaction.

use std::collections::HashMap;
use std::path::PathBuf;

use seam_fs::FileChanged;
use seam_session::{Entry, Projection, Seq, Session};

#[derive(Default)]
struct LastChanges(HashMap<PathBuf, Seq>);

impl Projection for LastChanges {
    fn apply(&mut self, entry: &Entry) {
        self.0.extend(entry.read().map(|FileChanged { path }| (path, entry.seq())));
    }
}

pub(crate) fn note(session: &Session) -> Option<String> {
    let mut changes = session.read(|changes: &LastChanges| Vec::from_iter(changes.0.clone()));
    changes.sort_by_key(|(_, seq)| std::cmp::Reverse(*seq));
    let cwd = session.cwd();
    let line = |(path, _): &(PathBuf, Seq)| {
        format!("\n- {}", path.strip_prefix(&cwd).unwrap_or(path).display())
    };
    let lines: String = changes.iter().map(line).collect();
    (!lines.is_empty()).then(|| format!("Files that you have changed, latest first:{lines}"))
}
