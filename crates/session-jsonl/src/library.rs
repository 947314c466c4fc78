//! Lists, reads, copies and removes logs.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use seam_session::{
    Recording, Seq, SessionError, SessionId, SessionLibrary, SessionSource, Summary,
};

use crate::label::Labeller;
use crate::mentions::Finder;
use crate::parse::{Parsed, parse};
use crate::{JsonlStore, blocking, format, label, open_error, open_locked, storage_error, tail};

#[async_trait]
impl SessionSource for JsonlStore {
    async fn list(&self) -> Result<Vec<Summary>, SessionError> {
        let root = self.root.clone();
        let summarize = |(id, path): (_, PathBuf)| label::summarize(id, &path);
        blocking(move || Ok(logs_in(&root)?.into_iter().filter_map(summarize).collect())).await
    }

    async fn read(&self, id: &SessionId) -> Result<Recording, SessionError> {
        let (path, id) = (self.path_of(id)?, id.clone());
        blocking(move || {
            let file = File::open(&path).map_err(|error| open_error(&path, &id, &error))?;
            let Parsed { header, kept, skipped, .. } = parse(&file, &id, &path, Arc::new)?;
            Ok(Recording { header, entries: kept, skipped })
        })
        .await
    }

    async fn tail(
        &self,
        id: &SessionId,
        end: Seq,
        count: usize,
    ) -> Result<Recording, SessionError> {
        let (path, own) = (self.path_of(id)?, id.clone());
        match blocking(move || tail::read(&path, &own, end, count)).await? {
            Some(log) => Ok(log),
            None => Ok(self.read(id).await?.tail(end, count)),
        }
    }
}

#[async_trait]
impl SessionLibrary for JsonlStore {
    async fn put(&self, log: &Recording) -> Result<(), SessionError> {
        let (path, root, log) =
            (self.path_of(&log.header.id)?, self.made_root()?.to_owned(), log.clone());
        blocking(move || {
            write_whole(&log, &root, &path)
                .map_err(|error| open_error(&path, &log.header.id, &error))?;
            log.fold::<Labeller>().save(&path);
            Ok(())
        })
        .await
    }

    async fn is_live(&self, id: &SessionId) -> bool {
        let file = self.path_of(id).ok().and_then(|path| File::open(path).ok());
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    async fn mentioning(
        &self,
        words: Vec<String>,
        among: Option<Vec<SessionId>>,
    ) -> Result<Vec<SessionId>, SessionError> {
        let (root, among) = (self.root.clone(), among.map(HashSet::<_>::from_iter));
        blocking(move || {
            let mut finder =
                Finder::new(&words).map_err(|error| SessionError::Storage(error.to_string()))?;
            let mut logs = logs_in(&root)?;
            logs.retain(|(id, path)| {
                among.as_ref().is_none_or(|ids| ids.contains(id))
                    && finder.is_in(path).unwrap_or(true)
            });
            Ok(logs.into_iter().map(|(id, _)| id).collect())
        })
        .await
    }

    async fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let path = self.path_of(id)?;
        let _held = open_locked(&path, id, &mut File::options())?;
        // Most sessions have no label file.
        let _ = fs::remove_file(label::path_beside(&path));
        fs::remove_file(&path).map_err(|error| storage_error(&path, &error))
    }
}

fn logs_in(root: &Path) -> Result<Vec<(SessionId, PathBuf)>, SessionError> {
    let log = |file: io::Result<fs::DirEntry>| {
        let file = file.ok()?;
        let id = SessionId::from_file_stem(file.file_name().to_str()?.strip_suffix(".jsonl")?)?;
        Some((id, file.path()))
    };
    match fs::read_dir(root) {
        Ok(files) => Ok(files.filter_map(log).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(storage_error(root, &error)),
    }
}

fn write_whole(log: &Recording, root: &Path, path: &Path) -> io::Result<()> {
    let mut draft = BufWriter::new(tempfile::NamedTempFile::new_in(root)?);
    writeln!(draft, "{}", format::header_line(&log.header)?)?;
    log.entries.iter().try_for_each(|entry| writeln!(draft, "{}", entry.line()))?;
    let draft = draft.into_inner()?;
    // The kernel's own stamp is coarse, and a fork must list as newer than its parent.
    draft.as_file().set_modified(SystemTime::now())?;
    draft.as_file().sync_data()?;
    draft.persist_noclobber(path)?;
    Ok(())
}
