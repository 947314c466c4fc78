//! What has been counted of each log, so that only those which have changed are read again.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use jiff::civil::Date;
use seam_session::{Recording, SessionId, Summary};
use serde::{Deserialize, Serialize};

use super::totals::{self, Totals};

pub(super) const FILE: &str = "cache/usage-v1.json";

pub(super) type Cache = HashMap<SessionId, Counted>;

#[derive(Serialize, Deserialize)]
pub(super) struct Counted {
    /// The size and the time of the log.
    stamp: (u64, u64),
    /// By the day in UTC, and the model.
    pub(super) rows: Vec<(Date, String, Totals)>,
}

impl Counted {
    pub(super) fn of(session: &Summary, log: &Recording) -> Self {
        let mut rows = Vec::<(Date, String, Totals)>::new();
        totals::count(log, |time, model, amount| {
            let time = jiff::Timestamp::from_millisecond(time.cast_signed()).unwrap_or_default();
            let day = jiff::tz::Offset::UTC.to_datetime(time).date();
            match rows.last_mut().filter(|last| last.0 == day && last.1 == model) {
                Some((.., sum)) => *sum += amount,
                None => rows.push((day, model.into(), amount)),
            }
        });
        Self { stamp: (session.bytes, session.updated_at), rows }
    }

    pub(super) fn is_current(&self, session: &Summary) -> bool {
        self.stamp == (session.bytes, session.updated_at)
    }
}

/// A damaged one is empty.
pub(super) fn read(file: &Path) -> Cache {
    std::fs::read(file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

pub(super) fn write(file: &Path, cache: &Cache) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    let folder = file.parent().unwrap_or(file);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(cache)?)?;
    Ok(draft.persist(file).map(drop)?)
}
