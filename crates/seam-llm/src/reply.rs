//! Gathers chunks into a message that no provider will refuse later.

use std::collections::HashSet;

use seam_session::{
    AssistantMessage, Block, CallId, Cut, Failure, Message, Progress, Role, Session, Source,
    ToolCall, Usage,
};
use serde_json::{Map, Value};

use crate::invariant::EndsWithFinish;
use crate::{CallConfig, Chunk, Finish, code};

/// The longest call id and tool name that every provider accepts.
const MAX_ID_BYTES: usize = 64;

/// A reply being gathered.
#[derive(Default)]
pub struct Reply {
    content: Vec<Block>,
    usage: Option<Usage>,
    end: EndsWithFinish,
}

impl Reply {
    /// Takes in the next chunk.
    pub fn push(&mut self, chunk: Chunk) -> Result<(), Failure> {
        self.end.observe(&chunk)?;
        match (chunk, self.content.last_mut()) {
            (Chunk::Text(more) | Chunk::Reasoning(more), _) if more.is_empty() => {}
            (Chunk::Text(more), Some(Block::Text { text }))
            | (Chunk::Reasoning(more), Some(Block::Reasoning { text, seal: None })) => {
                text.push_str(&more)
            }
            (Chunk::Seal(new), Some(Block::Reasoning { seal: seal @ None, .. })) => {
                *seal = Some(new)
            }
            (Chunk::Seal(seal), _) => {
                self.content.push(Block::Reasoning { text: String::new(), seal: Some(seal) })
            }
            (Chunk::Text(text), _) => self.content.push(Block::Text { text }),
            (Chunk::Reasoning(text), _) => self.content.push(Block::Reasoning { text, seal: None }),
            (Chunk::ToolCall(call), _) => self.content.push(Block::ToolCall(call)),
            (Chunk::Usage(usage), _) => self.usage = Some(usage),
            (Chunk::Finish(_) | Chunk::Calling(..), _) => {}
        }
        Ok(())
    }

    /// Checks, once the stream has ended, that this is a reply worth keeping.
    pub fn finish(&self) -> Result<Finish, Failure> {
        let finish = self.end.finish()?;
        let has_call = self.content.iter().any(|block| matches!(block, Block::ToolCall(_)));
        if finish == Finish::Stop && !has_call && self.text().trim().is_empty() {
            return Err(Failure::new(
                code::EMPTY_RESPONSE,
                "the model replied with no text and no tool call",
            ));
        }
        Ok(finish)
    }

    /// The answer so far.
    pub fn text(&self) -> String {
        Block::text_of(&self.content)
    }

    /// The event that logs this reply, and its calls as they are to be run.
    ///
    /// Both get ids that are unique in `session`. The logged calls also get legal names and
    /// valid arguments, since they are sent with every later request; the calls to run stay as
    /// written, so that the model is told what was wrong. An unfinished reply keeps no call.
    pub fn into_event(
        mut self,
        session: &Session,
        by: &CallConfig,
    ) -> (AssistantMessage, Vec<ToolCall>) {
        let cut = match self.end.finish() {
            Ok(Finish::Stop) => None,
            Ok(Finish::MaxTokens) => Some(Cut::MaxTokens),
            Err(_) => Some(Cut::Interrupted),
        };
        self.content
            .retain(|block| cut != Some(Cut::Interrupted) || !matches!(block, Block::ToolCall(_)));
        let (at, mut calls, mut ids) = (session.step(), Vec::new(), HashSet::new());
        for block in &mut self.content {
            let Block::ToolCall(call) = block else { continue };
            let is_usable = |id: &CallId| {
                is_legal(id.as_str())
                    && !ids.contains(id)
                    && !session.read(|p: &Progress| p.has_call(id))
            };
            let spares = (calls.len()..)
                .map(|n| CallId::from(&*format!("call_{}_{}_{n}", at.turn, at.step)));
            let id = std::iter::once(call.id.clone()).chain(spares).find(is_usable);
            call.id = id.unwrap_or_else(CallId::random);
            ids.insert(call.id.clone());
            calls.push(call.clone());
            mend(call);
        }
        let source = Source::new("model").with("provider", &*by.provider).with("model", &*by.model);
        let message = Message::new(Role::Assistant, source, self.content);
        (AssistantMessage { at, message, usage: self.usage, cut }, calls)
    }
}

fn is_legal(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    (1..=MAX_ID_BYTES).contains(&name.len()) && name.chars().all(is_plain)
}

fn mend(call: &mut ToolCall) {
    if !is_legal(&call.name) {
        call.name = "unknown".into();
    }
    let is_valid = !call.arguments.trim().is_empty() && parse_arguments(&call.arguments).is_ok();
    call.arguments =
        if is_valid { text::mend_surrogates(&call.arguments).into() } else { "{}".into() };
}

/// Reads a call's arguments. None at all count as `{}`, and nesting is limited to 128 levels.
pub fn parse_arguments(arguments: &str) -> serde_json::Result<Map<String, Value>> {
    match arguments.trim() {
        "" => Ok(Map::new()),
        json => serde_json::from_str(&text::mend_surrogates(json)),
    }
}
