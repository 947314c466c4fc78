//! Agent presets: listed, copied and deleted.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_agent::PresetInfo;
use seam_ui::{PageUpdate, Visit};
use ui_kit::Tone;

use crate::This;

const NO_ROW: &str = "this needs the row agent-presets";

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, all) = (visit.lang, this.presets.get().ok_or(NO_ROW)?.list());
    Ok(PageUpdate::Html(html! {
        section {
            h2 { (lang.tr("Tools and prompt of an agent")) }
            .rows { @for PresetInfo { name, description, problem, folder } in &all {
                form.row method="post" action=(ui_kit::url("/x/preset", &[("name", name)])) {
                    span {
                        b { (name) }
                        small { (problem.as_ref().unwrap_or(description)) }
                        @if let Some(folder) = folder { small.mono { (folder.display()) } }
                    }
                    @if problem.is_some() { (ui_kit::badge(Tone::Bad, lang.tr("Broken"))) }
                    @if folder.is_some() {
                        button.danger name="do" value="ask" { (lang.tr("Delete")) }
                    } @else {
                        (ui_kit::badge(Tone::Plain, lang.tr("Built in")))
                    }
                }
            } }
        }
        section {
            h2 { (lang.tr("Make your own")) }
            form.card.grid method="post" action="/x/preset" {
                label.field {
                    span { (lang.tr("Copy of")) }
                    select name="original" { (ui_kit::options(all.iter().map(|it| (&it.name, &it.name)), "standard")) }
                }
                label.field { span { (lang.tr("Name")) } input name="name" required placeholder="reviewer"; }
                .buttons { button.primary name="do" value="copy" { (lang.tr("Copy")) } }
            }
        }
    }))
}

pub(crate) async fn change(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, presets, name) =
        (visit.lang, this.presets.get().ok_or(NO_ROW)?, visit.params.get("name"));
    match visit.params.get("do") {
        "copy" => presets.copy(visit.params.get("original"), name.trim())?,
        "delete" => presets.remove(name)?,
        _ => {
            let form = html! {
                p { (lang.tr("Its folder is deleted, with every file in it.")) }
                form.buttons method="post" action=(ui_kit::url("/x/preset", &[("name", name)])) {
                    button.danger name="do" value="delete" { (lang.tr("Delete it")) }
                }
            };
            return Ok(PageUpdate::Dialog(
                lang.tr_with("Delete {name}?", &[("name", &name)]),
                form,
            ));
        }
    }
    Ok(PageUpdate::Done(lang.tr("Done.").into()))
}
