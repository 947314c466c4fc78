//! The near end of files and search.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use kernel::{CancellationToken, Ctx, Fault};
use seam_fs::{FileSystem, Found, FsError, Glob, Grep, Match, OpenFile, Search, Stat, Version};
use seam_sandbox::Confinement;
use serde::de::DeserializeOwned;
use tokio_util::io::StreamReader;

use crate::RemoteWorld;
use crate::link::Link;
use crate::protocol::{Ask, Data, Handle};

#[async_trait]
impl FileSystem for RemoteWorld {
    async fn stat(&self, path: &Path) -> Result<Stat, FsError> {
        self.about(path, Ask::Stat(path.into())).await
    }

    async fn open(&self, path: &Path, within: &Confinement) -> Result<OpenFile, FsError> {
        let failed = |cause| FsError::Io(path.into(), cause);
        let link = self.link().await.map_err(failed)?;
        let opened: Result<(Stat, Data, Option<Handle>), FsError> =
            link.ask(Ask::Open(path.into(), within.clone())).await.map_err(failed)?;
        let (stat, Data(start), handle) = opened?;
        let rest = stream::try_unfold(handle.map(|handle| FarFile { link, handle }), next_chunk);
        let chunks = stream::iter([Ok(start)]).chain(rest);
        Ok(OpenFile { stat, reader: Box::pin(StreamReader::new(chunks)) })
    }

    async fn write(
        &self,
        path: &Path,
        content: Vec<u8>,
        base: Option<Version>,
        within: &Confinement,
    ) -> Result<Stat, FsError> {
        self.about(path, Ask::Write(path.into(), Data(content.into()), base, within.clone())).await
    }

    async fn list(
        &self,
        folder: &Path,
        limit: usize,
        within: &Confinement,
    ) -> Result<seam_fs::Listing, FsError> {
        self.about(folder, Ask::List(folder.into(), limit, within.clone())).await
    }

    async fn relocate(
        &self,
        path: &Path,
        to: Option<&Path>,
        within: &Confinement,
    ) -> Result<(), FsError> {
        self.about(path, Ask::Relocate(path.into(), to.map(PathBuf::from), within.clone())).await
    }

    async fn temp_folder(&self, owner: &Ctx) -> Result<PathBuf, Fault> {
        let link = self.link().await?;
        Ok(link.ask(Ask::TempFolder { owner: link.enlist(owner)? }).await?)
    }
}

#[async_trait]
impl Search for RemoteWorld {
    async fn glob(
        &self,
        query: Glob,
        cancel: CancellationToken,
    ) -> Result<Found<PathBuf>, FsError> {
        self.search(&query.root.clone(), Ask::Glob(query), cancel).await
    }

    async fn grep(&self, query: Grep, cancel: CancellationToken) -> Result<Found<Match>, FsError> {
        self.search(&query.root.clone(), Ask::Grep(query), cancel).await
    }
}

impl RemoteWorld {
    async fn about<T: DeserializeOwned>(&self, path: &Path, ask: Ask) -> Result<T, FsError> {
        let answer = async { self.link().await?.ask(ask).await };
        answer.await.map_err(|cause| FsError::Io(path.into(), cause))?
    }

    async fn search<T: DeserializeOwned>(
        &self,
        root: &Path,
        ask: Ask,
        cancel: CancellationToken,
    ) -> Result<Found<T>, FsError> {
        let found = cancel.run_until_cancelled(self.about(root, ask)).await;
        found.unwrap_or(Ok(Found { items: Vec::new(), more: false, left_out: Default::default() }))
    }
}

struct FarFile {
    link: Arc<Link>,
    handle: Handle,
}

async fn next_chunk(file: Option<FarFile>) -> io::Result<Option<(Bytes, Option<FarFile>)>> {
    let Some(file) = file else { return Ok(None) };
    let Data(chunk) = file.link.ask(Ask::Read(file.handle)).await.map_err(io::Error::other)?;
    Ok((!chunk.is_empty()).then_some((chunk, Some(file))))
}

impl Drop for FarFile {
    fn drop(&mut self) {
        let (link, handle) = (self.link.clone(), self.handle);
        // If either step fails the link is ending, which closes every file.
        let _ = self.link.ctx.spawn("close", |_| async move {
            let _ = link.ask::<()>(Ask::Close(handle)).await;
            Ok(())
        });
    }
}
