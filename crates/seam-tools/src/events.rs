//! The points in the pipeline at which plugins take part. All are dispatched in the agent's scope.

use std::sync::Arc;

use kernel::{Emit, Event, Waterfall};

use crate::{Call, Invocation, Output};

/// Whether a call may run. Ordered from lenient to strict.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Admission {
    /// It may.
    Allow,
    /// If a person agrees; the text says why they are asked.
    Ask(String),
    /// It may not; the text tells the model why.
    Deny(String),
}

/// A guard's objection to a call. There is no way to say "allow".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Objection {
    /// As [`Admission::Ask`].
    Ask(String),
    /// The call asks for a wider sandbox. Unlike any other objection, a rule can answer this.
    Escalation(String),
    /// As [`Admission::Deny`].
    Deny(String),
}

/// A command is about to be logged. If it is only a way to call another tool, that tool's plugin
/// answers with its name and the arguments, and the call is judged and run as that.
pub struct CommandWritten(pub Arc<Call>);

impl Event for CommandWritten {
    const NAME: &'static str = "tools/command-written";
    type Mode = kernel::Bail;
    type Out = (String, serde_json::Value);
}

/// A valid call is about to be admitted. A listener's error denies it.
pub struct PreExecute(pub Arc<Call>);

impl Event for PreExecute {
    const NAME: &'static str = "tools/pre-execute";
    type Mode = Waterfall;
    type Out = Admission;
}

/// Wraps the tool's body.
pub struct Execute(pub Invocation);

impl Event for Execute {
    const NAME: &'static str = "tools/execute";
    type Mode = Waterfall;
    type Out = Output;
}

/// A call has run or was denied. A listener may replace its output, fail it, or add context.
pub struct PostExecute {
    /// The call.
    pub call: Arc<Call>,
    /// Its output so far.
    pub output: Output,
}

impl Event for PostExecute {
    const NAME: &'static str = "tools/post-execute";
    type Mode = Waterfall;
    type Out = Output;
}

/// A call's result is final.
pub struct ResultReady {
    /// Whose call.
    pub agent: seam_agent::Agent,
    /// The call as the model wrote it.
    pub call: seam_session::ToolCall,
    /// The result.
    pub output: Output,
}

impl Event for ResultReady {
    const NAME: &'static str = "tools/result";
    type Mode = Emit;
    type Out = ();
}
