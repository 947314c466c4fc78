//! What a user says and does to an open session.

use std::path::PathBuf;

use seam_agent::ModelSelected;
use seam_commands::{ChangeList, NextCommand};
use seam_session::{Attachment, CallStatus, Failure, MessageId, SessionId};

use crate::Feedback;

const MAX_PARTS: usize = 1000;
const MAX_IMAGES: usize = 20;

/// When a message reaches the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Delivery {
    /// In a turn of its own.
    #[default]
    Queue,
    /// In a turn of its own, before all that is queued.
    First,
    /// With the next request of the running turn, or in a new one.
    Steer,
}

/// One part of an [`Input`]. For a model that takes no images, an input with an image is refused.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Part {
    /// Words.
    Text(String),
    /// The content of an image file.
    Image(#[serde(with = "crate::bytes")] Vec<u8>),
    /// An image file.
    ImageFile(PathBuf),
    /// An image that has been stored.
    StoredImage(Attachment),
    /// An image file that the words name in passing. If it cannot be attached, the user is told,
    /// and the model gets the words alone.
    Mention(PathBuf),
}

/// What the user says.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Input {
    /// Its parts, in order.
    pub parts: Vec<Part>,
    /// When it reaches the model.
    pub delivery: Delivery,
    /// Whether a person has typed the first part, so that it may be a slash command.
    pub is_typed: bool,
    /// A command that has to succeed before the agent may stop.
    pub until: Option<String>,
}

impl Input {
    /// Refuses an input with no parts, too many, or too many images.
    pub fn check_size(&self) -> Result<(), Failure> {
        let images = self.parts.iter().filter(|part| !matches!(part, Part::Text(_))).count();
        let cause = match self.parts.len() {
            _ if images > MAX_IMAGES => format!("a message may have at most {MAX_IMAGES} images"),
            1..=MAX_PARTS => return Ok(()),
            _ => format!("a message must have 1 to {MAX_PARTS} blocks"),
        };
        Err(Failure::new("USAGE", cause))
    }

    /// A line that a person has typed.
    pub fn typed(line: &str) -> Self {
        Self { parts: vec![Part::Text(line.into())], is_typed: true, ..Self::default() }
    }
}

/// What has come of an [`Input`]. Every text is plain, and may come from files or the model.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Submitted {
    /// The agent has it, as this message.
    Sent(MessageId),
    /// A command has answered.
    Answered {
        /// What to show.
        text: String,
        /// The user may pick one to go on with.
        offers: Vec<NextCommand>,
        /// The changes that the text is about, for a host that can show them file by file.
        review: Option<ChangeList>,
    },
    /// A command has made another session, in which the user goes on.
    Switched {
        /// What has been done.
        text: String,
        /// The session.
        session: SessionId,
    },
}

/// How the user's own command has ended.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct ShellOutput {
    /// What it has printed, and how it has ended unless that was well.
    pub text: String,
    /// Whether it has succeeded.
    pub status: CallStatus,
}

/// A change to a session.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Change {
    /// Its model, its effort, or both.
    Model(ModelSelected),
    /// Its permission preset.
    Permission(String),
    /// Its tools and prompt.
    Preset(String),
    /// Its working directory, absolute or relative to the current one.
    Directory(String),
    /// Takes a message out of the queue.
    Requeue {
        /// Which.
        message: MessageId,

        /// How it is sent again; `None` drops it.
        delivery: Option<Delivery>,
    },
    /// Gives a queued message other words, and leaves it in its place.
    Reword(MessageId, String),
    /// Its title. For this and the rest, the session need not be open.
    Title(String),
    /// Adds the user's opinion to its log.
    Feedback(Feedback),
    /// It no longer needs the restrictions that the profile of this process lacks.
    AdoptProfile,
}

/// What to stop.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum Stop {
    /// A slash command or the user's own command.
    Command,
    /// Any such command, the turn and the subagents.
    Turn {
        /// Who or what has stopped it, for the log.
        cause: String,
        /// Whether queued messages stay, until new input wakes the agent.
        keeps_queue: bool,
    },
    /// A job.
    Job(String),
    /// A subagent.
    Subagent(SessionId),
}

impl Stop {
    /// Stops the turn, and discards what is queued.
    pub fn turn(cause: &str) -> Self {
        Self::Turn { cause: cause.into(), keeps_queue: false }
    }
}
