//! Adding, naming, ordering and removing workspaces.

use std::path::{Path, PathBuf};

use kernel::Fault;
use maud::html;
use seam_ui::{FieldError, PageUpdate};
use serde::Deserialize;
use ui_kit::Icon;

use crate::arrangement::{Arrangement, Workspace, folder_name};
use crate::request::{Req, not_found};

const MAX_FOLDERS_SHOWN: usize = 500;

#[derive(Deserialize)]
struct Which {
    #[serde(default)]
    path: PathBuf,
}

#[derive(Deserialize, PartialEq)]
#[serde(tag = "do", rename_all = "lowercase")]
enum Wish {
    Add,
    Rename { name: String },
    Up,
    Down,
    Remove,
}

/// The real path of a folder that the user has named.
pub(crate) fn folder(req: &Req, path: &Path) -> Result<PathBuf, String> {
    let path = req.app.launch.path(path);
    let real = path.canonicalize().ok().filter(|real| real.is_dir() && real.to_str().is_some());
    real.ok_or_else(|| req.lang.tr_with("{path} is not a folder.", &[("path", &path.display())]))
}

fn unlisted(req: &Req) -> Fault {
    not_found(req.lang.tr("There is no such workspace."))
}

async fn listed(req: &Req) -> Result<Vec<Workspace>, Fault> {
    let sessions = req.app.client.list().await?;
    Ok(Arrangement::load(&req.app).await.workspaces(&req.app.launch.cwd, &sessions))
}

pub(crate) async fn picker(req: Req) -> Result<PageUpdate, Fault> {
    let Which { path } = req.params.read()?;
    let (here, lang) = (folder(&req, &path)?, req.lang);
    let mut inner: Vec<_> = here.read_dir()?.flatten().map(|entry| entry.path()).collect();
    inner.retain(|path| path.is_dir() && !folder_name(path).starts_with('.'));
    inner.sort();
    let link = |path: &Path| ui_kit::url("/workspaces/new", &[("path", &path.to_string_lossy())]);
    let body = html! {
        form.inline method="post" action="/workspaces?do=add" {
            input.mono name="path" value=(here.display()) aria-label=(lang.tr("Folder"));
            button.primary { (lang.tr("Add")) }
        }
        .rows.folders {
            @if let Some(outer) = here.parent() {
                a data-fetch href=(link(outer)) { (Icon::Send) (lang.tr("Up one folder")) }
            }
            @for path in inner.iter().take(MAX_FOLDERS_SHOWN) {
                a data-fetch href=(link(path)) { (Icon::Folder) (folder_name(path)) }
            }
        }
        @if inner.len() > MAX_FOLDERS_SHOWN {
            p.muted { (lang.tr("These are the first 500 folders. Type the path of any other.")) }
        }
    };
    Ok(PageUpdate::Dialog(lang.tr("Add a workspace").into(), body))
}

pub(crate) async fn dialog(req: Req) -> Result<PageUpdate, Fault> {
    let (lang, Which { path }) = (req.lang, req.params.read()?);
    let found = listed(&req).await?.into_iter().find(|it| it.path == path);
    let workspace = found.ok_or_else(|| unlisted(&req))?;
    let body = html! {
        p.mono.muted { (path.display()) }
        form.inline method="post" action=(req.uri) {
            input name="name" value=(workspace.title()) maxlength="80" aria-label=(lang.tr("Name"));
            button.primary name="do" value="rename" { (lang.tr("Rename")) }
        }
        form.buttons method="post" action=(req.uri) {
            button name="do" value="up" { (lang.tr("Move up")) }
            button name="do" value="down" { (lang.tr("Move down")) }
            button.danger name="do" value="remove" { (lang.tr("Remove from the list")) }
        }
    };
    Ok(PageUpdate::Dialog(workspace.title(), body))
}

pub(crate) async fn change(req: Req) -> Result<PageUpdate, Fault> {
    let (Which { mut path }, wish): (_, Wish) = (req.params.read()?, req.params.read()?);
    if wish == Wish::Add {
        path = folder(&req, &path).map_err(|cause| FieldError::new("path", cause))?;
    }
    let mut all = listed(&req).await?;
    let (at, mut reply) =
        (all.iter().position(|it| it.path == path), PageUpdate::Done(String::new()));
    match (&wish, at) {
        (Wish::Add, _) => {
            all.extend(at.is_none().then(|| Workspace { path: path.clone(), name: String::new() }));
            reply = PageUpdate::Go(ui_kit::url("/", &[("workspace", &path.to_string_lossy())]));
        }
        (Wish::Rename { name }, Some(at)) => all[at].name = text::excerpt(name, 240),
        (Wish::Up, Some(at)) => all.swap(at, at.saturating_sub(1)),
        (Wish::Down, Some(at)) => {
            let below = (at + 1).min(all.len() - 1);
            all.swap(at, below);
        }
        (Wish::Remove, Some(at)) => drop(all.remove(at)),
        (_, None) => return Err(unlisted(&req)),
    }
    let is_removed = wish == Wish::Remove;
    Arrangement::update(&req.app, move |arrangement| {
        arrangement.workspaces = all;
        arrangement.removed.remove(&path);
        arrangement.removed.extend(is_removed.then_some(path));
    })
    .await?;
    Ok(reply)
}
