//! What the user does to a session as a whole.

pub(crate) mod feedback;
pub(crate) mod rewind;

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use kernel::Fault;
use maud::html;
use seam_history::Format;
use seam_session::{Label, Recording, SessionId};
use seam_ui::{PageUpdate, session_url};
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
    let formats =
        [("md", "Markdown"), ("html", "HTML"), ("zip", lang.t("Log (ZIP)", "日志 (ZIP)"))];
    let body = html! {
        form.inline method="post" action=(action_url(id, "manage")) {
            input name="title" value=(title) required maxlength="80" aria-label=(lang.t("Title", "标题"));
            button.primary name="do" value="rename" { (lang.t("Rename", "重命名")) }
        }
        form.buttons method="post" action=(action_url(id, "manage")) {
            button name="do" value="pin" { (Icon::Pin) (match arrangement.pinned.contains(id) {
                true => lang.t("Unpin", "取消置顶"),
                false => lang.t("Pin to the top", "置顶"),
            }) }
            button formaction=(action_url(id, "fork")) { (Icon::Fork) (lang.t("Fork", "分叉")) }
            button name="do" value="archive" { (Icon::Folder) (match arrangement.archived.contains(id) {
                true => lang.t("Unarchive", "取消归档"),
                false => lang.t("Archive", "归档"),
            }) }
        }
        h3 { (lang.t("Download", "下载")) }
        .buttons { @for (format, label) in formats {
            a.button download href={ (action_url(id, "download")) "?format=" (format) } {
                (Icon::Download) (label)
            }
        } }
        p.muted { (lang.t(
            "The transcripts mask known secrets. The log is exactly as it is stored.",
            "对话记录会遮盖已知的密钥；日志则保持原样。",
        )) }
    };
    Ok(PageUpdate::Dialog(lang.t("Session", "会话").into(), body))
}

pub(crate) async fn manage(req: Req) -> Result<PageUpdate, Fault> {
    let id = req.id()?.clone();
    let toggle = move |set: &mut BTreeSet<SessionId>| {
        if !set.remove(&id) {
            set.insert(id);
        }
    };
    match (req.params.get("do"), text::excerpt(req.params.get("title"), 240)) {
        ("pin", _) => {
            Arrangement::update(&req.app, |arrangement| toggle(&mut arrangement.pinned)).await?
        }
        ("archive", _) => {
            Arrangement::update(&req.app, |arrangement| toggle(&mut arrangement.archived)).await?
        }
        ("rename", title) if !title.is_empty() => {
            req.app.client.change(req.id()?, seam_client::Change::Title(title)).await?;
            return Ok(PageUpdate::Go(session_url(req.id()?)));
        }
        _ => return Err("give a title, or ask to pin or archive".into()),
    }
    Ok(PageUpdate::Done(String::new()))
}

pub(crate) async fn fork(req: Req) -> Result<PageUpdate, Fault> {
    let fork = req.app.client.fork(req.id()?, req.params.parse("turn")).await?;
    Ok(PageUpdate::Go(session_url(&fork)))
}

pub(crate) async fn download(req: Req) -> Result<PageUpdate, Fault> {
    let (log, stem, ending) = (log(&req).await?, req.id()?.file_stem(), req.params.get("format"));
    let format = match ending {
        "md" => Format::Markdown,
        "html" => Format::Html,
        "zip" => return Ok(PageUpdate::Download(format!("{stem}.zip"), zipped(&log)?)),
        _ => return Err("the `format` is md, html or zip".into()),
    };
    let exporter = req.app.export.get().ok_or("this needs the row session-export")?;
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
