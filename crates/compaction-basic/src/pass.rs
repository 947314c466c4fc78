//! One attempt to make room, from the gentlest means to the harshest.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kernel::CancellationToken;
use seam_agent::Agent;
use seam_context::{Occupancy, Weigh, abridge_message};
use seam_llm::{CallConfig, ToolSpec};
use seam_session::{Block, CallResult, Failure, Message, Placement, Role, UserMessage};

use crate::Compactor;
use crate::events::{End, Prune, Shadowed, Start, Summary};
use crate::invariant::MasksWholeExchanges;
use crate::layout::{Item, Layout};
use crate::summary::{Written, is_about_the_summary};
use crate::window::Window;

pub(crate) struct Pass<'a> {
    pub(crate) compactor: &'a Compactor,
    pub(crate) agent: &'a Agent,
    pub(crate) model: &'a CallConfig,
    pub(crate) tools: &'a [Arc<ToolSpec>],
    pub(crate) cancel: &'a CancellationToken,
    pub(crate) window: Window,
}

/// After a pass that left the input above the threshold, the size at which to try again.
#[derive(Default)]
struct Postponed(AtomicU64);

impl Pass<'_> {
    pub(crate) fn occupancy(&self) -> Occupancy {
        Occupancy::of(self.agent.session(), self.tools)
    }

    fn layout(&self) -> Layout {
        Layout::of(self.agent.session(), self.occupancy())
    }

    /// Whether the provider would refuse the request, or leave no room for a reply.
    fn overflows(&self) -> bool {
        self.occupancy().tokens + self.window.usable / 20 > self.window.usable
    }

    pub(crate) async fn make_room(&self) -> Result<(), Failure> {
        let Postponed(until) = &*self.agent.session().local();
        let is_due = || {
            self.occupancy().tokens > self.window.threshold.max(until.load(Ordering::Relaxed))
                || self.overflows()
        };
        if !is_due() || self.layout().irreducible() > self.window.usable {
            return Ok(());
        }
        self.clip_unseen_results()?;
        if is_due() && !self.prune_if_enough()? {
            match self.summarise(self.overflows()).await {
                Err(failure) if is_about_the_summary(&failure) => {
                    self.agent.ctx().warn(format!("the history was not compacted: {failure}"));
                }
                outcome => drop(outcome?),
            }
        }
        let tokens = self.occupancy().tokens;
        let next_try =
            if tokens > self.window.threshold { tokens + self.window.usable / 10 } else { 0 };
        until.store(next_try, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) async fn on_request(mut self) -> Result<bool, Failure> {
        self.window.retained = self.window.retained.min(self.occupancy().tokens / 8);
        self.summarise(false).await
    }

    /// Results that would take much of the window by themselves are cut before they are first
    /// sent, which costs no cache.
    fn clip_unseen_results(&self) -> Result<(), Failure> {
        let layout = self.layout();
        let mut results = results(&layout, layout.unseen());
        results.sort_by_key(|(_, result)| result.weight());
        let mut bytes = layout.occupancy.bytes_in(layout.room(&self.window) / 3);
        for (index, item) in results.iter().enumerate() {
            let share = bytes / (results.len() - index);
            let clipped = abridge_message(&item.1, share / 4 * 3, share / 4);
            bytes -= item.1.text().len().min(share);
            if clipped.weight() < item.1.weight() && item.1.weight() > share as u64 / 3 {
                self.replace_result(&layout, item, clipped)?;
            }
        }
        Ok(())
    }

    /// Pruning breaks the cache as a summary does, so it must gain enough to last a while. If it
    /// would not, nothing is pruned: the summary is then made from all, and from the cache.
    fn prune_if_enough(&self) -> Result<bool, Failure> {
        let Some(pruner) = self.compactor.pruner.get() else { return Ok(false) };
        let layout = self.layout();
        let old = results(&layout, 0..layout.recent(&self.window).min(layout.unseen().start));
        let is_prunable =
            |item: &&Item| !item.1.source.details.contains_key(seam_session::Source::STANDING);
        let pruned: Vec<_> = old
            .into_iter()
            .filter(is_prunable)
            .filter_map(|item| Some((item, pruner.prune(&item.1)?)))
            .collect();
        let count = |message: &Message| layout.occupancy.count(message);
        let gain: u64 = pruned
            .iter()
            .map(|((_, whole), short)| count(whole).saturating_sub(count(short)))
            .sum();
        let is_enough =
            layout.occupancy.tokens.saturating_sub(gain) <= self.window.threshold / 3 * 2;
        for (item, short) in pruned.into_iter().filter(|_| is_enough) {
            self.replace_result(&layout, item, short)?;
        }
        Ok(is_enough)
    }

    fn replace_result(
        &self,
        layout: &Layout,
        item: &Item,
        mut message: Message,
    ) -> Result<(), Failure> {
        let (session, (seq, whole)) = (self.agent.session(), item);
        let Some(shadowed) = Shadowed::of(std::slice::from_ref(item)) else { return Ok(()) };
        session
            .append(&Prune { shadowed, shadowed_token_count: layout.occupancy.count(&**whole) })?;
        message.source = message.source.with("row", &*self.compactor.row);
        let result = CallResult::plain(session.step(), message);
        session.append_at(&result, Placement::replacing(*seq, *seq))?;
        Ok(())
    }

    /// Masks the older part with a checkpoint. If no summary can be had, it stays in force,
    /// unless it `must` go. Returns whether there was such a part.
    async fn summarise(&self, must: bool) -> Result<bool, Failure> {
        let (session, layout) = (self.agent.session(), self.layout());
        let older = MasksWholeExchanges::check(&layout.items, layout.older(&self.window))?;
        let has_news =
            older.iter().any(|(_, message)| message.source.kind != crate::checkpoint::KIND);
        let Some(shadowed) = Shadowed::of(older).filter(|_| has_news || must) else {
            return Ok(false);
        };
        let compaction_id = format!("compaction-{}", session.next_seq());
        let start = Start { compaction_id, turn: session.step().turn };
        session.append(&start)?;

        let written = self.write_summary(&layout, older).await;
        let error = written.as_ref().err().cloned();
        let is_masked = error.as_ref().is_none_or(|failure| must && is_about_the_summary(failure));
        if is_masked {
            let (ends, written) = (shadowed.shadowed_range, written.ok());
            let text = written.as_ref().map(|written| written.text.as_str());
            let checkpoint = self.checkpoint(&layout, older, text).await?;
            match written {
                Some(Written { text, by, usage }) => {
                    let (summary, provider, model) =
                        (vec![Block::text(text)], by.provider, by.model);
                    session.append(&Summary { summary, shadowed, provider, model, usage })?;
                }
                None => {
                    self.agent.ctx().warn("no summary could be made, so older history was dropped")
                }
            }
            session
                .append_at(&UserMessage(checkpoint), Placement::replacing(ends.start, ends.end))?;
        }
        session.append(&End { start, error: error.clone() })?;
        error.filter(|_| !is_masked).map_or(Ok(true), Err)
    }
}

fn results(layout: &Layout, range: Range<usize>) -> Vec<&Item> {
    layout.items[range].iter().filter(|(_, message)| message.role == Role::Tool).collect()
}
