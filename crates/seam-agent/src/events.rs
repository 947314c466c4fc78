//! The points in a turn at which plugins take part. All are dispatched in the agent's scope.

use std::convert::Infallible;
use std::sync::Arc;

use kernel::{CancellationToken, Emit, Event, Parallel, Serial, Waterfall};
use seam_llm::{CallConfig, Chunk, ModelInfo, ToolSpec};
use seam_session::{Failure, Message, TurnEndReason};

use crate::Agent;

/// An agent has been created, for a new session or a resumed one, and has not run yet.
/// A listener's error stops it from starting.
pub struct AgentStarted(pub Agent);

impl Event for AgentStarted {
    const NAME: &'static str = "agent/started";
    type Mode = Serial;
    type Out = Infallible;
}

/// A step is about to start. A listener may add to its input, or refuse it.
pub struct PreStep {
    /// Whose step.
    pub agent: Agent,
    /// The messages that the step will log and send.
    pub input: Vec<Message>,
    /// The turn's cancellation.
    pub cancel: CancellationToken,
}

/// The answer to [`PreStep`].
pub enum StepDecision {
    /// Start the step with this input.
    Proceed(Vec<Message>),
    /// End the turn, for this reason, without asking the model.
    Reject(TurnEndReason),
}

impl Event for PreStep {
    const NAME: &'static str = "agent/pre-step";
    type Mode = Waterfall;
    type Out = StepDecision;
}

/// A request is about to be logged. A listener may change its settings; it can change the
/// messages only through the log.
pub struct RequestSettings {
    /// Whose request.
    pub agent: Agent,
    /// The settings so far.
    pub config: CallConfig,
    /// The tools that it will offer.
    pub tools: Vec<Arc<ToolSpec>>,
    /// The turn's cancellation.
    pub cancel: CancellationToken,
}

impl Event for RequestSettings {
    const NAME: &'static str = "agent/request";
    type Mode = Waterfall;
    type Out = CallConfig;
}

/// A piece of a reply has arrived. It is not logged, and the attempt may yet fail.
pub struct ChunkArrived {
    /// Whose reply.
    pub agent: Agent,
    /// The piece.
    pub chunk: Chunk,
}

impl Event for ChunkArrived {
    const NAME: &'static str = "agent/chunk";
    type Mode = Emit;
    type Out = ();
}

/// A request has failed. A listener that can help does so, then asks for a retry.
pub struct RequestFailed {
    /// Whose request.
    pub agent: Agent,
    /// How it failed.
    pub failure: Failure,
    /// How many attempts of this step have failed, this one included.
    pub attempt: u32,
    /// The model that was asked.
    pub model: ModelInfo,
    /// For a side request, what it was for.
    pub purpose: Option<String>,
    /// The turn's cancellation.
    pub cancel: CancellationToken,
}

/// The answer to [`RequestFailed`].
pub enum Recovery {
    /// Build the request from the log again, and send it.
    Retry,
    /// End the turn with this failure.
    GiveUp(Failure),
}

impl Event for RequestFailed {
    const NAME: &'static str = "agent/request-error";
    type Mode = Waterfall;
    type Out = Recovery;
}

/// The model has nothing more to do. A listener keeps the turn going by steering the agent,
/// or answers with another reason for its end.
pub struct TurnStopping {
    /// Whose turn.
    pub agent: Agent,
    /// The turn's cancellation.
    pub cancel: CancellationToken,
}

impl Event for TurnStopping {
    const NAME: &'static str = "agent/turn-stopping";
    type Mode = Serial;
    type Out = TurnEndReason;
}

/// The loop has returned, for whatever reason, and the end of the turn is about to be logged.
/// A listener's error is only reported.
pub struct TurnEnding(pub Agent);

impl Event for TurnEnding {
    const NAME: &'static str = "agent/turn-ending";
    type Mode = Parallel;
    type Out = ();
}

/// The agent has been cancelled or interrupted, whether or not a turn was running.
pub struct Halted(pub Agent);

impl Event for Halted {
    const NAME: &'static str = "agent/halted";
    type Mode = Emit;
    type Out = ();
}

/// An idle agent is about to leave memory. A listener that has work coming for it answers.
pub struct WorkExpected(pub Agent);

impl Event for WorkExpected {
    const NAME: &'static str = "agent/work-expected";
    type Mode = kernel::Bail;
    type Out = ();
}
