//! The tool seam. A plugin registers a [`Tool`]; the loop hands the model's calls to
//! [`ToolService::run`], which takes each through one pipeline:
//!
//! 1. Its arguments are repaired and checked against the tool's schema, and it is logged with its [`Declaration`].
//! 2. [`PreExecute`] listeners allow it, deny it or ask for approval.
//! 3. [Guards](Tools::guard) can tighten that answer, and never loosen it.
//! 4. The user's rules apply, and if need be a person is asked. With nobody to ask, it is denied.
//! 5. The log is flushed, and the tool runs inside [`Execute`], within its timeout.
//! 6. [`PostExecute`] listeners may rework the result, but cannot turn a failure into a success.
//! 7. The result is final: [`ResultReady`] is emitted and it is logged.

mod call;
mod events;
mod invariant;
mod nested;

mod schema;
mod service;
mod tool;

pub use call::{Call, Invocation, Output};
pub use events::*;
pub use nested::{NestedEnded, NestedStarted};
pub use schema::invalid_arguments;
pub use seam_session::{Body, CallStatus, Declaration, Impact, ToolKind};
pub use service::{Batch, BatchEnd, Filter, Guard, ToolService, Tools, ToolsMode};
pub use tool::{DynTool, Part, Tool};
