//! Changes a patch as text. Each setting is one marked line at the end of the list, where it
//! outranks the rest, and no line that the user wrote is touched.

use serde_json::Value;

const MARK: &str = " # dsh config";
const MAX_KEY_PARTS: usize = 16;

/// A row's id, then a path in its config or the word `disabled`.
#[derive(Clone)]
pub(crate) struct Key(Vec<String>);

impl Key {
    pub(crate) fn parse(key: &str) -> Result<Self, String> {
        let parts: Vec<String> = key.split('.').map(Into::into).collect();
        if parts.iter().any(String::is_empty) || parts.len() > MAX_KEY_PARTS {
            return Err(format!("write the key as ROW.SETTING, in at most {MAX_KEY_PARTS} parts"));
        }
        Ok(Self(parts))
    }

    /// From parts that may themselves hold dots.
    pub(crate) fn of(row: &str, path: &[String]) -> Self {
        Self([&[row.to_owned()], path].concat())
    }

    pub(crate) fn row(&self) -> &str {
        &self.0[0]
    }

    fn is_switch(&self) -> bool {
        self.0[1..] == ["disabled"]
    }

    /// Its value in a row as the loader shows it; null if it is not set.
    pub(crate) fn value_in(&self, row: &Value) -> Value {
        if self.is_switch() {
            return row.get("disabled").cloned().unwrap_or(false.into());
        }
        self.0[1..].iter().fold(&row["config"], |value, step| &value[step]).clone()
    }

    /// The settings that a mapping amounts to, so that each can be replaced alone later.
    pub(crate) fn leaves<'a>(&self, value: &'a Value) -> Vec<(Self, &'a Value)> {
        let below = |step: &String| Self([&self.0, std::slice::from_ref(step)].concat());
        match value.as_object().filter(|keys| !keys.keys().any(|key| key.starts_with('$'))) {
            Some(keys) => keys.iter().flat_map(|(step, value)| below(step).leaves(value)).collect(),
            None => vec![(self.clone(), value)],
        }
    }

    /// How the line for this key, or for any key below it, starts.
    fn opening(&self) -> String {
        let row = format!("- {{ id: {}, ", flow(self.row()));
        if self.is_switch() {
            return row + "disabled: ";
        }
        self.0[1..].iter().fold(row + "merge: ", |line, step| format!("{line}{{ {}: ", flow(step)))
    }

    fn line(&self, value: &Value) -> String {
        let depth = if self.is_switch() { 1 } else { self.0.len() };
        let value = value.as_str().map_or_else(|| value.to_string(), flow);
        format!("{}{value}{}{MARK}", self.opening(), " }".repeat(depth))
    }
}

/// A string as YAML inside braces, in quotes unless it is a plain word.
fn flow(word: &str) -> String {
    let is_plain = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && serde_yaml::from_str::<Value>(word).is_ok_and(|read| read == word);
    if is_plain { word.into() } else { Value::from(word).to_string() }
}

/// A line without the space around it, unless it has no data.
fn content(line: &str) -> Option<&str> {
    Some(text::without_bom(line).trim())
        .filter(|line| !line.is_empty() && !line.starts_with('#') && *line != "---")
}

pub(crate) fn is_blank(patch: &str) -> bool {
    patch.lines().filter_map(content).next().is_none()
}

pub(crate) fn with(patch: &str, key: &Key, value: &Value) -> Result<String, String> {
    let mut patch = patch.to_owned();
    for (leaf, value) in key.leaves(value) {
        patch = append(&without(&patch, &leaf).unwrap_or(patch), &leaf.line(value))?;
    }
    Ok(patch)
}

/// `None` if no marked line sets the key.
pub(crate) fn without(patch: &str, key: &Key) -> Option<String> {
    let opening = key.opening();
    let is_own = |line: &&str| {
        content(line).is_some_and(|line| line.starts_with(&opening) && line.ends_with(MARK))
    };
    let rest: String = patch.split_inclusive('\n').filter(|line| !is_own(line)).collect();
    (rest != patch).then(|| if is_blank(&rest) { push(rest, "[]") } else { rest })
}

fn append(patch: &str, entry: &str) -> Result<String, String> {
    let lines = || patch.split_inclusive('\n');
    let Some(first) = lines().find(|line| content(line).is_some()) else {
        return Ok(push(patch.into(), entry));
    };
    let (indent, start) =
        text::without_bom(first).split_at(text::without_bom(first).find(|c| c != ' ').unwrap_or(0));
    match start.strip_prefix("[]") {
        Some(comment) => {
            let kept = lines().map(|line| if line == first { comment.trim_start() } else { line });
            Ok(push(kept.collect(), entry))
        }
        None if start.starts_with('-') && !start.starts_with("---") => {
            Ok(push(patch.into(), &format!("{indent}{entry}")))
        }
        None => {
            Err("its list is in brackets; write each entry on lines of its own, after `- `".into())
        }
    }
}

fn push(mut patch: String, line: &str) -> String {
    let newline = if patch.contains("\r\n") { "\r\n" } else { "\n" };
    if !patch.is_empty() && !patch.ends_with('\n') {
        patch += newline;
    }
    patch + line + newline
}
