//! Providers, their keys and the default model. A key goes in and never comes out.

use std::sync::Arc;

use kernel::Fault;
use maud::{Markup, html};
use seam_agent::ModelSelected;
use seam_llm::{CallConfig, Offer, code};
use seam_session::{Progress, Session};
use seam_settings::Edit;
use seam_ui::{FieldError, PageUpdate, Visit};
use serde::Deserialize;
use ui_kit::{Icon, Lang, Tone, badge, hidden};

use crate::This;

pub(crate) const PROVIDERS: &str = "llm-pi-ai";
const MAX_KEY_BYTES: usize = 16 * 1024;

pub(crate) async fn default_model(this: &This) -> Result<CallConfig, Fault> {
    Ok(this.model.get().await?.current(&Session::in_memory::<Progress>()))
}

fn key_form(provider: &str, lang: Lang) -> Markup {
    let label = lang.tr("API key");
    html! {
        form.inline method="post" action="/x/key" {
            (hidden("provider", provider))
            input type="password" name="key" required autocomplete="off" placeholder=(label) aria-label=(label);
            button.primary { (lang.tr("Save the key")) }
        }
    }
}

pub(crate) async fn welcome(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (provider, lang) = (default_model(&this).await?.provider, visit.lang);
    let obstacle = this.llm.offer(&this.ctx, &provider).await.and_then(|offer| offer.obstacle);
    Ok(PageUpdate::Html(html! {
        @if obstacle.is_some_and(|it| it.code == code::MISSING_CREDENTIAL) {
            section.card.welcome {
                h2 { (Icon::Key) (lang.tr("Add a key to begin")) }
                p.muted {
                    (lang.tr_with("The provider {provider} needs one. It stays on this machine. Or ", &[("provider", &provider)]))
                    a href="/settings/models" { (lang.tr("choose another provider")) }
                    (lang.tr("."))
                }
                (key_form(&provider, lang))
            }
        }
    }))
}

pub(crate) async fn page(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, usual) = (visit.lang, default_model(&this).await?);
    let (mut ready, mut others) = (Vec::new(), Vec::new());
    let models = this.llm.usable_models(&this.ctx).await;
    let own = this
        .row_of(PROVIDERS, visit.lang)
        .await
        .map(|row| row.config["providers"].clone())
        .unwrap_or_default();
    for (id, offer) in this.llm.offers(&this.ctx).await {
        let source = key_source(&this, &offer).await;
        let is_set_up = id == usual.provider || source.is_some() || !offer.models.is_empty();
        let is_own = offer.key_name.is_none() || own.get(&id).is_some();
        if is_set_up || is_own { &mut ready } else { &mut others }.push(provider(
            &id,
            &offer,
            source,
            own.get(&id).is_some(),
            lang,
        ));
    }
    Ok(PageUpdate::Html(html! {
        section {
            h2 { label for="model" { (lang.tr("Default model")) } }
            form.inline method="post" action="/x/default-model" {
                input.mono #model name="model" list="models" required autocomplete="off"
                    value={ (usual.provider) "/" (usual.model) };
                datalist #models { @for model in models { option value=(model.name) { (model.summary) } } }
                button { (lang.tr("Save")) }
            }
        }
        section { h2 { (lang.tr("Your providers")) } .rows { @for row in ready { (row) } } }
        section { h2 { (lang.tr("More providers")) } .rows { @for row in others { (row) } } }
        section { h2 { (lang.tr("Add your own")) } (crate::providers::form(None, lang)) }
    }))
}

async fn key_source(this: &This, offer: &Offer) -> Option<String> {
    Some(this.credentials.get()?.get(offer.key_name.as_ref()?).await.ok()??.source)
}

