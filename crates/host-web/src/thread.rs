//! A stretch of a log as the items of a conversation. Each item has its entry's number as its
//! id, so sending one twice only draws it again.

mod call;
mod draw;

use std::sync::Arc;

use kernel::Fault;
use maud::Markup;
use seam_llm::RetryScheduled;
use seam_session::{
    AssistantMessage, CallResult, CallStarted, Entry, LogEvent, Recording, Seq, SessionId, StepEnd,
    StepStart, SurfaceOp, TurnEnd, TurnStart, UserMessage,
};

use crate::App;
use crate::request::Req;
use call::Call;
pub(crate) use draw::{draft, earlier, images, output, typed};

/// About how many entries a page starts with.
const WINDOW: usize = 200;
/// The kinds that are shown and never change.
const SETTLED: [&str; 5] =
    [UserMessage::TYPE, "llm/retry", "message/feedback", "session/end-seed", "workspace/rewind"];

#[derive(Default)]
pub(crate) struct Thread {
    /// Each with the entry that last changed it.
    items: Vec<(Seq, Item)>,
    turn_started: Option<u64>,
    files: Vec<String>,
    /// Where folding has to start, for what is still open to come out the same.
    pub(crate) anchor: Option<Seq>,
    /// The first entry that is not folded.
    pub(crate) next: Seq,
    /// A draft from before this entry has become a reply, or has failed.
    pub(crate) drafts_from: Seq,
}

enum Item {
    Settled(Arc<Entry>),
    Call(Box<Call>),
    End { entry: Arc<Entry>, took: Option<u64>, files: Vec<String> },
}

impl Thread {
    /// A thread that goes on from the entry `anchor`.
    pub(crate) fn from(anchor: Seq) -> Self {
        Self { anchor: Some(anchor), next: anchor, drafts_from: anchor, ..Self::default() }
    }

    pub(crate) fn of(log: &Recording) -> Self {
        let mut thread = Self::from(log.entries.first().map_or(0, |first| first.seq()));
        log.entries.iter().for_each(|entry| thread.apply(entry));
        thread
    }

    /// Names this place, for a stream to go on from.
    pub(crate) fn cursor(&self) -> String {
        format!("{}-{}", self.anchor.unwrap_or(0), self.next)
    }

    pub(crate) fn apply(&mut self, entry: &Arc<Entry>) {
        let (seq, is_new) = (entry.seq(), entry.surface_op() == Some(SurfaceOp::Append));
        self.next = seq + 1;
        if entry.is::<AssistantMessage>() || entry.is::<RetryScheduled>() || entry.is::<StepEnd>() {
            self.drafts_from = self.next;
        }
        let item = match entry.kind() {
            TurnStart::TYPE => {
                (self.anchor, self.turn_started) = (Some(seq), Some(entry.time()));
                None
            }
            TurnEnd::TYPE => {
                self.anchor = Some(self.next);
                let took = self.turn_started.take().map(|start| entry.time().saturating_sub(start));
                Some(Item::End {
                    entry: entry.clone(),
                    took,
                    files: std::mem::take(&mut self.files),
                })
            }
            "fs/changed" => {
                let path = data(entry)["path"].as_str().map(String::from);
                self.files.extend(path.filter(|path| !self.files.contains(path)));
                None
            }
            CallStarted::TYPE => Call::started(entry).map(|call| Item::Call(call.into())),
            CallResult::TYPE if !is_new => None,
            kind if call::FOLLOW_UPS.contains(&kind) => return self.follow_up(entry),
            AssistantMessage::TYPE if is_new => Some(Item::Settled(entry.clone())),
            kind => SETTLED.contains(&kind).then(|| Item::Settled(entry.clone())),
        };
        self.items.extend(item.map(|item| (seq, item)));
    }

    pub(crate) fn runs(&self, script: &str) -> bool {
        self.items.iter().any(|(_, item)| matches!(item, Item::Call(call) if call.runs(script)))
    }

    fn follow_up(&mut self, entry: &Entry) {
        let news = data(entry);
        for (changed, item) in self.items.iter_mut().rev() {
            if let Item::Call(call) = item
                && call.take_in(entry, &news)
            {
                *changed = entry.seq();
                return;
            }
        }
    }

    /// Draws the items that have changed since the entry `seen`, and forgets the finished ones.
    pub(crate) async fn draw(&mut self, req: &Req, id: &SessionId, seen: Seq) -> Vec<Markup> {
        let (mut drawn, is_held) =
            (Vec::new(), req.holder().await != crate::request::Holder::Nobody);
        for (_, item) in self.items.iter().filter(|(changed, _)| *changed >= seen) {
            drawn.extend(match item {
                Item::Settled(entry) => draw::settled(entry, id, req.lang),
                Item::Call(call) => Some(call.draw(&req.app.ctx, id, is_held, req.lang).await),
                Item::End { entry, took, files } => draw::end(entry, *took, files, id, req.lang),
            });
        }
        self.items.retain(|(_, item)| matches!(item, Item::Call(call) if call.is_open()));
        drawn
    }
}

fn data(entry: &Entry) -> serde_json::Value {
    serde_json::from_str(entry.data()).unwrap_or_default()
}

impl App {
    /// The last whole steps before the entry `end`. It does not open the session.
    pub(crate) async fn window(&self, id: &SessionId, end: Seq) -> Result<Recording, Fault> {
        let mut count = WINDOW;
        loop {
            let mut log = self.client.tail(id, end, count).await?;
            let is_start = |entry: &Arc<Entry>| entry.is::<TurnStart>() || entry.is::<StepStart>();
            match log.entries.iter().position(is_start) {
                _ if log.entries.len() < count => return Ok(log),
                Some(start) => {
                    log.entries.drain(..start);
                    return Ok(log);
                }
                None => count *= 4,
            }
        }
    }
}
