//! Events and the five ways to dispatch them.
//!
//! A dispatch works on the listeners as they were when it began, less those whose fiber has
//! since begun to unload. A listener's panic counts as its error.

use std::any::Any;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};

use crate::error::contain_sync;
use crate::{Ctx, Effect, Error, Fault, Lease, Registered};

/// Something that plugins can listen for. Its `Mode` fixes how it is dispatched.
pub trait Event: Send + Sync + 'static {
    /// Its name in dumps and errors.
    const NAME: &'static str;
    /// [`Emit`], [`Parallel`], [`Serial`], [`Bail`] or [`Waterfall`].
    type Mode;
    /// What a dispatch yields; `()` for `Emit` and `Parallel`.
    type Out: Send + 'static;
}

/// Every listener is told, in order. See [`Ctx::on`] and [`Ctx::emit`].
pub enum Emit {}
/// Every listener runs at once. See [`Ctx::on_parallel`] and [`Ctx::parallel`].
pub enum Parallel {}
/// Listeners are awaited in order until one answers. See [`Ctx::on_serial`] and [`Ctx::serial`].
pub enum Serial {}
/// Listeners are called in order until one answers. See [`Ctx::on_bail`] and [`Ctx::bail`].
pub enum Bail {}
/// Listeners wrap the built-in behaviour. See [`Ctx::around`] and [`Ctx::waterfall`].
pub enum Waterfall {}

pub(crate) type Listener = Box<dyn Any + Send + Sync>;
type Outcome<'a, T> = BoxFuture<'a, Result<T, Fault>>;
type SyncFn<E, T> = Box<dyn Fn(&E) -> Result<T, Fault> + Send + Sync>;
type AsyncFn<E, T> = Box<dyn Fn(Arc<E>) -> Outcome<'static, T> + Send + Sync>;
type AroundFn<E> = Box<dyn Fn(E, Next<E>) -> Outcome<'static, <E as Event>::Out> + Send + Sync>;

fn admit<F: 'static>(listener: &Registered<Listener>) -> Option<(&F, Lease)> {
    Some((listener.downcast_ref()?, listener.lease()?))
}

/// The rest of a waterfall. Not running it vetoes all that is inside; a clone runs it again.
pub struct Next<E: Event> {
    listeners: Arc<[Arc<Registered<Listener>>]>,
    position: usize,
    innermost: Arc<dyn Fn(E) -> Outcome<'static, E::Out> + Send + Sync>,
}

impl<E: Event> Clone for Next<E> {
    fn clone(&self) -> Self {
        let (listeners, innermost) = (self.listeners.clone(), self.innermost.clone());
        Self { listeners, position: self.position, innermost }
    }
}

impl<E: Event> Next<E> {
    /// Passes `event` inward.
    pub async fn run(mut self, event: E) -> Result<E::Out, Fault> {
        while let Some(listener) = self.listeners.get(self.position).cloned() {
            self.position += 1;
            if let Some((around, lease)) = admit::<AroundFn<E>>(&listener) {
                return lease.run(async { around(event, self).await }).await;
            }
        }
        (self.innermost)(event).await
    }
}

impl Ctx {
    fn listen<E: Event>(&self, listener: impl Any + Send + Sync) -> Result<Effect, Error> {
        self.fiber().core.listeners::<E>().push(self, Box::new(listener))
    }

    fn listeners<E: Event>(&self) -> Vec<Arc<Registered<Listener>>> {
        self.fiber().core.listeners::<E>().visible(self)
    }

    /// The rows that a dispatch of `E` from here would reach.
    pub fn listening_rows<E: Event>(&self) -> Vec<String> {
        self.listeners::<E>().iter().map(|listener| listener.row().into()).collect()
    }

