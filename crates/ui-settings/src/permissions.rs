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
        "read-only" => {
            (0, lang.tr("Read only"), lang.tr("It may look, and asks before any change."))
        }
        "workspace-write" => (
            1,
            lang.tr("Workspace write"),
            lang.tr("It may change the workspace, and asks for more."),
        ),
        "workspace-ask" => {
            (1, lang.tr("Ask first"), lang.tr("It asks before each edit and command."))
        }
        "danger-full-access" => {
            (2, lang.tr("Full access"), lang.tr("It may do all that you can, and never asks."))
        }
        own => (3, own, lang.tr("One of your own.")),
    }
}

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, presets) =
        (visit.lang, this.permissions.get().ok_or_else(|| visit.lang.needs_row("permission"))?);
    let usual = presets.default_name();
    let (mut names, rules) = (presets.names(), this.row_of("user-approval", visit.lang).await.ok());
    names.sort_by_key(|name| described(name, lang).0);
    let saved = match this.approval.get() {
        Some(approval) => approval.saved().await,
        None => Ok(Vec::new()),
    };
    Ok(PageUpdate::Html(html! {
        section {
            h2 #rights { (lang.tr("A session starts with")) }
            form.stack method="post" action="/x/default-permission" {
                .rows role="radiogroup" aria-labelledby="rights" { @for name in &names {
                    @let (_, label, effect) = described(name, lang);
                    label.choice {
                        input type="radio" name="preset" value=(name) checked[*name == usual];
                        span { (label) } small { (effect) }
                    }
                } }
                .buttons { button.primary { (lang.tr("Save the default")) } }
            }
        }
        section {
            h2 { (lang.tr("What you have always allowed")) }
            @match saved {
                Err(fault) => (ui_kit::callout(ui_kit::Tone::Bad, fault.to_string())),
                Ok(all) if all.is_empty() => p.muted { (lang.tr("Nothing yet.")) },
                Ok(all) => .rows { @for (workspace, rule) in &all {
                    form.row method="post" action=(ui_kit::url("/x/forget-answer", &[("workspace", &workspace.to_string_lossy()), ("rule", rule)])) {
                        span { span.mono { (rule) } small { (workspace.display()) } }
                        button { (lang.tr("Revoke")) }
                    }
                } },
            }
        }
        @if let Some(row) = &rules {
            section { h2 { (lang.tr("Approvals and rules")) } (form::draw(row, lang)) }
        }
    }))
}

pub(crate) async fn forget(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize)]
    struct Answer {
        workspace: std::path::PathBuf,
        rule: String,
    }
    let Answer { workspace, rule } = visit.params.read()?;
    let approval = this.approval.get().ok_or_else(|| visit.lang.needs_row("approval"))?;
    approval.forget(workspace, rule).await?;
    Ok(PageUpdate::Done(
        visit.lang.tr("Taken back. A session that is open may remember it.").into(),
    ))
}

pub(crate) async fn choose_default(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(serde::Deserialize)]
    struct Form {
        preset: String,
    }
    let Form { preset } = visit.params.read()?;
    let edits = vec![Edit::new(&["defaultPreset"], preset)];
    this.save(&this.row_of("permission-presets", visit.lang).await?.id, edits, visit.lang).await
}
