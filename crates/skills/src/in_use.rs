//! The skills that a session has loaded, which have to outlast a compaction.

use seam_session::{Entry, Projection, Session};
use serde::{Deserialize, Serialize};

/// The model has been given a skill's instructions.
#[derive(Serialize, Deserialize)]
pub(crate) struct SkillLoaded {
    pub(crate) name: String,
}

seam_session::log_events!(SkillLoaded => "skill/loaded");

#[derive(Default)]
struct InUse(Vec<String>);

impl Projection for InUse {
    fn apply(&mut self, entry: &Entry) {
        if let Some(SkillLoaded { name }) = entry.read() {
            self.0.retain(|other| *other != name);
            self.0.insert(0, name);
        }
    }
}

/// The latest first.
pub(crate) fn names(session: &Session) -> Vec<String> {
    session.read(|in_use: &InUse| in_use.0.clone())
}
