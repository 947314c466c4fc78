//! A call, in the words that hooks were written for.

use claude_rules::Kind;
use seam_tools::{Call, ToolKind};
use serde_json::{Value, json};

use crate::file::Hook;

const APPLY_PATCH: &str = "apply_patch";
const AGENT: &str = "Agent";
/// The older name of [`AGENT`].
const TASK: &str = "Task";

pub(crate) struct Described {
    own_name: String,
    /// Claude Code's.
    name: String,
    arguments: Value,
    id: String,
}

impl Described {
    pub(crate) fn of(call: &Call) -> Self {
        let mut arguments = call.arguments.clone();
        let declared = &call.declared;
        let mut set = |key: &str, text: &str| arguments[key] = text.into();
        // Hooks match on absolute paths.
        if let ([path], ToolKind::Read | ToolKind::Edit) =
            (&[&declared.writes[..], &declared.reads].concat()[..], declared.kind)
        {
            set("file_path", &path.to_string_lossy());
        }
        let name = match (declared.change(&call.arguments), &declared.command) {
            (Some((None, content)), _) => {
                set("content", content);
                "Write".into()
            }
            (Some((Some(old), new)), _) => {
                set("old_string", old);
                set("new_string", new);
                "Edit".into()
            }
            (None, Some(command)) => {
                set("command", command);
                "Bash".into()
            }
            _ if !declared.writes.is_empty() => "Edit".into(),
            _ if declared.kind == ToolKind::Read && !declared.reads.is_empty() => "Read".into(),
            _ if declared.kind == ToolKind::Delegate => {
                set(
                    "subagent_type",
                    call.arguments["preset"].as_str().unwrap_or("general-purpose"),
                );
                AGENT.into()
            }
            _ if call.name.starts_with("mcp__") => call.name.clone(),
            _ => call.name.split('_').map(capitalised).collect(),
        };
        Self { own_name: call.name.clone(), name, arguments, id: call.id.to_string() }
    }

    fn meets(&self, condition: &claude_rules::Rule) -> bool {
        let text = |key: &str| self.arguments[key].as_str();
        let is_named = condition.tool.eq_ignore_ascii_case(&self.name)
            || condition.names(&self.own_name)
            || (condition.kind() == Kind::Write && matches!(&*self.name, "Write" | "Edit"));
        is_named
            && match condition.kind() {
                Kind::Run => text("command").is_none_or(|script| condition.may_fit_script(script)),
                Kind::Read | Kind::Write => {
                    text("file_path").is_none_or(|path| condition.may_fit_path(path.as_ref()))
                }
                _ => true,
            }
    }

    /// The call's part of the input of `hook`, if that is for it. To Codex, a change is a patch.
    pub(crate) fn input(&self, hook: &Hook) -> Option<Value> {
        hook.condition.as_ref().is_none_or(|it| self.meets(it)).then_some(())?;
        let (fits, is_codex) = (|name| hook.matches(name), hook.is_codex);
        let is_named =
            fits(&self.name) || fits(&self.own_name) || (self.name == AGENT && fits(TASK));
        let is_change = matches!(&*self.name, "Write" | "Edit");
        let (name, arguments) = match is_named {
            true if !(is_change && is_codex) => (&*self.name, self.arguments.clone()),
            _ if is_change && (is_named || fits(APPLY_PATCH)) => {
                (APPLY_PATCH, json!({ "command": self.patch() }))
            }
            _ => return None,
        };
        Some(json!({ "tool_name": name, "tool_input": arguments, "tool_use_id": self.id }))
    }

    fn patch(&self) -> String {
        let text = |key: &str| self.arguments[key].as_str().unwrap_or_default();
        let marked =
            |mark, key| String::from_iter(text(key).lines().map(|line| format!("{mark}{line}\n")));
        let (verb, body) = match &*self.name {
            "Write" => ("Add", marked('+', "content")),
            _ => (
                "Update",
                format!("@@\n{}{}", marked('-', "old_string"), marked('+', "new_string")),
            ),
        };
        format!("*** Begin Patch\n*** {verb} File: {}\n{body}*** End Patch\n", text("file_path"))
    }
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
