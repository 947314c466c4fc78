//! Opens, lists, forks and mends sessions, on whatever store is provided.

mod invariant;
mod moving;
mod opening;
mod repair;
mod service;

use std::sync::Arc;

use dashmap::DashMap;
use kernel::{Ctx, Current, Fault, Late, Plugin, Registry, Service};
use seam_session::{
    ForeignSessions, Invariant, IsTerm, Progress, Session, SessionId, SessionLibrary, SessionStore,
    Sessions, StoreMayHaveChanged,
};

/// Opens sessions, and closes those that are left when it unloads.
pub struct SessionTable {
    pub(crate) ctx: Ctx,
    pub(crate) store: Current<dyn SessionStore>,
    pub(crate) library: Late<dyn SessionLibrary>,
    pub(crate) foreign: Late<dyn ForeignSessions>,
    invariants: Registry<Invariant>,
    terms: Registry<IsTerm>,
    /// Each with the store that it is written to.
    pub(crate) open: DashMap<SessionId, (Session, Arc<dyn SessionStore>)>,
}

impl Plugin for SessionTable {
    const NAME: &'static str = "session";
    const PROVIDES: &'static [&'static str] = &[<dyn Sessions>::KEY];
    type Config = ();
    type Needs = (Current<dyn SessionStore>, Late<dyn SessionLibrary>, Late<dyn ForeignSessions>);

    async fn start(ctx: Ctx, (store, library, foreign): Self::Needs, (): ()) -> Result<(), Fault> {
        let (invariants, open) = (Registry::new("invariant"), DashMap::new());
        let sessions = Arc::new(Self {
            ctx: ctx.clone(),
            store,
            library,
            foreign,
            invariants,
            terms: Registry::new("term"),
            open,
        });
        <dyn Sessions>::enforce::<Progress>(&*sessions, &ctx)?;
        ctx.provide::<dyn Sessions>(sessions.clone())?;
        let mover = sessions.clone();
        ctx.on_parallel(move |_: Arc<StoreMayHaveChanged>| {
            let sessions = mover.clone();
            async move { sessions.follow_store().await }
        })?;
        ctx.defer("close sessions", async move {
            let open: Vec<_> = sessions.open.iter().map(|entry| entry.0.clone()).collect();
            for session in open.iter().filter(|session| !session.is_closed()) {
                session.close().await.unwrap_or_else(|error| sessions.ctx.warn(error));
            }
            Ok(())
        })?;
        Ok(())
    }
}
