//! What a language server knows of the code. Lines and characters count from 1, and characters
//! are UTF-16 units.

mod invariant;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Effect, Fault, Registry, Service};
use seam_agent::Agent;
use seam_sandbox::Confinement;
use serde::Serialize;

/// A place in a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    /// The file.
    pub path: PathBuf,
    /// The line.
    pub line: u64,
    /// The character.
    pub character: u64,
}

/// What is asked about a [`Location`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Query {
    /// Where the symbol is defined.
    Definition,
    /// Where it is used or declared.
    References,
    /// What implements it.
    Implementation,
    /// Its type and documentation.
    Hover,
    /// The problems of the whole file.
    Diagnostics,
}

/// One part of an answer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Remark {
    /// The place that it is about; none for a hover.
    pub at: Option<Location>,
    /// What is said of it, if anything.
    pub text: String,
    /// Whether it is a problem that makes the file wrong, and no mere warning.
    #[serde(skip)]
    pub is_error: bool,
}

/// Asks for a server that is installed, for the files with this extension.
pub struct ServerWanted(pub String);

impl kernel::Event for ServerWanted {
    const NAME: &'static str = "lsp/server-wanted";
    type Mode = kernel::Bail;
    type Out = Arc<dyn LanguageServer>;
}

/// Answers questions about the files of some languages.
#[async_trait]
pub trait LanguageServer: Send + Sync + 'static {
    /// Answers from the files as they are now. Whatever it starts runs `within`.
    async fn ask(
        &self,
        agent: &Agent,
        question: Query,
        about: Location,
        within: Confinement,
    ) -> Result<Vec<Remark>, Fault>;
}

/// Knows which server covers which files.
pub struct Languages(Registry<Arc<dyn LanguageServer>>);

impl Service for Languages {
    const KEY: &'static str = "lsp";
}

impl Languages {
    /// Lets `server` cover the files with `extension`, such as `rs`.
    pub fn register(
        &self,
        ctx: &Ctx,
        extension: &str,
        server: Arc<dyn LanguageServer>,
    ) -> Result<Effect, kernel::Error> {
        self.0.insert(ctx, &extension.to_lowercase(), server)
    }

    /// The server that covers `about`'s file.
    pub fn covering(&self, ctx: &Ctx, about: &Location) -> Result<Arc<dyn LanguageServer>, String> {
        let extension = about.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        self.0.get(ctx, &extension).map(|server| Arc::clone(&**server)).ok_or_else(|| {
            let all = self.0.visible(ctx);
            let covered = Vec::from_iter(all.iter().filter_map(|server| server.name()));
            format!("no language server covers this file, only {covered:?}; use grep")
        })
    }
}

impl Default for Languages {
    fn default() -> Self {
        Self(Registry::new("language server for"))
    }
}
