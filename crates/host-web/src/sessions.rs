//! What the user does to a session as a whole.

pub(crate) mod feedback;
pub(crate) mod rewind;

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use kernel::Fault;
use maud::html;
use seam_history::Format;
use seam_session::{Label, Recording, SessionId};
use seam_ui::{FieldError, PageUpdate, session_url};
use serde::Deserialize;
use ui_kit::Icon;
use zip::write::SimpleFileOptions;

use crate::arrangement::Arrangement;
use crate::request::Req;
use crate::urls::action_url;

async fn log(req: &Req) -> Result<Recording, Fault> {
    Ok(req.app.client.read(req.id()?, 0).await?)
}

pub(crate) async fn dialog(req: Req) -> Result<PageUpdate, Fault> {
    let (id, lang, arrangement) = (req.id()?, req.lang, Arrangement::load(&req.app).await);
    let title = log(&req).await?.fold::<Label>().title.unwrap_or_default();
    let formats = [("md", "Markdown"), ("html", "HTML"), ("zip", lang.tr("Log (ZIP)"))];
    let body = html! {
        form.inline method="post" action=(action_url(id, "manage")) {
            input name="title" value=(title) required maxlength="80" aria-label=(lang.tr("Title"));
            button.primary name="do" value="rename" { (lang.tr("Rename")) }
        }
        form.buttons method="post" action=(action_url(id, "manage")) {
            button name="do" value="pin" { (Icon::Pin) (match arrangement.pinned.contains(id) {
                true => lang.tr("Unpin"),
                false => lang.tr("Pin to the top"),
            }) }
            button formaction=(action_url(id, "fork")) { (Icon::Fork) (lang.tr("Fork")) }
            button name="do" value="archive" { (Icon::Folder) (match arrangement.archived.contains(id) {
                true => lang.tr("Unarchive"),
                false => lang.tr("Archive"),
            }) }
        }
        .buttons { a.button.danger data-fetch href=(action_url(id, "delete")) { (Icon::Trash) (lang.tr("Delete")) } }
        h3 { (lang.tr("Download")) }
        .buttons { @for (format, label) in formats {
            a.button download href={ (action_url(id, "download")) "?format=" (format) } {
                (Icon::Download) (label)
            }
        } }
        p.muted { (lang.tr("The transcripts mask known secrets. The log is exactly as it is stored.")) }
    };
    Ok(PageUpdate::Dialog(lang.tr("Session").into(), body))
}

pub(crate) async fn manage(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize)]
    #[serde(tag = "do", rename_all = "lowercase")]
    enum Wish {
        Pin,
        Archive,
        Rename { title: String },
    }
    let id = req.id()?.clone();
    let toggle = move |set: &mut BTreeSet<SessionId>| {
        if !set.remove(&id) {
            set.insert(id);
        }
    };
    match req.params.read()? {
        Wish::Pin => {
            Arrangement::update(&req.app, |arrangement| toggle(&mut arrangement.pinned)).await?
        }
        Wish::Archive => {
            Arrangement::update(&req.app, |arrangement| toggle(&mut arrangement.archived)).await?
        }
        Wish::Rename { title } => {
            let title = text::excerpt(&title, 240);
            if title.is_empty() {
                return Err(FieldError::new("title", req.lang.tr("Give a title.")).into());
            }
            req.app.client.change(req.id()?, seam_client::Change::Title(title)).await?;
            return Ok(PageUpdate::Go(session_url(req.id()?)));
        }
    }
    Ok(PageUpdate::Done(String::new()))
}

pub(crate) async fn confirm_deletion(req: Req) -> Result<PageUpdate, Fault> {
    let lang = req.lang;
    let form = html! {
        p { (lang.tr("Its log, its subagents and its snapshots are deleted for good. Your files stay as they are.")) }
        form.buttons method="post" action=(req.uri) { button.danger { (lang.tr("Delete it")) } }
    };
    Ok(PageUpdate::Dialog(lang.tr("Delete this session?").into(), form))
}

pub(crate) async fn delete(req: Req) -> Result<PageUpdate, Fault> {
    req.app.client.delete(req.id()?).await?;
    Ok(PageUpdate::Go("/".into()))
}

pub(crate) async fn fork(req: Req) -> Result<PageUpdate, Fault> {
    let fork = req.app.client.fork(req.id()?, req.params.parse("turn")).await?;
    Ok(PageUpdate::Go(session_url(&fork)))
}

pub(crate) async fn download(req: Req) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize)]
    #[serde(tag = "format", rename_all = "lowercase")]
    enum Wanted {
        Md,
        Html,
        Zip,
    }
    let (log, stem) = (log(&req).await?, req.id()?.file_stem());
    let (format, ending) = match req.params.read()? {
        Wanted::Md => (Format::Markdown, "md"),
        Wanted::Html => (Format::Html, "html"),
        Wanted::Zip => return Ok(PageUpdate::Download(format!("{stem}.zip"), zipped(&log)?)),
    };
    let exporter = req.app.export.get().ok_or_else(|| req.lang.needs_row("session-export"))?;
    Ok(PageUpdate::Download(
        format!("{stem}.{ending}"),
        exporter.export(&log, format).await?.into(),
    ))
}

fn zipped(log: &Recording) -> Result<Vec<u8>, Fault> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("header.json", SimpleFileOptions::default())?;
    serde_json::to_writer_pretty(&mut archive, &log.header)?;
    archive.start_file("entries.jsonl", SimpleFileOptions::default())?;
    log.entries.iter().try_for_each(|entry| writeln!(archive, "{}", entry.line()))?;
    Ok(archive.finish()?.into_inner())
}
