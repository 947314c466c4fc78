//! `todo_write`: a checklist that lives in the log.

mod invariant;

use std::collections::HashSet;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_context::CarryOver;
use seam_session::Sessions;
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The whole checklist, as the tool's arguments and as the event that logs it.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TodoWrite {
    todos: Vec<Todo>,
}

seam_session::log_events!(TodoWrite => "todo/write");

impl TodoWrite {
    fn open_items(&self) -> Option<String> {
        let line = |todo: &Todo| match todo.status {
            Status::Pending => Some(format!("\n- {}", todo.content)),
            Status::InProgress => Some(format!("\n- {} (in progress)", todo.content)),
            Status::Completed => None,
        };
        let lines: String = self.todos.iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| format!("Your open todos:{lines}"))
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Todo {
    content: String,
    status: Status,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InProgress,
    Completed,
}

/// Registers the tool.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TodoTool {
    /// A longer list is refused, and the current one is kept.
    max_items: usize,
    /// Whether several items can be in progress at once.
    allow_parallel_in_progress: bool,
}

impl Default for TodoTool {
    fn default() -> Self {
        Self { max_items: 100, allow_parallel_in_progress: true }
    }
}

impl Plugin for TodoTool {
    const NAME: &'static str = "tool-todo";
    type Config = Self;
    type Needs = (Use<Tools>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, (tools, sessions): Self::Needs, tool: Self) -> Result<(), Fault> {
        sessions.enforce::<invariant::WrittenInStep>(&ctx)?;
        tools.register(&ctx, tool)?;
        ctx.around(|mut carried: CarryOver, next| {
            let list = carried.agent.session().latest::<TodoWrite>();
            carried.notes.extend(list.and_then(|list| list.open_items()));
            next.run(carried)
        })?;
        Ok(())
    }
}

impl Tool for TodoTool {
    const NAME: &'static str = "todo_write";
    const KIND: ToolKind = ToolKind::Checklist;
    const IMPACT: Impact = Impact::Session;
    type Args = TodoWrite;

    fn description(&self) -> String {
        "Replace your checklist. Use it for work of several steps, and keep it up to date as you go.".into()
    }

    fn declare(_: TodoWrite, _: &Agent, call: &mut Declaration) {
        call.body = Some(Body::Checklist { argument: "todos".into() });
    }

    async fn run(&self, list: TodoWrite, call: &Invocation) -> Result<Output, Fault> {
        let count = |status| list.todos.iter().filter(|todo| todo.status == status).count();
        let [pending, in_progress, completed] =
            [Status::Pending, Status::InProgress, Status::Completed].map(count);
        let mut seen = HashSet::new();
        if let Some(index) = list
            .todos
            .iter()
            .position(|todo| todo.content.trim().is_empty() || !seen.insert(todo.content.trim()))
        {
            return Err(format!("item {} is blank or repeats an earlier one", index + 1).into());
        }
        if list.todos.len() > self.max_items {
            return Err(
                format!("a list can have at most {} items; merge some", self.max_items).into()
            );
        }
        if in_progress > 1 && !self.allow_parallel_in_progress {
            return Err("only one item can be in_progress".into());
        }
        call.agent.session().append(&list)?;
        let counts =
            json!({ "pending": pending, "inProgress": in_progress, "completed": completed });
        let text = format!("{pending} pending, {in_progress} in progress, {completed} completed");
        Ok(Output::new(text, json!({ "todos": list.todos, "counts": counts })))
    }
}
