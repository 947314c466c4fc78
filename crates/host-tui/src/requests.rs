//! What comes of a line that the user has sent.

mod help;
mod images;
mod offers;
mod pickers;
mod work;

use kernel::{CancellationToken, Fault};
use seam_client::{Delivery, Input, ShellOutput, Submitted};
use seam_session::{AssistantMessage, MessageId, Seq, SessionId};

pub(crate) use help::commands;
pub(crate) use pickers::age;
pub(crate) use work::would_end;

use crate::Services;
use crate::dialog::Form;
use crate::para::{PLAIN, Para};
use crate::transcript::echo;
use crate::user::{Signal, User};

/// How far back `/copy` looks for a reply.
const COPY_ENTRIES: usize = 400;

/// What the conversation does next.
pub(crate) enum Next {
    Stay,
    Sent(MessageId),
    /// The user's own command has ended.
    Ran(ShellOutput),
    /// Puts this in the composer.
    Draft(String),
    /// Goes on in another session, or in a new one.
    Open(Option<SessionId>),
    /// Goes on in another session, with this in the composer.
    Edit(SessionId, String),
    /// Leaves the session running.
    Detach,
    Quit,
}

/// One line's handling. To stop it, fire `cancel`, stop the session's command, and wait.
pub(crate) struct Request<'a> {
    pub(crate) host: &'a Services,
    pub(crate) user: User,
    pub(crate) id: SessionId,
    pub(crate) delivery: Delivery,
    pub(crate) cancel: CancellationToken,
}

/// The user's own command, if `line` is one, and whether the model is to see it.
pub(crate) fn shell_command(line: &str) -> Option<(&str, bool)> {
    let rest = line.strip_prefix('!')?;
    let (script, is_shared) = rest.strip_prefix('!').map_or((rest, true), |rest| (rest, false));
    Some((script.trim(), is_shared)).filter(|(script, _)| !script.is_empty())
}

impl Request<'_> {
    pub(crate) async fn carry_out(self, line: String) -> Result<Next, Fault> {
        if let Some((script, is_shared)) = shell_command(&line) {
            return Ok(Next::Ran(self.host.client.run_shell(&self.id, script, is_shared).await?));
        }
        match seam_commands::parse(&line).as_ref().map(|(name, rest)| (name.as_str(), *rest)) {
            Some(("quit" | "exit", "")) => self.leave(Next::Quit).await,
            Some(("detach", "")) => Ok(Next::Detach),
            Some(("new" | "clear", "")) => self.leave(Next::Open(None)).await,
            Some(("resume", "")) => self.leave(self.pick_session().await?).await,
            Some(("resume", id)) => self.leave(Next::Open(Some(id.into()))).await,
            Some(("rewind", "")) => self.rewind().await,
            Some(("edit", "")) => self.edit().await,
            Some(("jobs", "")) => self.pick_work().await,
            Some(("copy", "")) => self.copy(&line).await,
            Some(("keys", "")) => Ok(self.show(&line, help::keys())),
            Some(("help", "")) => {
                Ok(self.show(&line, help::table(commands(self.host, &self.id).await?)))
            }
            _ => self.send(line).await,
        }
    }

    /// Gives the session `line`, and each line that the user then picks.
    async fn send(&self, mut line: String) -> Result<Next, Fault> {
        let (mut then, mut may_leave) = (None, false);
        loop {
            let mut input = Input { delivery: self.delivery, ..Input::typed(&line) };
            input.parts.extend(images::named_in(&line, &self.host.launch)?);
            let picked = match self.host.client.submit(&self.id, input).await? {
                Submitted::Sent(id) => return Ok(Next::Sent(id)),
                Submitted::Answered { offers, review: Some(review), .. } => {
                    self.review(&line, review, offers).await
                }
                Submitted::Answered { text, offers, review: None } => {
                    self.show(&line, Para::lines(&text, PLAIN));
                    self.pick(offers).await
                }
                Submitted::Switched { text, session } => {
                    self.show(&line, Para::lines(&text, PLAIN));
                    let next = Next::Open(Some(session));
                    return if may_leave { Ok(next) } else { self.leave(next).await };
                }
            };
            // The question comes before the command has changed anything.
            may_leave = picked.as_ref().is_some_and(|offer| offer.leaves);
            if may_leave && matches!(self.leave(Next::Open(None)).await?, Next::Stay) {
                self.user.say([Para::new("  Nothing has been changed.", PLAIN)]);
                return Ok(Next::Stay);
            }
            (line, then) = match (picked, then) {
                (Some(offer), _) => (offer.line, offer.then),
                (None, Some(then)) => (then, None),
                (None, None) => return Ok(Next::Stay),
            };
        }
    }

    async fn copy(&self, line: &str) -> Result<Next, Fault> {
        let log = self.host.client.tail(&self.id, Seq::MAX, COPY_ENTRIES).await?;
        let mut replies = log.events().map(|reply: AssistantMessage| reply.message.text());
        let last =
            replies.rfind(|text| !text.trim().is_empty()).ok_or("there is no reply to copy yet")?;
        self.user.send(Signal::Copy(last));
        Ok(self.show(
            line,
            [Para::new("The terminal is asked to put the last reply on the clipboard.", PLAIN)],
        ))
    }

    fn show(&self, line: &str, paras: impl IntoIterator<Item = Para>) -> Next {
        self.user
            .say(echo(line).into_iter().chain(paras.into_iter().map(|it| it.led_by("  ", PLAIN))));
        Next::Stay
    }

    async fn choose(&self, menu: Form) -> Option<usize> {
        self.cancel.run_until_cancelled(self.user.choose(menu)).await?
    }
}
