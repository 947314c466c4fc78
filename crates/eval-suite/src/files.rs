//! The small files that people write. Each error starts with `FILE:` or `FILE:LINE:`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

pub(crate) const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// A file of at most `limit` bytes, without its byte-order mark and carriage returns.
pub fn read_text(file: &Path, limit: u64) -> Result<String, String> {
    let (name, mut bytes) = (file.display(), Vec::new());
    File::open(file)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("{name}: {error}"))?;
    if bytes.len() as u64 > limit {
        return Err(format!("{name}: it may have at most {limit} bytes"));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        format!("{name}:{}: save it as UTF-8", line_at(&bytes, error.valid_up_to()))
    })?;
    Ok(text::without_bom(text).replace("\r\n", "\n"))
}

pub(crate) fn line_at(bytes: &[u8], offset: usize) -> usize {
    bytes.iter().take(offset).filter(|byte| **byte == b'\n').count() + 1
}

/// A file that is missing or blank gives the defaults.
pub(crate) fn read_yaml<T: DeserializeOwned + Default>(file: &Path) -> Result<T, String> {
    if file.symlink_metadata().is_err() {
        return Ok(T::default());
    }
    let parsed: Result<Option<T>, _> = bounded_yaml::from_str(&read_text(file, MAX_FILE_BYTES)?);
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line());
        format!("{}:{line}: {}", file.display(), text::excerpt(&error.to_string(), 400))
    })
}
