//! The protocol as a service, for a plugin that runs many rows in one program.

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Ctx, Fault, Plugin, Service};
use seam_code::{Guests, SharedGuest};
use seam_process::Stdio;
use seam_session::Failure;
use serde_json::Value;

use crate::guest::{Guest, Origin, Services};

/// Provides the service.
pub struct SharedGuests(Services);

impl Plugin for SharedGuests {
    const NAME: &'static str = "guests";
    const PROVIDES: &'static [&'static str] = &[<dyn Guests>::KEY];
    type Config = ();
    type Needs = Services;

    async fn start(ctx: Ctx, services: Services, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Guests>(Arc::new(Self(services)))?;
        Ok(())
    }
}

#[async_trait]
impl Guests for SharedGuests {
    async fn admit(
        &self,
        ctx: Ctx,
        stdio: Stdio,
        config: Value,
    ) -> Result<Arc<dyn SharedGuest>, Fault> {
        Ok(Guest::admit(ctx, self.0.clone(), stdio, config, Origin::Shared).await?)
    }
}

#[async_trait]
impl SharedGuest for Guest {
    fn serve_row(&self, ctx: &Ctx) {
        self.rows.lock().insert(ctx.row().into(), ctx.clone());
    }

    fn withdraw(&self, row: Option<&str>) {
        let stays = |other: Option<&str>| row.is_some() && row != other;
        self.rows.lock().retain(|id, _| stays(Some(id)));
        self.registered.lock().retain(|_, (it, _)| stays(it.row.as_deref()));
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value, Failure> {
        self.send_all_events().await;
        self.peer.request(method, params).await.map_err(|error| self.failure(error))
    }

    fn is_busy(&self) -> bool {
        !self.occasions.lock().is_empty()
    }

    async fn ended(&self) -> String {
        self.gone.cancelled().await;
        self.epitaph.to_string()
    }
}
