//! Asks a provider which models it has, when the user presses the button.

use std::sync::Arc;
use std::time::Duration;

use kernel::Fault;
use maud::html;
use seam_settings::Edit;
use seam_ui::{PageUpdate, Visit};
use serde_json::{Value, json};
use ui_kit::Lang;
use url::Url;

use crate::This;
use crate::models::{PROVIDERS, named, offer};

const TIME_LIMIT: Duration = Duration::from_secs(15);
const MAX_BYTES: usize = 8 * 1024 * 1024;
const MAX_MODELS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    OpenAi,
    Anthropic,
    Google,
    Ollama,
}

pub(crate) async fn ask(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, id, offer) = (visit.lang, &*named(&visit)?, offer(&this, &visit).await?);
    let api = this.row_of(PROVIDERS, visit.lang).await?.config["providers"][id]["api"].clone();
    let dialect = match (api.as_str(), id) {
        (Some("anthropic-messages"), _) | (None, "anthropic") => Dialect::Anthropic,
        (Some("google-generative-ai"), _) | (None, "google") => Dialect::Google,
        (Some("ollama-chat"), _) => Dialect::Ollama,
        _ => Dialect::OpenAi,
    };
    let key = match (this.credentials.get(), &offer.key_name) {
        (Some(credentials), Some(name)) => credentials.get(name).await?.map(|found| found.value),
        _ => None,
    };
    let root = offer.url.as_deref().ok_or(lang.tr("This provider has no URL to ask."))?;
    let found = fetch(&this, root, dialect, key, lang).await;
    let mut found = found.map_err(|cause| {
        lang.tr_with("{id} has not listed its models: {cause}", &[("id", &id), ("cause", &cause)])
    })?;
    found.extend(Vec::from_iter(offer.models.iter().filter(|it| !found.contains(it)).cloned()));
    let body = html! {
        form.stack method="post" action=(ui_kit::url("/x/provider-models", &[("provider", id)])) {
            .rows.folders { @for model in &found {
                label.choice {
                    input type="checkbox" name="model" value=(model) checked[offer.models.contains(model)];
                    span.mono { (model) }
                }
            } }
            .buttons { button.primary { (lang.tr("Keep these in the picker")) } }
        }
    };
    Ok(PageUpdate::Dialog(lang.tr_with("The models of {id}", &[("id", &id)]), body))
}

async fn fetch(
    this: &This,
    root: &str,
    dialect: Dialect,
    key: Option<String>,
    lang: Lang,
) -> Result<Vec<String>, Fault> {
    let mut url = Url::parse(root)?;
    let path = url.path().trim_end_matches('/');
    url.set_path(&match dialect {
        Dialect::Anthropic => format!("{}/v1/models", path.trim_end_matches("/v1")),
        Dialect::Ollama => format!("{}/api/tags", path.trim_end_matches("/v1")),
        Dialect::OpenAi | Dialect::Google => format!("{path}/models"),
    });
    // Without these, they answer with a first page.
    url.set_query(
        match dialect {
            Dialect::OpenAi | Dialect::Ollama => None,
            Dialect::Anthropic => Some("limit=1000"),
            Dialect::Google => Some("pageSize=1000"),
        }
        .or(url.query())
        .map(String::from)
        .as_deref(),
    );
    let request =
        http_client::Clients::new(&this.launch).for_url(&url)?.get(url).timeout(TIME_LIMIT);
    let request = match key {
        Some(key) if dialect == Dialect::Google => request.header("x-goog-api-key", key),
        Some(key) if dialect == Dialect::Anthropic => {
            request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
        }
        Some(key) => request.bearer_auth(key),
        None => request,
    };
    let response = request.send().await.map_err(|error| http_client::root_cause(&error))?;
    if !response.status().is_success() {
        return Err(lang.tr_with("it answers {status}", &[("status", &response.status())]).into());
    }
    let body = http_client::read_up_to(response, MAX_BYTES).await;
    let (body, _) = body.map_err(|error| http_client::root_cause(&error))?;
    let list: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (all, id) = match dialect {
        Dialect::Google | Dialect::Ollama => ("models", "name"),
        Dialect::OpenAi | Dialect::Anthropic => ("data", "id"),
    };
    let names = list[all]
        .as_array()
        .ok_or(lang.tr("its answer is no list of models"))?
        .iter()
        .filter_map(|model| model[id].as_str());
    let bare = |name: &str| {
        name.strip_prefix("models/")
            .filter(|_| dialect == Dialect::Google)
            .unwrap_or(name)
            .to_owned()
    };
    Ok(names.map(bare).take(MAX_MODELS).collect())
}

/// The `models` of a provider with just these ids. One that is listed already keeps its limits.
pub(crate) fn listed<'a>(provider: &Value, ids: impl Iterator<Item = &'a str>) -> Vec<Value> {
    let known =
        |id: &str| provider["models"].as_array()?.iter().find(|model| model["id"] == id).cloned();
    ids.take(2 * MAX_MODELS).map(|id| known(id).unwrap_or_else(|| json!({ "id": id }))).collect()
}

pub(crate) async fn keep(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (id, row) = (&*named(&visit)?, this.row_of(PROVIDERS, visit.lang).await?);
    let models = listed(&row.config["providers"][id], visit.params.all("model"));
    this.save(&row.id, vec![Edit::new(&["providers", id, "models"], models)], visit.lang).await
}
