//! The `permissions` in Claude Code's settings. `deny` and `ask` only tighten, so they need no trust.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use claude_rules::Kind;
use kernel::{Ctx, Use};
use launch::Launch;
use seam_approval::Review;
use serde::Deserialize;
use trust::{CLAUDE_SETTINGS, Guarded, Project};

use crate::judge::Finding;
use crate::rule::{Rules, Target, Verdict};

/// A restriction that no rule of ours can say, so that it is compared with an argument's text.
struct TextRule {
    text: String,
    verdict: Verdict,
    rule: claude_rules::Rule,
}

/// What the settings mean for one workspace.
#[derive(Default)]
pub(crate) struct Imported {
    /// `deny` and `ask`.
    pub(crate) limits: Rules,
    pub(crate) allowed: Rules,
    by_text: Vec<TextRule>,
    /// The files that hold restrictions, which the agent must not change.
    pub(crate) protected: Vec<PathBuf>,
    /// Those that cannot be read, and may hold some.
    broken: Vec<PathBuf>,
    /// What to say if a question comes up that an `allow` might have answered.
    untrusted: parking_lot::Mutex<Vec<String>>,
    pub(crate) findings: Vec<seam_host::Finding>,
}

type Stamps = Vec<Option<(SystemTime, u64)>>;

struct Known {
    files: Vec<PathBuf>,
    stamps: Stamps,
    imported: Arc<Imported>,
}

/// Reads the settings of each workspace again when they change.
pub(crate) struct Settings {
    ctx: Ctx,
    /// `None` if they are not read.
    launch: Option<Use<Launch>>,
    known: parking_lot::Mutex<HashMap<PathBuf, Known>>,
}

fn stamps(files: &[PathBuf]) -> Stamps {
    files
        .iter()
        .map(|file| file.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok())
        .collect()
}

impl Settings {
    pub(crate) fn new(ctx: &Ctx, launch: Option<Use<Launch>>) -> Self {
        Self { ctx: ctx.clone(), launch, known: Default::default() }
    }

