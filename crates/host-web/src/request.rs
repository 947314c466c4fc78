//! A request, as every handler takes it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::Response;
use kernel::Fault;
use seam_client::Activity;
use seam_session::{Failure, SessionId};
use seam_ui::{PageUpdate, Params, Place, Visit};
use ui_kit::Lang;

use crate::App;

/// What the names of the cookies that hold preferences start with.
pub(crate) const PREFERENCE: &str = "dsh-prefers-";

#[derive(Clone)]
pub(crate) struct Req {
    pub(crate) app: Arc<App>,
    pub(crate) lang: Lang,
    pub(crate) preferences: Params,
    /// The form, then the query.
    pub(crate) params: Params,
    /// The session in the path, or else in the field `session`.
    pub(crate) session: Option<SessionId>,
    /// The name in the path.
    pub(crate) name: String,
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    /// What the sessions in memory were doing when the request came.
    pub(crate) activities: Arc<HashMap<SessionId, Activity>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    Nobody,
    /// This process, or one that shares its sessions.
    Reachable,
    /// A script, an editor or a program, whose log can only be read.
    Elsewhere,
}

pub(crate) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Another program on this host may have set cookies that are not text.
pub(crate) fn cookies(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
}

fn fields(encoded: &[u8]) -> Params {
    Params(url::form_urlencoded::parse(encoded).into_owned().collect())
}

pub(crate) fn query(uri: &Uri) -> Params {
    fields(uri.query().unwrap_or_default().as_bytes())
}

pub(crate) fn preferences(headers: &HeaderMap) -> Params {
    let all = cookies(headers).filter_map(|(name, value)| {
        Some(fields(format!("{}={value}", name.strip_prefix(PREFERENCE)?).as_bytes()).0)
    });
    Params(all.flatten().collect())
}

pub(crate) fn language(preferences: &Params, headers: &HeaderMap) -> Lang {
    Lang::of(match preferences.get("lang") {
        "" => header_text(headers, "accept-language"),
        chosen => chosen,
    })
}

/// For a handler that takes no [`Req`].
pub(crate) fn language_of(headers: &HeaderMap) -> Lang {
    language(&preferences(headers), headers)
}

pub(crate) fn not_found(message: &str) -> Fault {
    Failure::new("NOT_FOUND", message).into()
}

impl FromRequest<Arc<App>> for Req {
    type Rejection = Response;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let path = RawPathParams::from_request_parts(&mut parts, app).await.ok();
        let in_path = |key| path.iter().flatten().find(|(name, _)| *name == key).map(|it| it.1);
        let (uri, headers) = (parts.uri.clone(), parts.headers.clone());
        let preferences = preferences(&headers);
        let lang = language(&preferences, &headers);
        let body =
            Bytes::from_request(Request::from_parts(parts, body), app).await.map_err(|_| {
                let cause = lang.tr("A form may have at most 2 MiB.");
                crate::json::refusal(StatusCode::PAYLOAD_TOO_LARGE, cause)
            })?;
        let params = Params([fields(&body).0, query(&uri).0].concat());
        let session = match (in_path("id"), params.get("session")) {
            (Some(stem), _) => SessionId::from_file_stem(stem),
            (None, "") => None,
            (None, id) => Some(id.into()),
        };
        let name = in_path("name").unwrap_or_default().into();
        let activities = app.client.activity().await.into();
        Ok(Self {
            activities,
            app: app.clone(),
            lang,
            preferences,
            params,
            session,
            name,
            uri,
            headers,
        })
    }
}

impl Req {
    pub(crate) fn id(&self) -> Result<&SessionId, Fault> {
        self.session.as_ref().ok_or_else(|| not_found(self.lang.tr("There is no such session.")))
    }

    /// What the session is doing, if it is in memory.
    pub(crate) fn activity(&self) -> Option<&Activity> {
        self.activities.get(self.session.as_ref()?)
    }

    /// Opens the session if need be.
    pub(crate) async fn open(&self) -> Result<&SessionId, Fault> {
        self.open_with(Default::default()).await
    }

    /// Who has the session now.
    pub(crate) async fn holder(&self) -> Holder {
        match self.session.as_ref().zip(self.app.library.get()) {
            _ if self.activity().is_some() => Holder::Reachable,
            Some((id, library)) if library.is_live(id).await => Holder::Elsewhere,
            _ => Holder::Nobody,
        }
    }

    pub(crate) async fn open_with(
        &self,
        flags: seam_client::SessionFlags,
    ) -> Result<&SessionId, Fault> {
        let (id, client) = (self.id()?, &self.app.client);
        if client.tail(id, 0, 0).await?.header.parent_session.is_some() {
            return Err(self
                .lang
                .tr("A subagent takes input only from its parent session.")
                .into());
        }
        let (which, options) = (seam_client::Which::Stored(id.clone()), self.app.options.clone());
        client.open(seam_client::Open { which, options, flags, ..Default::default() }).await?;
        Ok(id)
    }

    /// Whether the page's script is asking, rather than the browser itself.
    pub(crate) fn wants_json(&self) -> bool {
        header_text(&self.headers, "accept") == "application/json"
    }

    /// Asks the plugin that has registered a part.
    pub(crate) async fn visit(&self, place: Place, name: &str) -> Result<PageUpdate, Fault> {
        let visit = Visit {
            place,
            name: name.into(),
            lang: self.lang,
            params: self.params.clone(),
            preferences: self.preferences.clone(),
            session: self.session.clone(),
            options: self.app.options.clone(),
            agent: self.session.as_ref().and_then(|id| self.app.desk.get()?.agent(id)),
        };
        self.app
            .ctx
            .serial(visit)
            .await?
            .ok_or_else(|| not_found(self.lang.tr("There is no such page. Its plugin may be off.")))
    }
}
