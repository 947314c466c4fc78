//! The tree of rows, and one row's settings.

use std::path::Path;
use std::sync::Arc;

use kernel::{Fault, Service};
use maud::{Markup, html};
use seam_agent::{ModelChoice, Presets};
use seam_approval::Approval;
use seam_client::Client;
use seam_context::Compaction;
use seam_host::Host;
use seam_sandbox::{Confiner, Permissions, SandboxPolicy};
use seam_settings::{Edit, Row, Standing};
use seam_ui::{FieldError, PageUpdate, Visit};
use serde::Deserialize;
use ui_kit::{Icon, Lang, Tone, badge};

use crate::{This, form};

/// The services that hold the agent to its limits.
const POLICY: [&str; 4] =
    [<dyn Approval>::KEY, <dyn SandboxPolicy>::KEY, <dyn Permissions>::KEY, <dyn Confiner>::KEY];

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Switch {
    On,
    Off,
}

/// With no `switch`, the fields of the row's config come beside these.
#[derive(Deserialize)]
struct RowForm {
    row: String,
    switch: Option<Switch>,
    sure: Option<String>,
}

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, settings) = (visit.lang, this.settings()?);
    let problem = settings.problem().borrow().clone();
    let rows = match settings.rows().await {
        Ok(rows) => rows,
        Err(fault) => return Ok(PageUpdate::Html(ui_kit::callout(Tone::Bad, fault.to_string()))),
    };
    Ok(PageUpdate::Html(html! {
        @if let Some(problem) = problem {
            (ui_kit::callout(Tone::Warn, html! { (lang.tr("The patches are not in force: ")) (problem) }))
        }
        @match rows.iter().find(|row| row.id == visit.params.get("row")) {
            Some(row) => (detail(row, &settings.file(&row.id), lang)),
            None => (list(&rows, &this.launch.home, &visit)),
        }
    }))
}

fn state(standing: &Standing, lang: Lang) -> Markup {
    match standing {
        Standing::Active => badge(Tone::Good, lang.tr("Active")),
        Standing::Off => badge(Tone::Plain, lang.tr("Off")),
        Standing::Waiting(_) => badge(Tone::Warn, lang.tr("Waiting")),
        Standing::Failed(_) => badge(Tone::Bad, lang.tr("Failed")),
        Standing::Group => badge(Tone::Plain, lang.tr("Group")),
    }
}

fn list(rows: &[Row], home: &Path, Visit { lang, params, .. }: &Visit) -> Markup {
    let (words, label) = (params.get("find").to_lowercase(), lang.tr("Find a row"));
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
                span.figure { (active) " / " (rows.len()) (lang.tr(" active")) }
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
        true => ("on", lang.tr("Turn on")),
        false => ("off", lang.tr("Turn off")),
    };
    html! {
        section id={ "row-" (row.id) } {
            a.back href="?" { (lang.tr("← All plugins")) }
            form.card-head method="post" action=(form::action(row)) {
                h2.title { (row.id) }
                span.summary { (state(&row.standing, lang)) }
                button name="switch" value=(switch) { (label) }
            }
            @match &row.standing {
                Standing::Failed(cause) => (ui_kit::callout(Tone::Bad, cause)),
                Standing::Waiting(needs) => (ui_kit::callout(Tone::Warn, html! { (lang.tr("It needs: ")) (needs) })),
                _ => {},
            }
            dl.facts {
                dt { (lang.tr("Plugin")) } dd.mono { (row.plugin) }
                dt { (lang.tr("Set by")) } dd.mono { @for layer in &row.layers { div { (layer) } } }
                dt { (lang.tr("Saved to")) }
                dd.mono { a data-fetch href=(ui_kit::url("/x/patch", &[("row", &row.id)])) { (file.display()) } }
            }
            @if row.standing != Standing::Group { (form::draw(row, lang)) }
        }
    }
}

pub(crate) async fn patch(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let RowForm { row, .. } = visit.params.read()?;
    let file = this.settings()?.file(&row);
    let title = file.display().to_string();
    let body = match &*tokio::task::spawn_blocking(move || user_file::read(&file)).await?? {
        "" => ui_kit::empty(Icon::File, visit.lang.tr("The first change makes it.")),
        text => ui_kit::code(text, "yaml"),
    };
    Ok(PageUpdate::Dialog(title, body))
}

pub(crate) async fn save(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let RowForm { row, switch, sure } = visit.params.read()?;
    let rows = this.settings()?.rows().await?;
    let row = rows.iter().find(|it| it.id == row).ok_or(visit.lang.tr("There is no such row."))?;
    let (lang, provides) =
        (visit.lang, |keys: &[&str]| row.provides.iter().any(|key| keys.contains(key)));
    let edits = match switch {
        None => return save_form(&this, row, &visit).await,
        Some(Switch::Off)
            if row.id == this.ctx.row() || provides(&[<dyn Host>::KEY, <dyn Client>::KEY]) =>
        {
            return Err(lang.tr("Without this row you could not come back to this page. Edit your patch if you mean it.").into());
        }
        Some(Switch::Off)
            if sure.is_none()
                && (provides(&POLICY)
                    || !Path::new(row.layers.first().map_or("", String::as_str)).is_relative()) =>
        {
            let form = html! {
                (ui_kit::callout(Tone::Warn, lang.tr("This row may restrict the agent. Without it, none of its rules and limits apply.")))
                form.buttons method="post" action=(form::action(row)) {
                    (ui_kit::hidden("sure", "yes"))
                    button.danger name="switch" value="off" { (lang.tr("Turn it off anyway")) }
                }
            };
            return Ok(PageUpdate::Dialog(row.id.clone(), form));
        }
        Some(switch) => vec![Edit::new(&["disabled"], matches!(switch, Switch::Off))],
    };
    this.save(&row.id, edits, lang).await
}

async fn save_form(this: &This, row: &Row, visit: &Visit) -> Result<PageUpdate, Fault> {
    let (edits, lang) = (form::edits(row, &visit.params, visit.lang)?, visit.lang);
    // These name what another row has, which no config's own check can know.
    for (edit, name) in edits.iter().filter_map(|edit| Some((edit, edit.value.as_str()?))) {
        let field = form::field_of(row, edit);
        if let Some(presets) =
            this.presets.get().filter(|_| row.provides.contains(&<dyn Presets>::KEY))
        {
            presets.prepare(name).await.map_err(|cause| form::refused(&field, cause, lang))?;
        } else if edit.path.last().is_some_and(|key| key.to_lowercase().ends_with("provider"))
            && !row
                .provides
                .iter()
                .all(|key| ![<dyn ModelChoice>::KEY, <dyn Compaction>::KEY].contains(key))
            && this.llm.offer(&this.ctx, name).await.is_none()
        {
            return Err(FieldError::new(&field, lang.tr("There is no such provider.")).into());
        }
    }
    let fields = Vec::from_iter(edits.iter().map(|edit| form::field_of(row, edit)));
    this.save(&row.id, edits, lang).await.map_err(|fault| {
        let refusal = fault.downcast_ref::<seam_settings::Refusal>();
        let holds_it = |field: &&String| {
            refusal.is_some_and(|it| format!("{}.", it.setting).starts_with(&format!("{field}.")))
        };
        match (fields.iter().find(holds_it).or(fields.first()), refusal) {
            (Some(field), Some(it)) if it.setting == *field => {
                form::refused(field, &it.cause, lang).into()
            }
            (Some(field), _) => form::refused(field, fault, lang).into(),
            (None, _) => fault,
        }
    })
}
