//! Gives the model the user's and the project's instruction files, each as a message.

mod files;
mod imports;
mod invariant;
mod rules;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Next, Plugin, Use};
use launch::Launch;
use parking_lot::Mutex;
use seam_agent::{Bundle, PreStep, StepDecision};
use seam_fs::{FileObserved, FileSystem, OwnFiles};
use seam_host::{Checkup, Finding};
use seam_sandbox::SandboxPolicy;
use seam_session::{Message, Session, Source, Surface};

use crate::files::Page;

const KIND: &str = "agent-instructions";
const WITHDRAWN: &str =
    "This file is gone, empty or the same as another. What it said here no longer applies.";
const INIT: &str = "\
Write AGENTS.md in the project's root, for a coding agent that is new here. First read the README, \
the build and CI files, any instructions for other agents, and some of the code. Give the commands \
that build, lint and test, including how to run one test; where things are; and the conventions and \
traps that the code does not make plain. State only what you have checked, in under 60 lines. If the \
file exists, keep what is still true and improve it.";

/// Settings.
#[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The most bytes of instructions that load together. The most specific files are the last to be cut.
    max_bytes: usize,
    /// The nearest folder that has one of these is the project's root.
    project_root_markers: Vec<String>,
    /// The files to load from each folder.
    instruction_file_candidates: Vec<String>,
    /// The personal files to load after those.
    local_instruction_file_candidates: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_bytes: 65_536,
            project_root_markers: vec![".git".into()],
            instruction_file_candidates: [
                "AGENTS.md",
                "CLAUDE.md",
                ".claude/CLAUDE.md",
                ".cursorrules",
            ]
            .map(Into::into)
            .into(),
            local_instruction_file_candidates: vec![
                "AGENTS.local.md".into(),
                "CLAUDE.local.md".into(),
            ],
        }
    }
}

/// Loads instructions before a step.
pub struct Instructions {
    ctx: Ctx,
    config: Config,
    fs: Use<dyn FileSystem>,
    own: Use<OwnFiles>,
    launch: Use<Launch>,
    policy: Late<dyn SandboxPolicy>,
}

/// What has been looked at, so that most steps touch no file.
#[derive(Default)]
struct Scanned {
    /// The turn and the working directory, and how many instructions the model then saw.
    when: Option<(u32, PathBuf, usize)>,
    root: PathBuf,
    folders: BTreeSet<PathBuf>,
    /// The files that the agent has read or written since.
    visited: BTreeSet<PathBuf>,
    /// Rules for files that it has not come to yet.
    waiting: Vec<Page>,
    warned: HashSet<String>,
}

impl Plugin for Instructions {
    const NAME: &'static str = "agent-instructions";
    type Config = Config;
    type Needs = (Use<dyn FileSystem>, Use<OwnFiles>, Use<Launch>, Late<dyn SandboxPolicy>);

    async fn start(
        ctx: Ctx,
        (fs, own, launch, policy): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        let this = Arc::new(Self { ctx: ctx.clone(), config, fs, own, launch, policy });
        let checking = this.clone();
        ctx.around(move |checkup, next| checking.clone().report(checkup, next))?;
        ctx.around(move |step: PreStep, next| this.clone().add_to(step, next))?;
        let init = seam_commands::Spec::new("init", "", "Have the model draft AGENTS.md");
        seam_commands::register_prompt(&ctx, init, INIT)?;
        ctx.on(|seen: &FileObserved| {
            seen.agent
                .session()
                .local::<Mutex<Scanned>>()
                .lock()
                .visited
                .insert(seen.stat.real_path.clone());
            Ok(())
        })?;
        Ok(())
    }
}

impl Instructions {
    /// The files on the user's machine: the bundles', and then their own.
    fn users_own(&self) -> Vec<PathBuf> {
        let in_home = |name| Some(self.launch.user_home()?.join(name));
        let shared =
            self.launch.var("DSH_AGENTS_HOME").map(PathBuf::from).or_else(|| in_home(".agents"));
        let own =
            [self.launch.home.clone()].into_iter().chain(shared).map(|home| home.join("AGENTS.md"));
        Bundle::all(&self.ctx)
            .into_iter()
            .flat_map(|it| it.instructions)
            .chain(own)
            .chain(in_home(".claude/CLAUDE.md"))
            .collect()
    }

    async fn report(
        self: Arc<Self>,
        mut checkup: Checkup,
        next: Next<Checkup>,
    ) -> Result<Vec<Finding>, Fault> {
        let (folders, problems) = (self.project_folders(&self.launch.cwd).await, Mutex::default());
        for Page { path, only_for, .. } in
            self.load(&self.users_own(), &folders, &folders[0], &problems).await
        {
            let when = only_for.map_or("", |_| " when the agent comes to one of its files");
            checkup.findings.push(Finding::fine(
                "context",
                format!(
                    "{} is loaded{when}",
                    path.strip_prefix(&self.launch.cwd).unwrap_or(&path).display()
                ),
            ));
        }
        checkup.findings.extend(
            problems.into_inner().iter().map(|it| Finding::weak("context", it, "mend that file")),
        );
        next.run(checkup).await
    }

