//! Notebooks and PDF files as plain text.

mod invariant;
mod notebook;
mod pdf;

use std::path::Path;

/// A sort of file whose bytes are of no use to a reader.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// Jupyter's.
    Notebook,
    /// A PDF.
    Pdf,
}

impl Kind {
    /// By the extension of `path`.
    pub fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_lowercase() {
            "ipynb" => Some(Self::Notebook),
            "pdf" => Some(Self::Pdf),
            _ => None,
        }
    }

    /// What `file` says. A notebook that is broken is given as it is, so that it can be mended.
    pub fn text(self, file: &[u8]) -> Result<String, String> {
        match self {
            Self::Notebook => {
                let json = String::from_utf8_lossy(file);
                Ok(notebook::text(text::without_bom(&json)).unwrap_or_else(|| json.into()))
            }
            Self::Pdf => {
                pdf::text(file).map_err(|cause| format!("it cannot be read as a PDF: {cause}"))
            }
        }
    }
}
