//! One request to a search service, and its JSON.

use http_client::{Clients, read_up_to, root_cause};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;
use url::Url;

const MAX_REPLY_BYTES: usize = 8 * 1024 * 1024;

/// A search service's address.
pub(crate) struct Service<'a> {
    pub(crate) clients: &'a Clients,
    pub(crate) base_url: &'a str,
    /// The setting that changes the address.
    pub(crate) setting: &'a str,
    /// What to do about a 401 or 403.
    pub(crate) if_forbidden: &'a str,
    /// What an error must not repeat.
    pub(crate) key: Option<&'a str>,
}

impl Service<'_> {
    /// Sends what `build` makes of the URL of `endpoint`.
    pub(crate) async fn ask(
        &self,
        endpoint: &str,
        build: impl FnOnce(Client, Url) -> RequestBuilder,
    ) -> Result<Value, String> {
        let setting = self.setting;
        let url = Url::parse(self.base_url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| format!("`{setting}` must start with http:// or https://"))?;
        let root = url.path().trim_end_matches('/');
        url.set_path(&format!("{}{endpoint}", root.trim_end_matches(endpoint)));
        // A password or query in the URL may be secret.
        let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let broken = |error: reqwest::Error| {
            format!("cannot reach {place}: {}", root_cause(&error.without_url()))
        };

        let response = build(self.clients.for_url(&url)?, url).send().await.map_err(broken)?;
        let status = response.status();
        let (body, is_cut) = read_up_to(response, MAX_REPLY_BYTES).await.map_err(broken)?;
        let reply =
            serde_json::from_str::<Value>(&text::mend_surrogates(&String::from_utf8_lossy(&body)));
        match reply {
            _ if is_cut => Err(format!("{place} has sent over {MAX_REPLY_BYTES} bytes")),
            Ok(reply) if status.is_success() => Ok(reply),
            Err(_) if status.is_success() => {
                Err(format!("{place} has sent no JSON; check `{setting}`"))
            }
            reply => Err(format!(
                "{place} answers {status}{}",
                self.explain(status, &reply.unwrap_or_default())
            )),
        }
    }

    fn explain(&self, status: StatusCode, reply: &Value) -> String {
        let said = reply["error"]["message"].as_str().or(reply["error"].as_str()).map(|said| {
            let masked = self.key.map_or(said.into(), |key| said.replace(key, "[key]"));
            format!(" ({})", text::excerpt(&masked, 300))
        });
        let fix = match status.as_u16() {
            401 | 403 => format!("; {}", self.if_forbidden),
            300..=399 | 404 | 405 => format!("; check `{}`", self.setting),
            _ => String::new(),
        };
        said.unwrap_or_default() + &fix
    }
}

/// The items of a list; none if `value` is no list.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string that says something.
pub(crate) fn words(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(String::from)
}
