//! Tells the model what its changes have broken, and reminds it to check them.

mod edited;
mod exact;
mod grammars;
mod indentation;
mod invariant;
mod reminder;
mod servers;
mod syntax;

pub use grammars::{Flaw, Language};
pub use reminder::CheckReminder;
pub use servers::ServerCheck;
pub use syntax::SyntaxCheck;
