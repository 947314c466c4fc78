//! Files as an agent uses them.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use kernel::{Bail, CancellationToken, Emit, Event, Fault};
use seam_agent::Agent;
use seam_sandbox::Confinement;
use serde::{Deserialize, Serialize};

use crate::{Found, FsError, Glob, Grep, Match, OpenFile, Stat};

/// The size of the largest file that can be rewritten, which takes it into memory.
pub const MAX_REWRITE_BYTES: u64 = 64 * 1024 * 1024;

/// An agent has seen a file's content, by reading or writing it.
pub struct FileObserved {
    /// Who.
    pub agent: Agent,
    /// The file as it was seen.
    pub stat: Stat,
    /// If it has only changed a part, the version before that. It knows no more of the rest than then.
    pub amended: Option<crate::Version>,
}

impl Event for FileObserved {
    const NAME: &'static str = "fs/observed";
    type Mode = Emit;
    type Out = ();
}

/// An agent is about to replace an existing file. An answer refuses that, and says why.
pub struct WriteIntent {
    /// Who.
    pub agent: Agent,
    /// The file as it is now.
    pub stat: Stat,
}

impl Event for WriteIntent {
    const NAME: &'static str = "fs/write-intent";
    type Mode = Bail;
    type Out = String;
}

/// An agent has been shown these lines of a file, or has written them itself.
pub struct LinesShown {
    /// Who.
    pub agent: Agent,
    /// The lines.
    pub text: String,
}

impl Event for LinesShown {
    const NAME: &'static str = "fs/lines-shown";
    type Mode = Emit;
    type Out = ();
}

/// An agent is about to write a whole file anew. An answer refuses that, and says why.
pub struct Overwriting {
    /// Who.
    pub agent: Agent,
    /// The lines that would go, each with its number.
    pub dropped: Vec<(usize, String)>,
}

impl Event for Overwriting {
    const NAME: &'static str = "fs/overwriting";
    type Mode = Bail;
    type Out = String;
}

/// What has become of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alteration {
    /// It has been written, perhaps with the same bytes.
    Written,
    /// It is gone.
    Removed,
    /// It is new.
    New,
}

/// An agent has altered files, by a tool or by a command.
pub struct FilesAltered {
    /// Who.
    pub agent: Agent,
    /// Which, and how.
    pub files: Vec<(Alteration, PathBuf)>,
}

impl Event for FilesAltered {
    const NAME: &'static str = "fs/altered";
    type Mode = Emit;
    type Out = ();
}

/// Asks for the user's home folder in the agent's world.
pub struct HomeWanted;

impl Event for HomeWanted {
    const NAME: &'static str = "fs/home-wanted";
    type Mode = Bail;
    type Out = PathBuf;
}

/// What a rewrite did.
pub struct Rewritten {
    /// The old content; `None` if the file is new.
    pub before: Option<Vec<u8>>,
    /// The new content.
    pub after: Vec<u8>,
}

/// A path from the model as an absolute one.
pub fn locate(agent: &Agent, path: &str) -> PathBuf {
    let (mut start, mut rest) = (agent.session().cwd(), Path::new(path));
    if let Ok(below) = rest.strip_prefix("~") {
        // With no home, nothing can be read or made there.
        (start, rest) =
            (agent.ctx().bail(&HomeWanted).ok().flatten().unwrap_or("/dev/null".into()), below);
    }
    // The working directory may have been removed, and `..` still leads out of it.
    while let Ok(below) = rest.strip_prefix("..") {
        start.pop();
        rest = below;
    }
    start.join(rest).components().collect()
}

/// An agent has written a file.
#[derive(Serialize, Deserialize)]
pub struct FileChanged {
    /// Which.
    pub path: PathBuf,
}

seam_session::log_events!(FileChanged => "fs/changed");

/// What a write makes of a file's content, which is `None` if there is no file.
pub type Change<'a> = Box<dyn FnOnce(Option<&[u8]>) -> Result<Vec<u8>, Fault> + Send + 'a>;

/// What shows that a change fits the file as it is now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// The agent has seen this version. A [`WriteIntent`] checks that.
    Seen,
    /// The change quotes the text that it replaces, and fails if that is not there.
    Quoted,
}

/// The way for tools to read and write files.
#[async_trait]
pub trait Files: Send + Sync + 'static {
    /// What `agent` may read.
    fn confinement(&self, agent: &Agent) -> Confinement;

    /// Opens a file for the harness's own use on `agent`'s behalf.
    async fn open(&self, agent: &Agent, path: &Path) -> Result<OpenFile, FsError>;

    /// The content that a change would start from; `None` if there is no file.
    async fn load(
        &self,
        agent: &Agent,
        path: &Path,
        within: &Confinement,
    ) -> Result<Option<Vec<u8>>, Fault>;

    /// See [`FileSystem::list`](crate::FileSystem::list).
    async fn list(
        &self,
        agent: &Agent,
        folder: &Path,
        limit: usize,
    ) -> Result<crate::Listing, FsError>;

    /// See [`FileSystem::relocate`](crate::FileSystem::relocate).
    async fn relocate(
        &self,
        agent: &Agent,
        path: &Path,
        to: Option<&Path>,
        within: &Confinement,
    ) -> Result<(), Fault>;

    /// See [`Search::glob`].
    async fn glob(&self, query: Glob, cancel: &CancellationToken) -> Result<Found<PathBuf>, Fault>;

    /// See [`Search::grep`].
    async fn grep(&self, query: Grep, cancel: &CancellationToken) -> Result<Found<Match>, Fault>;

    /// Writes what `change` makes of the file's content, which is `None` if there is no file.
    /// Nothing is written if a policy refuses, or if the file changes meanwhile.
    async fn change(
        &self,
        agent: &Agent,
        path: &Path,
        within: &Confinement,
        basis: Basis,
        change: Change<'_>,
    ) -> Result<Rewritten, Fault>;
}

impl kernel::Service for dyn Files {
    const KEY: &'static str = "files";
}

impl dyn Files {
    /// Gives `show` an open file. If it succeeds, the agent counts as having seen that version.
    pub async fn read<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        agent: &Agent,
        path: &Path,
        show: impl FnOnce(OpenFile) -> F,
    ) -> Result<T, Fault> {
        let file = self.open(agent, path).await?;
        let stat = file.stat.clone();
        let shown = show(file).await?;
        agent.ctx().emit(&FileObserved { agent: agent.clone(), stat, amended: None });
        Ok(shown)
    }

    /// As [`Files::change`], for a file that the agent has to have seen.
    pub async fn rewrite(
        &self,
        agent: &Agent,
        path: &Path,
        within: &Confinement,
        change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, Fault> + Send,
    ) -> Result<Rewritten, Fault> {
        self.change(agent, path, within, Basis::Seen, Box::new(change)).await
    }
}
