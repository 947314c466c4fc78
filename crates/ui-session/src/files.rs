//! The workspace's files. They are read as the agent would read them, so its secrets stay hidden.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernel::{CancellationToken, Fault};
use maud::{Markup, html};
use seam_fs::Glob;
use seam_session::SessionId;
use seam_ui::{PageUpdate, Visit};
use tokio::io::AsyncReadExt;
use ui_kit::{Icon, Tone};

use crate::Panels;

const MAX_FILES: usize = 1000;
const MAX_PREVIEW_BYTES: u64 = 128 * 1024;

pub(crate) async fn panel(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (log, lang) = (visit.log(&*this.sessions).await?, visit.lang);
    let (root, search) = (log.workspace(), this.search.get().ok_or("no row provides `search`")?);
    let within = this.policy.get().await?.read_only(&root);
    let query = Glob { root: root.clone(), pattern: "*".into(), limit: MAX_FILES, within };
    let cancel = CancellationToken::new();
    let _if_the_browser_leaves = cancel.clone().drop_guard();
    let mut found = search.glob(query, cancel).await?;
    found.items.sort();
    Ok(PageUpdate::Html(html! {
        @if found.items.is_empty() { (ui_kit::empty(Icon::Folder, lang.tr("The workspace is empty."))) }
        .tree { (tree(&found.items, root.components().count(), &log.header.id)) }
        @if found.more {
            p.muted { (lang.tr("These are the 1,000 that changed last.")) }
        }
    }))
}

/// `files` are sorted, and share their first `depth` parts.
fn tree(files: &[PathBuf], depth: usize, session: &SessionId) -> Markup {
    let mut groups: Vec<_> =
        files.chunk_by(|a, b| a.iter().nth(depth) == b.iter().nth(depth)).collect();
    let is_file = |group: &[PathBuf]| group[0].iter().nth(depth + 1).is_none();
    groups.sort_by_key(|group| is_file(group));
    html! {
        @for group in groups {
            @let name = group[0].iter().nth(depth).unwrap_or_default().display();
            @if is_file(group) {
                a data-fetch href=(seam_ui::route_url("file", session, &[("path", &group[0].to_string_lossy())])) {
                    (Icon::File) span.summary { (name) }
                }
            } @else {
                details {
                    summary { (Icon::Folder) span.summary { (name) } }
                    .tree { (tree(group, depth + 1, session)) }
                }
            }
        }
    }
}

pub(crate) async fn preview(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize)]
    struct Which {
        path: PathBuf,
    }
    let Which { path } = visit.params.read()?;
    let (root, lang) = (visit.log(&*this.sessions).await?.workspace(), visit.lang);
    let (path, fs) = (root.join(path), this.fs.get().ok_or("no row provides files")?);
    let (file, mut bytes) =
        (fs.open(&path, &this.policy.get().await?.read_only(&root)).await?, Vec::new());
    file.reader.take(MAX_PREVIEW_BYTES).read_to_end(&mut bytes).await?;
    let (text, kind) = (String::from_utf8_lossy(&bytes), path.extension().unwrap_or_default());
    let body = html! {
        @match &*kind.to_string_lossy() {
            _ if bytes.contains(&0) => (ui_kit::empty(Icon::File, lang.tr("This file is not text."))),
            "md" => (ui_kit::markdown(text::without_bom(&text))),
            kind => (ui_kit::code(text::without_bom(&text), kind)),
        }
        @if file.stat.size > MAX_PREVIEW_BYTES {
            (ui_kit::callout(Tone::Plain, lang.tr("This is only its start.")))
        }
    };
    let name: &Path = path.strip_prefix(&root).unwrap_or(&path);
    Ok(PageUpdate::Dialog(name.display().to_string(), body))
}
