//! Signing in: discovery, registration, and an authorization code with PKCE.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use seam_session::Failure;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;
use uuid::Uuid;

use super::{Account, FORMAT, Grant, field};
use crate::failure;
use http_client::Callback;

impl Account {
    /// `challenge` is the `WWW-Authenticate` header with which the server refuses strangers.
    pub(crate) async fn log_in(&self, challenge: &str, show: fn(&str)) -> Result<(), Failure> {
        let protected = self.describe_resource(challenge).await?;
        let resource = protected["resource"].as_str().unwrap_or(self.resource.as_str());
        if self.secure(resource)?.origin() != self.resource.origin() {
            return Err(failure(format!("it asks for a token for another server, {resource}")));
        }
        let service = self.describe_service(&protected).await?;
        if !service["code_challenge_methods_supported"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == "S256"))
        {
            return Err(failure(
                "its sign-in service does not say that it supports PKCE with S256, so a code could be stolen",
            ));
        }
        let mut page = self.secure(field(&service, "authorization_endpoint")?)?;
        let token_endpoint = self.secure(field(&service, "token_endpoint")?)?.into();
        let callback = Callback::open(self.settings.callback_port).await.map_err(failure)?;
        // A client id that a team shares is registered once, and other clients use `localhost`.
        let host = self.settings.callback_host.as_deref().or(self
            .settings
            .client_id
            .as_ref()
            .map(|_| "localhost"));
        let redirect = callback.address.replace("127.0.0.1", host.unwrap_or("127.0.0.1"));
        let (client_id, client_secret) = self.client(&service, &redirect).await?;

        let (verifier, state) = (random() + &random(), random());
        let supported = protected["scopes_supported"]
            .as_array()
            .map(|scopes| scopes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
        let named = self
            .settings
            .scopes
            .as_deref()
            .or(parameter(challenge, "scope"))
            .or(supported.as_deref());
        let mut scopes = self.grant().await?.map(|grant| grant.scopes).unwrap_or_default();
        scopes.extend(named.unwrap_or_default().split_whitespace().map(String::from));
        let scope = Some(Vec::from_iter(scopes.clone()).join(" "));
        page.query_pairs_mut()
            .extend_pairs([("response_type", "code"), ("code_challenge_method", "S256")])
            .append_pair(
                "code_challenge",
                &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)),
            )
            .extend_pairs([
                ("client_id", &client_id),
                ("redirect_uri", &redirect),
                ("state", &state),
            ])
            .append_pair("resource", resource)
            .extend_pairs(scope.filter(|scope| !scope.is_empty()).map(|scope| ("scope", scope)));
        show(page.as_str());

        let mut answer = callback.answer(&state).await.map_err(failure)?;
        // RFC 9207: a code from another service must not be sent to this one.
        match answer.remove("iss") {
            Some(issuer) if service["issuer"] == issuer => {}
            None if service["authorization_response_iss_parameter_supported"] != true => {}
            _ => {
                return Err(failure(
                    "the answer does not name the sign-in service that was asked, so it is not used",
                ));
            }
        }
        let code = Callback::code_in(answer).map_err(failure)?;
        let grant = Grant {
            version: FORMAT,
            token_endpoint,
            resource: resource.into(),
            client_id,
            client_secret,
            access_token: String::new(),
            refresh_token: None,
            scopes,
        };
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &verifier),
            ("redirect_uri", &redirect),
        ];
        self.redeem(grant, &form).await.map(drop)
    }

    /// RFC 9728. An older server has no such document, and is its own sign-in service.
    async fn describe_resource(&self, challenge: &str) -> Result<Value, Failure> {
        const NAME: &str = "oauth-protected-resource";
        let own = self.secure(self.resource.as_str())?;
        let places = match parameter(challenge, "resource_metadata") {
            Some(named) => vec![self.secure(named)?],
            None => vec![well_known(&own, "", NAME, own.path()), well_known(&own, "", NAME, "")],
        };
        Ok(self.first_of(&places).await.unwrap_or_default())
    }

    /// RFC 8414, or OpenID Connect's discovery.
    async fn describe_service(&self, protected: &Value) -> Result<Value, Failure> {
        let origin = self.resource.origin().ascii_serialization();
        let issuer =
            self.secure(protected["authorization_servers"][0].as_str().unwrap_or(&origin))?;
        let places = [
            well_known(&issuer, "", "oauth-authorization-server", issuer.path()),
            well_known(&issuer, "", "openid-configuration", issuer.path()),
            well_known(&issuer, issuer.path(), "openid-configuration", ""),
        ];
        let none = || failure(format!("{issuer} offers no OAuth; put a key in its `headers`"));
        let service = self.first_of(&places).await.ok_or_else(none)?;
        match service["issuer"].as_str().map(Url::parse) {
            Some(named) if !named.as_ref().is_ok_and(|it| it.origin() == issuer.origin()) => {
                Err(failure(format!("{issuer} describes another sign-in service than itself")))
            }
            _ => Ok(service),
        }
    }

    async fn first_of(&self, places: &[Url]) -> Option<Value> {
        for place in places {
            if let Ok(document) = self.fetch(place, None).await {
                return Some(document);
            }
        }
        None
    }

    /// The configured client, or a new one by RFC 7591: its id and any secret.
    async fn client(
        &self,
        service: &Value,
        redirect: &str,
    ) -> Result<(String, Option<String>), Failure> {
        if let Some(id) = &self.settings.client_id {
            return Ok((id.clone(), None));
        }
        let closed = || failure("it registers no clients; register one and set `oauth.clientId`");
        let endpoint =
            self.secure(service["registration_endpoint"].as_str().ok_or_else(closed)?)?;
        let request = json!({
            "client_name": "dsh",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        });
        let client = self.fetch(&endpoint, Some(("application/json", request.to_string()))).await?;
        Ok((field(&client, "client_id")?.into(), client["client_secret"].as_str().map(Into::into)))
    }
}

fn well_known(origin: &Url, before: &str, name: &str, after: &str) -> Url {
    let (mut url, [before, after]) =
        (origin.clone(), [before, after].map(|path| path.trim_end_matches('/')));
    url.set_path(&format!("{before}/.well-known/{name}{after}"));
    url.set_query(None);
    url
}

pub(super) fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let value = challenge.split_once(&format!("{name}="))?.1;
    value
        .strip_prefix('"')
        .map_or(value.split([',', ' ']).next(), |quoted| quoted.split('"').next())
}

fn random() -> String {
    Uuid::new_v4().simple().to_string()
}
