//! The HTTP formats in which providers serve models.

mod chat;
mod invariant;
mod messages;
mod responses;

pub use chat::ChatWire;
pub use messages::MessagesWire;
pub use responses::ResponsesWire;
