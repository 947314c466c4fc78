//! Reads arguments as the model has meant them. Policy sees only the result, so no repair can get
//! a call past it.

use serde_json::{Map, Value};

/// Names that agents use for one parameter. Letter case, `_` and `-` do not count.
const SYNONYMS: [&[&str]; 25] = [
    &["preset", "subagent_type", "agent_type"],
    &["file_path", "path", "file", "filename", "target_file", "absolute_path", "notebook_path"],
    &["path", "directory", "dir", "dir_path", "target_directory", "file_path"],
    &["workdir", "cwd", "directory", "dir", "working_directory", "cd"],
    &["command", "cmd"],
    &["timeout_ms", "timeout"],
    &["run_in_background", "background", "is_background"],
    &["old_string", "old_str", "old_text"],
    &["new_string", "new_str", "new_text"],
    &["content", "contents", "file_text", "text"],
    &["pattern", "query", "regex", "glob_pattern"],
    &["include", "glob", "file_pattern", "include_pattern"],
    &["ignore_case", "-i", "case_insensitive"],
    &["context", "-C", "context_lines"],
    &["after", "-A", "after_context"],
    &["before", "-B", "before_context"],
    &["line_numbers", "-n"],
    &["literal", "-F", "fixed_strings"],
    &["output", "output_mode"],
    &["limit", "head_limit", "max_results"],
    &["offset", "start_line"],
    &["job_id", "task_id", "bash_id", "shell_id"],
    &["wait", "block"],
    &["queries", "query"],
    &["input", "patch", "patch_text"],
];
/// The same for tools.
const TOOL_SYNONYMS: [&[&str]; 6] = [
    &["subagent", "task", "agent"],
    &["bash", "shell", "shell_command", "exec_command", "run_shell_command", "run_terminal_cmd"],
    &["read", "read_file", "ls", "list_dir", "list_directory"],
    &["write", "write_file"],
    &["edit", "multi_edit"],
    &["glob", "find"],
];
/// What Codex's models write when they ask for no more access.
const NO_ESCALATION: &str = "use_default";
/// These ask for more access, so they count only if they are spelled exactly.
const EXACT: [&str; 2] = ["sandbox_permissions", "sandbox_folder"];
/// Some agents count `timeout` in seconds, and none waits for so few milliseconds.
const MAX_TIMEOUT_SECONDS: f64 = 999.0;

/// Whether the model means the tool `ours` by what it has `written`.
pub(crate) fn names_tool(written: &str, ours: &str) -> bool {
    is_same_word(written, ours)
        || TOOL_SYNONYMS
            .iter()
            .any(|names| names[0] == ours && names.iter().any(|it| is_same_word(it, written)))
}

/// Another agent's `timeout`. To some, 0 means the usual.
fn milliseconds(timeout: Value) -> Value {
    let text = timeout.as_str().map_or(timeout.to_string(), String::from);
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match (number.trim().parse::<f64>(), unit) {
        (Ok(0.0), _) => return Value::Null,
        (Ok(number), "s") | (Ok(number @ ..=MAX_TIMEOUT_SECONDS), "") => number * 1000.0,
        (Ok(number), "ms" | "") => number,
        (Ok(number), "m" | "min") => number * 60_000.0,
        _ => return timeout,
    };
    (scale as u64).into()
}

fn is_same_word(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        word.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// Makes `value` fit `schema` as far as its meaning is plain. `unread` gets the names that the
/// schema has no place for.
pub(crate) fn repair(value: &mut Value, schema: &Value, unread: &mut Vec<String>) {
    if let Some(meant) = retyped(value, schema) {
        *value = meant;
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| repair(item, &schema["items"], unread))
        }
        Value::Object(members) => repair_members(members, schema, unread),
        _ => {}
    }
}

