//! Adding, updating and removing bundles, by running `dsh plugin`.

use std::process::Stdio;
use std::sync::Arc;

use kernel::Fault;
use maud::html;
use seam_ui::{FieldError, PageUpdate, Visit};
use serde::Deserialize;
use ui_kit::{Lang, Tone, hidden};

use crate::This;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
enum Wish {
    Check { source: String },
    Add { source: String },
    Update { name: String },
    Confirm { name: String },
    Remove { name: String },
}

/// Fetching and trying a bundle takes the whole product, which no plugin can reach.
async fn plugin(this: &This, args: &[&str]) -> Result<String, Fault> {
    let mut dsh = tokio::process::Command::new(std::env::current_exe()?);
    dsh.arg("plugin").args(args).current_dir(&this.launch.cwd).env("DSH_HOME", &this.launch.home);
    let output = dsh.stdin(Stdio::null()).output().await?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(said) } else { Err(cause_in(&said).into()) }
}

/// What dsh has printed, without the `dsh: CODE: ` that is meant for scripts.
fn cause_in(said: &str) -> String {
    let plain = |line| match str::strip_prefix(line, "dsh: ").and_then(|it| it.split_once(": ")) {
        Some((code, cause)) if !code.contains(char::is_lowercase) => cause,
        _ => line,
    };
    Vec::from_iter(said.trim().lines().map(plain)).join("\n")
}

/// What adding the bundle at `source` would bring.
async fn check(this: &This, source: &str, lang: Lang) -> Result<String, FieldError> {
    let is_path = source.starts_with(['.', '/']);
    if source.is_empty() || is_path && !this.launch.cwd.join(source).exists() {
        let flaw = lang.tr("Nothing is there. Give a folder, a git URL or an npm package.");
        return Err(FieldError::new("source", flaw));
    }
    let found = plugin(this, &["check", "--", source]).await;
    found.map_err(|cause| crate::form::refused("source", cause, lang))
}

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, rows) = (visit.lang, this.settings()?.rows().await?);
    let installed = this.settings()?.bundles()?;
    let rows_of = |folder: &std::path::Path| {
        let own = rows.iter().filter(|row| {
            row.layers.iter().any(|layer| std::path::Path::new(layer).starts_with(folder))
        });
        Vec::from_iter(own.map(|row| row.id.as_str())).join(", ")
    };
    let label = lang.tr("A git URL, a folder or an npm package");
    Ok(PageUpdate::Html(html! {
        section {
            h2 { (lang.tr("Installed for every profile")) }
            @if installed.is_empty() { p.muted { (lang.tr("Nothing yet.")) } } @else { .rows {
                @for bundle in &installed {
                    form.row method="post" action=(ui_kit::url("/x/bundle", &[("name", &bundle.name)])) {
                        span { b { (bundle.name) } small.mono { (bundle.source) } small { (rows_of(&bundle.folder)) } }
                        button name="do" value="update" { (lang.tr("Update")) }
                        button.danger name="do" value="confirm" { (lang.tr("Remove")) }
                    }
                }
            } }
        }
        section {
            h2 { (lang.tr("Add a bundle")) }
            form.inline method="post" action="/x/bundle" {
                input.mono name="source" required autocomplete="off" placeholder=(label) aria-label=(label);
                button.primary name="do" value="check" { (lang.tr("Look at it")) }
            }
        }
    }))
}

pub(crate) async fn change(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let lang = visit.lang;
    let (title, verb) = match &visit.params.read()? {
        Wish::Check { source } => {
            let found = check(&this, source.trim(), lang).await?;
            let rights = lang.tr("A bundle can change any setting, the sandbox's too, and run programs with your rights.");
            let form = html! {
                (ui_kit::plain(&found))
                (ui_kit::callout(Tone::Warn, rights))
                form.buttons method="post" action="/x/bundle" { (hidden("source", source.trim())) button.primary name="do" value="add" { (lang.tr("Add")) } }
            };
            return Ok(PageUpdate::Dialog(lang.tr("Add a bundle").into(), form));
        }
        Wish::Confirm { name } => {
            let form = html! {
                p { (lang.tr("Its guards and rules go with it.")) }
                form.buttons method="post" action="/x/bundle" { (hidden("name", name)) button.danger name="do" value="remove" { (lang.tr("Remove it")) } }
            };
            return Ok(PageUpdate::Dialog(name.clone(), form));
        }
        Wish::Add { source } => (source.clone(), "add"),
        Wish::Update { name } => (name.clone(), "update"),
        Wish::Remove { name } => (name.clone(), "remove"),
    };
    let said = plugin(&this, &[verb, "--", &title])
        .await
        .map_err(|cause| lang.tr_with("That has failed: {cause}", &[("cause", &cause)]))?;
    Ok(PageUpdate::Dialog(title, ui_kit::plain(&said)))
}
