//! The files that a session has changed.

use std::sync::Arc;

use kernel::Fault;
use maud::{Markup, html};
use seam_history::FileChange;
use seam_ui::{PageUpdate, Visit};
use ui_kit::{Icon, Tone};

use crate::Panels;

const MAX_FILES: usize = 300;
const MAX_UNFOLDED: usize = 5;

pub(crate) async fn panel(this: Arc<Panels>, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (log, lang) = (visit.log(&*this.sessions).await?, visit.lang);
    let changes = this.rewind.get().ok_or_else(|| lang.needs_row("rewind"))?.changes(&log).await?;
    let files: Vec<_> = changes.files.iter().filter(|file| !file.path.ends_with('/')).collect();
    let caveats = changes.caveats();
    let caveats = Vec::from_iter(caveats.lines());
    let (first, rest) = caveats.split_at(caveats.len().min(MAX_UNFOLDED));
    Ok(PageUpdate::Html(html! {
        .stack {
            @if files.is_empty() {
                (ui_kit::empty(Icon::Edit, lang.tr("No turn has changed a file yet.")))
            }
            @for file in files.iter().take(MAX_FILES) {
                (ui_kit::fold(heading(file), files.len() <= MAX_UNFOLDED, ui_kit::diff(&file.diff)))
            }
            @if files.len() > MAX_FILES {
                p.muted { (lang.counted("{number} more file(s)", files.len() - MAX_FILES)) }
            }
            @for caveat in first { (ui_kit::callout(Tone::Plain, caveat)) }
            @if !rest.is_empty() { (ui_kit::fold(lang.tr("Show more"), false, ui_kit::plain(&rest.join("\n")))) }
        }
    }))
}

fn heading(file: &FileChange) -> Markup {
    let hunks = file.diff.lines().skip_while(|line| !line.starts_with("@@"));
    let lines = |sign| hunks.clone().filter(|line| line.starts_with(sign)).count();
    html! {
        span.summary.mono { (file.path) }
        span.figure data-tone=(Tone::Good) { "+" (lines('+')) }
        span.figure data-tone=(Tone::Bad) { "−" (lines('-')) }
    }
}
