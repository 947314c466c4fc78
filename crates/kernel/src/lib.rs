//! The plugin kernel. It knows nothing of agents, models or files.
//!
//! A [`Plugin`] is mounted as a *fiber*. The fiber starts once the services that the plugin
//! [needs](Inject) are there, and restarts when one is replaced. All that a plugin does through
//! its [`Ctx`] is an *effect*: a change paired with its undo. Unloading a fiber undoes them, so
//! a plugin has no `stop` function to get wrong.
//!
//! Plugins meet in three ways: a [`Service`] has one provider and many users, an [`Event`] has
//! many listeners, and a [`Registry`] lets a service collect contributions, such as tools.

mod activation;
mod activity;
mod ctx;
mod effect;
mod error;
mod event;
mod fiber;
mod invariant;
mod plugin;
mod registry;
mod root;
mod scope;
mod service;
mod slots;
mod steady;

pub use activation::Lease;
pub use ctx::Ctx;
pub use effect::{Effect, EffectGuard};
pub use error::{Error, Fault, Report, contain};
pub use event::{Bail, Emit, Event, Next, Parallel, Serial, Waterfall};
pub use fiber::{FiberHandle, State};
pub use plugin::{Blueprint, Plugin};
pub use registry::{Band, Registered, Registry};
pub use root::{Dump, FiberDump, Kernel, Options};
pub use scope::Scope;
pub use service::{Current, Inject, Late, Need, NeedSet, Service, Use};
pub use steady::{Change, Generation};
pub use tokio_util::sync::CancellationToken;
