//! What happens in a session, as the editor's updates.

use agent_client_protocol_schema::v1::{self as acp, ContentChunk, SessionUpdate};
use jsonrpc::{Error, Peer};
use seam_client::{Event, Fact, Todo, TodoStatus};
use seam_session::{
    AssistantMessage, Body, CallId, CallResult, CallStarted, Declaration, SessionId, ToolKind,
};
use serde_json::Value;

const MAX_TITLE_BYTES: usize = 2000;

pub(crate) async fn send(peer: &Peer, id: &SessionId, update: SessionUpdate) -> Result<(), Error> {
    peer.notify("session/update", acp::SessionNotification::new(id.to_string(), update)).await
}

pub(crate) fn answer(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into()))
}

fn thought(text: &str) -> SessionUpdate {
    SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into()))
}

pub(crate) fn live(event: &Event) -> Option<SessionUpdate> {
    match event {
        Event::Text(text) => Some(answer(text)),
        Event::Reasoning(text) => Some(thought(text)),
        Event::Logged(_, fact) => done(fact),
        _ => None,
    }
}

/// The words of `fact`, for an editor that did not see them arrive.
pub(crate) fn said(fact: &Fact) -> Vec<SessionUpdate> {
    match fact {
        Fact::Replied(AssistantMessage { message, .. }) => {
            let words = Some(message.text()).filter(|it| !it.is_empty());
            message.reasoning().map(thought).chain(words.map(|it| answer(&it))).collect()
        }
        Fact::Heard(message) if message.source.kind == "user" => {
            vec![SessionUpdate::UserMessageChunk(ContentChunk::new(message.text().into()))]
        }
        _ => Vec::new(),
    }
}

/// What `fact` says of calls, the plan and the mode.
pub(crate) fn done(fact: &Fact) -> Option<SessionUpdate> {
    Some(match fact {
        Fact::CallStarted(it) => SessionUpdate::ToolCall(
            call(&it.call_id, &it.name, &it.input(), &it.declared)
                .status(acp::ToolCallStatus::InProgress),
        ),
        Fact::CallEnded(call, ended) => SessionUpdate::ToolCallUpdate(result(call, ended)),
        Fact::Todos(todos) => {
            SessionUpdate::Plan(acp::Plan::new(todos.iter().map(plan_entry).collect()))
        }
        Fact::Permission(preset) => {
            SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(preset.clone()))
        }
        _ => return None,
    })
}

fn plan_entry(Todo { content, status }: &Todo) -> acp::PlanEntry {
    let status = match status {
        TodoStatus::Pending => acp::PlanEntryStatus::Pending,
        TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
        TodoStatus::Completed => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(content, acp::PlanEntryPriority::Medium, status)
}

fn result(call: &CallStarted, ended: &CallResult) -> acp::ToolCallUpdate {
    let (fields, text) = (acp::ToolCallUpdateFields::new(), vec![ended.message.text().into()]);
    let fields = match call.declared.body {
        _ if ended.status().is_failure() => {
            fields.status(acp::ToolCallStatus::Failed).content(text)
        }
        // The call has shown a whole write as a new file, and several changes not at all.
        Some(Body::Change { old: None, .. } | Body::Patch { .. }) | None
            if let Some(change) = &ended.change =>
        {
            let fence = "`".repeat(change.diff.matches('`').count().min(64) + 3);
            let shown =
                format!("{}\n{fence}diff\n{}\n{fence}", change.counts(), change.diff.trim_end());
            fields.status(acp::ToolCallStatus::Completed).content(vec![shown.into()])
        }
        // Content replaces what the call has shown, and a diff should stay.
        Some(Body::Change { .. }) => fields.status(acp::ToolCallStatus::Completed),
        _ => fields.status(acp::ToolCallStatus::Completed).content(text),
    };
    acp::ToolCallUpdate::new(call.call_id.to_string(), fields)
}

pub(crate) fn call(
    id: &CallId,
    tool: &str,
    arguments: &Value,
    declared: &Declaration,
) -> acp::ToolCall {
    let kind = match declared.kind {
        ToolKind::Read => acp::ToolKind::Read,
        ToolKind::Edit => acp::ToolKind::Edit,
        ToolKind::Search => acp::ToolKind::Search,
        ToolKind::Run | ToolKind::Program => acp::ToolKind::Execute,
        ToolKind::Fetch => acp::ToolKind::Fetch,
        _ => acp::ToolKind::Other,
    };
    let title = text::excerpt(&format!("{tool} {}", declared.subject(arguments)), MAX_TITLE_BYTES);
    let change = declared.writes.first().zip(declared.change(arguments));
    let diff = change
        .map(|(path, (old, new))| acp::Diff::new(path, new).old_text(old.map(String::from)).into());
    let paths = declared.writes.iter().chain(&declared.reads);
    acp::ToolCall::new(id.to_string(), title)
        .kind(kind)
        .raw_input(arguments.clone())
        .locations(paths.map(acp::ToolCallLocation::new).collect())
        .content(Vec::from_iter(diff))
}
