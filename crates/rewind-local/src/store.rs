//! The snapshots of one workspace, in one SQLite file.
//!
//! A row of `version` says what a path was from the snapshot `since` until just before `until`.
//! So a snapshot costs only the rows that change, and one of an unchanged tree writes nothing.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use kernel::{CancellationToken, Fault};
use rusqlite::{Connection, Result, Row, TransactionBehavior, params};

use crate::content;
use crate::scan::{Scan, Seen};
use crate::version::{Kind, LEFT_OUT, Listing, Version, hash};

/// The `until` of what is still so.
const OPEN: i64 = i64::MAX;

const FORMAT: u32 = 2;

/// It also brings the first format up to date, which had no chunks and no number.
const SCHEMA: &str = "
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS snapshot (id INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS content (hash BLOB PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS version (
        until INTEGER, path BLOB, since INTEGER, mode INTEGER, hash BLOB, stamp INTEGER,
        PRIMARY KEY (until, path)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS chunk (hash BLOB PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS part (
        whole BLOB, position INTEGER, chunk BLOB, PRIMARY KEY (whole, position)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS part_by_chunk ON part (chunk);
    PRAGMA user_version = 2;
    COMMIT;";

pub(crate) struct Store(Connection);

impl Store {
    pub(crate) fn open(file: &Path) -> Result<Self, Fault> {
        let db = Connection::open(file)?;
        db.busy_timeout(Duration::from_secs(3))?;
        db.pragma_update(None, "synchronous", "NORMAL")?;
        match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            ..FORMAT => db.execute_batch(SCHEMA)?,
            FORMAT => {}
            later => {
                return Err(format!("{} has format {later}; upgrade dsh", file.display()).into());
            }
        }
        Ok(Self(db))
    }

    /// Keeps the state of `root`, and returns its id. Only files whose stamp has changed are read.
    pub(crate) fn take(
        &mut self,
        root: &Path,
        scan: impl FnOnce() -> Result<Scan, Fault>,
        stop: &CancellationToken,
    ) -> Result<(i64, Scan), Fault> {
        // The scan is under the lock, so that two processes cannot record out of order.
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let scan = scan()?;
        let mut unknown = HashMap::from_iter(scan.iter().map(|(path, seen)| (&**path, seen)));
        let mut stale = stale(&db, &mut unknown)?;
        let last: Option<i64> =
            db.query_row("SELECT max(id) FROM snapshot", [], |row| row.get(0))?;
        // Ids follow the clock, so that a store that is started afresh reuses none.
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros() as i64;
        let (id, mut has_changed) = (now.max(last.unwrap_or(0) + 1), false);
        {
            let mut progress = console::Progress::new("keeping files for rewind", unknown.len());
            let mut add = db.prepare("INSERT INTO version VALUES (?, ?, ?, ?, ?, ?)")?;
            let mut close =
                db.prepare("UPDATE version SET until = ? WHERE until = ? AND path = ?")?;
            let mut restamp = db.prepare(
                "UPDATE version SET stamp = ?1 WHERE until = ?2 AND path = ?3 AND stamp IS NOT ?1",
            )?;
            for (path, seen) in unknown {
                if stop.is_cancelled() {
                    return Err("it was cancelled".into());
                }
                progress.step();
                let (version, bytes) = read(&root.join(path), *seen);
                let is_sure = seen.is_settled && version.mode == seen.mode;
                let (stamp, old, path) =
                    (is_sure.then_some(seen.stamp), stale.remove(path), path.as_bytes());
                if old.as_ref() == Some(&version) {
                    restamp.execute(params![stamp, OPEN, path])?;
                    continue;
                }
                bytes.map(|bytes| content::keep(&db, &version.hash, &bytes)).transpose()?;
                close.execute(params![id, OPEN, path])?;
                add.execute(params![OPEN, path, id, version.mode, version.hash, stamp])?;
                has_changed = true;
            }
            for gone in stale.keys() {
                has_changed |= close.execute(params![id, OPEN, gone.as_bytes()])? > 0;
            }
        }
        let id = last.filter(|_| !has_changed).unwrap_or(id);
        db.execute("INSERT OR IGNORE INTO snapshot VALUES (?)", [id])?;
        db.commit()?;
        Ok((id, scan))
    }

    pub(crate) fn ids(&self) -> Result<Vec<i64>> {
        self.0
            .prepare("SELECT id FROM snapshot ORDER BY id")?
            .query_map([], |row| row.get(0))?
            .collect()
    }

    /// What the snapshot `id` has and the snapshot `other` has not. Nothing is in the snapshot 0.
    pub(crate) fn listing(&self, id: i64, other: i64) -> Result<Listing> {
        let mut rows = self.0.prepare(
            "SELECT path, mode, hash FROM version WHERE since <= ?1 AND ?1 < until AND NOT (since <= ?2 AND ?2 < until)",
        )?;
        rows.query_map([id, other], |row| {
            Ok((OsString::from_vec(row.get(0)?).into(), version(row)?))
        })?
        .collect()
    }

    pub(crate) fn content(&self, hash: &[u8]) -> Result<Option<Vec<u8>>> {
        content::read(&self.0, hash)
    }

    /// The size of what the snapshot `id` is the last to have.
    pub(crate) fn share(&self, id: i64) -> Result<u64> {
        self.bytes_where(
            "since <= ?1 AND ?1 < until AND until <= (SELECT min(id) FROM snapshot WHERE id > ?1)",
            id,
        )
    }

    /// The sum of every snapshot's [share](Self::share).
    pub(crate) fn shares(&self) -> Result<u64> {
        self.bytes_where("until < ?1", OPEN)
    }

    fn bytes_where(&self, condition: &str, value: i64) -> Result<u64> {
        let sum = format!(
            "SELECT coalesce(sum({}), 0) FROM version JOIN content USING (hash) WHERE {condition}",
            content::OWN_BYTES
        );
        self.0.query_row(&sum, [value], |row| row.get(0)).map(i64::cast_unsigned)
    }

    /// Deletes snapshots, and all that only they have. The newest stays, as the next builds on it.
    pub(crate) fn delete(&mut self, ids: &[i64]) -> Result<()> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for id in ids {
            db.execute(
                "DELETE FROM snapshot WHERE id = ? AND id < (SELECT max(id) FROM snapshot)",
                [id],
            )?;
        }
        db.execute_batch(
            "DELETE FROM version WHERE NOT EXISTS (SELECT 1 FROM snapshot WHERE since <= id AND id < until)",
        )?;
        content::delete_unused(&db)?;
        db.commit()
    }
}

fn version(row: &Row) -> Result<Version> {
    Ok(Version { mode: row.get(1)?, hash: row.get(2)? })
}

/// Takes from `scan` each path whose stamp vouches for it, and returns the rows that are left.
fn stale(db: &Connection, scan: &mut HashMap<&OsStr, &Seen>) -> Result<HashMap<OsString, Version>> {
    let mut current = db.prepare("SELECT path, mode, hash, stamp FROM version WHERE until = ?")?;
    let (mut rows, mut stale) = (current.query([OPEN])?, HashMap::new());
    while let Some(row) = rows.next()? {
        let (path, stamp) = (OsStr::from_bytes(row.get_ref(0)?.as_blob()?), row.get(3)?);
        match scan.remove_entry(path) {
            Some((_, seen)) if Some(seen.stamp) == stamp => {}
            changed => {
                scan.extend(changed);
                stale.insert(path.to_owned(), version(row)?);
            }
        }
    }
    Ok(stale)
}

/// What cannot be read is left out, with its stamp for a hash so that a change is still noticed.
fn read(path: &Path, seen: Seen) -> (Version, Option<Vec<u8>>) {
    let content = match Kind::of(seen.mode) {
        Kind::Folder => return (Version { mode: seen.mode, hash: Vec::new() }, None),
        Kind::LeftOut => None,
        Kind::Link => fs::read_link(path).ok().map(|target| target.into_os_string().into_vec()),
        Kind::File => read_unless_grown(path, seen.bytes).ok().flatten(),
    };
    match content {
        Some(content) => (Version { mode: seen.mode, hash: hash(&content) }, Some(content)),
        None => (Version { mode: LEFT_OUT, hash: seen.stamp.to_be_bytes().into() }, None),
    }
}

fn read_unless_grown(path: &Path, bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut content = Vec::with_capacity(bytes as usize);
    let length = File::open(path)?.take(bytes + 1).read_to_end(&mut content)?;
    Ok((length as u64 <= bytes).then_some(content))
}
