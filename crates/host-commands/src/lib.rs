//! The commands of dsh that are each one small host.

mod auth;
mod context;
mod doctor;
mod invariant;
mod models;
mod promote;
mod usage;

pub use auth::AuthCommand;
pub use context::{ContextCommand, ContextInSession};
pub use doctor::Doctor;
pub use models::ModelsCommand;
pub use promote::Promoter;
pub use usage::UsageCommand;
