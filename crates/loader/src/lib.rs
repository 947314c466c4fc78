//! From YAML patches to running plugins, in four steps that each either succeed whole or
//! change nothing:
//!
//! 1. [`Layer::parse`] reads one patch file.
//! 2. [`compose`] folds layers into a [`Tree`] of rows. It is pure.
//! 3. [`Tree::plan`] resolves computed values, validates each config against the [`Catalog`],
//!    and checks that every needed service has one provider.
//! 4. [`Plan::mount`] starts the rows on a kernel, and [`Mounted::reload`] moves them to a later plan.

mod catalog;
mod compose;
mod computed;
mod dump;
mod files;
mod invariant;
mod js;
mod layer;
mod managed;
mod mount;
mod own_paths;
mod plan;
mod service;
mod source;
mod unique_ids;
mod wiring;

pub use catalog::{Catalog, CatalogEntry, Dialect, Parts, Preference};
pub use compose::{Tree, compose};
pub use files::Module;
pub use layer::Layer;
pub use mount::Mounted;
pub use plan::{Plan, PlannedRow};
pub use service::Loader;
pub use source::{MAX_PATCH_BYTES, Problem, Problems};
