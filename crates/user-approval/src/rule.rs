//! Rules as users write them, and what each one fits.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use seam_sandbox::Mode;
use serde::{Deserialize, Serialize};
use shell_parts::{Fit, Pattern};

use crate::operation::{Operation, World};

const MAX_GLOB_BYTES: usize = 1000;
const FORMS: &str = "write it as TOOL, bash(COMMAND), read(PATH), write(PATH) or net(HOST)";

/// The names that stand for whichever tool runs commands, reads files or changes them.
pub(crate) const FAMILIES: [&str; 4] = ["bash", "read", "write", "edit"];

/// What a rule says. Ordered from strict to lenient.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    /// It never runs.
    Deny,
    /// A person is asked.
    Ask,
    /// It runs inside the session's sandbox.
    Allow,
    /// It runs, and gets this mode if it asks for it.
    WorkspaceWrite,
    /// It runs, and leaves the sandbox if it asks to.
    DangerFullAccess,
}

impl Verdict {
    /// The least that lets a call run with the `wider` mode.
    pub(crate) fn granting(wider: Option<Mode>) -> Self {
        match wider {
            None | Some(Mode::ReadOnly) => Self::Allow,
            Some(Mode::WorkspaceWrite) => Self::WorkspaceWrite,
            Some(Mode::DangerFullAccess) => Self::DangerFullAccess,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Rule {
    pub(crate) text: String,
    pub(crate) target: Target,
    pub(crate) verdict: Verdict,
}

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Verdict>")]
pub(crate) struct Rules(Vec<Rule>);

impl TryFrom<BTreeMap<String, Verdict>> for Rules {
    type Error = String;

    fn try_from(written: BTreeMap<String, Verdict>) -> Result<Self, String> {
        let rule = |(text, verdict): (String, Verdict)| match text.parse() {
            Ok(target) => Ok(Rule { text, target, verdict }),
            Err(cause) => Err(format!("the rule `{}`: {cause}", text::excerpt(&text, 80))),
        };
        written.into_iter().map(rule).collect::<Result<_, _>>().map(Self)
    }
}

impl Rules {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule> + Clone {
        self.0.iter()
    }

    pub(crate) fn add(&mut self, targets: Vec<Target>, text: &str, verdict: Verdict) {
        self.0.extend(targets.into_iter().map(|target| Rule {
            text: text.into(),
            target,
            verdict,
        }));
    }

    /// With a question before each command and edit.
    pub(crate) fn asking_always(mut self) -> Result<Self, String> {
        self.extend(
            BTreeMap::from(["bash", "write"].map(|it| (it.into(), Verdict::Ask))).try_into()?,
        );
        Ok(self)
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

#[derive(Clone)]
pub(crate) enum Target {
    Tool(GlobMatcher),
    Command(Pattern),
    Host(String),
    Path { writes: bool, anchor: Anchor, glob: GlobMatcher },
}

#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Root,
    Home,
    Workspace,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((kind, rest)) = text.trim().split_once('(') else {
            let is_name =
                text.trim().chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c));
            return if is_name {
                glob(&text.trim().to_lowercase()).map(Self::Tool)
            } else {
                Err(FORMS.into())
            };
        };
        let pattern = rest.strip_suffix(')').ok_or(FORMS)?.trim();
        match &*kind.trim().to_lowercase() {
            "bash" if pattern.ends_with(":*") && !pattern.ends_with("':*") => {
                Err("for any arguments, end it with ` *`; for a colon and any text, with `':'*`"
                    .into())
            }
            "bash" => pattern.parse().map(Self::Command),
            "net" => host(pattern),
            "read" => path(false, pattern),
            "write" | "edit" => path(true, pattern),
            _ => Err(FORMS.into()),
        }
    }
}

fn host(pattern: &str) -> Result<Target, String> {
    let rest = pattern.strip_prefix("*.").or(pattern.strip_prefix("*:")).unwrap_or(pattern);
    match pattern == "*"
        || (!rest.is_empty()
            && rest.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c)))
    {
        true => Ok(Target::Host(pattern.into())),
        false => Err("a host is NAME or *.NAME, with any :PORT, and has no scheme or path".into()),
    }
}

