//! A patch that a model has typed into the shell, where there is no such program.

use std::sync::LazyLock;

use regex::Regex;
use seam_tools::Call;
use serde_json::{Value, json};

use super::parse::BEGIN;

static PIPED: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r"(?m)\bcat +(<<\S+) *\| *apply_patch *$"));
/// Any `cd`, the program, and a here-document's marker or else the arguments.
static OPENING: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"\A\s*(?:cd +([^\n&;|$`]+?)\s*(?:&&|\n)\s*)?apply_?patch *(?:<<-? *\\?['"]?(\w+)['"]? *(?:&&([^\n]*))?\r?\n)?"#,
    )
});

pub(super) fn has_patch(command: &str) -> bool {
    command.contains(BEGIN)
        && ["apply_patch", "applypatch"].iter().any(|name| command.contains(name))
}

/// The arguments of `apply_patch`, if that is what `call`'s command begins with.
pub(super) fn arguments(call: &Call) -> Option<Value> {
    let command = call.declared.command.as_deref().filter(|it| has_patch(it))?;
    let command = &*PIPED.as_ref().ok()?.replace(command, "apply_patch $1");
    let opening = OPENING.as_ref().ok()?.captures(command)?;
    let after = &command[opening.get_match().end()..];
    let only_word =
        |text: &str| <[String; 1]>::try_from(shlex::split(text)?).ok().map(|[word]| word);
    let (input, rest) = match opening.get(2) {
        None => (only_word(after)?, ""),
        Some(marker) => {
            let body =
                after.split_inclusive('\n').take_while(|line| line.trim_end() != marker.as_str());
            let input = String::from_iter(body);
            let rest = after[input.len()..].strip_prefix(marker.as_str()).unwrap_or_default();
            (input, rest)
        }
    };
    // A shell that keeps its own folder does not tell where a relative path starts.
    let mut folder = call.declared.cwd.clone()?;
    if let Some(written) = opening.get(1) {
        folder.push(only_word(written.as_str()).filter(|it| !it.starts_with('~'))?);
    }
    let mut arguments = json!({ "input": input, "workdir": folder.to_str()? });
    for key in ["sandbox_permissions", "sandbox_folder", "justification"] {
        call.arguments.get(key).into_iter().for_each(|value| arguments[key] = value.clone());
    }
    let rest = format!("{}{rest}", opening.get(3).map_or("", |it| it.as_str()));
    if !rest.trim().is_empty() {
        let mut again = call.arguments.clone();
        (again["command"], again["workdir"]) = (rest.trim().into(), arguments["workdir"].clone());
        arguments["then"] = json!({ "tool": call.name, "arguments": again.to_string() });
    }
    Some(arguments)
}
