//! The model seam. An [`Adapter`] turns a [`Request`] into a stream of [`Chunk`]s; the [`Llm`]
//! service picks the adapter, runs the `llm/stream` middleware, and lets nothing out that the
//! [`RequestCheck`] cannot rebuild from the log.

mod adapter;
mod budget;
pub mod code;
mod cost;
mod invariant;
mod price;
mod reply;
mod request;
mod retry;
mod service;
mod side;

pub use adapter::{Adapter, Chunk, ChunkStream, Finish, ModelInfo, Offer, SignIn};
pub use budget::{Budget, BudgetLifted, BudgetLimits};
pub use cost::{DelegatedCost, RequestCost, Spend, SpendingWanted, TokensUsed, Total};
pub use price::{Price, PriceWanted, Rates};
pub use reply::{Reply, parse_arguments};
pub use request::{CallConfig, Header, HeaderLogged, Request, RequestCheck, ToolSpec};
pub use retry::{Backoff, RetryMode, RetryPolicy, RetryScheduled};
pub use service::{Llm, LlmStream, UsableModel};
pub use side::SideRequest;
