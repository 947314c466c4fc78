//! Keeps content by its hash. A large file is cut where its content says, so that its versions
//! share all but the chunks that differ.

use fastcdc::v2020::FastCDC;
use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::version::hash;

const MAX_WHOLE_BYTES: usize = 256 * 1024;
/// The least, the usual and the greatest size of a chunk.
const CHUNK_BYTES: [usize; 3] = [8 * 1024, 32 * 1024, 128 * 1024];

/// The room that the row of `content` alone takes.
pub(crate) const OWN_BYTES: &str = "length(content.bytes) + (
    SELECT coalesce(sum(length(chunk.bytes)), 0) FROM chunk
    WHERE chunk.hash IN (SELECT chunk FROM part WHERE whole = content.hash)
    AND NOT EXISTS (SELECT 1 FROM part WHERE part.chunk = chunk.hash AND whole != content.hash))";

pub(crate) fn keep(db: &Connection, whole: &[u8], content: &[u8]) -> Result<()> {
    let is_cut = content.len() > MAX_WHOLE_BYTES;
    let inline = if is_cut { &[] } else { content };
    let is_new = db.execute("INSERT OR IGNORE INTO content VALUES (?, ?)", [whole, inline])? > 0;
    if !(is_cut && is_new) {
        return Ok(());
    }
    let mut keep_chunk = db.prepare("INSERT OR IGNORE INTO chunk VALUES (?, ?)")?;
    let mut keep_part = db.prepare("INSERT OR REPLACE INTO part VALUES (?, ?, ?)")?;
    let [least, usual, most] = CHUNK_BYTES;
    for (position, chunk) in (0_i64..).zip(FastCDC::new(content, least, usual, most)) {
        let bytes = &content[chunk.offset..][..chunk.length];
        let name = hash(bytes);
        keep_chunk.execute(params![name, bytes])?;
        keep_part.execute(params![whole, position, name])?;
    }
    Ok(())
}

pub(crate) fn read(db: &Connection, whole: &[u8]) -> Result<Option<Vec<u8>>> {
    let inline =
        db.query_row("SELECT bytes FROM content WHERE hash = ?", [whole], |row| row.get(0));
    let Some(mut content): Option<Vec<u8>> = inline.optional()? else { return Ok(None) };
    if content.is_empty() {
        let mut chunks = db.prepare(
            "SELECT bytes FROM part JOIN chunk ON hash = chunk WHERE whole = ? ORDER BY position",
        )?;
        let mut rows = chunks.query([whole])?;
        while let Some(row) = rows.next()? {
            content.extend_from_slice(row.get_ref(0)?.as_blob()?);
        }
    }
    Ok(Some(content))
}

pub(crate) fn delete_unused(db: &Connection) -> Result<()> {
    db.execute_batch(
        "DELETE FROM content WHERE hash NOT IN (SELECT hash FROM version);
         DELETE FROM part WHERE whole NOT IN (SELECT hash FROM content);
         DELETE FROM chunk WHERE hash NOT IN (SELECT chunk FROM part);",
    )
}