    pub(crate) fn of(&self, workspace: &Path) -> Arc<Imported> {
        let (Some(launch), mut known) = (&self.launch, self.known.lock()) else {
            return Arc::default();
        };
        if let Some(known) = known.get(workspace).filter(|it| it.stamps == stamps(&it.files)) {
            return known.imported.clone();
        }
        let project = Project::around(workspace, &launch.home);
        let own = launch.user_home().map(|home| home.join(CLAUDE_SETTINGS[0]));
        let shared = [project.folder(), workspace]
            .into_iter()
            .flat_map(|folder| CLAUDE_SETTINGS.map(|name| folder.join(name)));
        let mut files = Vec::from_iter(BTreeSet::from_iter(shared.chain(own.clone())));
        let mut imported = Imported::default();
        files.push(launch.home.join("trust.json"));
        let stamps = stamps(&files);
        for file in files[..files.len() - 1].iter().filter(|file| file.is_file()) {
            let name = file.strip_prefix(project.folder()).ok().and_then(Path::to_str);
            let is_own = Some(file) == own.as_ref();
            let is_trusted = |text: &str| {
                is_own
                    || name.is_some_and(|name| {
                        project.read(name).is_ok_and(|it| it == Guarded::Text(text.into()))
                    })
            };
            let root = file.ancestors().nth(if is_own { 1 } else { 2 }).unwrap_or(workspace);
            let problems = imported.add(file, root, workspace, is_trusted);
            // `dsh doctor` has them among its findings.
            problems.iter().filter(|_| launch.command.is_none()).for_each(|it| self.ctx.warn(it));
            imported.findings.extend(
                problems.iter().map(|it| seam_host::Finding::weak("rules", it, "mend that file")),
            );
        }
        for name in UNREAD.iter().filter(|name| project.folder().join(name).is_file()) {
            let what = format!("{name} is another agent's, and no restriction in it applies");
            imported.findings.push(seam_host::Finding::weak(
                "rules",
                what,
                "write them as rules of dsh",
            ));
        }
        let imported = Arc::new(imported);
        known.insert(workspace.into(), Known { files, stamps, imported: imported.clone() });
        imported
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[serde(rename_all = "camelCase")]
struct File {
    permissions: Permissions,
    sandbox: serde_json::Value,
    disabled_mcpjson_servers: Vec<String>,
    #[serde(flatten)]
    rest: BTreeMap<String, serde::de::IgnoredAny>,
}

/// Other agents' files that can restrict them, and that dsh does not read.
const UNREAD: [&str; 4] =
    [".cursor/cli.json", ".cursor/hooks.json", ".cursorignore", ".codex/config.toml"];

impl File {
    /// The permissions, with what else restricts as more `deny` rules, and the keys that do nothing.
    fn flatten(mut self) -> (Permissions, Vec<String>) {
        let deny = &mut self.permissions.deny;
        deny.extend(self.disabled_mcpjson_servers.iter().map(|server| format!("mcp__{server}")));
        for (key, tool) in [("denyRead", "Read"), ("denyWrite", "Edit")] {
            let paths = self.sandbox["filesystem"][key]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|it| it.as_str());
            // Here one slash is the root of the file system.
            let root = |path: &str| {
                if path.starts_with('/') && !path.starts_with("//") { "/" } else { "" }
            };
            deny.extend(paths.map(|path| format!("{tool}({}{path})", root(path))));
        }
        let unused =
            ["env", "enabledPlugins"].into_iter().filter(|key| self.rest.contains_key(*key));
        let network = (!self.sandbox["network"].is_null()).then_some("sandbox.network");
        (self.permissions, unused.chain(network).map(Into::into).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permissions {
    deny: Vec<String>,
    ask: Vec<String>,
    allow: Vec<String>,
    default_mode: Option<String>,
    #[serde(flatten)]
    rest: BTreeMap<String, serde::de::IgnoredAny>,
}

impl Imported {
    pub(crate) fn is_empty(&self) -> bool {
        self.limits.is_empty() && self.by_text.is_empty() && self.broken.is_empty()
    }

    /// Adds one file, in which `/` stands for `root`, and returns its problems.
    fn add(
        &mut self,
        file: &Path,
        root: &Path,
        workspace: &Path,
        is_trusted: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let parse = |text: String| {
            let json =
                Some(text::without_bom(&text)).filter(|it| !it.trim().is_empty()).unwrap_or("{}");
            Ok((serde_json::from_str::<File>(json)?.flatten(), text))
        };
        let (place, mut problems) =
            (file.strip_prefix(workspace).unwrap_or(file).display(), Vec::new());
        let ((written, unused), text) = match user_file::read(file).and_then(parse) {
            Ok(read) => read,
            Err(error) => {
                self.broken.push(file.into());
                return vec![format!(
                    "{place} may hold restrictions, and cannot be read: {error}. While that is so, each call needs approval"
                )];
            }
        };
        for (verdict, all) in [(Verdict::Deny, &written.deny), (Verdict::Ask, &written.ask)] {
            for one in all {
                let text = format!("{one} in {place}");
                let added = one.parse().and_then(|rule| self.add_limit(rule, text, verdict, root));
                problems.extend(added.err().map(|cause| {
                    format!(
                        "{place}: the rule `{}` does not apply: {cause}",
                        text::excerpt(one, 80)
                    )
                }));
            }
        }
        let (limits, mut allows) = (written.deny.len() + written.ask.len(), "");
        self.protected.extend((limits > 0).then(|| file.into()));
        if !written.allow.is_empty() && is_trusted(&text) {
            allows = ", and so do its `allow` rules";
            for (one, rule) in written.allow.iter().filter_map(|one| Some((one, one.parse().ok()?)))
            {
                let targets = targets(&rule, root).unwrap_or_default();
                self.allowed.add(targets, &format!("{one} in {place}"), Verdict::Allow);
            }
        } else if !written.allow.is_empty() {
            allows = "; its `allow` rules wait for `dsh trust`";
            self.untrusted
                .get_mut()
                .push(format!("the `allow` rules of {place} apply only after `dsh trust`"));
        }
        if let Some(mode) =
            written.default_mode.filter(|mode| matches!(&**mode, "plan" | "dontAsk"))
        {
            problems.push(format!("{place}: `defaultMode: {mode}` does not apply; use --permission read-only, or /plan"));
        }
        for key in written.rest.keys().filter(|key| *key != "additionalDirectories") {
            let hint = text::did_you_mean(key, ["deny", "ask", "allow"]);
            problems.push(format!(
                "{place}: `permissions.{}` does not apply{hint}",
                text::excerpt(key, 60)
            ));
        }
        self.findings.extend(unused.iter().map(|key| {
            seam_host::Finding::weak(
                "rules",
                format!("{place}: `{key}` does not apply"),
                "set the same in a patch of dsh",
            )
        }));
        self.findings.push(seam_host::Finding::fine(
            "rules",
            format!("{place}: {limits} `deny` and `ask` rules apply{allows}"),
        ));
        problems
    }

    fn add_limit(
        &mut self,
        rule: claude_rules::Rule,
        text: String,
        verdict: Verdict,
        root: &Path,
    ) -> Result<(), String> {
        match (targets(&rule, root), rule.kind()) {
            (Ok(targets), _) => self.limits.add(targets, &text, verdict),
            (Err(_), Kind::Run | Kind::Agent | Kind::Skill) => {
                self.by_text.push(TextRule { text, verdict, rule })
            }
            (Err(cause), _) => return Err(cause),
        }
        Ok(())
    }

    /// What the restrictions that are no rules of ours say of `call`.
    pub(crate) fn objections(&self, call: &Review) -> Vec<Finding> {
        let once = |reason| Finding::Open {
            reasons: vec![reason],
            lacking: Vec::new(),
            similar: Vec::new(),
        };
        let fits = |it: &&TextRule| {
            let argument =
                |key: &str| call.arguments[key].as_str().filter(|_| it.rule.names(call.tool));
            let pattern = it.rule.command().unwrap_or_default();
            let (pattern, subject) = match it.rule.kind() {
                Kind::Run => (format!("*{pattern}*"), call.declared.command.as_deref()),
                Kind::Agent => (pattern, argument("preset")),
                _ => (pattern, argument("name")),
            };
            let plain = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
            // An agent or a skill may be named with its plugin, as in `review:security`.
            let bare = pattern
                .split_once(':')
                .filter(|(_, name)| it.rule.kind() != Kind::Run && *name != "*");
            let (pattern, subject) = match bare {
                Some((_, name)) => (name.to_owned(), subject.and_then(|it| it.rsplit(':').next())),
                None => (pattern, subject),
            };
            subject.is_some_and(|subject| {
                text::fits_wildcard(&plain(&pattern), plain(subject).trim_start_matches('/'))
            })
        };
        let by_text = self.by_text.iter().filter(fits).map(|it| match it.verdict {
            Verdict::Deny => Finding::Denied(it.text.clone()),
            _ => once(format!("the rule `{}` asks", it.text)),
        });
        by_text
            .chain(
                self.broken.iter().map(|file| once(format!("{} cannot be read", file.display()))),
            )
            .collect()
    }

    pub(crate) fn mention_untrusted(&self, ctx: &Ctx) {
        std::mem::take(&mut *self.untrusted.lock()).iter().for_each(|it| ctx.warn(it));
    }
}

/// Our rules that say the same.
fn targets(rule: &claude_rules::Rule, root: &Path) -> Result<Vec<Target>, String> {
    let written = match (rule.kind(), rule.specifier.as_deref()) {
        (Kind::Run, None) => vec!["bash".into()],
        (Kind::Write, None) => vec!["write".into()],
        (_, None) | (Kind::Fetch, Some("domain:*")) => rule.tools(),
        (Kind::Run, _) => vec![format!("bash({})", rule.command().unwrap_or_default())],
        (Kind::Read, Some(path)) => paths("read", path, root),
        (Kind::Write, Some(path)) => paths("write", path, root),
        (Kind::Fetch, Some(host)) => vec![format!("net({})", host.trim_start_matches("domain:"))],
        _ => return Err("dsh cannot read what it has in brackets".into()),
    };
    written.iter().map(|text| text.parse()).collect()
}

/// `//` is the root of the file system there, and `/` that of the project.
fn paths(verb: &str, path: &str, root: &Path) -> Vec<String> {
    let rooted = |below: &str| format!("{}/{below}", globset::escape(&root.to_string_lossy()));
    let all = match (path.strip_prefix("//"), path.strip_prefix('/')) {
        (Some(absolute), _) => vec![format!("/{absolute}")],
        (_, Some(below)) => vec![rooted(below), format!("./{below}")],
        _ if path.starts_with('~')
            || root.ends_with(".claude")
            || !path.trim_end_matches('/').contains('/') =>
        {
            vec![path.into()]
        }
        _ => vec![path.into(), rooted(path)],
    };
    all.iter().map(|path| format!("{verb}({path})")).collect()
}
