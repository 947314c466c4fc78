//! Finds the first difference between a recorded request and a replayed one.

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::Regex;
use seam_history::{Difference, RecordedRequest};
use seam_llm::{Header, Request};
use seam_session::{Block, History, Message, Role, Step};

use crate::paths::relocate;

/// What is never the same twice.
const VARYING: [&str; 5] = [
    r"/spills/[^/\s]+/[a-z]+-\w+",
    r"/dsh-\w{6}\b",
    r"session-[0-9a-f-]{36}",
    r"date: \d{4}-\d\d-\d\d",
    // The omitted part may hold the workspace's path.
    r"\d+ bytes omitted",
];
/// What dsh adds to a result from outside the call: a replay keeps no snapshots, and a language
/// server answers when it will.
const NOTES: [&str; 2] = ["\n[files written: ", "\n[new errors, by the language server]"];
const SERVER_ERRORS: &str = "lsp-errors";
const CONTEXT: &str = "runtime-context";
/// From this line on, a context tells of terms and files that a replay has in another form.
const TERMS: [&str; 3] = ["permission: ", "files here: ", "</context>"];
/// The workspace's path in long output moves the place of its cut, so only its far ends count.
const CUT: &str = "\n[... <varies>";
const END_BYTES: usize = 2000;
const EXCERPT_BYTES: usize = 200;

pub(crate) struct Comparer {
    roots: Vec<String>,
    varying: Regex,
    /// The two histories that last matched. Only what has been added to them is compared.
    matched: [History; 2],
    /// The runtime context that each last had.
    contexts: [String; 2],
}

impl Comparer {
    pub(crate) fn new(roots: Vec<String>) -> Result<Self, regex::Error> {
        Ok(Self {
            roots,
            varying: Regex::new(&VARYING.join("|"))?,
            matched: Default::default(),
            contexts: Default::default(),
        })
    }

    pub(crate) fn difference(
        &mut self,
        recorded: &RecordedRequest,
        replayed: &Request,
    ) -> Option<Difference> {
        let differs = |reason: &str, texts: [String; 2]| {
            (texts[0] != texts[1]).then(|| difference(recorded.at, reason, texts))
        };
        let header = recorded.header.as_deref().unwrap_or(&replayed.header);
        let settings = [header, &replayed.header].map(settings);
        let names = [header, &replayed.header]
            .map(|header| header.tools.iter().map(|tool| format!("{} ", tool.name)).collect());
        let [old_tools, new_tools] = [header, &replayed.header].map(tools);
        let system = [&recorded.system, &replayed.system]
            .map(|prompt| prompt.iter().map(|prompt| self.plain(prompt)).collect());
        let mut changed_tools = old_tools.into_iter().zip(new_tools.into_values());
        differs("the model or its settings differ", settings)
            .or_else(|| differs("the tools on offer differ", names))
            .or_else(|| {
                changed_tools.find_map(|((name, old), new)| {
                    differs(&format!("the tool `{name}` is described differently"), [old, new])
                })
            })
            .or_else(|| differs("the system prompt differs", system))
            .or_else(|| self.in_history(recorded.at, [&recorded.history, &replayed.history]))
    }

    fn in_history(&mut self, at: Step, histories: [&History; 2]) -> Option<Difference> {
        let added = match [0, 1].map(|side| histories[side].since(&self.matched[side])) {
            [Some(old), Some(new)] => [old, new],
            _ => {
                self.contexts = Default::default();
                histories.map(History::messages)
            }
        };
        self.matched = histories.map(History::clone);
        let [old, new] = [0, 1].map(|side| self.news(side, &added[side]));
        (0..old.len().max(new.len())).find_map(|index| {
            let pair = [old.get(index), new.get(index)];
            let reason = match pair {
                [Some(old), Some(new)] if old == new => return None,
                [Some((old, _)), Some((new, _))] if old == new => format!("{old} differs"),
                [Some((old, _)), Some((new, _))] => format!("{new} stands in the place of {old}"),
                [Some((old, _)), None] => format!("{old} is missing"),
                [None, new] => format!("{} is new", new?.0),
            };
            Some(difference(
                at,
                &reason,
                pair.map(|one| one.map(|(_, text)| text.clone()).unwrap_or_default()),
            ))
        })
    }

    /// What each message is, and what it says. A context that only gave a new date is left out.
    fn news(&mut self, side: usize, messages: &[&Arc<Message>]) -> Vec<(String, String)> {
        let describe = |message: &&Arc<Message>| {
            let mut text = self.plain(message);
            let ends: &[&str] = match () {
                () if message.source.kind == SERVER_ERRORS => return None,
                () if message.source.kind == CONTEXT => &TERMS,
                () if message.tool_call_id.is_some() => &NOTES,
                () => &[],
            };
            text.truncate(
                ends.iter().filter_map(|end| text.rfind(end)).min().unwrap_or(text.len()),
            );
            text.truncate(text.trim_end_matches('\n').len());
            if let Some((start, end)) = text.split_once(CUT) {
                text = format!(
                    "{}{CUT}]\n{}",
                    text::head(start, END_BYTES),
                    text::tail(end, END_BYTES)
                );
            }
            let is_repeat = message.source.kind == CONTEXT
                && std::mem::replace(&mut self.contexts[side], text.clone()) == text;
            let what = match (&message.tool_call_id, message.role) {
                (Some(call), _) => format!("the result of call {call}"),
                (None, Role::Assistant) => "a reply".into(),
                (None, _) => format!("a message from `{}`", message.source.kind),
            };
            (!is_repeat).then_some((what, text))
        };
        messages.iter().filter_map(describe).collect()
    }

    fn plain(&self, message: &Message) -> String {
        let block = |block: &Block| match block {
            Block::Text { text } | Block::Reasoning { text, .. } => text.clone(),
            Block::ToolCall(call) => format!("\n{} {}", call.name, call.arguments),
            other => serde_json::json!(other).to_string(),
        };
        let text: String = message.content.iter().map(block).collect();
        self.varying.replace_all(&relocate(&text, &self.roots, "<workspace>"), "<varies>").into()
    }
}

/// The output cap is left out: it follows the size of the history, paths included.
fn settings(header: &Header) -> String {
    let mut config = header.config.clone();
    config.max_tokens = None;
    serde_json::json!(config).to_string()
}

fn tools(header: &Header) -> BTreeMap<&str, String> {
    header
        .tools
        .iter()
        .map(|tool| (&*tool.name, format!("{} {}", tool.description, tool.parameters)))
        .collect()
}

/// The excerpts start a little before the texts part.
pub(crate) fn difference(at: Step, reason: &str, texts: [String; 2]) -> Difference {
    let shared = texts[0].bytes().zip(texts[1].bytes()).take_while(|(a, b)| a == b).count();
    let start = texts[0].floor_char_boundary(shared.saturating_sub(EXCERPT_BYTES / 4));
    let [recorded, replayed] = texts.map(|text| text::head(&text[start..], EXCERPT_BYTES).into());
    Difference { at, reason: reason.into(), recorded, replayed }
}
