//! Fetches a page with no cookies or keys, from public addresses only, within limits.

use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use http_client::{Clients, read_up_to, root_cause};
use kernel::{Ctx, Fault, Late, Plugin, Use};
use launch::Launch;
use reqwest::Response;
use reqwest::header::{ACCEPT, LOCATION, USER_AGENT};
use seam_web::{Fetcher, Page, Resolver, Web};
use url::{Host, Url};

use crate::content::Format;
use crate::guard;
use crate::guard::Network;

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// No more of a response is read.
    max_response_bytes: usize,
    /// The length at which the text or Markdown is cut.
    max_body_chars: usize,
    /// How long a fetch may take, redirects included.
    timeout_ms: u64,
    /// The most redirects to follow.
    max_redirects: u8,
    /// The `User-Agent` header.
    user_agent: Option<String>,
    /// Addresses or networks, such as `10.1.0.0/16`, that may be fetched although not public.
    #[schemars(with = "Vec<String>")]
    allow_addresses: Vec<Network>,
    /// Whether a name that this machine cannot look up is left to the proxy, unchecked.
    trust_proxy: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_response_bytes: 5_000_000,
            max_body_chars: 100_000,
            timeout_ms: 30_000,
            max_redirects: 5,
            user_agent: None,
            allow_addresses: Vec::new(),
            trust_proxy: false,
        }
    }
}

/// Provides pages as `http`.
pub struct HttpFetcher {
    config: Config,
    clients: Clients,
    resolver: Late<dyn Resolver>,
}

impl Plugin for HttpFetcher {
    const NAME: &'static str = "web-fetch-http";
    type Config = Config;
    type Needs = (Use<Web>, Use<Launch>, Late<dyn Resolver>);

    async fn start(
        ctx: Ctx,
        (web, launch, resolver): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        web.add_fetcher(&ctx, "http", Self { config, clients: Clients::new(&launch), resolver })?;
        Ok(())
    }
}

#[async_trait]
impl Fetcher for HttpFetcher {
    async fn fetch(&self, url: &str, gate: &dyn seam_web::Gate) -> Result<Page, Fault> {
        let mut time = Duration::from_millis(self.config.timeout_ms);
        let response = self.follow(url, gate, &mut time).await?;
        self.within(&mut time, self.read(response)).await
    }
}

impl HttpFetcher {
    /// Takes what `work` needs from the `time` that is left. A wait for the user is not counted.
    async fn within<T>(
        &self,
        time: &mut Duration,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let (began, outcome) = (std::time::Instant::now(), tokio::time::timeout(*time, work).await);
        *time = time.saturating_sub(began.elapsed());
        outcome.map_err(|_| format!("timed out after {}ms", self.config.timeout_ms))?
    }

    async fn visit(
        &self,
        url: Url,
        gate: &dyn seam_web::Gate,
        time: &mut Duration,
    ) -> Result<Response, Fault> {
        let host = url.host_str().unwrap_or_default();
        // Nobody is asked about an address that would be refused anyway.
        let literal = Vec::from_iter(host.trim_matches(['[', ']']).parse().ok());
        guard::check(host, &literal, &self.config.allow_addresses)?;
        gate.admit(host, url.port_or_known_default().unwrap_or_default()).await?;
        self.within(time, self.get(url)).await
    }

    async fn follow(
        &self,
        url: &str,
        gate: &dyn seam_web::Gate,
        time: &mut Duration,
    ) -> Result<Response, Fault> {
        let mut response = self.visit(guard::parse(url, None)?, gate, time).await?;
        let mut left = self.config.max_redirects;
        while let (301..=303 | 307 | 308, Some(target)) =
            (response.status().as_u16(), response.headers().get(LOCATION))
        {
            let too_many =
                || format!("there are more than {} redirects", self.config.max_redirects);
            left = left.checked_sub(1).ok_or_else(too_many)?;
            let next =
                guard::parse(&String::from_utf8_lossy(target.as_bytes()), Some(response.url()));
            response = async { self.visit(next?, gate, time).await }
                .await
                .map_err(|cause| format!("after a redirect: {cause}"))?;
        }
        Ok(response)
    }

    /// Connects to the very addresses that were checked: a second look-up could give others.
    async fn get(&self, url: Url) -> Result<Response, Fault> {
        let (host, addresses) =
            (url.host_str().unwrap_or_default().to_owned(), self.addresses(&url).await?);
        guard::check(&host, &addresses, &self.config.allow_addresses)?;
        let mut request = self.clients.pinned(&url, &addresses)?.get(url);
        if let Some(name) = &self.config.user_agent {
            request = request.header(USER_AGENT, name);
        }
        let sent = request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8").send().await;
        Ok(sent.map_err(|error| format!("cannot reach {host}: {}", root_cause(&error)))?)
    }

    async fn addresses(&self, url: &Url) -> Result<Vec<IpAddr>, Fault> {
        let name = match url.host().ok_or("the URL has no host")? {
            Host::Ipv4(address) => return Ok(vec![address.into()]),
            Host::Ipv6(address) => return Ok(vec![address.into()]),
            Host::Domain(name) => name,
        };
        let found = match self.resolver.get() {
            Some(resolver) => resolver.resolve(name).await,
            None => tokio::net::lookup_host((name, 0))
                .await
                .map(|all| all.map(|one| one.ip()).collect()),
        };
        match found {
            Ok(addresses) if !addresses.is_empty() => Ok(addresses),
            // With no address, only a proxy can be reached.
            _ if self.config.trust_proxy => Ok(Vec::new()),
            Ok(_) => Err(format!("{name} has no address").into()),
            Err(error) => Err(format!("cannot look up {name}: {error}").into()),
        }
    }

    async fn read(&self, response: Response) -> Result<Page, Fault> {
        let (url, status_code) = (response.url().clone(), response.status().as_u16());
        let (format, max_chars) = (Format::of(&response)?, self.config.max_body_chars);
        let read = read_up_to(response, self.config.max_response_bytes).await;
        let (bytes, is_cut) =
            read.map_err(|error| format!("the page broke off: {}", root_cause(&error)))?;
        tokio::task::spawn_blocking(move || {
            let (body, is_short) = format.render(&bytes, &url, max_chars)?;
            Ok(Page { url: url.into(), status_code, body, truncated: is_cut || is_short })
        })
        .await?
    }
}
