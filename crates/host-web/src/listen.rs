//! The socket, with or without TLS, and the browser that is sent to it.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::{Listener, ListenerExt};
use kernel::Fault;
use launch::Launch;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::exposure::NeverExposedUnasked;
use crate::guard::Guard;
use crate::{App, Args, routes};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
const MAX_HANDSHAKES: usize = 256;

pub(crate) async fn serve(app: Arc<App>, args: Args) -> Result<(), Fault> {
    let files = args.tls_cert.as_ref().zip(args.tls_key.as_ref());
    let tls = files.map(|(cert, key)| acceptor(&app.launch.path(cert), &app.launch.path(key)));
    let (tls, socket) = (tls.transpose()?, bind(&args).await?);
    let guard = Arc::new(Guard::new(&args, socket.local_addr()?));
    console::out(&format!("dsh web is at {}", guard.entrance()))?;
    if !args.no_open {
        open_browser(&app.launch, &guard.entrance_for_once());
    }
    let router = routes::router(app, guard);
    match tls {
        // Without this, the small pieces of a reply would wait for each other.
        None => axum::serve(socket.tap_io(|tcp| drop(tcp.set_nodelay(true))), router).await?,
        Some(tls) => axum::serve(Secured { socket, tls, pending: JoinSet::new() }, router).await?,
    }
    Ok(())
}

async fn bind(args: &Args) -> Result<TcpListener, Fault> {
    let (host, port) = (args.host.trim_matches(['[', ']']), args.port);
    let found = tokio::net::lookup_host((host, port)).await.ok().and_then(|mut all| all.next());
    let address = found.ok_or_else(|| format!("--host `{host}` is no address"))?;
    NeverExposedUnasked::check(address.ip(), args.tls_cert.is_some() || args.insecure_http)?;
    let socket = TcpListener::bind(address).await;
    Ok(socket.map_err(|error| format!("cannot listen on {address}: {error}; try --port 0"))?)
}

fn acceptor(cert: &Path, key: &Path) -> Result<TlsAcceptor, Fault> {
    let unreadable = |file: &Path, error| format!("cannot read {} as PEM: {error}", file.display());
    let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect);
    let chain = chain.map_err(|error| unreadable(cert, error))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
    #[expect(deprecated, reason = "the other provider builds a large C library")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(|error| format!("--tls-cert and --tls-key are no pair: {error}"))?;
    Ok(Arc::new(config).into())
}

fn open_browser(launch: &Launch, url: &str) {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut opener = tokio::process::Command::new(launch.var("BROWSER").unwrap_or(usual));
    opener.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // A signal to dsh must not end the user's browser.
    if opener.process_group(0).spawn().is_err() {
        console::note("No browser could be started; open that address yourself.");
    }
}

/// Handshakes overlap, so that a silent client holds up no other.
struct Secured {
    socket: TcpListener,
    tls: TlsAcceptor,
    pending: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl Listener for Secured {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let has_room = self.pending.len() < MAX_HANDSHAKES;
            tokio::select! {
                (tcp, peer) = Listener::accept(&mut self.socket), if has_room => {
                    let handshake = tokio::time::timeout(HANDSHAKE_LIMIT, self.tls.accept(tcp));
                    self.pending.spawn(async move { Some((handshake.await.ok()?.ok()?, peer)) });
                }
                Some(ended) = self.pending.join_next() => {
                    if let Ok(Some(connection)) = ended {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}
