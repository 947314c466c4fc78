//! Full-text search. The logs are the truth; the index is a cache that each search updates first.

mod index;
mod invariant;
mod words;

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use seam_history::{FilesReleased, Hit, SessionSearch, transcript};
use seam_session::{Failure, Sessions};

use index::Index;

const FILE: &str = "search-v1.sqlite";
const MAX_QUERY_BYTES: usize = 1000;

/// Provides the search.
pub struct SessionIndex {
    folder: PathBuf,
    sessions: Use<dyn Sessions>,
}

impl Plugin for SessionIndex {
    const NAME: &'static str = "session-index";
    const PROVIDES: &'static [&'static str] = &[<dyn SessionSearch>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, (launch, sessions): Self::Needs, (): ()) -> Result<(), Fault> {
        let this = Arc::new(Self { folder: launch.home.join("cache"), sessions });
        ctx.provide::<dyn SessionSearch>(this.clone())?;
        ctx.on_serial(move |released: Arc<FilesReleased>| {
            let this = this.clone();
            async move { this.forget(released.0.sessions.clone()).await.map(|()| None) }
        })?;
        Ok(())
    }
}

#[async_trait]
impl SessionSearch for SessionIndex {
    async fn search(
        &self,
        query: &str,
        workspace: Option<&Path>,
        limit: u32,
    ) -> Result<Vec<Hit>, Fault> {
        let expression = words::expression(query);
        if expression.is_empty() || query.len() > MAX_QUERY_BYTES {
            let rule = format!("a query needs a word, and can have up to {MAX_QUERY_BYTES} bytes");
            return Err(Failure::new("USAGE", rule).into());
        }
        let attempt = || async {
            let (index, expression) = (self.updated().await?, expression.clone());
            let workspace = workspace.map(|path| path.to_string_lossy().into_owned());
            blocking(move || index.search(&expression, workspace.as_deref(), limit)).await
        };
        let hits = match attempt().await {
            Err(fault) if is_damage(&fault) => {
                self.discard()?;
                attempt().await
            }
            hits => hits,
        };
        let path = self.folder.join(FILE);
        hits.map_err(|fault| {
            format!("cannot search with {}: {fault}; that file can be deleted", path.display())
                .into()
        })
    }
}

impl SessionIndex {
    async fn updated(&self) -> Result<Index, Fault> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let path = self.folder.join(FILE);
        let (mut stamps, mut index) =
            blocking(move || Index::open(&path).and_then(|index| Ok((index.stamps()?, index))))
                .await?;
        let mut changed = self.sessions.list().await?;
        changed.retain(|session| stamps.remove(&session.id) != Some(index::stamp(session)));
        let mut progress = console::Progress::new("indexing sessions", changed.len());
        for session in changed {
            progress.step();
            // One that cannot be read has nothing to find.
            let log = self.sessions.read(&session.id).await;
            let passages = move || log.as_ref().map(transcript).unwrap_or_default();
            index = blocking(move || index.put(&session, &passages()).map(|()| index)).await?;
        }
        blocking(move || stamps.keys().try_for_each(|gone| index.remove(gone)).map(|()| index))
            .await
    }

    /// A deleted session's words must not linger, so an index that cannot erase them goes whole.
    async fn forget(&self, sessions: Vec<seam_session::SessionId>) -> Result<(), Fault> {
        let path = self.folder.join(FILE);
        let erased =
            blocking(move || match path.exists().then(|| Index::open(&path)).transpose()? {
                Some(mut index) if index.erases()? => {
                    sessions.iter().try_for_each(|id| index.remove(id)).map(|()| true)
                }
                _ => Ok(false),
            });
        if matches!(erased.await, Ok(true)) { Ok(()) } else { Ok(self.discard()?) }
    }

    fn discard(&self) -> io::Result<()> {
        match fs::remove_file(self.folder.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

fn is_damage(fault: &Fault) -> bool {
    let code = fault.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(DatabaseCorrupt | NotADatabase))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, Fault> {
    Ok(tokio::task::spawn_blocking(work).await??)
}
