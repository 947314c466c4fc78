//! The database. A passage's row number is its session's times 2^32 plus its position, so that
//! a session's rows are one range.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Result, TransactionBehavior, params};
use seam_history::{Hit, Passage, Voice};
use seam_session::{SessionId, Summary};

use crate::words;

const MAX_PASSAGE_BYTES: usize = 256 * 1024;
const MAX_SNIPPET_BYTES: usize = 300;

const SCHEMA: &str = "
        BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS session (number INTEGER PRIMARY KEY, id TEXT UNIQUE, stamp TEXT, title TEXT, workspace TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS passage USING fts5 (text, turn UNINDEXED, seq UNINDEXED);
    INSERT INTO passage (passage, rank) VALUES ('secure-delete', 1);
    PRAGMA user_version = 1;
    COMMIT;";

const SEARCH: &str = "
    SELECT id, title, turn, seq, snippet(passage, 0, '', '', '…', 24)
    FROM passage JOIN session ON number = passage.rowid >> 32
    WHERE passage MATCH ?1 AND (?2 IS NULL OR workspace = ?2) ORDER BY rank LIMIT ?3";

/// Changes whenever the log does.
pub(crate) fn stamp(session: &Summary) -> String {
    format!("{} {}", session.bytes, session.updated_at)
}

pub(crate) struct Index(Connection);

impl Index {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(60))?;
        db.execute_batch("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;")?;
        if !db.table_exists(None, "passage")? {
            db.execute_batch(SCHEMA)?;
        }
        Ok(Self(db))
    }

    /// Whether it has overwritten every row that it has ever removed.
    pub(crate) fn erases(&self) -> Result<bool> {
        self.0.pragma_query_value(None, "user_version", |row| row.get(0))
    }

    pub(crate) fn stamps(&self) -> Result<HashMap<SessionId, String>> {
        let mut all = self.0.prepare("SELECT id, stamp FROM session")?;
        all.query_map([], |row| Ok((row.get_ref(0)?.as_str()?.into(), row.get(1)?)))?.collect()
    }

    /// Puts `passages` in the place of all that is known of the session.
    pub(crate) fn put(&mut self, session: &Summary, passages: &[Passage]) -> Result<()> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        remove(&db, &session.id)?;
        db.execute(
            "INSERT INTO session VALUES (NULL, ?, ?, ?, ?)",
            params![
                session.id.as_str(),
                stamp(session),
                session.title,
                session.workspace.to_string_lossy()
            ],
        )?;
        let wanted =
            passages.iter().filter(|one| !matches!(one.voice, Voice::Notice | Voice::Reasoning));
        let mut insert =
            db.prepare("INSERT INTO passage (rowid, text, turn, seq) VALUES (?, ?, ?, ?)")?;
        for (row, passage) in (db.last_insert_rowid() << 32..).zip(wanted) {
            let text = text::head(&passage.text, MAX_PASSAGE_BYTES);
            // Arguments are JSON, where the `n` of `\n` would join the next word.
            let text = match passage.voice {
                Voice::Call => words::split(&text.replace("\\n", "\n").replace("\\t", "\t")),
                _ => words::split(text),
            };
            insert.execute(params![row, text, passage.turn, passage.seq.cast_signed()])?;
        }
        drop(insert);
        db.commit()
    }

    pub(crate) fn remove(&mut self, id: &SessionId) -> Result<()> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        remove(&db, id)?;
        db.commit()
    }

    pub(crate) fn search(
        &self,
        expression: &str,
        workspace: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Hit>> {
        let hit = |row: &rusqlite::Row| {
            Ok(Hit {
                id: row.get_ref(0)?.as_str()?.into(),
                title: row.get(1)?,
                turn: row.get(2)?,
                seq: row.get::<_, i64>(3)?.cast_unsigned(),
                snippet: text::excerpt(&words::join(row.get_ref(4)?.as_str()?), MAX_SNIPPET_BYTES),
            })
        };
        self.0.prepare(SEARCH)?.query_map(params![expression, workspace, limit], hit)?.collect()
    }
}

fn remove(db: &Connection, id: &SessionId) -> Result<()> {
    let mut numbers = db.prepare("SELECT number FROM session WHERE id = ?")?;
    for number in numbers.query_map([id.as_str()], |row| row.get::<_, i64>(0))? {
        db.execute(
            "DELETE FROM passage WHERE rowid >= ?1 << 32 AND rowid < (?1 + 1) << 32",
            [number?],
        )?;
    }
    db.execute("DELETE FROM session WHERE id = ?", [id.as_str()]).map(drop)
}
