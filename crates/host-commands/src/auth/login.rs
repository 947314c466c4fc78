//! Gets an API key through the browser, with PKCE.

use std::time::Duration;

use base64::prelude::*;
use http_client::{Callback, Clients, read_up_to, root_cause};
use kernel::Fault;
use launch::Launch;
use seam_llm::SignIn;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 64 * 1024;

pub(super) async fn key(launch: &Launch, sign_in: &SignIn) -> Result<String, Fault> {
    let (mut page, exchange) = (Url::parse(&sign_in.page)?, Url::parse(&sign_in.exchange)?);
    let random = || uuid::Uuid::new_v4().simple().to_string();
    let (callback, state, verifier) = (Callback::open(0).await?, random(), random() + &random());
    // OpenRouter documents `localhost` for a program on the user's machine.
    let address = format!("{}/{state}", callback.address.replacen("127.0.0.1", "localhost", 1));
    page.query_pairs_mut().extend_pairs([
        ("callback_url", &*address),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
        ("code_challenge_method", "S256"),
    ]);
    console::note(&format!("Open this page to sign in:\n{page}"));
    let code = Callback::code_in(callback.answer(&state).await?)?;
    let body = json!({ "code": code, "code_verifier": verifier, "code_challenge_method": "S256" });
    let request = Clients::new(launch)
        .for_url(&exchange)?
        .post(exchange)
        .header("content-type", "application/json");
    let response = request
        .body(body.to_string())
        .timeout(TIME_LIMIT)
        .send()
        .await
        .map_err(|error| root_cause(&error))?;
    let status = response.status();
    let (bytes, _) =
        read_up_to(response, MAX_ANSWER_BYTES).await.map_err(|error| root_cause(&error))?;
    let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let said = text::excerpt(answer["error"]["message"].as_str().unwrap_or("it has no key"), 200);
    let key = answer["key"]
        .as_str()
        .filter(|key| !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic()));
    Ok(key.ok_or_else(|| format!("the provider answered {status}: {said}; sign in again"))?.into())
}