    /// Listens for an [`Emit`] event.
    pub fn on<E: Event<Mode = Emit>>(
        &self,
        listener: impl Fn(&E) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Result<Effect, Error> {
        self.listen::<E>(Box::new(listener) as SyncFn<E, ()>)
    }

    /// Tells every listener. One that fails is reported, and the rest still run.
    pub fn emit<E: Event<Mode = Emit>>(&self, event: &E) {
        for listener in self.listeners::<E>() {
            if let Some((tell, _lease)) = admit::<SyncFn<E, ()>>(&listener)
                && let Err(fault) = contain_sync(|| tell(event)).unwrap_or_else(|e| Err(e.into()))
            {
                listener.owner.report(E::NAME, fault);
            }
        }
    }

    /// Listens for a [`Bail`] event. `None` leaves the answer to later listeners.
    pub fn on_bail<E: Event<Mode = Bail>>(
        &self,
        listener: impl Fn(&E) -> Result<Option<E::Out>, Fault> + Send + Sync + 'static,
    ) -> Result<Effect, Error> {
        self.listen::<E>(Box::new(listener) as SyncFn<E, Option<E::Out>>)
    }

    /// Returns the first answer, or the first error.
    pub fn bail<E: Event<Mode = Bail>>(&self, event: &E) -> Result<Option<E::Out>, Fault> {
        for listener in self.listeners::<E>() {
            if let Some((ask, _lease)) = admit::<SyncFn<E, Option<E::Out>>>(&listener)
                && let Some(answer) = contain_sync(|| ask(event))??
            {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// Listens for a [`Parallel`] event.
    pub fn on_parallel<E: Event<Mode = Parallel>, F>(
        &self,
        listener: impl Fn(Arc<E>) -> F + Send + Sync + 'static,
    ) -> Result<Effect, Error>
    where
        F: Future<Output = Result<(), Fault>> + Send + 'static,
    {
        self.listen::<E>(Box::new(move |event| listener(event).boxed()) as AsyncFn<E, ()>)
    }

    /// Runs every listener at once and waits for all. Returns all their errors.
    pub async fn parallel<E: Event<Mode = Parallel>>(&self, event: E) -> Result<(), Vec<Fault>> {
        let (event, listeners) = (&Arc::new(event), self.listeners::<E>());
        let mut runs = Vec::new();
        for (run, lease) in listeners.iter().filter_map(|one| admit::<AsyncFn<E, ()>>(one)) {
            runs.push(async move { lease.run(async { run(event.clone()).await }).await });
        }
        let faults: Vec<_> = join_all(runs).await.into_iter().filter_map(Result::err).collect();
        if faults.is_empty() { Ok(()) } else { Err(faults) }
    }

    /// Listens for a [`Serial`] event. `None` leaves the answer to later listeners.
    pub fn on_serial<E: Event<Mode = Serial>, F>(
        &self,
        listener: impl Fn(Arc<E>) -> F + Send + Sync + 'static,
    ) -> Result<Effect, Error>
    where
        F: Future<Output = Result<Option<E::Out>, Fault>> + Send + 'static,
    {
        let listener: AsyncFn<E, Option<E::Out>> = Box::new(move |event| listener(event).boxed());
        self.listen::<E>(listener)
    }

    /// Returns the first answer, or the first error.
    pub async fn serial<E: Event<Mode = Serial>>(&self, event: E) -> Result<Option<E::Out>, Fault> {
        let event = Arc::new(event);
        for listener in self.listeners::<E>() {
            if let Some((ask, lease)) = admit::<AsyncFn<E, Option<E::Out>>>(&listener)
                && let Some(answer) = lease.run(async { ask(event.clone()).await }).await?
            {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// Wraps a [`Waterfall`] event: `listener` may change it, answer it, or pass it to `Next`.
    pub fn around<E: Event<Mode = Waterfall>, F>(
        &self,
        listener: impl Fn(E, Next<E>) -> F + Send + Sync + 'static,
    ) -> Result<Effect, Error>
    where
        F: Future<Output = Result<E::Out, Fault>> + Send + 'static,
    {
        self.listen::<E>(Box::new(move |event, next| listener(event, next).boxed()) as AroundFn<E>)
    }

    /// Runs `event` through the listeners, the first outermost, with `innermost` at the centre.
    pub async fn waterfall<E: Event<Mode = Waterfall>, F>(
        &self,
        event: E,
        innermost: impl Fn(E) -> F + Send + Sync + 'static,
    ) -> Result<E::Out, Fault>
    where
        F: Future<Output = Result<E::Out, Fault>> + Send + 'static,
    {
        let innermost = Arc::new(move |event| innermost(event).boxed());
        Next { listeners: self.listeners::<E>().into(), position: 0, innermost }.run(event).await
    }
}
