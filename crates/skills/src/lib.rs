//! What users teach the agent in Markdown: skills, which the model loads when it needs them, and
//! commands, which the user types. What they run passes the session's policy, so a project's need no trust.

mod arguments;
mod catalog;
mod commands;
mod folders;
mod in_use;
mod inline;
mod invariant;
mod skill;
mod skills;

pub use commands::CommandFiles;
pub use skills::{Config, Skills};
