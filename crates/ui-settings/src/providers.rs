//! The user's own providers: added, changed and removed.

use std::sync::Arc;

use kernel::Fault;
use maud::{Markup, html};
use seam_settings::Edit;
use seam_ui::{FieldError, PageUpdate, Visit};
use serde::Deserialize;
use serde_json::{Value, json};
use ui_kit::Lang;

use crate::This;
use crate::models::{PROVIDERS, named, typed_key};

const PROTOCOLS: [&str; 5] = [
    "openai-completions",
    "openai-responses",
    "anthropic-messages",
    "google-generative-ai",
    "ollama-chat",
];
/// So that no other provider's key is replaced, or sent to this one.
const KEY_PREFIX: &str = "DSH_";

#[derive(Deserialize)]
struct Filled {
    id: String,
    api: String,
    url: String,
    #[serde(default)]
    key: String,
    /// One to a line.
    #[serde(default)]
    models: String,
    remove: Option<String>,
}

/// For a new provider, or for the one with this id and config.
pub(crate) fn form(known: Option<(&str, &Value)>, lang: Lang) -> Markup {
    let config = known.map_or(&Value::Null, |(_, config)| config);
    let models =
        config["models"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
    html! {
        form.card.grid method="post" action=(if known.is_some() { "/x/change-provider" } else { "/x/provider" }) {
            label.field {
                span { (lang.tr("Name")) }
                input name="id" required placeholder="my-server" value=[known.map(|it| it.0)] readonly[known.is_some()];
            }
            label.field {
                span { (lang.tr("Protocol")) }
                select name="api" {
                    @if known.is_some() && config["api"].is_null() { option value="" { (lang.tr("Default")) } }
                    (ui_kit::options(PROTOCOLS.map(|name| (name, name)), config["api"].as_str().unwrap_or_default()))
                }
            }
            label.field {
                span { "URL" }
                input name="url" type="url" required[known.is_none()] placeholder="http://127.0.0.1:8000/v1" value=[config["baseURL"].as_str()];
            }
            label.field {
                span { (if known.is_some() { lang.tr("A new API key") } else { lang.tr("API key, if it needs one") }) }
                input name="key" type="password" autocomplete="off";
            }
            @if known.is_some() {
                label.field {
                    span { (lang.tr("Models, one to a line")) }
                    textarea.mono name="models" rows="4" { (Vec::from_iter(models).join("\n")) }
                }
                .buttons {
                    button.primary { (lang.tr("Save")) }
                    button.danger name="remove" value="yes" formnovalidate { (lang.tr("Remove the provider")) }
                }
            } @else {
                .buttons { button.primary { (lang.tr("Add the provider")) } }
            }
        }
    }
}

pub(crate) async fn dialog(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (id, row) = (&named(&visit)?, this.row_of(PROVIDERS, visit.lang).await?);
    let config =
        row.config["providers"].get(id).ok_or(visit.lang.tr("There is no such provider."))?;
    Ok(PageUpdate::Dialog(id.into(), form(Some((id, config)), visit.lang)))
}

pub(crate) async fn add(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (filled, lang): (Filled, _) = (visit.params.read()?, visit.lang);
    let id = filled.id.trim();
    if !(1..=64).contains(&id.len()) || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(FieldError::new(
            "id",
            lang.tr("A name is up to 64 letters, digits and hyphens."),
        )
        .into());
    } else if this.llm.offer(&this.ctx, id).await.is_some() {
        return Err(
            FieldError::new("id", lang.tr("There is a provider of this name already.")).into()
        );
    }
    save(&this, &visit, &filled, &Value::Null).await
}

pub(crate) async fn change(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (filled, row): (Filled, _) =
        (visit.params.read()?, this.row_of(PROVIDERS, visit.lang).await?);
    let old = row.config["providers"]
        .get(&filled.id)
        .ok_or(visit.lang.tr("There is no such provider."))?;
    if filled.remove.is_none() {
        return save(&this, &visit, &filled, old).await;
    }
    if crate::models::default_model(&this).await?.provider == filled.id {
        return Err(visit
            .lang
            .tr("The default model is this provider's; choose another first.")
            .into());
    }
    let saved = this
        .save(&row.id, vec![Edit::new(&["providers", &filled.id], Value::Null)], visit.lang)
        .await?;
    if let Some((name, credentials)) = old["apiKeyEnv"].as_str().zip(this.credentials.get())
        && name.starts_with(KEY_PREFIX)
        && !key_names(&this).await.iter().any(|it| it == name)
    {
        credentials.set(name, None).await?;
    }
    Ok(saved)
}

async fn key_names(this: &This) -> Vec<String> {
    this.llm.offers(&this.ctx).await.into_iter().filter_map(|(_, offer)| offer.key_name).collect()
}

async fn save(
    this: &This,
    visit: &Visit,
    filled: &Filled,
    old: &Value,
) -> Result<PageUpdate, Fault> {
    let ([id, api, url], lang, mut new) =
        ([&filled.id, &filled.api, &filled.url].map(|it| it.trim()), visit.lang, json!({}));
    if old.is_null() || !api.is_empty() {
        let flaw = FieldError::new("api", lang.tr("Choose one of the protocols."));
        new["api"] = PROTOCOLS.contains(&api).then_some(api).ok_or(flaw)?.into();
    }
    if old.is_null() || !url.is_empty() {
        let flaw = FieldError::new(
            "url",
            lang.tr("Give a whole address that starts with http:// or https://."),
        );
        new["baseURL"] = url::Url::parse(url)
            .is_ok_and(|it| matches!(it.scheme(), "http" | "https"))
            .then_some(url)
            .ok_or(flaw)?
            .into();
    }
    let models = crate::discover::listed(old, filled.models.split_whitespace());
    if old["models"].as_array().map_or(&[][..], Vec::as_slice) != models {
        new["models"] = models.into();
    }
    if !filled.key.is_empty() {
        // Names that differ only in case or hyphens would share a variable.
        let (stem, taken) = (id.to_uppercase().replace('-', "_"), key_names(this).await);
        let numbers =
            std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}")));
        let free = numbers
            .map(|number| format!("{KEY_PREFIX}{stem}{number}_API_KEY"))
            .find(|it| !taken.contains(it));
        let name = old["apiKeyEnv"].as_str().map(String::from).or(free).unwrap_or_default();
        this.credentials
            .get()
            .ok_or_else(|| lang.needs_row("credentials"))?
            .set(&name, Some(typed_key(&filled.key, lang)?))
            .await?;
        new["apiKeyEnv"] = name.into();
    }
    this.save(
        &this.row_of(PROVIDERS, visit.lang).await?.id,
        vec![Edit::new(&["providers", id], new)],
        lang,
    )
    .await
}
