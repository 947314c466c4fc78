//! A log as spans. Ids come from the log too, so a span that is sent twice is the same span.

use std::collections::HashMap;

use seam_llm::{CallConfig, HeaderLogged, RequestCost};
use seam_session::{
    AssistantMessage, CallId, CallResult, CallStarted, Cut, Entry, Resumed, Session, StepEnd,
    StepStart, TurnEnd, TurnEndReason, TurnStart,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;
const FIRST_CHUNK: &str = "gen_ai.response.time_to_first_chunk";
const OPERATION: &str = "gen_ai.operation.name";

fn id(key: &str, bytes: usize) -> String {
    Sha256::digest(key).iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn attribute(key: &str, value: impl Into<Value>) -> Value {
    let value = match value.into() {
        Value::Number(number) if number.is_f64() => json!({ "doubleValue": number }),
        Value::Number(number) => json!({ "intValue": number.to_string() }),
        Value::Array(texts) => {
            json!({ "arrayValue": { "values": Value::from_iter(texts.iter().map(|it| json!({ "stringValue": it }))) } })
        }
        text => json!({ "stringValue": text }),
    };
    json!({ "key": key, "value": value })
}

struct Span {
    id: String,
    parent: String,
    name: String,
    kind: u8,
    start: u64,
    attributes: Vec<Value>,
    has_failed: bool,
}

impl Span {
    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.attributes.push(attribute(key, value));
        self
    }

    fn failing(self, code: Option<&str>) -> Self {
        match code {
            Some(code) => Self { has_failed: true, ..self.with("error.type", code) },
            None => self,
        }
    }
}

#[derive(Default)]
pub(crate) struct Tracer {
    session: String,
    trace: String,
    /// For a subagent, the span that its parent has for it.
    parent: String,
    has_content: bool,
    model: Option<CallConfig>,
    now: u64,
    run: Option<Span>,
    turn: Option<Span>,
    step: Option<Span>,
    chat: Option<Span>,
    calls: HashMap<CallId, Span>,
    children: HashMap<String, Span>,
}

impl Tracer {
    pub(crate) fn new(session: &Session, has_content: bool) -> Self {
        let (own, root) = (session.id().as_str(), session.root().id().as_str());
        let parent = if own == root { String::new() } else { id(own, 8) };
        Self { session: own.into(), trace: id(root, 16), parent, has_content, ..Self::default() }
    }

    /// The spans that `entry` ends.
    pub(crate) fn apply(&mut self, entry: &Entry) -> Vec<Value> {
        if entry.is::<Resumed>() {
            return self.finish();
        }
        self.now = entry.time();
        if self.begin(entry).is_some() {
            return Vec::new();
        }
        self.end(entry).into_iter().map(|span| self.encode(span)).collect()
    }

    /// The spans that end with this run of the session.
    pub(crate) fn finish(&mut self) -> Vec<Value> {
        let open: Vec<_> =
            self.children.drain().map(|(_, span)| span).chain(self.run.take()).collect();
        open.into_iter().map(|span| self.encode(span)).collect()
    }

    fn begin(&mut self, entry: &Entry) -> Option<()> {
        let (session, outer) = (&self.session, &self.parent);
        let span = |name: String, parent: Option<&Span>| Span {
            id: id(&format!("{session} {} {name}", entry.seq()), 8),
            parent: parent.map_or(outer, |parent| &parent.id).clone(),
            name,
            kind: INTERNAL,
            start: entry.time(),
            attributes: vec![attribute("gen_ai.conversation.id", &**session)],
            has_failed: false,
        };
        if let Some(HeaderLogged { header, .. }) = entry.read() {
            self.model = Some(header.config.clone());
        } else if let Some(TurnStart { turn }) = entry.read() {
            let run = self.run.get_or_insert_with(|| span("session".into(), None));
            let span = span("invoke_agent dsh".into(), Some(run)).with(OPERATION, "invoke_agent");
            self.turn = Some(span.with("gen_ai.agent.name", "dsh").with("dsh.turn", turn));
        } else if let Some(StepStart(at)) = entry.read() {
            let step = span("step".into(), self.turn.as_ref()).with("dsh.step", at.step);
            let chat = span("chat".into(), Some(&step)).with(OPERATION, "chat");
            (self.step, self.chat) = (Some(step), Some(Span { kind: CLIENT, ..chat }));
        } else if let Some(RequestCost { purpose: None, first_token_ms: Some(ms), .. }) =
            entry.read()
        {
            let chat = self.chat.as_mut()?;
            // After a retry, the attempt that has answered counts.
            chat.attributes.retain(|known| known["key"] != FIRST_CHUNK);
            chat.attributes.push(attribute(FIRST_CHUNK, ms as f64 / 1000.0));
        } else if let Some(CallStarted { call_id, name, arguments, .. }) = entry.read() {
            let mut call = span(format!("execute_tool {name}"), self.step.as_ref())
                .with(OPERATION, "execute_tool")
                .with("gen_ai.tool.name", name)
                .with("gen_ai.tool.call.id", call_id.as_str());
            if self.has_content {
                call = call.with("gen_ai.tool.call.arguments", arguments);
            }
            self.calls.insert(call_id, call);
        } else {
            let child = child_of(entry, "subagent/catalog")?;
            let span = span("subagent".into(), self.step.as_ref().or(self.run.as_ref()));
            self.children.insert(child.clone(), Span { id: id(&child, 8), ..span });
        }
        Some(())
    }

    fn end(&mut self, entry: &Entry) -> Vec<Span> {
        let mut ended = Vec::new();
        if let Some(AssistantMessage { message, usage, cut, .. }) = entry.read() {
            let reason = match cut {
                Some(Cut::MaxTokens) => "length",
                Some(_) => "error",
                None if message.calls().next().is_some() => "tool_call",
                None => "stop",
            };
            let Some(mut chat) =
                self.take_chat().map(|it| it.with("gen_ai.response.finish_reasons", vec![reason]))
            else {
                return ended;
            };
            if let Some(it) = usage {
                let input = it
                    .input_tokens
                    .saturating_add(it.cache_read_tokens)
                    .saturating_add(it.cache_write_tokens);
                chat = chat
                    .with("gen_ai.usage.input_tokens", input)
                    .with("gen_ai.usage.output_tokens", it.output_tokens)
                    .with("gen_ai.usage.cache_read.input_tokens", it.cache_read_tokens);
            }
            if self.has_content {
                let parts = json!([{ "type": "text", "content": message.text() }]);
                let messages =
                    json!([{ "role": "assistant", "parts": parts, "finish_reason": reason }]);
                chat = chat.with("gen_ai.output.messages", messages.to_string());
            }
            ended.push(chat);
        } else if let Some(CallResult { message, error, .. }) = entry.read() {
            let call = message.tool_call_id.as_ref().and_then(|id| self.calls.remove(id));
            ended.extend(call.map(|call| match call.failing(error.as_ref().map(|it| &*it.code)) {
                call if self.has_content => call.with("gen_ai.tool.call.result", message.text()),
                call => call,
            }));
        } else if entry.is::<StepEnd>() {
            ended.extend(self.take_chat().map(|chat| chat.failing(Some("NO_REPLY"))));
            ended.extend(self.step.take());
        } else if let Some(TurnEnd { reason, .. }) = entry.read() {
            let code = if let TurnEndReason::Error { error } = &reason {
                Some(&*error.code)
            } else {
                None
            };
            ended.extend(self.turn.take().map(|turn| turn.failing(code)));
        } else if let Some(child) = child_of(entry, "subagent/settled") {
            ended.extend(self.children.remove(&child));
        }
        ended
    }

    /// The model is known only now: its header is logged after the step has begun.
    fn take_chat(&mut self) -> Option<Span> {
        let (chat, CallConfig { provider, model, .. }) = (self.chat.take()?, self.model.as_ref()?);
        let chat =
            chat.with("gen_ai.provider.name", &**provider).with("gen_ai.request.model", &**model);
        Some(Span { name: format!("chat {model}"), ..chat })
    }

    fn encode(&self, span: Span) -> Value {
        json!({
            "traceId": self.trace,
            "spanId": span.id,
            "parentSpanId": span.parent,
            "name": span.name,
            "kind": span.kind,
            "startTimeUnixNano": format!("{}000000", span.start),
            "endTimeUnixNano": format!("{}000000", self.now),
            "attributes": span.attributes,
            "status": { "code": if span.has_failed { STATUS_ERROR } else { 0 } },
        })
    }
}

fn child_of(entry: &Entry, kind: &str) -> Option<String> {
    let data: Value = (entry.kind() == kind).then(|| serde_json::from_str(entry.data()).ok())??;
    data["childId"].as_str().map(Into::into)
}
