//! Asks a model for the summary.

use futures::StreamExt;
use seam_agent::{Recovery, RequestFailed};
use seam_context::{Weigh, abridge};
use seam_llm::{CallConfig, Chunk, Finish, HeaderLogged, Reply, SideRequest, code};
use seam_session::{Block, Failure, Message, Source, Usage};

use crate::layout::{Item, Layout};
use crate::pass::Pass;

const PURPOSE: &str = "compaction";
const UNUSABLE: &str = "SUMMARY_UNUSABLE";
/// Of a history that needs more pieces than this, the oldest part goes unsummarised.
const MAX_PIECES: usize = 12;
/// The most of one message that a piece quotes.
const QUOTED_BYTES: usize = 6000;

const REQUEST: &str = "The conversation so far is about to be removed from your context. Write \
the notes that you will need to carry on: the goal and its constraints, what is done, what you \
learned (exact paths, names, commands and errors), what failed and why, and the next steps. \
Include what still matters from any earlier summary. Reply with the notes alone, and call no tool.";

pub(crate) struct Written {
    pub(crate) text: String,
    pub(crate) by: CallConfig,
    pub(crate) usage: Option<Usage>,
}

/// Whether the failure is this summary's own. Any other would stop the next request as well,
/// and is no reason to give up history.
pub(crate) fn is_about_the_summary(failure: &Failure) -> bool {
    use code::*;
    [
        UNUSABLE,
        CONTEXT_WINDOW_EXCEEDED,
        EMPTY_RESPONSE,
        INVALID_REQUEST,
        CONTENT_FILTER,
        REPETITION,
        REJECTED_CALL,
        OUTPUT_LIMIT_REFUSED,
    ]
    .contains(&failure.code.as_str())
}

impl Pass<'_> {
    /// The first try follows the live history, where the provider's cache makes it cheap. The
    /// second works from a transcript, in pieces, with no tools to call and no thinking.
    pub(crate) async fn write_summary(
        &self,
        layout: &Layout,
        older: &[Item],
    ) -> Result<Written, Failure> {
        let (settings, mut by) = (&self.compactor.config, self.model.clone());
        by.provider = settings.summarization_provider.clone().unwrap_or(by.provider);
        by.model = settings.summarization_model.clone().unwrap_or(by.model);
        by.max_tokens = Some(self.window.summary);
        let is_own_model = (&by.provider, &by.model) == (&self.model.provider, &self.model.model);
        let fits =
            layout.occupancy.tokens + REQUEST.weight() + self.window.summary <= self.window.usable;
        if is_own_model && fits && self.agent.session().latest::<HeaderLogged>().is_some() {
            match self.ask(&by, true, REQUEST.into()).await {
                Err(failure) if is_about_the_summary(&failure) => {}
                outcome => return outcome,
            }
        }
        by.reasoning_effort = by.reasoning_effort.filter(|_| is_own_model).map(|_| "off".into());
        match self.in_pieces(layout, older, by.clone()).await {
            // Some models cannot stop thinking.
            Err(failure)
                if by.reasoning_effort.is_some() && failure.code == code::UNSUPPORTED_OPTION =>
            {
                by.reasoning_effort = None;
                self.in_pieces(layout, older, by).await
            }
            outcome => outcome,
        }
    }

    async fn in_pieces(
        &self,
        layout: &Layout,
        older: &[Item],
        mut by: CallConfig,
    ) -> Result<Written, Failure> {
        self.compactor.llm.learn(self.agent.ctx(), &by.provider, Some(&by.model)).await;
        let window = self.compactor.window(self.agent, &by)?;
        by.max_tokens = Some(window.summary.min(self.window.summary) * 3 / 2);
        let mut pieces = pieces(older, layout.occupancy.bytes_in(window.usable * 2 / 5));
        let mut written = Written { text: String::new(), by: by.clone(), usage: None };
        if pieces.len() > MAX_PIECES {
            pieces.drain(1..=pieces.len() - MAX_PIECES);
            pieces[0] += "\n[… part of the conversation left out …]";
        }
        for piece in pieces {
            let earlier = &written.text;
            let text = format!(
                "<earlier-summary>\n{earlier}\n</earlier-summary>\n<conversation>\n{piece}</conversation>\n{REQUEST}"
            );
            written = self.ask(&by, false, text).await?;
        }
        Ok(written)
    }

    /// Failures that pass are retried as a step's are.
    async fn ask(
        &self,
        by: &CallConfig,
        with_history: bool,
        text: String,
    ) -> Result<Written, Failure> {
        let message = Message::notice(Source::new(PURPOSE), text);
        let side =
            SideRequest { purpose: PURPOSE.into(), config: by.clone(), with_history, message };
        let (ctx, mut attempt) = (self.agent.ctx(), 0);
        loop {
            attempt += 1;
            let failure = match self.cancel.run_until_cancelled(self.receive(side.clone())).await {
                Some(Err(failure)) if !is_about_the_summary(&failure) => failure,
                Some(outcome) => return outcome,
                None => return Err(Failure::new("ABORTED", "cancelled")),
            };
            let (agent, cancel) = (self.agent.clone(), self.cancel.clone());
            let model = self.compactor.llm.model(ctx, by)?;
            let give_up = |failed: RequestFailed| async { Ok(Recovery::GiveUp(failed.failure)) };
            let failed = RequestFailed {
                agent,
                failure,
                attempt,
                model,
                purpose: Some(PURPOSE.into()),
                cancel,
            };
            if let Recovery::GiveUp(failure) = ctx.waterfall(failed, give_up).await? {
                return Err(failure);
            }
        }
    }

    async fn receive(&self, side: SideRequest) -> Result<Written, Failure> {
        let (by, request) = (side.config.clone(), side.log(self.agent.session()).await?);
        let mut chunks = self.compactor.llm.stream(self.agent.ctx(), request).await?;
        let (mut reply, mut usage, mut has_call) = (Reply::default(), None, false);
        while let Some(chunk) = chunks.next().await.transpose()? {
            match &chunk {
                Chunk::Usage(reported) => usage = Some(*reported),
                Chunk::ToolCall(_) => has_call = true,
                _ => {}
            }
            reply.push(chunk)?;
        }
        match reply.finish()? {
            Finish::Stop if has_call => {
                Err(Failure::new(UNUSABLE, "the model called a tool in place of a summary"))
            }
            Finish::Stop => Ok(Written { text: reply.text().trim().into(), by, usage }),
            _ => Err(Failure::new(
                UNUSABLE,
                "the summary hit its output cap; raise `maxTokens` of compaction-basic",
            )),
        }
    }
}

/// A transcript of `items`, in pieces of at most about `bytes`.
fn pieces(items: &[Item], bytes: usize) -> Vec<String> {
    let mut pieces = vec![String::new()];
    for (_, message) in items {
        let is_checkpoint = message.source.kind == crate::checkpoint::KIND;
        let limit = if is_checkpoint { bytes } else { QUOTED_BYTES.min(bytes) };
        let quote = |block: &Block| match block {
            Block::Text { text } => Some(abridge(text, limit / 3 * 2, limit / 3)),
            Block::ToolCall(call) => {
                Some(format!("{} {}", call.name, abridge(&call.arguments, limit / 3, 0)))
            }
            _ => None,
        };
        for quoted in message.content.iter().filter_map(quote) {
            let entry = format!("[{:?}] {quoted}\n", message.role);
            match pieces.last_mut() {
                Some(open) if open.is_empty() || open.len() + entry.len() <= bytes => {
                    *open += &entry
                }
                _ => pieces.push(entry),
            }
        }
    }
    pieces
}
