//! One use of a command, and what comes of it.

use kernel::{CancellationToken, Event, Fault, Serial};
use seam_agent::{Agent, Status};
use seam_session::{Failure, Message, SessionId, Source};

const MAX_LINE_BYTES: usize = 200;

/// The user has typed a command. The listener that owns its name answers.
#[non_exhaustive]
pub struct Call {
    /// To whom.
    pub agent: Agent,
    /// The name, in lower case and without the slash.
    pub name: String,
    /// The rest of the line.
    pub arguments: String,
    /// Fires when the user stops waiting.
    pub cancel: CancellationToken,
}

impl Event for Call {
    const NAME: &'static str = "commands/call";
    type Mode = Serial;
    type Out = Outcome;
}

/// What the host does next. Every text is plain, and may come from files or the model.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// Shows this to the user.
    Show(String),
    /// Shows `text`, and lets the user pick one of `lines` to run, or none.
    Offer {
        /// The state of things, or what is about to happen.
        text: String,
        /// What can be picked.
        lines: Vec<crate::NextCommand>,
    },
    /// Like [`Outcome::Offer`], about changes to files.
    Review {
        /// All of it, for a host that shows text alone.
        text: String,
        /// The same, file by file.
        review: crate::ChangeList,
        /// What can be picked.
        lines: Vec<crate::NextCommand>,
    },
    /// Sends this to the agent, as it does the user's own words.
    Prompt(Message),
    /// Shows `text`, closes the agent, and goes on in another session.
    Switch {
        /// What has been done.
        text: String,
        /// The session to resume.
        session: SessionId,
    },
}

impl Call {
    /// The arguments, split at white space.
    pub fn words(&self) -> Vec<&str> {
        self.arguments.split_whitespace().collect()
    }

    /// The error for arguments that do not fit `hint`.
    pub fn misuse(&self, hint: &str) -> Fault {
        Failure::new("USAGE", format!("type it as: /{} {hint}", self.name).trim_end()).into()
    }

    /// Fails while the agent is at work.
    pub fn require_idle(&self) -> Result<(), Failure> {
        let busy = || format!("/{} has to wait for the turn to end; stop that first", self.name);
        match *self.agent.status().borrow() {
            Status::Idle => Ok(()),
            Status::Running => Err(Failure::new("BUSY", busy())),
        }
    }

    /// `text` as the user's message. Its source keeps the typed line, for titles and hosts.
    pub fn prompt(&self, text: &str) -> Outcome {
        let line = text::excerpt(&format!("/{} {}", self.name, self.arguments), MAX_LINE_BYTES);
        Outcome::Prompt(Message::notice(Source::new("user").with("command", line), text))
    }
}
