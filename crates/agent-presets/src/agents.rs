//! Subagents as Claude Code defines them: a Markdown file whose text is the prompt. Each is the
//! standard preset with fewer tools, so a project's need no trust.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use claude_rules::Rule;
use kernel::{Blueprint, Ctx, Use};
use launch::Launch;
use seam_agent::Bundle;
use seam_prompt::Prompt;
use seam_tools::{Call, Impact, Objection, Tools};

const IN_PROJECT: [&str; 2] = [".dsh/agents", ".claude/agents"];
const MAX_FILES: usize = 1000;
const MAX_DEPTH: usize = 3;

/// Keys that change nothing here.
const UNUSED_KEYS: [&str; 6] = ["model", "maxTurns", "mcpServers", "memory", "isolation", "effort"];

#[derive(Clone, PartialEq)]
pub(crate) struct AgentFile {
    pub(crate) name: String,
    pub(crate) description: String,
    /// Those of its keys that change nothing.
    pub(crate) unused: Vec<&'static str>,
    prompt: String,
    /// `None` is all.
    tools: Option<Vec<Rule>>,
    forbidden: Vec<Rule>,
    is_read_only: bool,
}

/// Each file, the project's first, and what it defines. This blocks.
pub(crate) fn all(
    launch: &Launch,
    bundles: &[Bundle],
    workspace: &Path,
) -> Vec<(PathBuf, Result<AgentFile, String>)> {
    let root = workspace.ancestors().find(|it| it.join(".git").exists()).unwrap_or(workspace);
    let shared = [workspace, root]
        .into_iter()
        .flat_map(|base| IN_PROJECT.map(|name| (base.join(name), Some(root), None)));
    let homes = [Some(launch.home.clone()), launch.user_home().map(|home| home.join(".claude"))];
    let own = homes.into_iter().flatten().map(|home| (home.join("agents"), None, None));
    let bundled = bundles
        .iter()
        .rev()
        .flat_map(|it| it.agents.iter().map(|path| (path.clone(), None, Some(&*it.folder))));
    let (mut seen, mut all) = (HashSet::new(), Vec::new());
    for (folder, inside, bundle) in
        shared.chain(own).chain(bundled).filter(|(it, ..)| it.exists() && seen.insert(it.clone()))
    {
        let mut walk = ignore::WalkBuilder::new(&folder);
        walk.standard_filters(false)
            .follow_links(true)
            .max_depth(Some(MAX_DEPTH))
            .sort_by_file_name(Ord::cmp);
        let is_page = |path: &PathBuf| {
            path.is_file() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
        };
        let entries = Vec::from_iter(
            walk.build().flatten().map(ignore::DirEntry::into_path).take(MAX_FILES + 1),
        );
        if entries.len() > MAX_FILES {
            all.push((folder, Err(format!("a folder may have at most {MAX_FILES} files"))));
            continue;
        }
        all.extend(
            entries
                .into_iter()
                .filter(is_page)
                .filter_map(|path| Some((path.clone(), read(&path, inside, bundle).transpose()?))),
        );
    }
    all
}

