//! Typed services, and how a plugin says which it needs.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use crate::{Ctx, Error, Fault};

/// Something that one plugin provides to others; usually a `dyn Trait`.
pub trait Service: Send + Sync + 'static {
    /// Its name in `isolate` and in errors. Unique among services.
    const KEY: &'static str;
}

/// A required service. The plugin waits for it, and restarts when its provider does.
pub struct Use<S: Service + ?Sized>(Arc<S>);

impl<S: Service + ?Sized> Clone for Use<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Service + ?Sized> Deref for Use<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.0
    }
}

/// An optional service, looked up at each use. It never delays or restarts the plugin.
pub struct Late<S: Service + ?Sized>(Ctx, PhantomData<fn(&S)>);

impl<S: Service + ?Sized> Late<S> {
    /// The service, if a provider is active now.
    pub fn get(&self) -> Option<Arc<S>> {
        let fiber = self.0.fiber();
        fiber.core.slots.visible(&fiber.slot(S::KEY))?.downcast_ref().cloned()
    }

    /// The service, once the plugins that are starting have had their chance to provide it. Rows
    /// start in no fixed order, so this is the one to use during `start`.
    pub async fn awaited(&self) -> Option<Arc<S>> {
        if let Some(service) = self.get() {
            return Some(service);
        }
        let mut wait = self.0.fiber().core.activity.wait();
        while !wait.is_in_vain() && self.get().is_none() {
            wait.changed().await;
        }
        self.get()
    }
}

impl<S: Service + ?Sized> Clone for Late<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

/// A service that must be in the tree, and that can be replaced without restarting the plugin.
/// It may not be there yet during `start`.
pub struct Current<S: Service + ?Sized>(Late<S>);

impl<S: Service + ?Sized> Current<S> {
    /// The service. If it is being replaced, this waits for the new one.
    pub async fn get(&self) -> Result<Arc<S>, Error> {
        if let Some(service) = self.0.get() {
            return Ok(service);
        }
        self.0.0.unchanging().await;
        self.0.get().ok_or(Error::Missing(S::KEY))
    }
}

impl<S: Service + ?Sized> Clone for Current<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// One service that a plugin asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Need {
    /// The service's key.
    pub key: &'static str,
    /// Whether the plugin cannot start without it.
    pub required: bool,
    /// Whether a tree without it is incomplete.
    pub expected: bool,
}

/// A plugin's needs: `()`, [`Use`], [`Late`], [`Current`], a tuple of them, or a struct from
/// [`needs!`](crate::needs).
pub trait Inject: sealed::Resolve + Send + 'static {
    /// The services asked for.
    fn needs() -> Vec<Need>;
}

mod sealed {
    use crate::{Ctx, Fault};

    /// Private, so that a plugin cannot reach a service that it has not declared.
    pub trait Resolve: Sized {
        fn resolve(ctx: &Ctx) -> Result<Self, Fault>;
    }
}

impl<S: Service + ?Sized> Inject for Use<S> {
    fn needs() -> Vec<Need> {
        vec![Need { key: S::KEY, required: true, expected: true }]
    }
}

impl<S: Service + ?Sized> sealed::Resolve for Use<S> {
    fn resolve(ctx: &Ctx) -> Result<Self, Fault> {
        let service = ctx.activation.bound(S::KEY).and_then(|value| value.downcast_ref().cloned());
        Ok(Self(service.ok_or_else(|| format!("two service types share the key `{}`", S::KEY))?))
    }
}

impl<S: Service + ?Sized> Inject for Late<S> {
    fn needs() -> Vec<Need> {
        vec![Need { key: S::KEY, required: false, expected: false }]
    }
}

impl<S: Service + ?Sized> sealed::Resolve for Late<S> {
    fn resolve(ctx: &Ctx) -> Result<Self, Fault> {
        Ok(Self(ctx.clone(), PhantomData))
    }
}

impl<S: Service + ?Sized> Inject for Current<S> {
    fn needs() -> Vec<Need> {
        vec![Need { key: S::KEY, required: false, expected: true }]
    }
}

impl<S: Service + ?Sized> sealed::Resolve for Current<S> {
    fn resolve(ctx: &Ctx) -> Result<Self, Fault> {
        Late::resolve(ctx).map(Self)
    }
}

impl Inject for () {
    fn needs() -> Vec<Need> {
        Vec::new()
    }
}

impl sealed::Resolve for () {
    fn resolve(_: &Ctx) -> Result<Self, Fault> {
        Ok(())
    }
}

/// The plugin's own context, so that a struct of needs can hold it.
impl Inject for Ctx {
    fn needs() -> Vec<Need> {
        Vec::new()
    }
}

impl sealed::Resolve for Ctx {
    fn resolve(ctx: &Ctx) -> Result<Self, Fault> {
        Ok(ctx.clone())
    }
}

/// A struct of needs. [`needs!`](crate::needs) implements it.
pub trait NeedSet: Send + 'static {
    /// Its fields, as nested pairs.
    type Fields: Inject;

    /// Names them.
    fn from_fields(fields: Self::Fields) -> Self;
}

impl<T: NeedSet> Inject for T {
    fn needs() -> Vec<Need> {
        T::Fields::needs()
    }
}

impl<T: NeedSet> sealed::Resolve for T {
    fn resolve(ctx: &Ctx) -> Result<Self, Fault> {
        T::Fields::resolve(ctx).map(T::from_fields)
    }
}

/// Defines a struct that can be a plugin's `Needs`, so that each need is stated once. Each field
/// is a [`Use`], a [`Late`], a [`Current`] or the [`Ctx`].
#[macro_export]
macro_rules! needs {
    (@pairs) => { () };
    (@pairs $first:tt $($rest:tt)*) => { ($first, $crate::needs!(@pairs $($rest)*)) };
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $need:ty),* $(,)?
    }) => {
        $(#[$meta])*
        $vis struct $name {
            $($(#[$field_meta])* $field_vis $field: $need),*
        }

        impl $crate::NeedSet for $name {
            type Fields = $crate::needs!(@pairs $($need)*);

            fn from_fields($crate::needs!(@pairs $($field)*): Self::Fields) -> Self {
                Self { $($field),* }
            }
        }
    };
}

macro_rules! inject_tuples {
    ($last:ident) => {};
    ($head:ident $($tail:ident)+) => {
        impl<$head: Inject, $($tail: Inject),+> Inject for ($head, $($tail),+) {
            fn needs() -> Vec<Need> {
                [$head::needs(), $($tail::needs()),+].concat()
            }
        }

        impl<$head: Inject, $($tail: Inject),+> sealed::Resolve for ($head, $($tail),+) {
            fn resolve(ctx: &Ctx) -> Result<Self, Fault> {
                Ok(($head::resolve(ctx)?, $($tail::resolve(ctx)?),+))
            }
        }

        inject_tuples!($($tail)+);
    };
}

inject_tuples!(A B C D E F G H);