/// A path stands for all that is below it too.
fn path(writes: bool, pattern: &str) -> Result<Target, String> {
    if pattern.split('/').any(|part| part == "..") || pattern.starts_with('$') || pattern.is_empty()
    {
        return Err("a path starts at the workspace, `~/` or `/`, and has no `..`".into());
    }
    let mut parts: Vec<_> = pattern.split('/').collect();
    let anchor = match parts[..] {
        ["", ..] => Anchor::Root,
        ["~", ..] => Anchor::Home,
        _ => Anchor::Workspace,
    };
    match (anchor, &parts[..]) {
        (Anchor::Home, _) => drop(parts.remove(0)),
        (Anchor::Workspace, [name] | [name, ""]) if *name != "." => parts.insert(0, "**"),
        _ => {}
    }
    parts.retain(|part| !matches!(*part, "" | "."));
    while parts.pop_if(|last| *last == "**").is_some() {}
    Ok(Target::Path {
        writes,
        anchor,
        glob: glob(&if parts.is_empty() { "**".into() } else { parts.join("/") })?,
    })
}

fn glob(pattern: &str) -> Result<GlobMatcher, String> {
    if !(1..=MAX_GLOB_BYTES).contains(&pattern.len()) {
        return Err(format!("it must have 1 to {MAX_GLOB_BYTES} bytes"));
    }
    let built = GlobBuilder::new(pattern).literal_separator(true).build();
    Ok(built.map_err(|error| error.kind().to_string())?.compile_matcher())
}

impl Rule {
    /// A command or path outranks a tool's name, and that a name with `*`.
    pub(crate) fn rank(&self) -> u8 {
        match &self.target {
            Target::Tool(name) => u8::from(!name.glob().glob().contains('*')),
            _ => 2,
        }
    }

    pub(crate) fn fit(&self, tool: &str, operation: &Operation, world: &World) -> Fit {
        match (&self.target, operation) {
            (Target::Tool(_), Operation::Wrap(_)) => Fit::No,
            (Target::Tool(name), _) => {
                let family: &[&str] = match operation {
                    Operation::Run(_) => &["bash"],
                    Operation::File { writes: true, .. } => &["write", "edit"],
                    Operation::File { writes: false, .. } => &["read"],
                    _ => &[],
                };
                if family.contains(&name.glob().glob()) || name.is_match(tool.to_lowercase()) {
                    Fit::Yes
                } else {
                    Fit::No
                }
            }
            (Target::Command(pattern), Operation::Run(command) | Operation::Wrap(command)) => {
                pattern.fit(command)
            }
            (Target::Command(_), Operation::Other) if tool == "bash" => Fit::Perhaps,
            // An edit can show what a file holds, so what limits reading limits writing.
            (
                Target::Path { writes, anchor, glob },
                Operation::File { writes: is_write, place },
            ) if writes == is_write || *is_write && self.verdict < Verdict::Allow => {
                let start = match anchor {
                    Anchor::Root => Some(Path::new("/")),
                    Anchor::Home => world.home.as_deref(),
                    Anchor::Workspace => Some(&*world.workspace),
                };
                let Some((start, place)) = start.zip(place.as_ref()) else { return Fit::Perhaps };
                let fits = |path: &Path| {
                    path.strip_prefix(start)
                        .is_ok_and(|below| below.ancestors().any(|folder| glob.is_match(folder)))
                };
                match () {
                    () if fits(&place.real) => Fit::Yes,
                    () if fits(&place.written) => Fit::ByName,
                    () => Fit::No,
                }
            }
            _ => Fit::No,
        }
    }
}

/// A rule for all that is like `operation`: any edit in the workspace, or a command with any arguments.
pub(crate) fn similar(tool: &str, operation: &Operation, world: &World) -> Option<String> {
    let text = match operation {
        Operation::Run(command) => {
            format!("bash({})", command.generalised().or_else(|| command.exact())?)
        }
        Operation::File { writes: true, .. } => "write(./**)".into(),
        _ => return exactly(tool, operation, world),
    };
    let rule = Rule { target: text.parse().ok()?, text, verdict: Verdict::Allow };
    (rule.fit(tool, operation, world) == Fit::Yes).then_some(rule.text)
}

/// The rule that fits `operation` and no other; `None` if there is none.
pub(crate) fn exactly(tool: &str, operation: &Operation, world: &World) -> Option<String> {
    let text = match operation {
        Operation::Run(command) | Operation::Wrap(command) => format!("bash({})", command.exact()?),
        Operation::File { writes, place } => {
            let path = globset::escape(place.as_ref()?.real.to_str()?);
            format!("{}({path})", if *writes { "write" } else { "read" })
        }
        Operation::Other if FAMILIES.contains(&&*tool.to_lowercase()) => {
            return None;
        }
        Operation::Other => tool.into(),
    };
    let rule = Rule { target: text.parse().ok()?, text, verdict: Verdict::Allow };
    (rule.fit(tool, operation, world) == Fit::Yes).then_some(rule.text)
}
