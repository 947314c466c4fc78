//! Agent presets: listed, copied and deleted.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_agent::{PresetInfo, Presets};
use seam_ui::{FieldError, PageUpdate, Visit};
use ui_kit::{Lang, Tone};

use crate::This;

#[derive(serde::Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
enum Wish {
    Copy { original: String, name: String },
    Ask { name: String },
    Delete { name: String },
}

fn presets(this: &This, lang: Lang) -> Result<Arc<dyn Presets>, String> {
    this.presets.get().ok_or_else(|| lang.needs_row("agent-presets"))
}

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, all) = (visit.lang, presets(&this, visit.lang)?.list());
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
    let (lang, presets) = (visit.lang, presets(&this, visit.lang)?);
    match &visit.params.read()? {
        Wish::Copy { name, .. } if presets.list().iter().any(|it| it.name == name.trim()) => {
            let flaw = lang.tr("There is a preset of this name already.");
            return Err(FieldError::new("name", flaw).into());
        }
        Wish::Copy { original, name } => presets
            .copy(original, name.trim())
            .map_err(|cause| crate::form::refused("name", cause, lang))?,
        Wish::Delete { name } => presets.remove(name)?,
        Wish::Ask { name } => {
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
