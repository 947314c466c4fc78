//! Finds the user's Node, and installs packages with the user's npm. No install script ever runs.

mod imports;
mod invariant;
mod npm;
mod runtime;

pub use imports::needs_node;
pub use npm::{download, install_dependencies};
pub use runtime::{node, runtime};
