//! The pickers of `/resume`, `/rewind` and `/edit`.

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
            *prompt = typed;
        }
    }
}

impl Request<'_> {
    pub(super) async fn rewind(&self) -> Result<Next, Fault> {
        let Turns(turns) = self.host.client.read(&self.id, 0).await?.fold();
        if turns.len() < 2 {
            return self.send("/rewind".into()).await;
        }
        match self.pick_turn("Go back to before which prompt?", turns).await {
            Some((turn, _)) => self.send(format!("/rewind {turn}")).await,
            None => Ok(Next::Stay),
        }
    }

    pub(super) async fn edit(&self) -> Result<Next, Fault> {
        let Turns(mut turns) = self.host.client.read(&self.id, 0).await?.fold();
        turns.retain(|(_, prompt)| !prompt.is_empty());
        if turns.is_empty() {
            return Err("there is no earlier prompt to edit".into());
        }
        let Some((turn, prompt)) = self.pick_turn("Edit which prompt?", turns).await else {
            return Ok(Next::Stay);
        };
        Ok(match self.send(format!("/rewind {turn}")).await? {
            Next::Open(Some(session)) => Next::Edit(session, prompt),
            next => next,
        })
    }

    async fn pick_turn(&self, title: &str, turns: Vec<(u32, String)>) -> Option<(u32, String)> {
        let menu =
            turns.iter().rev().fold(Form::new(Kind::Search, title), |menu, (turn, prompt)| {
                menu.with(text::excerpt(prompt, PROMPT_BYTES), format!("turn {turn}"))
            });
        turns.into_iter().nth_back(self.choose(menu).await?)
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
        let picked = self.choose(menu).await;
        Ok(picked.map_or(Next::Stay, |at| Next::Open(Some(sessions.swap_remove(at).id))))
    }
}

pub(crate) fn age(unix_ms: u64) -> String {
    match (Timestamp::now().as_millisecond() as u64).saturating_sub(unix_ms) / 60_000 {
        0 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
