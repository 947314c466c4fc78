//! A session as a document to share.

use async_trait::async_trait;
use kernel::{Fault, Service};
use seam_session::Recording;

/// The kind of document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// CommonMark.
    Markdown,
    /// One page that loads nothing and runs nothing.
    Html,
    /// JSON in Harbor's Agent Trajectory Interchange Format.
    Atif,
}
impl Format {
    /// The kind that a file's name suggests.
    pub fn of(file: &std::path::Path) -> Self {
        match file.extension().map(|end| end.to_ascii_lowercase()) {
            Some(end) if end == "html" || end == "htm" => Self::Html,
            _ => Self::Markdown,
        }
    }
}

/// Writes transcripts.
#[async_trait]
pub trait SessionExport: Send + Sync + 'static {
    /// The transcript of `log`, with known secrets masked. It fails if they cannot be looked up.
    async fn export(&self, log: &Recording, format: Format) -> Result<String, Fault>;
}

impl Service for dyn SessionExport {
    const KEY: &'static str = "sessionExport";
}
