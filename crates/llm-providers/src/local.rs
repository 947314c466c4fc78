//! Asks a server of the user's own which models it has, and their real windows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_client::Clients;
use parking_lot::Mutex;
use seam_wire::Endpoint;
use serde_json::{Value, json};
use url::Url;

/// What is assumed of a server that does not say, and the least that Ollama is asked to load.
pub(crate) const USUAL_WINDOW: u64 = 32_768;
/// What Ollama loads when nobody tells it otherwise.
const OLLAMA_OWN_WINDOW: u64 = 4096;
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// A server can be restarted with another model while a session runs.
const FRESH_FOR: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 8 * 1024 * 1024;
const MAX_MODELS: usize = 1000;

/// A kind of server that can be asked.
#[derive(Clone, Copy, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Server {
    Llamacpp,
    Lmstudio,
    Ollama,
    Vllm,
}

impl Server {
    pub(crate) fn by_usual_port(url: &str) -> Option<Self> {
        let url = Url::parse(url).ok()?;
        match url.port()? {
            11434 => Some(Self::Ollama),
            1234 => Some(Self::Lmstudio),
            8080 if http_client::is_loopback(&url) => Some(Self::Llamacpp),
            8000 if http_client::is_loopback(&url) => Some(Self::Vllm),
            _ => None,
        }
    }
}

/// What a server has said of one model.
#[derive(Clone, Copy, Default)]
pub(crate) struct Served {
    /// The window that it runs with.
    pub(crate) window: Option<u64>,
    /// The largest window that a request can ask for. Only Ollama has one.
    pub(crate) loadable: Option<u64>,
    pub(crate) takes_images: Option<bool>,
}

pub(crate) struct Local {
    server: Server,
    clients: Arc<Clients>,
    models: Mutex<BTreeMap<String, Served>>,
    /// When the list, as `None`, and each model were last asked for.
    asked: Mutex<BTreeMap<Option<String>, Instant>>,
}

impl Local {
    pub(crate) fn new(server: Server, clients: Arc<Clients>) -> Self {
        Self { server, clients, models: Mutex::default(), asked: Mutex::default() }
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.models.lock().keys().cloned().collect()
    }

    pub(crate) fn served(&self, model: &str) -> Served {
        self.models.lock().get(model).copied().unwrap_or_default()
    }

    /// A server that does not answer is asked again the next time. The request for the step
    /// is what tells the user of it.
    pub(crate) async fn learn(&self, endpoint: &Endpoint, model: Option<&str>) {
        let subject = model.map(String::from);
        if self.asked.lock().get(&subject).is_some_and(|then| then.elapsed() < FRESH_FOR) {
            return;
        }
        let Some(mut found) = self.list(endpoint).await else { return };
        if let Some(model) = model {
            found.retain(|id, _| id == model);
            found.entry(model.into()).or_default();
        }
        for (id, served) in &mut found {
            *served = self.describe(endpoint, id).await.unwrap_or(*served);
        }
        // LM Studio loads a model at its first request, and only then has a window for it.
        if model.is_none()
            || self.server != Server::Lmstudio
            || found.values().all(|it| it.window.is_some())
        {
            self.asked.lock().insert(subject, Instant::now());
        }
        self.models.lock().extend(found);
    }

    async fn list(&self, endpoint: &Endpoint) -> Option<BTreeMap<String, Served>> {
        let path = if self.server == Server::Lmstudio { "/api/v0/models" } else { "/v1/models" };
        let answer = self.ask(endpoint, path, None).await?;
        let models =
            answer["data"].as_array().into_iter().flatten().filter(|it| it["type"] != "embeddings");
        let entry = |model: &Value| {
            let window =
                model["max_model_len"].as_u64().or(model["loaded_context_length"].as_u64());
            let takes_images = model["type"].as_str().map(|kind| kind == "vlm");
            let id = model["id"].as_str().filter(|id| !id.contains(char::is_control))?;
            Some((id.to_owned(), Served { window, loadable: None, takes_images }))
        };
        Some(models.filter_map(entry).take(MAX_MODELS).collect())
    }

    async fn describe(&self, endpoint: &Endpoint, model: &str) -> Option<Served> {
        match self.server {
            Server::Lmstudio | Server::Vllm => None,
            Server::Llamacpp => {
                // As a router, it would otherwise load each model that it is asked about.
                let query = url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs([("model", model), ("autoload", "false")])
                    .finish();
                let props = self.ask(endpoint, &format!("/props?{query}"), None).await?;
                let window =
                    props["default_generation_settings"]["n_ctx"].as_u64().filter(|it| *it > 0);
                Some(Served {
                    window,
                    loadable: None,
                    takes_images: props["modalities"]["vision"].as_bool(),
                })
            }
            Server::Ollama => {
                let shown =
                    self.ask(endpoint, "/api/show", Some(json!({ "model": model }))).await?;
                let mut facts = shown["model_info"].as_object()?.iter();
                let loadable = facts
                    .find(|(key, _)| key.ends_with(".context_length"))
                    .and_then(|(_, it)| it.as_u64());
                let running = self.ask(endpoint, "/api/ps", None).await?;
                let is_it =
                    |it: &&Value| it["model"] == model || it["model"] == format!("{model}:latest");
                let loaded = running["models"]
                    .as_array()
                    .and_then(|all| all.iter().find(is_it)?["context_length"].as_u64());
                let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
                let own =
                    parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
                Some(Served {
                    window: own.or(loaded).or(Some(OLLAMA_OWN_WINDOW)),
                    loadable: loadable.or(Some(USUAL_WINDOW)),
                    takes_images: shown["capabilities"]
                        .as_array()
                        .map(|all| all.contains(&json!("vision"))),
                })
            }
        }
    }

    /// `None` if the server is not reached, and null if it has no such page.
    async fn ask(&self, endpoint: &Endpoint, path: &str, body: Option<Value>) -> Option<Value> {
        let url =
            Url::parse(&format!("{}{path}", endpoint.base_url.trim_end_matches("/v1"))).ok()?;
        let client = self.clients.for_url(&url).ok()?;
        let request = match body {
            Some(body) => {
                client.post(url).header("content-type", "application/json").body(body.to_string())
            }
            None => client.get(url),
        };
        let headers = endpoint.bearer().into_iter().chain(endpoint.headers.clone());
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        let response = request
            .timeout(TIME_LIMIT)
            .send()
            .await
            .ok()
            .filter(|it| !it.status().is_server_error())?;
        let (bytes, _) = http_client::read_up_to(response, MAX_ANSWER_BYTES).await.ok()?;
        Some(serde_json::from_slice(&bytes).unwrap_or_default())
    }
}
