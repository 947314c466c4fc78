//! Lists, reads, copies and removes logs.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use seam_session::{
    Label, Recording, SessionError, SessionId, SessionLibrary, SessionSource, Summary,
};

use crate::ObjectSessions;
use crate::segment::{READS_AT_ONCE, failed};
use crate::writer::Writer;

/// The first message is in one of these.
const HEAD_SEGMENTS: u64 = 3;

impl ObjectSessions {
    async fn start_of(&self, id: &SessionId, segments: u64) -> Result<Recording, SessionError> {
        let (log, _) = self.segments(id)?.read(segments).await?;
        let (header, entries) = (log.header(id)?, log.entries.into_iter().map(Arc::new).collect());
        Ok(Recording { header, entries, skipped: log.skipped })
    }

    /// `None` if the log has gone.
    async fn summarize(&self, id: SessionId) -> Result<Option<Summary>, SessionError> {
        let objects = match self.segments(&id)?.list().await {
            Err(SessionError::NotFound(_)) => return Ok(None),
            objects => objects?,
        };
        let start = self.start_of(&id, HEAD_SEGMENTS).await;
        let log = start.as_ref().ok();
        let times = objects.iter().map(|object| object.last_modified.timestamp_millis());
        Ok(Some(Summary {
            id,
            title: log.and_then(|log| log.fold::<Label>().title).unwrap_or_default(),
            workspace: log.map(Recording::workspace).unwrap_or_default(),
            updated_at: times.max().unwrap_or_default().unsigned_abs(),
            bytes: objects.iter().map(|object| object.size).sum(),
            foreign: false,
            forked: log.is_some_and(|log| !log.header.ancestors.is_empty()),
            delegated: log.is_some_and(|log| log.header.parent_session.is_some()),
            problem: start.err().map(|error| error.to_string()),
        }))
    }
}

#[async_trait]
impl SessionSource for ObjectSessions {
    async fn list(&self) -> Result<Vec<Summary>, SessionError> {
        let folders = self.objects.list_with_delimiter(None).await.map_err(failed)?.common_prefixes;
        let ids = folders.iter().filter_map(|it| SessionId::from_file_stem(it.filename()?));
        let summaries = stream::iter(Vec::from_iter(ids)).map(|id| self.summarize(id));
        let all: Vec<_> = summaries.buffered(READS_AT_ONCE).try_collect().await?;
        Ok(all.into_iter().flatten().collect())
    }

    async fn read(&self, id: &SessionId) -> Result<Recording, SessionError> {
        self.start_of(id, u64::MAX).await
    }
}

#[async_trait]
impl SessionLibrary for ObjectSessions {
    async fn put(&self, log: &Recording) -> Result<(), SessionError> {
        let exists = |_| SessionError::Exists(log.header.id.clone());
        let mut writer = Writer::new(self, self.segments(&log.header.id)?).map_err(exists)?;
        writer.begin(&log.header, &log.entries).await
    }

    async fn is_live(&self, id: &SessionId) -> bool {
        self.live.lock().contains(id)
    }

    /// The newest segments go first, so a removal that is cut short leaves a shorter log.
    async fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let _held = Writer::new(self, self.segments(id)?)?;
        for object in self.segments(id)?.list().await?.iter().rev() {
            self.objects.delete(&object.location).await.map_err(failed)?;
        }
        Ok(())
    }
}
