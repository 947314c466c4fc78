//! The agent seam.
//!
//! An [`Agent`] is a session with a scope and an inbox. The [`Agents`] service gives each a
//! driver, which opens a turn when input is waiting, hands it to the [`AgentLoop`], and closes
//! it whatever happens. Features attach to the events in between; none is a branch of the loop.

mod agent;
mod agents;
mod answer;
mod bundles;
mod events;
mod inbox;
mod invariant;
mod model;
mod presets;

pub use agent::{Agent, Driver, Hold, Receipt, Status};
pub use agents::{AgentLoop, AgentService, Agents, Turn};
pub use answer::{AnswerAccepted, Goals, PlanModeSet, StructuredAnswers};
pub use bundles::{Bundle, BundlesWanted};
pub use events::*;
pub use inbox::{Inbox, InboxSpliced, Target};
pub use model::{ModelChoice, ModelSelected};
pub use presets::{PresetInfo, PresetSelected, Presets};