fn repair_members(members: &mut Map<String, Value>, schema: &Value, unread: &mut Vec<String>) {
    let Some(known) = schema["properties"].as_object() else { return };
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
    };
    members.retain(|name, value| {
        !value.is_null() || is_required(name) || allows(&schema["properties"][name], "null")
    });
    members.retain(|name, value| name != EXACT[0] || value != NO_ESCALATION);
    let takes_more = ["patternProperties", "allOf", "anyOf", "oneOf", "$ref"]
        .iter()
        .any(|key| schema.get(key).is_some())
        || schema.get("additionalProperties").is_some_and(|more| *more != false);
    let strangers = members.keys().filter(|name| !takes_more && !known.contains_key(*name));
    for written in Vec::from_iter(strangers.cloned()) {
        let is_free =
            |name: &&String| !members.contains_key(*name) && !EXACT.contains(&name.as_str());
        let Some(meant) = known.keys().filter(is_free).find(|name| are_synonyms(name, &written))
        else {
            unread.push(written);
            continue;
        };
        let mut value = members.shift_remove(&written).unwrap_or_default();
        if written == "timeout" && is_same_word(meant, "timeout_ms") {
            value = milliseconds(value);
        }
        members.extend((!value.is_null()).then(|| (meant.clone(), value)));
    }
    for (name, value) in members {
        if name == "command"
            && allows(&schema["properties"][name], "string")
            && let Some(line) = shell_line(value)
        {
            *value = line.into();
        }
        repair(value, &schema["properties"][name], unread);
    }
}

fn are_synonyms(one: &str, other: &str) -> bool {
    // As an option, `-c` is not `-C`.
    let has = |names: &[&str], name: &str| {
        names
            .iter()
            .any(|it| if it.starts_with('-') { *it == name } else { is_same_word(it, name) })
    };
    is_same_word(one, other) || SYNONYMS.iter().any(|names| has(names, one) && has(names, other))
}

fn allows(schema: &Value, kind: &str) -> bool {
    let options = || schema["anyOf"].as_array().into_iter().flatten();
    schema["type"] == kind
        || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|it| it == kind))
        || options().any(|option| allows(option, kind))
}

/// What `value` spells, if the schema wants that and not the value as it is.
fn retyped(value: &Value, schema: &Value) -> Option<Value> {
    let allows = |kind| allows(schema, kind);
    match value {
        Value::String(text) if !allows("string") => {
            let spelled = serde_json::from_str(text)
                .or_else(|_| serde_json::from_str(&text.to_lowercase()).map(Value::Bool));
            match spelled {
                Ok(number @ Value::Number(_)) if allows("integer") || allows("number") => {
                    retyped(&number, schema).or(Some(number))
                }
                Ok(flag @ Value::Bool(_)) if allows("boolean") => Some(flag),
                Ok(list @ Value::Array(_)) if allows("array") => Some(list),
                Ok(object @ Value::Object(_)) if allows("object") => Some(object),
                _ => (allows("array") && schema["items"]["type"] == "string")
                    .then(|| vec![value.clone()].into()),
            }
        }
        Value::Number(number) if number.is_f64() => number
            .as_f64()
            .filter(|it| it.fract() == 0.0 && it.abs() < 1e15)
            .map(|whole| (whole as i64).into()),
        Value::Number(number) if schema["type"] == "string" => Some(number.to_string().into()),
        Value::Object(_) if schema["type"] == "array" => Some(vec![value.clone()].into()),
        _ => None,
    }
}

/// A command that is given as a list of words.
fn shell_line(value: &Value) -> Option<String> {
    let quoted = value
        .as_str()
        .filter(|it| it.starts_with("[\""))
        .and_then(|it| serde_json::from_str::<Value>(it).ok());
    let words = quoted
        .as_ref()
        .unwrap_or(value)
        .as_array()?
        .iter()
        .map(Value::as_str)
        .collect::<Option<Vec<_>>>()?;
    match words[..] {
        ["bash" | "sh" | "/bin/bash", "-c" | "-lc", script] | [script] => Some(script.into()),
        _ => shlex::try_join(words).ok(),
    }
}
