//! Output that is too long for the model goes to a file that it can read in parts.

mod invariant;

use std::path::Path;

use async_trait::async_trait;
use seam_session::SessionId;

/// Makes spill files.
#[async_trait]
pub trait Spills: Send + Sync + 'static {
    /// A new, empty file that belongs to `session`. `label` is a plain word for its name.
    async fn create(&self, session: &SessionId, label: &str) -> std::io::Result<Box<dyn Spill>>;

    /// Overwrites with stars what `find` finds in the files that this run has written for `session`.
    async fn erase(&self, _session: &SessionId, _find: Find) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

/// Gives places in a file's content.
pub type Find = Box<dyn Fn(&[u8]) -> Vec<std::ops::Range<usize>> + Send>;

impl kernel::Service for dyn Spills {
    const KEY: &'static str = "spill";
}

/// One spill file.
#[async_trait]
pub trait Spill: Send + 'static {
    /// Where the file tools find it.
    fn path(&self) -> &Path;

    /// Appends as much as fits. Returns `false` once anything has been left out, because the
    /// file has reached its cap or cannot be written.
    async fn append(&mut self, bytes: &[u8]) -> bool;
}
