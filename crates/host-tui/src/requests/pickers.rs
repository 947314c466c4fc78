//! The pickers of `/resume` and `/rewind`.

use jiff::Timestamp;
use kernel::Fault;
use seam_session::{Entry, Projection, TurnStart, UserMessage};

use super::{Next, Request};
use crate::dialog::{Form, Kind};
use crate::transcript::typed;

const PROMPT_BYTES: usize = 200;

/// Each turn's number, and the prompt that began it.
#[derive(Default)]
struct Turns(Vec<(u32, String)>);

impl Projection for Turns {
    fn apply(&mut self, entry: &Entry) {
        if let Some(TurnStart { turn }) = entry.read() {
            self.0.push((turn, String::new()));
        } else if let Some((_, prompt)) = self.0.last_mut().filter(|(_, prompt)| prompt.is_empty())
            && let Some(typed) = entry.read().and_then(|UserMessage(it)| typed(&it))
        {
            *prompt = text::excerpt(&typed, PROMPT_BYTES);
        }
    }
}

impl Request<'_> {
    /// The command that rewinds to the turn of the user's choice.
    pub(super) async fn pick_turn(&self) -> Result<Option<String>, Fault> {
        let Turns(turns) = self.host.client.read(&self.id, 0).await?.fold();
        if turns.len() < 2 {
            return Ok(Some("/rewind".into()));
        }
        let menu = Form::new(Kind::Search, "Go back to before which prompt?");
        let menu = turns
            .iter()
            .rev()
            .fold(menu, |menu, (turn, prompt)| menu.with(prompt, format!("turn {turn}")));
        let picked = self.cancel.run_until_cancelled(self.user.choose(menu)).await.flatten();
        Ok(picked
            .and_then(|at| turns.iter().rev().nth(at))
            .map(|(turn, _)| format!("/rewind {turn}")))
    }

    pub(super) async fn pick_session(&self) -> Result<Next, Fault> {
        let workspace = self.host.client.state(Some(&self.id)).await?.workspace;
        let mut sessions = self.host.client.list().await?;
        sessions.retain(|it| it.workspace == workspace && !it.delegated && it.id != self.id);
        if sessions.is_empty() {
            return Err(
                "this folder has no other session; `dsh sessions list` shows them all".into()
            );
        }
        let menu =
            sessions.iter().fold(Form::new(Kind::Search, "Resume which session?"), |menu, it| {
                let title = if it.title.is_empty() { it.id.as_str() } else { &it.title };
                menu.with(title, age(it.updated_at))
            });
        let picked = self.cancel.run_until_cancelled(self.user.choose(menu)).await.flatten();
        Ok(picked.map_or(Next::Stay, |at| Next::Open(Some(sessions.swap_remove(at).id))))
    }
}

fn age(unix_ms: u64) -> String {
    match (Timestamp::now().as_millisecond() as u64).saturating_sub(unix_ms) / 60_000 {
        0 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
