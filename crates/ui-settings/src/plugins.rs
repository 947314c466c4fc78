//! The tree of rows, and one row's settings.

use std::path::Path;
use std::sync::Arc;

use kernel::Fault;
use maud::{Markup, html};
use seam_settings::{Edit, Row, Standing};
use seam_ui::{PageUpdate, Visit};
use ui_kit::{Icon, Lang, Tone, badge};

use crate::{This, form};

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, settings) = (visit.lang, this.settings()?);
    let problem = settings.problem().borrow().clone();
    let rows = match settings.rows().await {
        Ok(rows) => rows,
        Err(fault) => return Ok(PageUpdate::Html(ui_kit::callout(Tone::Bad, fault.to_string()))),
    };
    Ok(PageUpdate::Html(html! {
        @if let Some(problem) = problem {
            (ui_kit::callout(Tone::Warn, html! { (lang.t("The patches are not in force: ", "补丁未生效：")) (problem) }))
        }
        @match rows.iter().find(|row| row.id == visit.params.get("row")) {
            Some(row) => (detail(row, &settings.file(&row.id), lang)),
            None => (list(&rows, &this.launch.home, &visit)),
        }
    }))
}

fn state(standing: &Standing, lang: Lang) -> Markup {
    match standing {
        Standing::Active => badge(Tone::Good, lang.t("Active", "运行中")),
        Standing::Off => badge(Tone::Plain, lang.t("Off", "已关闭")),
        Standing::Waiting(_) => badge(Tone::Warn, lang.t("Waiting", "等待中")),
        Standing::Failed(_) => badge(Tone::Bad, lang.t("Failed", "失败")),
        Standing::Group => badge(Tone::Plain, lang.t("Group", "分组")),
    }
}

fn list(rows: &[Row], home: &Path, Visit { lang, params, .. }: &Visit) -> Markup {
    let (words, label) = (params.get("find").to_lowercase(), lang.t("Find a row", "查找插件"));
    let fits = |row: &&Row| format!("{} {}", row.id, row.plugin).to_lowercase().contains(&words);
    let group_of = |row: &&Row| rows.iter().find(|other| Some(&other.id) == row.group.as_ref());
    let active = rows.iter().filter(|row| row.standing == Standing::Active).count();
    html! {
        section {
            form.inline method="get" data-instant {
                label.search {
                    (Icon::Search)
                    input type="search" name="find" value=(params.get("find")) placeholder=(label)
                        aria-label=(label) autocomplete="off";
                }
                span.figure { (active) " / " (rows.len()) (lang.t(" active", " 运行中")) }
            }
            .rows { @for row in rows.iter().filter(fits) {
                @let layer = Path::new(row.layers.last().map_or("", String::as_str));
                a.row.plugin href=(ui_kit::url("", &[("row", &row.id)])) {
                    span.summary {
                        @for _ in std::iter::successors(group_of(&row), group_of) { span.indent {} }
                        b { (row.id) }
                        @if row.plugin != row.id { " " span.muted { (row.plugin) } }
                    }
                    span.layer.yours[layer.is_absolute()] { (layer.strip_prefix(home).unwrap_or(layer).display()) }
                    (state(&row.standing, *lang))
                }
            } }
        }
    }
}

fn detail(row: &Row, file: &Path, lang: Lang) -> Markup {
    let (switch, label) = match row.is_disabled {
        true => ("on", lang.t("Turn on", "开启")),
        false => ("off", lang.t("Turn off", "关闭")),
    };
    html! {
        section id={ "row-" (row.id) } {
            a.back href="?" { (lang.t("← All plugins", "← 全部插件")) }
            form.card-head method="post" action=(form::action(row)) {
                h2.title { (row.id) }
                span.summary { (state(&row.standing, lang)) }
                button name="switch" value=(switch) { (label) }
            }
            @match &row.standing {
                Standing::Failed(cause) => (ui_kit::callout(Tone::Bad, cause)),
                Standing::Waiting(needs) => (ui_kit::callout(Tone::Warn, html! { (lang.t("It needs: ", "缺少：")) (needs) })),
                _ => {},
            }
            dl.facts {
                dt { (lang.t("Plugin", "插件")) } dd.mono { (row.plugin) }
                dt { (lang.t("Set by", "设置来源")) } dd.mono { @for layer in &row.layers { div { (layer) } } }
                dt { (lang.t("Saved to", "保存到")) }
                dd.mono { a data-fetch href=(ui_kit::url("/x/patch", &[("row", &row.id)])) { (file.display()) } }
            }
            @if row.standing != Standing::Group { (form::draw(row, lang)) }
        }
    }
}

pub(crate) async fn patch(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let file = this.settings()?.file(visit.params.get("row"));
    let title = file.display().to_string();
    let body = match &*tokio::task::spawn_blocking(move || user_file::read(&file)).await?? {
        "" => ui_kit::empty(
            Icon::File,
            visit.lang.t("The first change makes it.", "首次更改时创建。"),
        ),
        text => ui_kit::code(text, "yaml"),
    };
    Ok(PageUpdate::Dialog(title, body))
}

pub(crate) async fn save(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let rows = this.settings()?.rows().await?;
    let row =
        rows.iter().find(|row| row.id == visit.params.get("row")).ok_or("there is no such row")?;
    let edits = match visit.params.get("switch") {
        "" => form::edits(row, &visit.params)?,
        switch => vec![Edit::new(&["disabled"], switch == "off")],
    };
    this.save(&row.id, edits, visit.lang).await
}
