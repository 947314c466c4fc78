//! A Markdown file, and the YAML between the two `---` lines at its top.

mod invariant;

use std::collections::HashMap;

use serde_yaml::{Mapping, Value};

/// Parsing deeply nested YAML takes quadratic time.
const MAX_FRONT_BYTES: usize = 16 * 1024;

/// Keys match whatever their case, `-` and `_`.
#[derive(Default)]
pub struct Front(HashMap<String, Value>);

/// The front matter and the body.
pub fn split(file: &str) -> Result<(Front, String), String> {
    let file = text::without_bom(file).replace("\r\n", "\n").replace('\r', "\n");
    let (mut lines, is_fence) = (file.trim().split('\n'), |line: &str| line.trim_end() == "---");
    if !lines.next().is_some_and(is_fence) {
        return Ok((Front::default(), file.trim().into()));
    }
    let rest: Vec<_> = lines.collect();
    let end = rest.iter().position(|line| is_fence(line));
    let (front, body) = rest.split_at(end.ok_or("its front matter has no end; add a line `---`")?);
    Ok((Front::parse(front)?, body[1..].join("\n").trim().into()))
}

impl Front {
    fn parse(lines: &[&str]) -> Result<Self, String> {
        if lines.iter().map(|line| line.len() + 1).sum::<usize>() > MAX_FRONT_BYTES {
            return Err(format!("its front matter may have at most {MAX_FRONT_BYTES} bytes"));
        }
        // The blank line stands for the fence, so that errors give the file's line numbers.
        let yaml = |lines: String| {
            bounded_yaml::from_str::<Option<Mapping>>(&format!("\n{lines}").replace('\u{a0}', " "))
        };
        let as_prose = || lines.iter().map(|line| quoted_if_prose(line) + "\n").collect();
        let keys = yaml(lines.join("\n")).or_else(|error| {
            yaml(as_prose()).map_err(|_| format!("its front matter is not valid YAML: {error}"))
        })?;
        let named = |(key, value): (Value, _)| Some((plain(key.as_str()?), value));
        Ok(Self(keys.into_iter().flatten().filter_map(named).collect()))
    }

    /// A value on one line, unless it is missing or blank.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(spell(self.0.get(&plain(key))?)).filter(|text| !text.is_empty())
    }

    /// Whether it has `key`, with any value.
    pub fn has(&self, key: &str) -> bool {
        self.0.get(&plain(key)).is_some_and(|value| !value.is_null())
    }

    /// The items of a list, or of a text that has commas between them.
    pub fn list(&self, key: &str) -> Vec<String> {
        let mut depth = 0usize;
        let is_separator = |c: char| {
            depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
            c == ',' && depth == 0
        };
        let items: Vec<String> = match self.0.get(&plain(key)) {
            Some(Value::Sequence(all)) => all.iter().map(spell).collect(),
            other => other
                .map(spell)
                .unwrap_or_default()
                .split(is_separator)
                .map(|it| it.trim().into())
                .collect(),
        };
        items.into_iter().filter(|item| !item.is_empty()).collect()
    }

    /// A yes or a no, in any of the ways in which people write them.
    pub fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        let read = |value: String| match &*value.to_lowercase() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(format!("`{key}` is `{}`; write true or false", text::excerpt(&value, 40))),
        };
        self.text(key).map(read).transpose()
    }
}

fn plain(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}

fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text::excerpt(text, usize::MAX),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        // `argument-hint: [file]` is a list to YAML.
        Value::Sequence(all) => format!("[{}]", Vec::from_iter(all.iter().map(spell)).join(", ")),
        _ => String::new(),
    }
}

/// Files for other agents often hold `description: Use when: x` or `argument-hint: [a] [b]`,
/// which those agents read and YAML does not.
fn quoted_if_prose(line: &str) -> String {
    match line.split_once(": ") {
        Some((key, value))
            if key.starts_with(char::is_alphabetic)
                && !value.trim_start().starts_with(['"', '\''])
                && bounded_yaml::from_str::<Value>(line).is_err() =>
        {
            format!("{key}: {}", serde_json::json!(value))
        }
        _ => line.into(),
    }
}
