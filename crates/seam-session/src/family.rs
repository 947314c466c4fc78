//! Sessions that other sessions have started.

use crate::Session;

impl Session {
    /// The open session that has started this one.
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.get()
    }

    /// The user's own session, from which this one has its rights and its budget.
    pub fn root(&self) -> &Self {
        self.parent().map_or(self, Self::root)
    }

    /// The same session as a child of `parent`, unless it has a parent already.
    pub fn below(self, parent: &Self) -> Self {
        self.0.parent.get_or_init(|| parent.clone());
        self
    }
}
