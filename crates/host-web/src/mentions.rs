//! The menus that `/` and `@` open.

use std::path::{Path, PathBuf};

use kernel::Fault;
use maud::html;
use seam_commands::Spec;
use seam_fs::Glob;
use seam_ui::PageUpdate;

use crate::request::Req;

const MAX_FILES: usize = 12;
const MAX_SESSIONS: usize = 4;

struct Offer {
    /// What takes the place of the typed word.
    text: String,
    label: String,
    note: String,
}

pub(crate) async fn menu(req: Req) -> Result<PageUpdate, Fault> {
    let word = text::head(req.params.get("word"), 200);
    let offers = match word.split_at_checked(1) {
        Some(("/", start)) => commands(&req, &start.to_lowercase()).await?,
        Some(("@", part)) => things(&req, part).await?,
        _ => Vec::new(),
    };
    Ok(PageUpdate::Html(html! {
        #menu { @if !offers.is_empty() {
            #offers role="listbox" tabindex="0" aria-label=(req.lang.tr("Suggestions")) {
                @for (at, Offer { text, label, note }) in offers.iter().enumerate() {
                    div role="option" id={ "offer" (at) } data-text=(text) aria-selected=(at == 0) {
                        b { (label) } span.summary { (note) }
                    }
                }
            }
        } }
    }))
}

async fn workspace(req: &Req) -> Result<PathBuf, Fault> {
    let Some(id) = &req.session else {
        return Ok(req.app.launch.path(Path::new(req.params.get("workspace"))));
    };
    let own = req.app.client.list().await?.into_iter().find(|summary| summary.id == *id);
    Ok(own
        .ok_or_else(|| crate::request::not_found(req.lang.tr("There is no such session.")))?
        .workspace)
}

async fn specs(req: &Req) -> Result<Vec<Spec>, Fault> {
    Ok(req.app.client.commands(req.session.as_ref(), &workspace(req).await?).await?)
}

async fn commands(req: &Req, start: &str) -> Result<Vec<Offer>, Fault> {
    let specs = specs(req).await?.into_iter().filter(|spec| spec.name.starts_with(start));
    let offer = |Spec { name, description, .. }| Offer {
        text: format!("/{name}"),
        label: format!("/{name}"),
        note: description,
    };
    Ok(specs.map(offer).collect())
}

async fn things(req: &Req, part: &str) -> Result<Vec<Offer>, Fault> {
    let (app, root, mut offers) = (&req.app, workspace(req).await?, Vec::new());
    if let Some(files) = app.files.get() {
        let either_case = |c: char| match c {
            _ if c.is_ascii_alphabetic() => format!("[{}{}]", c.to_lowercase(), c.to_uppercase()),
            _ if c.is_alphanumeric() || "/.-_".contains(c) => c.into(),
            _ => "?".into(),
        };
        let pattern = match part.chars().map(either_case).collect::<String>() {
            all if all.is_empty() => "*".into(),
            some => format!("**/*{some}*"),
        };
        let within = app.policy.get().await?.read_only(&root);
        let query = Glob { root: root.clone(), pattern, limit: MAX_FILES, within };
        let cancel = kernel::CancellationToken::new();
        let _if_the_browser_leaves = cancel.clone().drop_guard();
        offers.extend(files.glob(query, cancel).await?.items.iter().map(|file| {
            let path = file.strip_prefix(&root).unwrap_or(file);
            Offer {
                text: format!("@{}", path.display()),
                label: crate::arrangement::folder_name(path),
                note: path.parent().unwrap_or(path).display().to_string(),
            }
        }));
    }
    let others = app.client.list().await?.into_iter().filter(|other| {
        other.workspace == root
            && !other.delegated
            && Some(&other.id) != req.session.as_ref()
            && other.title.to_lowercase().contains(&part.to_lowercase())
    });
    offers.extend(others.take(MAX_SESSIONS).map(|other| Offer {
        text: format!("@{}", other.id),
        label: if other.forked { req.lang.tr("Fork") } else { req.lang.tr("Session") }.into(),
        note: other.title,
    }));
    Ok(offers)
}