fn provider(
    id: &str,
    offer: &Offer,
    key_source: Option<String>,
    is_own: bool,
    lang: Lang,
) -> Markup {
    // A URL's password or query may be secret.
    let url = offer.url.as_ref().and_then(|url| url::Url::parse(url).ok());
    let place = url.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    html! {
        form.row method="post" action=(ui_kit::url("/x/discover", &[("provider", id)])) {
            span {
                b { (id) }
                small { (place) @if !offer.models.is_empty() { " · " (lang.counted("{number} model(s)", offer.models.len())) } }
            }
            @if let Some(source) = key_source {
                span title=(source) { (badge(Tone::Good, lang.tr("Key set"))) }
            }
            @if offer.obstacle.is_none() && id != "deepseek-official" {
                button.quiet { (lang.tr("Find models")) }
            }
            @if is_own {
                a.button data-fetch href=(ui_kit::url("/x/provider", &[("provider", id)])) { (Icon::Edit) (lang.tr("Edit")) }
            }
            @if offer.key_name.is_some() {
                a.button data-fetch href=(ui_kit::url("/x/key", &[("provider", id)]))
                    aria-label={ (lang.tr("Key of ")) (id) } { (Icon::Key) (lang.tr("Key")) }
            }
        }
    }
}

/// The provider that a form or an address names.
pub(crate) fn named(visit: &Visit) -> Result<String, FieldError> {
    #[derive(Deserialize)]
    struct Which {
        provider: String,
    }
    visit.params.read().map(|Which { provider }| provider)
}

pub(crate) async fn offer(this: &This, visit: &Visit) -> Result<Offer, Fault> {
    let offer = this.llm.offer(&this.ctx, &named(visit)?).await;
    Ok(offer.ok_or(visit.lang.tr("There is no such provider."))?)
}

fn key_name(offer: Offer, lang: Lang) -> Result<String, &'static str> {
    offer.key_name.ok_or(lang.tr("This provider takes no key."))
}

pub(crate) async fn key_dialog(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, provider, offer) = (visit.lang, &named(&visit)?, offer(&this, &visit).await?);
    let source = key_source(&this, &offer).await;
    let body = html! {
        p.muted {
            (lang.tr("It applies at once, and is never shown again."))
            @if let Some(source) = &source { (lang.tr(" The one in use is from ")) (source) "." }
        }
        (key_form(provider, lang))
        @if source.is_some() {
            form.buttons method="post" action="/x/key" {
                (hidden("provider", provider))
                button.danger name="remove" value="yes" { (lang.tr("Remove the stored key")) }
            }
        }
    };
    Ok(PageUpdate::Dialog(key_name(offer, lang)?, body))
}

pub(crate) fn typed_key(key: &str, lang: Lang) -> Result<&str, FieldError> {
    let key = text::without_bom(key).trim();
    let is_sound =
        (1..=MAX_KEY_BYTES).contains(&key.len()) && key.chars().all(|c| c.is_ascii_graphic());
    let flaw = lang.tr("A key is one word of ASCII; copy it again, with nothing around it.");
    is_sound.then_some(key).ok_or(FieldError::new("key", flaw))
}

pub(crate) async fn store_key(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize)]
    struct Form {
        #[serde(default)]
        key: String,
        remove: Option<String>,
    }
    let (Form { key, remove }, lang) = (visit.params.read()?, visit.lang);
    let name = key_name(offer(&this, &visit).await?, lang)?;
    let credentials = this.credentials.get().ok_or_else(|| lang.needs_row("credentials"))?;
    let key = remove.is_none().then(|| typed_key(&key, lang)).transpose()?;
    credentials.set(&name, key).await?;
    Ok(PageUpdate::Done(
        match credentials.get(&name).await?.filter(|found| Some(&*found.value) != key) {
            Some(other) => {
                let source = other.source;
                lang.tr_with("Saved, but the key in {source} is used.", &[("source", &source)])
            }
            None => lang.tr("Saved, and in force.").into(),
        },
    ))
}

pub(crate) async fn choose_default(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    #[derive(Deserialize)]
    struct Form {
        model: String,
    }
    let Form { model } = visit.params.read()?;
    let named = ModelSelected::named(model.trim());
    let name = named.provider.as_deref().zip(named.model.as_deref()).filter(|it| !it.1.is_empty());
    let (provider, model) =
        name.ok_or(FieldError::new("model", visit.lang.tr("Write the model as PROVIDER/NAME.")))?;
    this.llm
        .model(&this.ctx, &CallConfig::new(provider, model))
        .map_err(|cause| crate::form::refused("model", cause, visit.lang))?;
    let edits = vec![Edit::new(&["provider"], provider), Edit::new(&["model"], model)];
    this.save(&this.row_of("agent-default-model", visit.lang).await?.id, edits, visit.lang).await
}
