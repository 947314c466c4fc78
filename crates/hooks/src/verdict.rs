//! What hooks have said, by their exit codes and their output.

use seam_process::Exit;
use serde::Deserialize;
use serde_json::Value;

use crate::file::Event;
use crate::run::Ended;

const MAX_TEXT_BYTES: usize = 16 * 1024;
const NO_REASON: &str = "no reason was given";

/// The sum of all the hooks of one event. There is no way to say "allow".
#[derive(Default)]
pub(crate) struct Verdict {
    /// Why the prompt or the call is refused, or why the model must go on.
    pub(crate) blocks: Vec<String>,
    /// Why a person has to approve the call.
    pub(crate) asks: Vec<String>,
    pub(crate) context: Vec<String>,
    /// Why the turn has to end.
    pub(crate) halt: Option<String>,
    pub(crate) warnings: Vec<String>,
    /// Other arguments for the call.
    pub(crate) arguments: Option<Value>,
    /// What the model is to read in place of the call's result.
    pub(crate) output: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    #[serde(rename = "continue")]
    goes_on: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<String>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
    /// Scripts often leave these at the top, and a denial must not be lost for that.
    #[serde(flatten)]
    misplaced: Specific,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific {
    permission_decision: Option<String>,
    permission_decision_reason: Option<String>,
    additional_context: Option<String>,
    updated_input: Option<Value>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<Value>,
}

impl Verdict {
    /// Takes in one hook's end. `arguments` are those that it was given for a call. An error means
    /// that it has failed to answer.
    pub(crate) fn hear(
        &mut self,
        event: Event,
        name: &str,
        Ended { exit, stdout, stderr }: Ended,
        arguments: &Value,
    ) -> Result<(), String> {
        let status = match text::excerpt(&stderr, 300) {
            said if said.is_empty() => exit.to_string(),
            said => format!("{exit}; it said: {said}"),
        };
        let is_success = exit == Exit::Code(0);
        match exit {
            Exit::Code(0) => {}
            Exit::Code(2) if !matches!(event, Event::SessionStart | Event::SubagentStart) => {
                self.blocks.push(reason(Some(stderr)));
                return Ok(());
            }
            // From 126 on, the shell could not run the command, or that was killed.
            Exit::Code(..126) => self.warnings.push(format!("{name} has failed: {status}")),
            _ => return Err(status),
        }
        let takes_text = matches!(event, Event::SessionStart | Event::UserPromptSubmit);
        match stdout.starts_with('{').then(|| serde_json::from_str(&stdout)) {
            Some(Ok(answer)) => return self.take(event, answer, arguments),
            _ if takes_text && is_success && !stdout.is_empty() => self.context.push(cut(stdout)),
            Some(Err(error)) => return Err(format!("its output cannot be read: {error}")),
            _ => {}
        }
        Ok(())
    }

    fn take(&mut self, event: Event, answer: Answer, arguments: &Value) -> Result<(), String> {
        self.warnings.extend(answer.system_message.map(cut));
        if answer.goes_on == Some(false) {
            self.halt.get_or_insert(reason(answer.stop_reason));
        }
        let mut decisions = vec![(answer.decision, answer.reason)];
        for part in answer.hook_specific_output.into_iter().chain([answer.misplaced]) {
            self.context.extend(part.additional_context.filter(|text| !text.is_empty()).map(cut));
            decisions.push((part.permission_decision, part.permission_decision_reason));
            let updated = part.updated_input.filter(|_| event == Event::PreToolUse);
            if let Some(updated) = updated.filter(|updated| updated != arguments) {
                if self.arguments.as_ref().is_some_and(|other| *other != updated) {
                    self.blocks.push("two hooks want different arguments for it".into());
                }
                self.arguments = Some(updated);
            }
            if let Some(output) = part.updated_tool_output.as_ref().map(as_text) {
                // Each may have taken out something that the other has left in.
                let is_disputed = self.output.as_ref().is_some_and(|other| *other != output);
                self.output = Some(if is_disputed {
                    "[withheld, since two hooks have rewritten it differently]".into()
                } else {
                    output
                });
            }
        }
        for (decision, why) in decisions {
            match &*decision.unwrap_or_default().to_lowercase() {
                "" | "allow" | "approve" => {}
                "deny" | "block" => self.blocks.push(reason(why)),
                "ask" => self.asks.push(format!("a hook asks: {}", reason(why))),
                other => return Err(format!("`{}` is no decision", text::excerpt(other, 40))),
            }
        }
        Ok(())
    }
}

/// A result in any of the shapes that tools have in Claude Code.
fn as_text(output: &Value) -> String {
    let parts = match output {
        Value::String(text) => return text.clone(),
        Value::Array(parts) => Vec::from_iter(parts),
        _ => ["stdout", "stderr", "text", "content", "file"]
            .iter()
            .filter_map(|key| output.get(key))
            .collect(),
    };
    match parts.is_empty() {
        true => output.to_string(),
        false => {
            Vec::from_iter(parts.into_iter().map(as_text).filter(|it| !it.is_empty())).join("\n")
        }
    }
}

fn reason(given: Option<String>) -> String {
    given.filter(|text| !text.is_empty()).map_or(NO_REASON.into(), cut)
}

fn cut(text: String) -> String {
    match text.len() > MAX_TEXT_BYTES {
        true => format!("{}\n[cut here]", text::head(&text, MAX_TEXT_BYTES)),
        false => text,
    }
}
