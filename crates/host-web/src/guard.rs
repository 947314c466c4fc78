//! What every request passes first, whatever its path: the Host, the Origin and the token.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::Args;
use crate::request::{cookies, header_text, query};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types dsh",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];
pub(crate) const TOKEN_HEADER: &str = "x-dsh-token";
/// An `img` can send no header, so a page has this in its address. It opens nothing but images.
pub(crate) static IMAGE_PASS: std::sync::LazyLock<String> = std::sync::LazyLock::new(secret);
const NO_TOKEN: &str =
    "Open the address that `dsh web` has printed.\n请打开 `dsh web` 输出的地址。\n";

pub(crate) struct Guard {
    token: String,
    /// For the browser that dsh starts. Others can read its arguments, so this works once.
    ticket: Mutex<Option<String>>,
    /// For a program with a cookie jar. A browser gets none, since it would send it to every port.
    cookie: String,
    /// Each origin that the UI is served at; the first is the one to print.
    origins: Vec<String>,
}

fn secret() -> String {
    [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat()
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

impl Guard {
    pub(crate) fn new(args: &Args, bound: SocketAddr) -> Self {
        let (scheme, port) = (if args.tls_cert.is_some() { "https" } else { "http" }, bound.port());
        let mut own = vec![format!("{}:{port}", args.host), bound.to_string()];
        own.extend(bound.ip().is_loopback().then(|| format!("localhost:{port}")));
        let trusted = args.trusted_host.iter().flat_map(|authority| {
            let direct = format!("{scheme}://{authority}");
            [format!("{direct}:{port}"), direct, format!("https://{authority}")]
        });
        let urls = (args.public_url.iter().map(ToString::to_string))
            .chain(own.iter().map(|authority| format!("{scheme}://{authority}")))
            .chain(trusted);
        let origins = urls.filter_map(|url| Some(url::Url::parse(&url).ok()?.origin()));
        Self {
            token: secret(),
            ticket: Mutex::default(),
            cookie: format!("dsh-token-{port}"),
            origins: origins.map(|origin| origin.ascii_serialization()).collect(),
        }
    }

    pub(crate) fn entrance(&self) -> String {
        format!("{}/?token={}", self.origins[0], self.token)
    }

    pub(crate) fn entrance_for_once(&self) -> String {
        format!("{}/?token={}", self.origins[0], self.ticket.lock().insert(secret()))
    }

    /// The answer to a request that goes no further.
    fn turn_away(&self, request: &Request) -> Option<Response> {
        let host = header_text(request.headers(), "host").to_lowercase();
        let is_at_host = |origin: &&String| origin.split_once("://").is_some_and(|it| it.1 == host);
        let Some(origin) = self.origins.iter().find(is_at_host) else {
            let cause = "This Host is not known; start dsh with --trusted-host to allow it.\n";
            return Some((StatusCode::FORBIDDEN, cause).into_response());
        };
        if !self.is_from_own_page(request) {
            return Some((StatusCode::FORBIDDEN, "Another site may not ask.\n").into_response());
        }
        let (headers, query, is_get) =
            (request.headers(), query(request.uri()), request.method() == Method::GET);
        let enters = is_get && self.admits(query.get("token"));
        if is_get && header_text(headers, "accept").contains("text/html") {
            return Some(crate::door::page(headers, enters.then_some(&self.token)));
        }
        if enters && !headers.contains_key("sec-fetch-site") {
            let secure = if origin.starts_with("https") { "; Secure" } else { "" };
            let Self { cookie, token, .. } = self;
            let cookie = format!("{cookie}={token}; Path=/; HttpOnly; SameSite=Strict{secure}");
            return Some(([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response());
        }
        let has_pass = is_get
            && match request.uri().path() {
                "/images" => is_same(query.get("pass"), &IMAGE_PASS),
                // Nor can an `EventSource`.
                "/events" => is_same(query.get("pass"), &self.token),
                path => crate::assets::has(path),
            };
        let is_known = has_pass
            || is_same(header_text(headers, TOKEN_HEADER), &self.token)
            || self.has_cookie(headers);
        (!is_known).then(|| (StatusCode::UNAUTHORIZED, NO_TOKEN).into_response())
    }

    /// Another site, or another port of this one, may link to a page and do nothing else.
    fn is_from_own_page(&self, request: &Request) -> bool {
        let header = |name| header_text(request.headers(), name);
        match header("origin") {
            "" if request.method() != Method::GET => false,
            "" => {
                !header("sec-fetch-site").ends_with("-site")
                    || header("sec-fetch-dest") == "document"
            }
            origin => self.origins.iter().any(|own| own == origin),
        }
    }

    fn admits(&self, given: &str) -> bool {
        is_same(given, &self.token) || self.ticket.lock().take_if(|it| is_same(given, it)).is_some()
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        cookies(headers).any(|(name, value)| name == self.cookie && is_same(value, &self.token))
    }
}

pub(crate) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.turn_away(&request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
