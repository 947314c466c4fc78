//! A server's tokens, which live with the user's other credentials.

mod login;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use http_client::{is_loopback, read_up_to, root_cause};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use seam_mcp::OAuth;
use seam_session::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{Means, failure, fingerprint};

/// The code of the failure that a sign-in mends.
pub(crate) const SIGN_IN: &str = "MCP_SIGN_IN";
const FORMAT: u32 = 1;
const MAX_DOCUMENT_BYTES: usize = 256 * 1024;
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Account {
    resource: Url,
    settings: OAuth,
    /// It follows the URL and not the name, so that no other server is sent these tokens.
    credential: String,
    /// A refresh token may be good for one use.
    renewing: tokio::sync::Mutex<()>,
    means: Arc<Means>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grant {
    version: u32,
    token_endpoint: String,
    resource: String,
    client_id: String,
    client_secret: Option<String>,
    access_token: String,
    refresh_token: Option<String>,
    /// The scopes that the next sign-in asks for: those of this one, and any that the server has missed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    scopes: BTreeSet<String>,
}

impl Account {
    pub(crate) fn new(url: &Url, settings: &OAuth, means: &Arc<Means>) -> Self {
        Self {
            resource: url.clone(),
            settings: settings.clone(),
            credential: format!("MCP_TOKEN_{}", fingerprint(url.as_str(), 32).to_uppercase()),
            renewing: tokio::sync::Mutex::new(()),
            means: means.clone(),
        }
    }

    pub(crate) async fn token(&self) -> Result<Option<String>, Failure> {
        Ok(self.grant().await?.map(|grant| grant.access_token))
    }

    /// A token in place of the `refused` one; `None` if the user has to sign in again.
    pub(crate) async fn renew(&self, refused: &str) -> Result<Option<String>, Failure> {
        let _alone = self.renewing.lock().await;
        let Some(grant) = self.grant().await? else { return Ok(None) };
        if grant.access_token != refused {
            return Ok(Some(grant.access_token));
        }
        let Some(token) = grant.refresh_token.clone() else { return Ok(None) };
        let form = [("grant_type", "refresh_token"), ("refresh_token", &token)];
        match self.redeem(grant, &form).await {
            // Another process may have used the refresh token first.
            Err(failure) if failure.code == SIGN_IN => {
                Ok(self.token().await?.filter(|token| token != refused))
            }
            outcome => outcome.map(Some),
        }
    }

    /// The scope that `challenge` says the token lacks, which the next sign-in then asks for too.
    pub(crate) async fn note_lacking_scope(
        &self,
        challenge: &str,
    ) -> Result<Option<String>, Failure> {
        let scope = login::parameter(challenge, "scope")
            .filter(|_| login::parameter(challenge, "error") == Some("insufficient_scope"));
        let _alone = self.renewing.lock().await;
        if let Some((scope, mut grant)) = scope.zip(self.grant().await?) {
            grant.scopes.extend(scope.split_whitespace().map(String::from));
            self.means
                .credentials
                .set(&self.credential, Some(&serde_json::to_string(&grant).map_err(failure)?))
                .await?;
        }
        Ok(scope.map(String::from))
    }

    pub(crate) async fn forget(&self) -> Result<(), Failure> {
        self.means.credentials.set(&self.credential, None).await
    }

    async fn grant(&self) -> Result<Option<Grant>, Failure> {
        let stored = self.means.credentials.get(&self.credential).await?;
        let grant = stored.and_then(|stored| serde_json::from_str::<Grant>(&stored.value).ok());
        Ok(grant.filter(|grant| grant.version == FORMAT))
    }

    /// Trades `form` for tokens and stores them. Returns the access token.
    async fn redeem(&self, mut grant: Grant, form: &[(&str, &str)]) -> Result<String, Failure> {
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form)
            .extend_pairs([("client_id", &grant.client_id), ("resource", &grant.resource)])
            .extend_pairs(grant.client_secret.as_ref().map(|secret| ("client_secret", secret)))
            .finish();
        let post = Some(("application/x-www-form-urlencoded", body));
        let tokens = self.fetch(&self.secure(&grant.token_endpoint)?, post).await?;
        grant.access_token = field(&tokens, "access_token")?.into();
        grant.refresh_token =
            tokens["refresh_token"].as_str().map(String::from).or(grant.refresh_token);
        let stored = serde_json::to_string(&grant).map_err(failure)?;
        self.means.credentials.set(&self.credential, Some(&stored)).await?;
        Ok(grant.access_token)
    }

    /// Only a server on this machine may send dsh to an address without TLS, and only here.
    fn secure(&self, address: &str) -> Result<Url, Failure> {
        let is_secure = |url: &Url| match url.scheme() {
            "http" => is_loopback(url) && is_loopback(&self.resource),
            scheme => scheme == "https",
        };
        let insecure = || failure("signing in needs https, for the server and its endpoints");
        Url::parse(address).ok().filter(is_secure).ok_or_else(insecure)
    }

    /// A JSON object, by GET, or by a POST of a media type and a body.
    async fn fetch(&self, url: &Url, post: Option<(&str, String)>) -> Result<Value, Failure> {
        let client = self.means.clients.for_url(url).map_err(failure)?;
        let request = match post {
            Some((kind, body)) => client.post(url.clone()).header(CONTENT_TYPE, kind).body(body),
            None => client.get(url.clone()),
        };
        let origin = url.origin().ascii_serialization();
        let broken = |error| failure(format!("{origin}: {}", root_cause(&error)));
        let request = request.header(ACCEPT, "application/json").timeout(PATIENCE);
        let response = request.send().await.map_err(broken)?;
        let status = response.status();
        let (body, _) = read_up_to(response, MAX_DOCUMENT_BYTES).await.map_err(broken)?;
        let document: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status.is_success() && document.is_object() {
            return Ok(document);
        }
        let said = text::excerpt(document["error"].as_str().unwrap_or("no JSON object"), 200);
        let code = if status.is_client_error() { SIGN_IN } else { "MCP" };
        Err(Failure::new(code, format!("{origin} answered HTTP {status}: {said}")))
    }
}

fn field<'a>(document: &'a Value, name: &str) -> Result<&'a str, Failure> {
    document[name].as_str().ok_or_else(|| failure(format!("its sign-in service gave no `{name}`")))
}