/// `None` for a note that lies beside the definitions.
fn read(
    path: &Path,
    inside: Option<&Path>,
    bundle: Option<&Path>,
) -> Result<Option<AgentFile>, String> {
    // A cloned repository could otherwise send the user's notes to the model.
    if inside.is_some_and(|root| !path.canonicalize().is_ok_and(|real| real.starts_with(root))) {
        return Err("it lies behind a link that leaves the project".into());
    }
    let (front, mut prompt) =
        front_matter::split(&user_file::read(path).map_err(|error| error.to_string())?)?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let Some(description) = front.text("description") else {
        let lacking = "it has no `description` in its front matter";
        return if stem.eq_ignore_ascii_case("readme") { Ok(None) } else { Err(lacking.into()) };
    };
    if front.has("hooks") {
        return Err(
            "its `hooks` may be guards, and cannot run here; move them to hooks.json".into()
        );
    }
    let name = Vec::from_iter(front.text("name").unwrap_or(stem.into()).split_whitespace())
        .join("-")
        .to_lowercase();
    if !seam_commands::is_name(&name) {
        return Err(format!(
            "its name `{}` is not up to 64 letters, digits and hyphens",
            text::excerpt(&name, 80)
        ));
    }
    if let Some(folder) = bundle {
        prompt = prompt.replace("${CLAUDE_PLUGIN_ROOT}", &folder.to_string_lossy());
    }
    if let Some(skills) = Some(front.list("skills")).filter(|it| !it.is_empty()) {
        prompt += &format!("\n\nBefore you start, load these skills: {}.", skills.join(", "));
    }
    let rules = |key| {
        front
            .text(key)
            .filter(|it| !it.eq_ignore_ascii_case("all"))
            .map(|it| Rule::list(&it))
            .transpose()
    };
    let is_used = |key: &&str| front.has(key) && front.text(key).is_none_or(|it| it != "inherit");
    Ok(Some(AgentFile {
        name,
        description,
        unused: UNUSED_KEYS.into_iter().filter(is_used).collect(),
        prompt,
        tools: rules("tools").map_err(|cause| format!("`tools`: {cause}"))?,
        forbidden: rules("disallowedTools")
            .map_err(|cause| format!("`disallowedTools`: {cause}"))?
            .unwrap_or_default(),
        is_read_only: front.text("permissionMode").is_some_and(|mode| mode == "plan"),
    }))
}

impl AgentFile {
    fn offers(&self, tool: &str) -> bool {
        let reaches_servers = |rule: &Rule| {
            rule.tool.starts_with("mcp__")
                && tool.ends_with("_mcp_tool") | tool.ends_with("_mcp_tools")
        };
        let is_listed = self
            .tools
            .as_ref()
            .is_none_or(|all| all.iter().any(|rule| rule.names(tool) || reaches_servers(rule)));
        is_listed && !self.forbidden.iter().any(|rule| rule.specifier.is_none() && rule.names(tool))
    }

    /// A tool that was added after the filter is held here, and so is a rule with brackets.
    fn object(&self, call: &Call) -> Option<Objection> {
        let (declared, is_its) = (&call.declared, |rule: &&Rule| rule.names(&call.name));
        let paths = || declared.reads.iter().chain(&declared.writes);
        let may_fit = |rule: &Rule| match &declared.command {
            Some(script) => rule.may_fit_script(script),
            None => paths().any(|path| rule.may_fit_path(path)),
        };
        let listed = Vec::from_iter(self.tools.iter().flatten().filter(is_its));
        let is_covered = listed.is_empty()
            || listed.iter().any(|rule| rule.specifier.is_none())
            || match &declared.command {
                Some(script) => claude_rules::cover_script(&listed, script),
                None => paths().all(|path| listed.iter().any(|rule| rule.may_fit_path(path))),
            };
        let is_change =
            self.is_read_only && !call.is_read_only() && declared.impact != Impact::Session;
        let is_forbidden =
            !self.offers(&call.name) || self.forbidden.iter().filter(is_its).any(may_fit);
        (is_forbidden || is_change || !is_covered).then(|| {
            Objection::Deny(format!("the definition of {} does not allow this call", self.name))
        })
    }

    /// The plugin that gives it to the agents of a scope.
    pub(crate) fn blueprint(&self) -> Blueprint {
        let this = Arc::new(self.clone());
        Blueprint::from_fn(
            "agent-file",
            move |ctx: Ctx, (prompt, tools): (Use<Prompt>, Use<Tools>)| {
                let [this, filtering, guarding] = [(); 3].map(|()| this.clone());
                async move {
                    prompt.section(&ctx, "agent-file", &this.prompt)?;
                    tools.restrict(&ctx, move |name| filtering.offers(name))?;
                    tools.guard(&ctx, move |call| guarding.object(call))?;
                    Ok(())
                }
            },
        )
        .essential(true)
    }
}
