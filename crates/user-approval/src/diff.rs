//! Shows what a write would change. Only the person sees it: the file may be hidden from the model.

use std::sync::Arc;

use seam_approval::Review;
use seam_fs::{FileSystem, FsError};
use seam_sandbox::Confinement;
use tokio::io::AsyncReadExt;

const MAX_FILE_BYTES: usize = 512 * 1024;

pub(crate) async fn of(call: &Review<'_>, fs: Option<Arc<dyn FileSystem>>) -> Option<String> {
    let [path] = &call.declared.writes[..] else {
        return call.declared.patch(call.arguments).map(String::from);
    };
    let before = match fs?.open(path, &Confinement::none()).await {
        Ok(file) => {
            let mut bytes = Vec::new();
            file.reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).await.ok()?;
            Some(as_text(bytes)?)
        }
        Err(FsError::NotFound(_)) => None,
        Err(_) => return None,
    };
    let after = as_text((call.rewrite)(before.as_deref().map(str::as_bytes))?)?;
    let name = path.display().to_string();
    let compare = move || {
        let old = before.as_deref().unwrap_or_default().as_bytes();
        text::diff::Diff::of(old, after.as_bytes())
            .patch(if before.is_some() { &name } else { "/dev/null" }, &name)
    };
    tokio::task::spawn_blocking(compare).await.ok()
}

fn as_text(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes)
        .ok()
        .filter(|text| text.len() <= MAX_FILE_BYTES && !text.contains('\0'))
}
