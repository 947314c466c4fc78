//! The adapter of one provider.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::{Ctx, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_credentials::Credentials;
use seam_llm::{Adapter, ChunkStream, ModelInfo, Offer, Request, SignIn, code};
use seam_session::Failure;
use seam_wire::{Endpoint, Transport};

use crate::catalog;
use crate::config::{Model, Provider};
use crate::known::{CHAT, Habit, Known, PROVIDERS};
use crate::local::{Local, Server};
use crate::model::Settings;

const GCLOUD: &str = "gcloud auth print-access-token";

/// What all routes share.
pub(crate) struct Means {
    pub(crate) ctx: Ctx,
    pub(crate) credentials: Use<dyn Credentials>,
    pub(crate) transport: Use<dyn Transport>,
    pub(crate) clients: Arc<http_client::Clients>,
}

pub(crate) struct Route {
    config: Provider,
    known: Option<&'static Known>,
    is_configured: bool,
    /// Or the variable that it lacks.
    url: Result<String, String>,
    needs_key: bool,
    local: Option<Local>,
    /// The unknown names that the user has been warned of.
    doubted: Mutex<HashSet<String>>,
    means: Arc<Means>,
}

impl Route {
    pub(crate) fn new(
        id: &str,
        config: Option<Provider>,
        launch: &Launch,
        means: Arc<Means>,
    ) -> Self {
        let (is_patched, mut config) = (config.is_some(), config.unwrap_or_default());
        let overrides = std::mem::take(&mut config.model_overrides);
        config.models.extend(overrides.into_iter().map(|(id, model)| Model { id, ..model }));
        let known = PROVIDERS.iter().find(|known| known.id == id);
        let own_url =
            config.base_url.clone().or_else(|| launch.var(&known?.url_variable()).map(Into::into));
        let server = config.server.or_else(|| {
            known.map_or_else(|| Server::by_usual_port(own_url.as_ref()?), Known::server)
        });
        Self {
            known,
            is_configured: is_patched
                || (own_url.is_some() && !known.is_some_and(Known::is_second_name)),
            needs_key: config.api_key_env.is_some() || (own_url.is_none() && server.is_none()),
            url: match (own_url, known) {
                (None, Some(known)) => known.url(launch),
                (own, _) => Ok(own.unwrap_or_default()),
            },
            local: server.map(|server| Local::new(server, means.clients.clone())),
            doubted: Mutex::default(),
            config,
            means,
        }
    }

    fn settings<'a>(&'a self, id: &'a str) -> Settings<'a> {
        Settings {
            id,
            provider: &self.config,
            listed: self.config.models.iter().rfind(|model| model.id == id),
            known: self.known,
            entry: self.known.and_then(|known| catalog::find(known.catalog, id)),
            served: self.local.as_ref().map(|local| local.served(id)).unwrap_or_default(),
        }
    }

    fn key_name(&self) -> Option<&str> {
        self.config.api_key_env.as_deref().or(self.known.map(|known| known.key))
    }

    fn has(&self, habit: Habit) -> bool {
        self.known.is_some_and(|known| known.habit == habit)
    }

    async fn endpoint(&self, (api, ending): (&str, &str)) -> Result<Endpoint, Failure> {
        let unset = |name| {
            Failure::new(
                code::MISSING_CREDENTIAL,
                format!("this provider needs the variable {name}; set it"),
            )
        };
        let mut endpoint = Endpoint::new(api, self.url.as_ref().map_err(unset)?);
        endpoint.base_url += ending;
        endpoint.headers = self.config.headers.clone().into_iter().collect();
        if let Some(limit) = self.config.stream_idle_timeout_ms {
            endpoint.idle_timeout = Duration::from_millis(limit.get());
        }
        endpoint.key_command.clone_from(&self.config.api_key_command);
        let Some(name) = self.key_name().filter(|_| endpoint.key_command.is_none()) else {
            return Ok(endpoint);
        };
        endpoint.key = self.means.credentials.get(name).await?.map(|found| found.value);
        if endpoint.key.is_none() && self.needs_key {
            match self.has(Habit::Vertex) && self.config.api_key_env.is_none() {
                true => endpoint.key_command = Some(GCLOUD.into()),
                false => endpoint.key = Some(self.means.credentials.require(name).await?),
            }
        }
        Ok(endpoint)
    }

    /// Warns once of a model that neither the catalog nor a patch knows.
    fn doubt(&self, known: &Known, id: &str) {
        let settings = self.settings(id);
        let is_described = settings.entry.is_some()
            || settings.listed.is_some()
            || self.config.default_context_window.is_some();
        if !is_described
            && catalog::ids(known.catalog).next().is_some()
            && self.doubted.lock().insert(id.into())
        {
            self.means.ctx.warn(format!(
                "the catalog has no model {}/{}, so its price is unknown and its window is taken to be {} tokens{}",
                known.id,
                text::excerpt(id, 200),
                settings.info().context_window,
                text::did_you_mean(id, catalog::ids(known.catalog)),
            ));
        }
    }
}

#[async_trait]
impl Adapter for Route {
    fn model(&self, id: &str) -> ModelInfo {
        self.settings(id).info()
    }

    async fn learn(&self, model: Option<&str>) {
        if let Some(local) = &self.local
            && let Ok(endpoint) = self.endpoint((CHAT, "")).await
        {
            local.learn(&endpoint, model).await;
        } else if let Some((known, id)) = self.known.zip(model) {
            self.doubt(known, id);
        }
    }

    async fn offer(&self) -> Offer {
        let mut offer = Offer::default();
        offer.models = self.config.models.iter().map(|model| model.id.clone()).collect();
        let listing = self.known.filter(|known| self.is_configured || !known.is_second_name());
        let catalog =
            listing.into_iter().flat_map(|known| catalog::ids(known.catalog)).map(String::from);
        let more = catalog.chain(self.local.iter().flat_map(Local::ids));
        offer.catalog = more.filter(|id| !offer.models.contains(id)).collect();
        (offer.is_local, offer.is_configured) = (self.local.is_some(), self.is_configured);
        offer.url = self.url.clone().ok();
        offer.sign_in = offer.url.as_deref().filter(|_| self.has(Habit::OpenRouter)).map(|url| {
            let api = url.trim_end_matches('/');
            SignIn {
                page: format!("{}/auth", api.trim_end_matches("/api/v1")),
                exchange: format!("{api}/auth/keys"),
            }
        });
        offer.key_name = self.key_name().map(Into::into);
        offer.obstacle = self.endpoint((CHAT, "")).await.err();
        offer
    }

    async fn stream(&self, mut request: Request) -> Result<ChunkStream, Failure> {
        let model = request.header.config.model.clone();
        // A server that was still starting when the step began can be asked now.
        self.learn(Some(&model)).await;
        let settings = self.settings(&model);
        let effort = settings.effort(&request.header.config)?;
        if effort != request.header.config.reasoning_effort {
            Arc::make_mut(&mut request.header).config.reasoning_effort = effort;
        }
        let mut endpoint = self.endpoint(settings.wire()).await?;
        endpoint.quirks = settings.quirks();
        self.means.transport.stream(endpoint, request).await
    }
}
