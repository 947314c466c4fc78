//! What a bash command would do, as [`Part`]s that can be judged one by one. Where the text does
//! not tell, a part says so: nothing that bash would run is passed over.

mod invariant;
mod looking;
mod pattern;
mod script;
mod word;
mod wrapper;

pub use looking::only_looks;
pub use pattern::{Fit, Pattern};
pub use word::Command;

/// A longer script is not parsed.
pub const MAX_SCRIPT_BYTES: usize = 64 * 1024;

/// One thing that a script does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// It runs a program or sets a variable.
    Run(Command),
    /// It runs a program such as `timeout`, which only runs other parts.
    Wrap(Command),
    /// It redirects from a file; `None` if the text does not tell which.
    Read(Option<String>),
    /// It redirects to a file; `None` if the text does not tell which.
    Write(Option<String>),
}

/// The parts of `script`, with those in substitutions and behind wrappers. What cannot be parsed
/// is a command, a read and a write that could be anything.
pub fn parts(script: &str) -> Vec<Part> {
    let mut parts = parts_as_written(script);
    script::forget_moved_paths(&mut parts);
    parts
}

/// The same, but a redirect keeps its relative path after a `cd`. It is for reports, not for policy.
pub fn parts_as_written(script: &str) -> Vec<Part> {
    script::Reader::read(script)
}
