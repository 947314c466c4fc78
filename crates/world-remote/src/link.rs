//! One connection to the far side, from its greeting until it falls silent.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jsonrpc::{Error, Peer, Request};
use kernel::{Ctx, Fault};
use parking_lot::Mutex;
use seam_process::{Epitaph, Stdio};
use serde::de::DeserializeOwned;

use crate::carrier::Carrier;
use crate::protocol::{Ask, GREETING, MAX_LINE_BYTES, METHOD, NOTE};
use crate::version::SameVersion;

const MAX_NOTE_BYTES: usize = 2000;

pub(crate) struct Link {
    peer: Peer,
    epitaph: Epitaph,
    /// The rows that own something on the far side.
    owners: Mutex<HashSet<String>>,
    pub(crate) ctx: Ctx,
}

impl Link {
    pub(crate) async fn open(carrier: &Carrier) -> Result<Arc<Self>, String> {
        Self::connect(carrier).await.map_err(|cause| {
            let command = carrier.config.command.join(" ");
            format!("cannot reach dsh through `{command}`: {cause}; the user can run `dsh remote install`")
        })
    }

    async fn connect(carrier: &Carrier) -> Result<Arc<Self>, Fault> {
        let fallback =
            if carrier.config.program.is_none() { "[ -x \"$d\" ] || d=dsh; " } else { "" };
        let script = format!("d={}; {fallback}exec \"$d\" world", carrier.program());
        let (stdio, version) = carrier.run(&script, GREETING).await?;
        let Stdio { reader, writer, epitaph, stop, .. } = stdio;
        let end_with_the_link = stop.drop_guard();
        SameVersion::check(&version)?;

        let (peer, connection) = jsonrpc::connection(MAX_LINE_BYTES);
        let (ctx, patience) = (carrier.ctx.clone(), carrier.patience());
        let link = Arc::new(Self { peer, epitaph, owners: Mutex::default(), ctx });
        let watched = link.clone();
        carrier.ctx.spawn("link", |stop| async move {
            let _end_with_the_link = end_with_the_link;
            let handle = |request| std::future::ready(show_note(request));
            tokio::select! {
                () = connection.serve(reader, writer, handle) => {}
                () = watched.until_silent(patience) => {}
                () = stop.cancelled() => {}
            }
            Ok(())
        })?;
        Ok(link)
    }

    async fn until_silent(&self, patience: Duration) {
        let ping = || self.ask::<()>(Ask::Ping { patience_ms: 2 * patience.as_millis() as u64 });
        while matches!(tokio::time::timeout(patience, ping()).await, Ok(Ok(()))) {
            tokio::time::sleep(patience / 3).await;
        }
    }

    pub(crate) fn is_up(&self) -> bool {
        !self.peer.closed().is_cancelled()
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, ask: Ask) -> Result<T, String> {
        self.peer.request(METHOD, [ask]).await.map_err(|error| match error.code {
            Error::CLOSED => format!(
                "the link to the remote machine was lost ({}), so the outcome is unknown; the next \
                 call connects again",
                self.epitaph
            ),
            _ => error.message,
        })
    }

    /// The name under which the far side keeps what `owner` has there, until `owner` unloads.
    pub(crate) fn enlist(self: &Arc<Self>, owner: &Ctx) -> Result<String, Fault> {
        let name = owner.row().to_owned();
        if self.owners.lock().insert(name.clone()) {
            let (link, name) = (self.clone(), name.clone());
            owner.defer("remote owner", async move {
                link.owners.lock().remove(&name);
                // A far side that cannot be reached ends everything by itself.
                let _ = link.ask::<()>(Ask::Release { owner: name }).await;
                Ok(())
            })?;
        }
        Ok(name)
    }
}

/// The far side is trusted with nothing more: it cannot ask for anything here.
fn show_note(request: Request) -> Result<serde_json::Value, Error> {
    if request.method != NOTE {
        return Err(request.unknown());
    }
    let [line]: [String; 1] = request.parse()?;
    console::note(&format!("remote {}", text::excerpt(&line, MAX_NOTE_BYTES)));
    Ok(serde_json::Value::Null)
}
