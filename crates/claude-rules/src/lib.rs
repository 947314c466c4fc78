//! Rules as Claude Code's files write them: `TOOL` or `TOOL(SPECIFIER)`.

mod invariant;

use std::path::Path;

/// What a rule's tool does, which decides how its specifier is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It runs commands.
    Run,
    /// It reads files.
    Read,
    /// It changes files.
    Write,
    /// It fetches a page.
    Fetch,
    /// It starts a subagent.
    Agent,
    /// It loads a skill.
    Skill,
    /// Anything else.
    Other,
}

/// Claude Code's names in lower case, and the tools that do the same here.
const TOOLS: [(&[&str], Kind, &[&str]); 12] = [
    (&["bash"], Kind::Run, &["bash", "job_*", "terminal_*"]),
    (&["read"], Kind::Read, &["read", "read_image"]),
    (&["grep"], Kind::Read, &["grep"]),
    (&["glob", "ls"], Kind::Read, &["glob"]),
    (&["edit", "multiedit"], Kind::Write, &["edit", "apply_patch", "str_replace_editor"]),
    (&["write"], Kind::Write, &["write"]),
    (&["webfetch"], Kind::Fetch, &["web_fetch"]),
    (
        &["agent", "task"],
        Kind::Agent,
        &["subagent", "subagent_*", "workflow", "send_message", "*_agent", "list_agents"],
    ),
    (&["skill"], Kind::Skill, &["skill"]),
    (&["bashoutput", "killshell", "killbash", "taskoutput", "taskstop"], Kind::Other, &["job_*"]),
    (&["todowrite", "taskcreate", "taskupdate"], Kind::Other, &["todo_write"]),
    (&["askuserquestion"], Kind::Other, &["ask_user*"]),
];

/// One rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// The tool, as it is written.
    pub tool: String,
    /// What is in the brackets, unless that is everything.
    pub specifier: Option<String>,
}

impl std::str::FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed =
            || format!("`{}` is neither TOOL nor TOOL(SPECIFIER)", text::excerpt(text, 80));
        let (tool, specifier) = match text.trim().split_once('(') {
            Some((tool, rest)) => {
                (tool.trim(), rest.strip_suffix(')').ok_or_else(malformed)?.trim())
            }
            None => (text.trim(), ""),
        };
        if tool.is_empty() || !tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-*.".contains(c))
        {
            return Err(malformed());
        }
        Ok(Self {
            tool: tool.into(),
            specifier: (!matches!(specifier, "" | "*" | ":*" | "*:*")).then(|| specifier.into()),
        })
    }
}

impl Rule {
    /// The rules of a list that has commas or spaces between them.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let mut depth = 0usize;
        let parts = text.split(|c: char| {
            depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            depth == 0 && (c.is_whitespace() || ",[]\"'".contains(c))
        });
        parts.filter(|part| !part.is_empty()).map(str::parse).collect()
    }

    fn known(&self) -> Option<(Kind, &'static [&'static str])> {
        let name = self.tool.to_lowercase();
        TOOLS
            .iter()
            .find(|(names, ..)| names.contains(&&*name))
            .map(|(_, kind, ours)| (*kind, *ours))
    }

    /// What its tool does.
    pub fn kind(&self) -> Kind {
        self.known().map_or(Kind::Other, |(kind, _)| kind)
    }

    /// The names of dsh's tools that it means, in lower case and with `*` for any text.
    pub fn tools(&self) -> Vec<String> {
        match (self.known(), self.tool.strip_prefix("mcp__")) {
            (Some((_, ours)), _) => ours.iter().map(|name| (*name).into()).collect(),
            (_, Some(name)) => {
                // A plugin's server has the plugin in its name there, and not here.
                let bare = name
                    .strip_prefix("plugin_")
                    .and_then(|it| it.split_once('_'))
                    .map(|(_, bare)| bare);
                // A name that had to be respelled ends in a hash.
                let ending = if !name.contains("__") {
                    "__*"
                } else if name.contains('.') {
                    "_*"
                } else {
                    ""
                };
                let ours =
                    |name: &str| format!("mcp__{}{ending}", name.replace('.', "_").to_lowercase());
                std::iter::once(name).chain(bare).map(ours).collect()
            }
            _ => vec![snake_case(&self.tool)],
        }
    }

    /// Whether it means dsh's tool `name`.
    pub fn names(&self, name: &str) -> bool {
        self.tools().iter().any(|pattern| text::fits_wildcard(pattern, &name.to_lowercase()))
    }

    /// Its specifier as a command, in which the older ending `:*` is ` *`.
    pub fn command(&self) -> Option<String> {
        let written = self.specifier.as_ref()?;
        Some(written.strip_suffix(":*").map_or(written.clone(), |start| format!("{start} *")))
    }

    /// Whether any part of `script` could fit its command.
    pub fn may_fit_script(&self, script: &str) -> bool {
        let Some(Ok(pattern)) = self.command().map(|it| it.parse::<shell_parts::Pattern>()) else {
            return true;
        };
        shell_parts::parts(script).iter().any(|part| {
            matches!(part, shell_parts::Part::Run(it) | shell_parts::Part::Wrap(it) if pattern.fit(it) != shell_parts::Fit::No)
        })
    }

    /// Whether `path` could fit its specifier. It errs towards yes, and takes any folder for the root.
    pub fn may_fit_path(&self, path: &Path) -> bool {
        let Some(written) = &self.specifier else { return true };
        let below = written.trim_start_matches("./").trim_start_matches("~/").trim_matches('/');
        let glob =
            globset::GlobBuilder::new(&format!("**/{below}")).literal_separator(true).build();
        glob.map_or(true, |glob| {
            let glob = glob.compile_matcher();
            path.ancestors().any(|it| glob.is_match(it))
        })
    }
}

/// Whether each command of `script` surely fits one of `rules`.
pub fn cover_script(rules: &[&Rule], script: &str) -> bool {
    let patterns = Vec::from_iter(
        rules.iter().filter_map(|rule| rule.command()?.parse::<shell_parts::Pattern>().ok()),
    );
    shell_parts::parts(script).iter().all(|part| match part {
        shell_parts::Part::Run(command) => {
            patterns.iter().any(|it| it.fit(command) == shell_parts::Fit::Yes)
        }
        shell_parts::Part::Write(_) => false,
        shell_parts::Part::Wrap(_) | shell_parts::Part::Read(_) => true,
    })
}

fn snake_case(name: &str) -> String {
    let mut ours = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && ours.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            ours.push('_');
        }
        ours.push(letter.to_ascii_lowercase());
    }
    ours
}
