//! The HTTP formats in which providers serve models.

mod chat;
mod gemini;
mod invariant;
mod messages;
mod ollama;
mod responses;
mod shared;

pub use chat::ChatWire;
pub use gemini::GeminiWire;
pub use messages::MessagesWire;
pub use ollama::OllamaWire;
pub use responses::ResponsesWire;