    async fn add_to(
        self: Arc<Self>,
        step: PreStep,
        next: Next<PreStep>,
    ) -> Result<StepDecision, Fault> {
        let session = step.agent.session().clone();
        let mut decision = next.run(step).await?;
        if let StepDecision::Proceed(input) = &mut decision {
            let state = session.local::<Mutex<Scanned>>();
            let mut scanned = std::mem::take(&mut *state.lock());
            input.extend(self.news(&session, &mut scanned).await);
            *state.lock() = scanned;
        }
        Ok(decision)
    }

    /// Reads again each file that the model has been told of, and withdraws those that are gone.
    async fn review(
        &self,
        told: &[Arc<Message>],
        scanned: &mut Scanned,
        loaded: &mut Vec<Page>,
        problems: &Mutex<Vec<String>>,
    ) {
        let users_own = self.users_own();
        let paths = told.iter().filter_map(|message| message.source.details.get("path")?.as_str());
        for path in BTreeSet::from_iter(paths.map(std::path::Path::new)) {
            let is_own = users_own.iter().any(|own| own == path)
                || path.starts_with(self.launch.home.join("profiles"));
            let folder =
                rules::owner(path).filter(|folder| !is_own && folder.starts_with(&scanned.root));
            if let Some(folder) = folder.filter(|folder| scanned.folders.insert(folder.into())) {
                loaded.extend(self.load(&[], &[folder.into()], &scanned.root, problems).await);
            }
            // Those of another project may apply again when the agent goes back there.
            let is_elsewhere = !is_own && folder.is_none() && self.fs.stat(path).await.is_ok();
            if !is_elsewhere && loaded.iter().all(|other| other.path != path) {
                loaded.push(Page::new(path.into(), WITHDRAWN));
            }
        }
    }

    /// The instructions that apply now and that the model does not see yet.
    async fn news(&self, session: &Session, scanned: &mut Scanned) -> Vec<Message> {
        let told = session.read(|surface: &Surface| surface.notices(KIND).to_vec());
        let (turn, cwd, mut loaded) = (session.step().turn, session.cwd(), Vec::new());
        let problems = Mutex::default();
        if scanned.when != Some((turn, cwd.clone(), told.len())) {
            let folders = self.project_folders(&cwd).await;
            scanned.root = folders.first().cloned().unwrap_or_default();
            loaded = self.load(&self.users_own(), &folders, &scanned.root, &problems).await;
            scanned.waiting.clear();
            scanned.folders = folders.into_iter().collect();
            self.review(&told, scanned, &mut loaded, &problems).await;
        }
        let visited = std::mem::take(&mut scanned.visited);
        let inside = visited
            .iter()
            .flat_map(|file| file.ancestors().skip(1))
            .filter(|f| f.starts_with(&scanned.root));
        let unscanned: BTreeSet<_> =
            inside.filter(|f| !scanned.folders.contains(*f)).map(PathBuf::from).collect();
        loaded.extend(
            self.load(&[], &Vec::from_iter(unscanned.clone()), &scanned.root, &problems).await,
        );
        scanned.folders.extend(unscanned);
        problems
            .into_inner()
            .iter()
            .filter(|it| scanned.warned.insert((*it).clone()))
            .for_each(|it| self.ctx.warn(it));
        let is_told = |page: &Page| {
            told.iter().any(|it| {
                it.source
                    .details
                    .get("path")
                    .is_some_and(|path| *path == *page.path.to_string_lossy())
            })
        };
        let is_due = |page: &Page| {
            page.only_for
                .as_ref()
                .is_none_or(|files| visited.iter().any(|it| files.is_match(it)) || is_told(page))
        };
        (loaded, scanned.waiting) =
            loaded.into_iter().chain(std::mem::take(&mut scanned.waiting)).partition(is_due);
        let message = |Page { path, content, .. }| {
            let path = path.to_string_lossy();
            let text = format!("<instructions from={path:?}>\n{content}\n</instructions>");
            let last = told
                .iter()
                .rfind(|message| message.source.details.get("path").is_some_and(|p| *p == *path));
            let is_news = last.is_none_or(|message| message.text() != text);
            let source = Source::new(KIND).with("path", &*path).with("row", self.ctx.row());
            is_news.then(|| Message::notice(source, text))
        };
        let news: Vec<_> = loaded.into_iter().filter_map(message).collect();
        scanned.when = Some((turn, cwd, told.len() + news.len()));
        news
    }
}
