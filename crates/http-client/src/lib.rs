//! The one way to build an outgoing HTTP client, so that all of them treat proxies and
//! certificates alike. None follows a redirect: that could carry a key to another host.

mod callback;
mod invariant;
pub mod sse;

pub use callback::Callback;

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::sync::OnceLock;
use std::time::Duration;

use launch::Launch;
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Response};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const CA_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];

/// Clients for any URL, each built at its first use.
pub struct Clients {
    launch: Launch,
    /// By whether the host is loopback, then by whether the URL is `https`.
    built: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Clients {
    /// Takes the proxy and certificate variables from `launch`.
    pub fn new(launch: &Launch) -> Self {
        Self { launch: launch.clone(), built: Default::default() }
    }

    /// The client for `url`, or what is wrong with the variables.
    pub fn for_url(&self, url: &Url) -> Result<Client, String> {
        let (loopback, https) = (is_loopback(url), url.scheme() == "https");
        self.built[usize::from(loopback)][usize::from(https)]
            .get_or_init(|| self.builder(url)?.build().map_err(|error| root_cause(&error)))
            .clone()
    }

    /// A new client for `url` that, unless it goes through a proxy, connects only to `addresses`.
    pub fn pinned(&self, url: &Url, addresses: &[IpAddr]) -> Result<Client, String> {
        let sockets: Vec<_> = addresses.iter().map(|ip| SocketAddr::new(*ip, 0)).collect();
        let builder =
            self.builder(url)?.resolve_to_addrs(url.host_str().unwrap_or_default(), &sockets);
        builder.build().map_err(|error| root_cause(&error))
    }

    fn builder(&self, url: &Url) -> Result<ClientBuilder, String> {
        let (loopback, https) = (is_loopback(url), url.scheme() == "https");
        // An error only means that a provider is installed already.
        #[expect(deprecated, reason = "the other provider builds a large C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let proxy = if loopback { None } else { self.proxy(https)? };
        let builder = Client::builder()
            .user_agent(concat!("dsh/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .no_proxy();
        // Loading the system's roots takes longer than the rest of start-up.
        let builder = match https || proxy.is_some() {
            true => builder.tls_certs_merge(self.private_roots()?),
            false => builder.tls_certs_only([]),
        };
        Ok(proxy.into_iter().fold(builder, ClientBuilder::proxy))
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.launch.var(name).or_else(|| self.launch.var(&name.to_lowercase())).map(str::trim)
    }

    fn proxy(&self, https: bool) -> Result<Option<Proxy>, String> {
        let names = [if https { "HTTPS_PROXY" } else { "HTTP_PROXY" }, "ALL_PROXY"];
        let Some((name, address)) =
            names.iter().find_map(|name| Some((name, self.variable(name)?)))
        else {
            return Ok(None);
        };
        // The address is not repeated: it may hold a password.
        let proxy = Proxy::all(address)
            .map_err(|_| format!("{name} is not a URL such as http://host:3128"))?;
        Ok(Some(proxy.no_proxy(self.variable("NO_PROXY").and_then(NoProxy::from_string))))
    }

    fn private_roots(&self) -> Result<Vec<Certificate>, String> {
        let mut roots = Vec::new();
        for (name, file) in
            CA_VARIABLES.iter().filter_map(|name| Some((name, self.launch.var(name)?)))
        {
            let unusable = |cause: &dyn std::fmt::Display| format!("{name} names {file}: {cause}");
            let pem = std::fs::read(file).map_err(|error| unusable(&error))?;
            let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
            roots.extend(found.ok_or_else(|| unusable(&"it holds no PEM certificate"))?);
        }
        Ok(roots)
    }
}

/// Whether `url` is on this machine, and so never goes through a proxy.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The first `max_bytes` of a response's body, and whether there is more.
pub async fn read_up_to(
    mut response: Response,
    max_bytes: usize,
) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while body.len() <= max_bytes
        && let Some(bytes) = response.chunk().await?
    {
        body.extend_from_slice(&bytes);
    }
    let is_cut = body.len() > max_bytes;
    body.truncate(max_bytes);
    Ok((body, is_cut))
}

/// The innermost error, which names the real cause, with a fix if it is about a certificate.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    if cause.contains("UnknownIssuer") {
        return format!("{cause}; set SSL_CERT_FILE to the PEM file of your certificate authority");
    }
    cause
}

/// For `deserialize_with`: an optional address, which is refused at once if its scheme is not the web's.
pub fn web_address<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let address: Option<String> = serde::Deserialize::deserialize(from)?;
    match address.as_ref().and_then(|it| it.trim().split_once("://")) {
        Some((scheme, _)) if !["http", "https"].contains(&&*scheme.to_lowercase()) => {
            Err(serde::de::Error::custom("the address must start with http:// or https://"))
        }
        _ => Ok(address),
    }
}
