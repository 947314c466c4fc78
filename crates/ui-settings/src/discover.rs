//! Asks a provider which models it has, when the user presses the button.

use std::sync::Arc;
use std::time::Duration;

use kernel::Fault;
use maud::html;
use seam_settings::Edit;
use seam_ui::{PageUpdate, Visit};
use serde_json::{Value, json};
use url::Url;

use crate::This;
use crate::models::{PROVIDERS, offer};

const TIME_LIMIT: Duration = Duration::from_secs(15);
const MAX_BYTES: usize = 8 * 1024 * 1024;
const MAX_MODELS: usize = 1000;

pub(crate) async fn ask(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (lang, id, offer) = (visit.lang, visit.params.get("provider"), offer(&this, &visit).await?);
    let api = this.row_of(PROVIDERS).await?.config["providers"][id]["api"].clone();
    let is_messages = api == "anthropic-messages" || api.is_null() && id == "anthropic";
    let key = match (this.credentials.get(), &offer.key_name) {
        (Some(credentials), Some(name)) => credentials.get(name).await?.map(|found| found.value),
        _ => None,
    };
    let root = offer.url.as_deref().ok_or("this provider has no URL to ask")?;
    let found = fetch(&this, root, is_messages, key).await;
    let found = found.map_err(|cause| format!("{id} has not listed its models: {cause}"))?;
    let body = html! {
        form.stack method="post" action=(ui_kit::url("/x/provider-models", &[("provider", id)])) {
            .rows.folders { @for model in &found {
                label.choice {
                    input type="checkbox" name="model" value=(model) checked[offer.models.contains(model)];
                    span.mono { (model) }
                }
            } }
            .buttons { button.primary { (lang.t("Add these to the picker", "添加到模型选择器")) } }
        }
    };
    Ok(PageUpdate::Dialog(lang.t(format!("The models of {id}"), format!("{id} 的模型")), body))
}

async fn fetch(
    this: &This,
    root: &str,
    is_messages: bool,
    key: Option<String>,
) -> Result<Vec<String>, Fault> {
    let mut url = Url::parse(root)?;
    let path = url.path().trim_end_matches('/');
    let version = if is_messages && !path.ends_with("/v1") { "/v1" } else { "" };
    url.set_path(&format!("{path}{version}/models"));
    let request =
        http_client::Clients::new(&this.launch).for_url(&url)?.get(url).timeout(TIME_LIMIT);
    let request = match key {
        Some(key) if is_messages => {
            request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
        }
        Some(key) => request.bearer_auth(key),
        None => request,
    };
    let response = request.send().await.map_err(|error| http_client::root_cause(&error))?;
    if !response.status().is_success() {
        return Err(format!("it answers {}", response.status()).into());
    }
    let body = http_client::read_up_to(response, MAX_BYTES).await;
    let (body, _) = body.map_err(|error| http_client::root_cause(&error))?;
    let list: Value = serde_json::from_slice(&body).unwrap_or_default();
    let models = list["data"].as_array().ok_or("its answer is no list of models")?.iter();
    Ok(models.filter_map(|model| Some(model["id"].as_str()?.to_owned())).take(MAX_MODELS).collect())
}

/// A model that is listed already keeps its limits.
pub(crate) async fn keep(this: This, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
    let (id, row) = (visit.params.get("provider"), this.row_of(PROVIDERS).await?);
    let mut models = row.config["providers"][id]["models"].as_array().cloned().unwrap_or_default();
    for chosen in visit.params.all("model").take(MAX_MODELS) {
        if !models.iter().any(|model| model["id"] == chosen) {
            models.push(json!({ "id": chosen }));
        }
    }
    this.save(&row.id, vec![Edit::new(&["providers", id, "models"], models)], visit.lang).await
}
