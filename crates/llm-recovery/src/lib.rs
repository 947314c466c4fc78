//! Keeps a session going when a provider refuses a request, or stays down.

mod fallback;
mod invariant;
mod masking;
mod refusals;

pub use fallback::ModelFallback;
pub use masking::Masking;
pub use refusals::Refusals;
