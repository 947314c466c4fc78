//! What a new session may do.

use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_settings::Edit;
use seam_ui::{PageUpdate, Visit};
use ui_kit::Lang;

use crate::{This, form};

fn described(name: &str, lang: Lang) -> (usize, &str, &'static str) {
    match name {
        "read-only" => (
            0,
            lang.t("Read only", "只读"),
            lang.t("It may look, and asks before any change.", "可以查看；任何修改都需询问。"),
        ),
        "workspace-write" => (
            1,
            lang.t("Workspace", "可写工作区"),
            lang.t(
                "It may change the workspace, and asks for more.",
                "可以修改工作区；超出范围需询问。",
            ),
        ),
        "danger-full-access" => (
            2,
            lang.t("Full access", "完全访问"),
            lang.t("It may do all that you can, and never asks.", "拥有你的全部权限，且从不询问。"),
        ),
        own => (3, own, lang.t("One of your own.", "自定义预设。")),
    }
}

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, presets) =
        (visit.lang, this.permissions.get().ok_or("this needs the row permission")?);
    let usual = presets.default_name();
    let (mut names, rules) = (presets.names(), this.row_of("user-approval").await.ok());
    names.sort_by_key(|name| described(name, lang).0);
    Ok(PageUpdate::Html(html! {
        section {
            h2 #rights { (lang.t("A session starts with", "会话的初始权限")) }
            form.stack method="post" action="/x/default-permission" {
                .rows role="radiogroup" aria-labelledby="rights" { @for name in &names {
                    @let (_, label, effect) = described(name, lang);
                    label.choice {
                        input type="radio" name="preset" value=(name) checked[*name == usual];
                        span { (label) } small { (effect) }
                    }
                } }
                .buttons { button.primary { (lang.t("Save the default", "保存默认值")) } }
            }
        }
        @if let Some(row) = &rules {
            section { h2 { (lang.t("Approvals and rules", "批准与规则")) } (form::draw(row, lang)) }
        }
    }))
}

pub(crate) async fn choose_default(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let edits = vec![Edit::new(&["defaultPreset"], visit.params.get("preset"))];
    this.save(&this.row_of("permission-presets").await?.id, edits, visit.lang).await
}
