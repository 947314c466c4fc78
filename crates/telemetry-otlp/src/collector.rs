//! Where spans go, as the standard variables say.

use std::pin::pin;
use std::time::Duration;

use http_client::{Clients, root_cause};
use kernel::{CancellationToken, Ctx, Fault};
use launch::Launch;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use url::Url;

use crate::spans::attribute;

pub(crate) const BATCH: usize = 512;
/// How long the last spans may hold up the exit.
const FAREWELL: Duration = Duration::from_secs(1);

/// Before each attempt to send a batch again.
const PAUSES_MS: [u64; 5] = [250, 1000, 2000, 5000, 15_000];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Collector {
    url: Url,
    headers: Vec<(String, String)>,
    timeout: Duration,
    is_protobuf: bool,
    resource: Vec<Value>,
    clients: Clients,
}

/// A list of `key=value`, whose values are percent-encoded.
fn pairs(list: Option<&str>) -> Vec<(String, String)> {
    let query = list.unwrap_or_default().replace('+', "%2B").replace('&', "%26").replace(',', "&");
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    pairs.map(|(key, value)| (key.trim().into(), value.trim().into())).collect()
}

impl Collector {
    pub(crate) fn named_by(
        endpoint: Option<String>,
        launch: &Launch,
    ) -> Result<Option<Self>, String> {
        let var = |name: &str| launch.var(name).map(str::trim).filter(|it| !it.is_empty());
        let is = |name, value| var(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let setting = |name| {
            var(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or(var(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let below = |base: &str| format!("{}/v1/traces", base.trim_end_matches('/'));
        let url = endpoint
            .as_deref()
            .map(below)
            .or(var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").map(Into::into))
            .or(var("OTEL_EXPORTER_OTLP_ENDPOINT").map(below));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some(url) = url.filter(|_| !is_off) else { return Ok(None) };
        if endpoint.is_none() && setting("PROTOCOL") == Some("grpc") {
            return Err("traces cannot be sent by gRPC; name the collector's HTTP port, and the protocol http/protobuf".into());
        }
        let url = Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.ok_or("the OTLP endpoint must be a URL that starts with http:// or https://")?;

        let mut resource =
            std::collections::BTreeMap::from([("service.name".to_owned(), "dsh".to_owned())]);
        resource.extend(pairs(var("OTEL_RESOURCE_ATTRIBUTES")));
        resource.extend(var("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name.into())));
        Ok(Some(Self {
            url,
            headers: pairs(setting("HEADERS")),
            is_protobuf: setting("PROTOCOL") == Some("http/protobuf"),
            timeout: Duration::from_millis(
                setting("TIMEOUT").and_then(|it| it.parse().ok()).unwrap_or(10_000),
            ),
            resource: resource.iter().map(|(key, value)| attribute(key, &**value)).collect(),
            clients: Clients::new(launch),
        }))
    }

    /// The rest of the URL may be secret.
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(crate) async fn send(&self, spans: &[Value]) -> Result<(), Fault> {
        let scope = json!({ "name": "dsh", "version": env!("CARGO_PKG_VERSION") });
        let body = json!({ "resourceSpans": [{
            "resource": { "attributes": self.resource },
            "scopeSpans": [{ "scope": scope, "spans": spans }],
        }] });
        let (kind, body) = match self.is_protobuf {
            true => (
                "application/x-protobuf",
                prost::Message::encode_to_vec(
                    &serde_json::from_value::<ExportTraceServiceRequest>(body)?,
                ),
            ),
            false => ("application/json", body.to_string().into_bytes()),
        };
        let mut pauses = PAUSES_MS.into_iter().map(Duration::from_millis);
        loop {
            let mut request =
                self.clients.for_url(&self.url)?.post(self.url.clone()).timeout(self.timeout);
            for (name, value) in &self.headers {
                request = request.header(name, value);
            }
            let sent = request.header("content-type", kind).body(body.clone()).send().await;
            let asked = sent
                .as_ref()
                .ok()
                .and_then(|it| it.headers().get("retry-after")?.to_str().ok()?.parse().ok());
            let Err(error) = sent.and_then(|response| response.error_for_status()) else {
                return Ok(());
            };
            match pauses
                .next()
                .filter(|_| error.status().is_some_and(|it| matches!(it.as_u16(), 429 | 502..=504)))
            {
                Some(pause) => {
                    tokio::time::sleep(asked.map_or(pause, Duration::from_secs).min(LONGEST_PAUSE))
                        .await
                }
                None => {
                    return Err(format!(
                        "cannot send traces to {}: {}",
                        self.origin(),
                        root_cause(&error.without_url())
                    )
                    .into());
                }
            }
        }
    }

    /// Sends what is queued until `stop`. Only the first failure is told.
    pub(crate) async fn export(
        &self,
        ctx: &Ctx,
        mut queued: mpsc::Receiver<Value>,
        stop: CancellationToken,
    ) -> Result<(), Fault> {
        let mut work = pin!(async {
            let (mut batch, mut has_warned) = (Vec::new(), false);
            loop {
                if stop.run_until_cancelled(queued.recv_many(&mut batch, BATCH)).await.is_none() {
                    batch.extend(std::iter::from_fn(|| queued.try_recv().ok()).take(BATCH));
                }
                if batch.is_empty() {
                    return;
                }
                if let Err(fault) = self.send(&std::mem::take(&mut batch)).await
                    && !std::mem::replace(&mut has_warned, true)
                {
                    ctx.warn(fault);
                }
            }
        });
        if stop.run_until_cancelled(&mut work).await.is_none() {
            let _ = tokio::time::timeout(FAREWELL, work).await;
        }
        Ok(())
    }
}
