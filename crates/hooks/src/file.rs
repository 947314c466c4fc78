//! The format: events, each with groups of a matcher and its hooks.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fancy_regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

const SHAPE: &str = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "…"}]}]}}"#;
/// Keys that are only for show.
const LABELS: [&str; 4] = ["description", "statusMessage", "id", "name"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStart,
    SubagentStop,
}

impl Event {
    const ALL: [Self; 8] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PreToolUse,
        Self::PostToolUse,
        Self::PostToolUseFailure,
        Self::Stop,
        Self::SubagentStart,
        Self::SubagentStop,
    ];

    fn named(name: &str) -> Option<Self> {
        let name = name.trim().replace(['-', '_'], "");
        Self::ALL.into_iter().find(|event| event.to_string().eq_ignore_ascii_case(&name))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

pub(crate) struct Hook {
    pub(crate) event: Event,
    /// `None` matches everything.
    pub(crate) matcher: Option<Regex>,
    /// Its `if`.
    pub(crate) condition: Option<claude_rules::Rule>,
    /// Whether it was written for Codex.
    pub(crate) is_codex: bool,
    /// Whether it runs in the session's sandbox.
    pub(crate) is_confined: bool,
    /// Or why it cannot run.
    pub(crate) script: Result<Script, String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Script {
    pub(crate) command: String,
    pub(crate) timeout: Option<Duration>,
    pub(crate) is_async: bool,
}

impl Hook {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.matcher.as_ref().is_none_or(|matcher| matcher.is_match(name).unwrap_or(true))
    }

    /// One that makes each call need approval, in place of a file that may have held a guard.
    pub(crate) fn broken(cause: String) -> Self {
        Self {
            event: Event::PreToolUse,
            matcher: None,
            condition: None,
            is_codex: false,
            is_confined: true,
            script: Err(cause),
        }
    }
}

type Rest = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `hooks`")]
struct File {
    hooks: Option<Events>,
    #[serde(default)]
    disable_all_hooks: bool,
    #[serde(flatten)]
    rest: Rest,
}

/// A map would drop one of two lists for the same event.
struct Events(Vec<(String, Vec<Group>)>);

#[derive(Deserialize)]
#[serde(expecting = "an object with `matcher` and `hooks`")]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Handler>,
    #[serde(flatten)]
    rest: Rest,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `type` and `command`")]
struct Handler {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    /// With these, `command` is a program and no shell line.
    args: Option<Vec<String>>,
    #[serde(rename = "if")]
    condition: Option<String>,
    #[serde(alias = "timeoutSec")]
    timeout: Option<f64>,
    #[serde(default, rename = "async")]
    is_async: bool,
    #[serde(flatten)]
    rest: Rest,
}

impl<'de> Deserialize<'de> for Events {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Events {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a list for each event")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// The hooks of a file. One that holds other `settings` too need not have any.
pub(crate) fn parse(
    json: &str,
    has_settings: bool,
    warn: &mut dyn FnMut(String),
) -> Result<Vec<Hook>, String> {
    let json = text::without_bom(json);
    if json.trim().is_empty() {
        return Err("it is empty; write {} for no hooks".into());
    }
    let whole = serde_json::from_str::<serde_json::Value>(json).map_err(|error| {
        format!("it is not JSON: {error}; look for comments and trailing commas there")
    })?;
    // A plugin's manifest can hold a whole file of hooks.
    let inner = whole["hooks"]["hooks"].is_object().then(|| whole["hooks"].to_string());
    let json = inner.as_deref().unwrap_or(json);
    let file: File = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(
        json,
    ))
    .map_err(|error| format!("{}; write {SHAPE}", text::excerpt(&error.to_string(), 300)))?;
    let events = match file.hooks {
        Some(Events(events)) if !file.disable_all_hooks => events,
        None if !has_settings && !file.rest.is_empty() => {
            return Err(format!("it has no key `hooks`; write {SHAPE}"));
        }
        _ => Vec::new(),
    };
    let mut hooks = Vec::new();
    for (name, groups) in events {
        let Some(event) = Event::named(&name) else {
            let known = Event::ALL.map(|event| event.to_string());
            let guess = text::did_you_mean(&name, known.iter().map(String::as_str));
            warn(format!("dsh has no event `{}`{guess}", text::excerpt(&name, 60)));
            continue;
        };
        for (index, group) in groups.into_iter().enumerate() {
            hooks.extend(group.hooks(event, &mut |problem| {
                warn(format!("hooks.{name}[{index}]: {problem}"));
            }));
        }
    }
    Ok(hooks)
}

impl Group {
    fn hooks(self, event: Event, warn: &mut dyn FnMut(String)) -> Vec<Hook> {
        let keys =
            self.hooks.iter().flat_map(|handler| handler.rest.keys()).chain(self.rest.keys());
        for key in keys.filter(|key| !LABELS.contains(&key.as_str())) {
            let guess = text::did_you_mean(
                key,
                ["matcher", "type", "command", "args", "if", "timeout", "async"],
            );
            warn(format!("`{}` is ignored{guess}", text::excerpt(key, 60)));
        }
        let matcher = matcher(self.matcher.as_deref().unwrap_or_default().trim());
        let hook = |handler: Handler| {
            let condition = handler
                .condition
                .as_deref()
                .map(str::parse)
                .transpose()
                .map_err(|cause| format!("`if`: {cause}"));
            let script = matcher
                .clone()
                .and(condition.clone())
                .and(handler.script())
                .inspect_err(|cause| warn(cause.clone()));
            let (matcher, condition) =
                (matcher.clone().unwrap_or_default(), condition.unwrap_or_default());
            Hook { event, matcher, condition, is_codex: false, is_confined: true, script }
        };
        self.hooks.into_iter().map(hook).collect()
    }
}

/// Plain names match whole, and anything else is a regular expression.
fn matcher(written: &str) -> Result<Option<Regex>, String> {
    let is_plain = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_-|,".contains(c);
    let pattern = match written {
        "" | "*" => return Ok(None),
        // Either slip would leave a guard silently off.
        name if !name.is_ascii() => return Err("`matcher` is not ASCII, as all names are".into()),
        name if name.strip_suffix('.').is_some_and(|name| name.chars().all(is_plain))
            && name != "." =>
        {
            return Err(
                "`matcher` ends in a period; remove it, or write `.*` for any ending".into()
            );
        }
        names if names.chars().all(is_plain) => {
            format!("^(?:{})$", Vec::from_iter(names.split(['|', ',']).map(str::trim)).join("|"))
        }
        pattern => pattern.into(),
    };
    // Claude Code puts a plugin's name before those of its servers.
    let of_plugin =
        Regex::new(r"mcp__(plugin_[A-Za-z0-9-]+_)").map_err(|error| error.to_string())?;
    let pattern = of_plugin.replace_all(&pattern, "mcp__(?:$1)?");
    RegexBuilder::new(&pattern).case_insensitive(true).build().map(Some).map_err(|error| {
        let error = text::excerpt(&error.to_string(), 300);
        format!("`matcher` is neither names such as Edit|Write nor a regular expression: {error}")
    })
}

/// `word` as one word for the shell, in which only the names of the two folders are replaced.
fn quoted(word: &str) -> String {
    let word = format!("'{}'", word.replace('\'', r"'\''"));
    let folders = ["${CLAUDE_PROJECT_DIR}", "${CLAUDE_PLUGIN_ROOT}"];
    folders.iter().fold(word, |word, folder| word.replace(folder, &format!("'\"{folder}\"'")))
}

impl Handler {
    fn script(self) -> Result<Script, String> {
        if let Some(kind) = self.kind.filter(|kind| !kind.trim().eq_ignore_ascii_case("command")) {
            return Err(format!("`type` is `{}`; only `command` runs", text::excerpt(&kind, 40)));
        }
        let command = self.command.filter(|command| !command.trim().is_empty());
        let command = command.map(|command| match self.args {
            Some(args) => {
                Vec::from_iter([command].iter().chain(&args).map(|word| quoted(word))).join(" ")
            }
            None => command,
        });
        let duration = |seconds| {
            let duration = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
            duration.ok_or("`timeout` must be a number of seconds above 0")
        };
        Ok(Script {
            command: command.ok_or("a hook has no `command`; give it one")?,
            timeout: self.timeout.map(duration).transpose()?,
            is_async: self.is_async,
        })
    }
}
