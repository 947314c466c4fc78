//! What comes of a line that the user has sent.

mod images;
mod pickers;

use kernel::{CancellationToken, Fault};
use seam_client::{Command, Delivery, Input, ShellOutput, Submitted};
use seam_session::{MessageId, SessionId};

use crate::Services;
use crate::dialog::{Form, Kind};
use crate::para::{PLAIN, Para};
use crate::transcript::{coloured, echo, is_diff};
use crate::user::User;

const KEYS: [[&str; 2]; 13] = [
    ["Enter", "Send; during a turn, steer it"],
    ["Tab", "Complete; during a turn, queue"],
    ["Esc", "Interrupt"],
    ["Ctrl-J", "New line; or Alt-Enter, or \\ and Enter"],
    ["Up, Down", "Earlier prompts"],
    ["Ctrl-G", "Edit the draft in $EDITOR"],
    ["Ctrl-O", "Unfold reasoning and output"],
    ["Ctrl-C", "Clear the draft, interrupt, or twice quit"],
    ["Ctrl-D", "Quit"],
    ["/", "Commands and skills"],
    ["@", "Files"],
    ["!", "Run a command, and show the model"],
    ["!!", "Run a command for yourself"],
];

/// What the conversation does next.
pub(crate) enum Next {
    Stay,
    Sent(MessageId),
    /// The user's own command has ended.
    Ran(ShellOutput),
    /// Goes on in another session, or in a new one.
    Open(Option<SessionId>),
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

/// The commands that only this host can carry out.
pub(crate) fn own_commands() -> Vec<Command> {
    vec![
        Command::new("keys", "", "List the keys"),
        Command::new("new", "", "Start a new session"),
        Command::new("quit", "", "Leave dsh"),
        Command::new("resume", "[ID]", "Go on in an earlier session"),
    ]
}

/// The user's own command, if `line` is one, and whether the model is to see it.
pub(crate) fn shell_command(line: &str) -> Option<(&str, bool)> {
    let rest = line.strip_prefix('!')?;
    let (script, is_shared) = rest.strip_prefix('!').map_or((rest, true), |rest| (rest, false));
    Some((script.trim(), is_shared)).filter(|(script, _)| !script.is_empty())
}

impl Request<'_> {
    pub(crate) async fn carry_out(self, mut line: String) -> Result<Next, Fault> {
        if let Some((script, is_shared)) = shell_command(&line) {
            return Ok(Next::Ran(self.host.client.run_shell(&self.id, script, is_shared).await?));
        }
        loop {
            match seam_commands::parse(&line).as_ref().map(|(name, rest)| (name.as_str(), *rest)) {
                Some(("quit" | "exit", "")) => return Ok(Next::Quit),
                Some(("new" | "clear", "")) => return Ok(Next::Open(None)),
                Some(("resume", "")) => return self.pick_session().await,
                Some(("resume", id)) => return Ok(Next::Open(Some(id.into()))),
                Some(("rewind", "")) => match self.pick_turn().await? {
                    Some(picked) => line = picked,
                    None => return Ok(Next::Stay),
                },
                Some(("keys", "")) => {
                    return Ok(self.show(
                        &line,
                        &console::table(&KEYS.map(|row| row.map(String::from).into())),
                    ));
                }
                _ => {}
            }
            let mut input = Input { delivery: self.delivery, ..Input::typed(&line) };
            input.parts.extend(images::named_in(&line, &self.host.launch)?);
            let (text, lines) = match self.host.client.submit(&self.id, input).await? {
                Submitted::Sent(id) => return Ok(Next::Sent(id)),
                Submitted::Answered { text, offers } => (text, offers),
                Submitted::Switched { text, session } => {
                    self.show(&line, &text);
                    return Ok(Next::Open(Some(session)));
                }
            };
            self.show(&line, &text);
            match self.pick(lines).await {
                Some(picked) => line = picked,
                None => return Ok(Next::Stay),
            }
        }
    }

    fn show(&self, line: &str, text: &str) -> Next {
        let paras: Vec<_> = if is_diff(text) {
            coloured(text).collect()
        } else {
            Para::lines(text, PLAIN).collect()
        };
        self.user
            .say(echo(line).into_iter().chain(paras.into_iter().map(|it| it.led_by("  ", PLAIN))));
        Next::Stay
    }

    async fn pick(&self, mut lines: Vec<String>) -> Option<String> {
        let kind = match lines.len() {
            0 => return None,
            1..=8 => Kind::One,
            _ => Kind::Search,
        };
        let menu = lines.iter().fold(Form::new(kind, "Go on with"), |menu, line| {
            let (command, note) = line.split_once("  # ").unwrap_or((line, ""));
            menu.with(command, note)
        });
        let picked = self.cancel.run_until_cancelled(self.user.choose(menu)).await??;
        lines.swap_remove(picked).split("  # ").next().map(Into::into)
    }
}
