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
            h2 { (lang.t("Tools and prompt of an agent", "智能体的工具与提示词")) }
            .rows { @for PresetInfo { name, description, problem, folder } in &all {
                form.row method="post" action=(ui_kit::url("/x/preset", &[("name", name)])) {
                    span {
                        b { (name) }
                        small { (problem.as_ref().unwrap_or(description)) }
                        @if let Some(folder) = folder { small.mono { (folder.display()) } }
                    }
                    @if problem.is_some() { (ui_kit::badge(Tone::Bad, lang.t("Broken", "已损坏"))) }
                    @if folder.is_some() {
                        button.danger name="do" value="ask" { (lang.t("Delete", "删除")) }
                    } @else {
                        (ui_kit::badge(Tone::Plain, lang.t("Built in", "内置")))
                    }
                }
            } }
        }
        section {
            h2 { (lang.t("Make your own", "创建自定义预设")) }
            form.card.grid method="post" action="/x/preset" {
                label.field {
                    span { (lang.t("Copy of", "复制自")) }
                    select name="original" { (ui_kit::options(all.iter().map(|it| (&it.name, &it.name)), "standard")) }
                }
                label.field { span { (lang.t("Name", "名称")) } input name="name" required placeholder="reviewer"; }
                .buttons { button.primary name="do" value="copy" { (lang.t("Copy", "复制")) } }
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
                p { (lang.t("Its folder is deleted, with every file in it.", "其目录及其中所有文件都将被删除。")) }
                form.buttons method="post" action=(ui_kit::url("/x/preset", &[("name", name)])) {
                    button.danger name="do" value="delete" { (lang.t("Delete it", "确认删除")) }
                }
            };
            return Ok(PageUpdate::Dialog(
                lang.t(format!("Delete {name}?"), format!("删除 {name}？")),
                form,
            ));
        }
    }
    Ok(PageUpdate::Done(lang.t("Done.", "完成。").into()))
}
