//! Lets the dsh processes of one user share their sessions.
//!
//! A session lives in the process that opened it first. That process listens on a socket, and
//! every other passes its host's calls on. So there is no daemon, only a process that stays
//! while it has a session.

mod calls;
mod folder;
mod invariant;
mod joining;
mod peers;
mod remote;
mod server;
mod service;

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_client::{Client, LocalSessions};
use seam_host::HostEnded;

/// Provides the client.
pub struct SharedClient {
    launch: Use<Launch>,
    local: Arc<dyn Client>,
    peers: Arc<peers::Peers>,
    server: Arc<server::Server>,
}

impl Plugin for SharedClient {
    const NAME: &'static str = "client-socket";
    const PROVIDES: &'static [&'static str] = &[<dyn Client>::KEY];
    type Config = ();
    type Needs = (Use<Launch>, Use<LocalSessions>);

    async fn start(ctx: Ctx, (launch, local): Self::Needs, (): ()) -> Result<(), Fault> {
        let (folder, local) = (Arc::new(folder::Folder::new(&launch.home)), local.0.clone());
        let server = Arc::new(server::Server::new(ctx.clone(), folder.clone(), local.clone()));
        let peers = Arc::new(peers::Peers::new(ctx.clone(), folder));
        ctx.provide::<dyn Client>(Arc::new(Self { launch, local, peers, server: server.clone() }))?;
        ctx.on_serial(move |ended: Arc<HostEnded>| {
            let server = server.clone();
            async move {
                ended.stop.run_until_cancelled(server.stay_while_needed()).await.transpose()?;
                // A turn that went on while the rows unload would log their absence as its failure.
                server.local.close_all().await?;
                Ok(None)
            }
        })?;
        Ok(())
    }
}
