//! Providers, their keys and the default model. A key goes in and never comes out.

use std::sync::Arc;

use kernel::Fault;
use maud::{Markup, html};
use seam_agent::ModelSelected;
use seam_llm::{CallConfig, Offer, code};
use seam_session::{Progress, Session};
use seam_settings::Edit;
use seam_ui::{PageUpdate, Visit};
use serde_json::json;
use ui_kit::{Icon, Lang, Tone, badge, hidden};

use crate::This;

pub(crate) const PROVIDERS: &str = "llm-pi-ai";
const PROTOCOLS: [&str; 4] =
    ["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"];
const MAX_KEY_BYTES: usize = 16 * 1024;

async fn default_model(this: &This) -> Result<CallConfig, Fault> {
    Ok(this.model.get().await?.current(&Session::in_memory::<Progress>()))
}

fn key_form(provider: &str, lang: Lang) -> Markup {
    let label = lang.t("API key", "API 密钥");
    html! {
        form.inline method="post" action="/x/key" {
            (hidden("provider", provider))
            input type="password" name="key" required autocomplete="off" placeholder=(label) aria-label=(label);
            button.primary { (lang.t("Save the key", "保存密钥")) }
        }
    }
}

pub(crate) async fn welcome(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (provider, lang) = (default_model(&this).await?.provider, visit.lang);
    let obstacle = this.llm.offer(&this.ctx, &provider).await.and_then(|offer| offer.obstacle);
    Ok(PageUpdate::Html(html! {
        @if obstacle.is_some_and(|it| it.code == code::MISSING_CREDENTIAL) {
            section.card.welcome {
                h2 { (Icon::Key) (lang.t("Add a key to begin", "添加密钥以开始")) }
                p.muted {
                    (lang.t(
                        format!("The provider {provider} needs one. It stays on this machine. Or "),
                        format!("提供方 {provider} 需要密钥，它只保存在本机。也可以"),
                    ))
                    a href="/settings/models" { (lang.t("choose another provider", "选择其他提供方")) }
                    (lang.t(".", "。"))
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
    for (id, offer) in this.llm.offers(&this.ctx).await {
        let source = key_source(&this, &offer).await;
        let is_set_up = id == usual.provider || source.is_some() || !offer.models.is_empty();
        let is_own = offer.key_name.is_none();
        if is_set_up || is_own { &mut ready } else { &mut others }
            .push(provider(&id, &offer, source, lang));
    }
    Ok(PageUpdate::Html(html! {
        section {
            h2 { label for="model" { (lang.t("Default model", "默认模型")) } }
            form.inline method="post" action="/x/default-model" {
                input.mono #model name="model" list="models" required autocomplete="off"
                    value={ (usual.provider) "/" (usual.model) };
                datalist #models { @for model in models { option value=(model.name) { (model.summary) } } }
                button { (lang.t("Save", "保存")) }
            }
        }
        section { h2 { (lang.t("Your providers", "你的提供方")) } .rows { @for row in ready { (row) } } }
        section { h2 { (lang.t("More providers", "更多提供方")) } .rows { @for row in others { (row) } } }
        section { h2 { (lang.t("Add your own", "添加自定义提供方")) } (custom(lang)) }
    }))
}

async fn key_source(this: &This, offer: &Offer) -> Option<String> {
    Some(this.credentials.get()?.get(offer.key_name.as_ref()?).await.ok()??.source)
}

fn provider(id: &str, offer: &Offer, key_source: Option<String>, lang: Lang) -> Markup {
    // A URL's password or query may be secret.
    let url = offer.url.as_ref().and_then(|url| url::Url::parse(url).ok());
    let place = url.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    html! {
        form.row method="post" action=(ui_kit::url("/x/discover", &[("provider", id)])) {
            span {
                b { (id) }
                small { (place) @if !offer.models.is_empty() { " · " (lang.counted(offer.models.len(), "model", "个模型")) } }
            }
            @if let Some(source) = key_source {
                span title=(source) { (badge(Tone::Good, lang.t("Key set", "已设密钥"))) }
            }
            @if offer.obstacle.is_none() && id != "deepseek-official" {
                button.quiet { (lang.t("Find models", "发现模型")) }
            }
            @if offer.key_name.is_some() {
                a.button data-fetch href=(ui_kit::url("/x/key", &[("provider", id)]))
                    aria-label={ (lang.t("Key of ", "密钥：")) (id) } { (Icon::Key) (lang.t("Key", "密钥")) }
            }
        }
    }
}

fn custom(lang: Lang) -> Markup {
    html! {
        form.card.grid method="post" action="/x/provider" {
            label.field { span { (lang.t("Name", "名称")) } input name="id" required placeholder="my-server"; }
            label.field {
                span { (lang.t("Protocol", "协议")) }
                select name="api" { (ui_kit::options(PROTOCOLS.map(|name| (name, name)), "")) }
            }
            label.field {
                span { "URL" }
                input name="url" type="url" required placeholder="http://127.0.0.1:8000/v1";
            }
            label.field {
                span { (lang.t("API key, if it needs one", "API 密钥（如需要）")) }
                input name="key" type="password" autocomplete="off";
            }
            .buttons { button.primary { (lang.t("Add the provider", "添加提供方")) } }
        }
    }
}

pub(crate) async fn offer(this: &This, visit: &Visit) -> Result<Offer, &'static str> {
    this.llm.offer(&this.ctx, visit.params.get("provider")).await.ok_or("there is no such provider")
}

pub(crate) async fn key_dialog(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, provider, offer) =
        (visit.lang, visit.params.get("provider"), offer(&this, &visit).await?);
    let source = key_source(&this, &offer).await;
    let body = html! {
        p.muted {
            (lang.t("It applies at once, and is never shown again.", "立即生效，且不会再次显示。"))
            @if let Some(source) = &source { (lang.t(" The one in use is from ", "当前密钥来自 ")) (source) "." }
        }
        (key_form(provider, lang))
        @if source.is_some() {
            form.buttons method="post" action="/x/key" {
                (hidden("provider", provider))
                button.danger name="remove" value="yes" { (lang.t("Remove the stored key", "移除已存密钥")) }
            }
        }
    };
    Ok(PageUpdate::Dialog(offer.key_name.ok_or("this provider takes no key")?, body))
}

fn typed_key(visit: &Visit) -> Result<&str, &'static str> {
    let key = text::without_bom(visit.params.get("key")).trim();
    let is_sound =
        (1..=MAX_KEY_BYTES).contains(&key.len()) && key.chars().all(|c| c.is_ascii_graphic());
    let flaw = "A key is one word of ASCII; copy it again, with nothing around it.";
    is_sound.then_some(key).ok_or(visit.lang.t(flaw, "密钥应是一串 ASCII 字符，请重新复制。"))
}

pub(crate) async fn store_key(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let name = offer(&this, &visit).await?.key_name.ok_or("this provider takes no key")?;
    let (lang, credentials) = (visit.lang, this.credentials.get().ok_or("no row keeps keys")?);
    let key = visit.params.get("remove").is_empty().then(|| typed_key(&visit)).transpose()?;
    credentials.set(&name, key).await?;
    Ok(PageUpdate::Done(
        match credentials.get(&name).await?.filter(|found| Some(&*found.value) != key) {
            Some(other) => {
                let source = other.source;
                lang.t(
                    format!("Saved, but the key in {source} is used."),
                    format!("已保存，但优先使用 {source} 中的密钥。"),
                )
            }
            None => lang.t("Saved, and in force.", "已保存并生效。").into(),
        },
    ))
}

pub(crate) async fn choose_default(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let named = ModelSelected::named(visit.params.get("model").trim());
    let name = named.provider.as_deref().zip(named.model.as_deref()).filter(|it| !it.1.is_empty());
    let (provider, model) = name.ok_or("write the model as PROVIDER/NAME")?;
    this.llm.model(&this.ctx, &CallConfig::new(provider, model))?;
    let edits = vec![Edit::new(&["provider"], provider), Edit::new(&["model"], model)];
    this.save(&this.row_of("agent-default-model").await?.id, edits, visit.lang).await
}

pub(crate) async fn add_provider(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let [id, api, url] = ["id", "api", "url"].map(|name| visit.params.get(name).trim());
    if !(1..=64).contains(&id.len()) || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err("a provider's name is up to 64 letters, digits and `-`".into());
    } else if this.llm.offer(&this.ctx, id).await.is_some() {
        return Err(format!("there is a provider `{id}` already").into());
    } else if !PROTOCOLS.contains(&api) || !url::Url::parse(url).is_ok_and(|it| it.has_host()) {
        return Err("give one of the protocols, and a whole URL".into());
    }
    let mut provider = json!({ "api": api, "baseURL": url });
    if !visit.params.get("key").is_empty() {
        // Its own prefix, so that no other provider's key is replaced or sent there.
        let name = format!("DSH_{}_API_KEY", id.to_uppercase().replace('-', "_"));
        this.credentials
            .get()
            .ok_or("no row keeps keys")?
            .set(&name, Some(typed_key(&visit)?))
            .await?;
        provider["apiKeyEnv"] = name.into();
    }
    let edits = vec![Edit::new(&["providers", id], provider)];
    this.save(&this.row_of(PROVIDERS).await?.id, edits, visit.lang).await
}
