//! Tells the model which skills there are, and gives it or the user one on demand.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kernel::{Ctx, Fault, Next, Plugin, Use};
use parking_lot::Mutex;
use schemars::JsonSchema;
use seam_agent::{PreStep, StepDecision};
use seam_commands::{Call, Listing, Outcome, Spec};
use seam_host::{Checkup, Finding};
use seam_prompt::Assembly;
use seam_session::{Message, Session, Source, Surface};
use seam_tools::{Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

use crate::folders::{Finder, Folder, Needs};
use crate::skill::{LAYOUT, Skill};
use crate::{catalog, inline};

const KIND: &str = "skill-catalog";
const IN_PROJECT: [&str; 3] = [".dsh/skills", ".agents/skills", ".claude/skills"];

use crate::arguments::Filled;
use crate::in_use::{self, SkillLoaded};

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// More folders on this machine, after the project's and before the user's.
    custom_skill_dirs: Vec<PathBuf>,
    /// Whether the usual folders are read.
    include_default_roots: bool,
    /// The size of the list that the model gets.
    max_catalog_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { custom_skill_dirs: Vec::new(), include_default_roots: true, max_catalog_bytes: 8192 }
    }
}

/// Offers the skills.
pub struct Skills {
    row: String,
    config: Config,
    finder: Finder,
    tools: Use<Tools>,
}

/// The list as of a turn's start, so that later steps touch no file.
#[derive(Clone, Default)]
struct Listed {
    turn: u32,
    /// `None` if there are no skills.
    text: Option<Arc<str>>,
}

/// Where each skill was last found, by name.
#[derive(Default)]
struct Places(Mutex<std::collections::HashMap<String, (Folder, PathBuf)>>);

impl Plugin for Skills {
    const NAME: &'static str = "skill-filesystem";
    type Config = Config;
    type Needs = (Use<Tools>, Needs);

    async fn start(ctx: Ctx, (tools, needs): Self::Needs, config: Config) -> Result<(), Fault> {
        let finder = Finder::new(&ctx, needs);
        let this = Arc::new(Self { row: ctx.row().into(), config, finder, tools: tools.clone() });
        let [stepping, listing, calling, carrying, checking] = [(); 5].map(|()| this.clone());
        ctx.around(move |checkup, next| checking.clone().report(checkup, next))?;
        ctx.around(move |carried, next| carrying.clone().carry_over(carried, next))?;
        ctx.around(move |step, next| stepping.clone().announce(step, next))?;
        ctx.around(move |menu, next| listing.clone().add_to_menu(menu, next))?;
        ctx.on_serial(move |call| calling.clone().invoke(call))?;
        tools.register(&ctx, Load(this))?;
        ctx.around(|mut assembly: Assembly, next| {
            let session = assembly.agent.session();
            if session.local::<Mutex<Listed>>().lock().text.is_none() && told(session).is_none() {
                assembly.tools.retain(|tool| tool.name != Load::NAME);
            }
            next.run(assembly)
        })?;
        Ok(())
    }
}

/// The list that the model sees.
fn told(session: &Session) -> Option<Arc<Message>> {
    session.read(|surface: &Surface| surface.notices(KIND).last().cloned())
}

impl Skills {
    async fn folders(&self, ctx: &Ctx, workspace: &Path) -> Vec<Folder> {
        let (launch, mut folders) = (&self.finder.launch, Vec::new());
        let mut own: Vec<_> =
            self.config.custom_skill_dirs.iter().map(|dir| launch.path(dir)).collect();
        if self.config.include_default_roots {
            folders = self.finder.in_project(workspace, &IN_PROJECT).await;
            let in_home = |name| Some(launch.user_home()?.join(name));
            let agents = launch.var("DSH_AGENTS_HOME").map(PathBuf::from).or(in_home(".agents"));
            let homes = [Some(launch.home.clone()), agents, in_home(".claude")];
            own.extend(homes.into_iter().flatten().map(|home| home.join("skills")));
        }
        folders.extend(own.into_iter().map(Folder::own));
        folders.extend(Folder::of_bundles(ctx, |bundle| &bundle.skills));
        folders
    }

    async fn report(
        self: Arc<Self>,
        mut checkup: Checkup,
        next: Next<Checkup>,
    ) -> Result<Vec<Finding>, Fault> {
        let folders = self.folders(&self.finder.ctx, &self.finder.launch.cwd).await;
        checkup.findings.extend(
            self.finder.survey("skills", &folders, LAYOUT, Skill::of, |it| &it.spec.name).await,
        );
        next.run(checkup).await
    }

    /// The first of each name.
    async fn find(&self, agent: &seam_agent::Agent) -> Vec<Skill> {
        let (launch, session) = (&self.finder.launch, agent.session());
        for missing in self
            .config
            .custom_skill_dirs
            .iter()
            .map(|dir| launch.path(dir))
            .filter(|dir| !dir.is_dir())
        {
            self.finder.warn_once(
                session,
                format!("`customSkillDirs` has {}, which is no folder", missing.display()),
            );
        }
        let folders = self.folders(agent.ctx(), &session.workspace()).await;
        let mut skills = self.finder.load(session, &folders, LAYOUT, Skill::of).await;
        let wanted = agent
            .ctx()
            .waterfall(seam_prompt::SkillsWanted(agent.clone(), Vec::new()), |all| async {
                Ok(all.1)
            });
        let skip = |cause: String| {
            self.finder.warn_once(session, format!("a plugin's skill is not loaded: {cause}"))
        };
        let offered = wanted.await.map_err(|fault| skip(fault.to_string())).unwrap_or_default();
        skills.extend(offered.into_iter().filter_map(|one| Skill::offered(one).map_err(skip).ok()));
        let mut names = HashSet::new();
        skills.retain_mut(|skill| {
            let is_of_bundle =
                skill.file.as_ref().is_some_and(|(folder, _)| folder.bundle.is_some());
            if let Some(full) =
                skill.aliases.last().filter(|_| is_of_bundle && names.contains(&skill.spec.name))
            {
                skill.spec.name = full.clone();
            }
            names.insert(skill.spec.name.clone())
        });
        let places =
            skills.iter().filter_map(|skill| Some((skill.spec.name.clone(), skill.file.clone()?)));
        *session.local::<Places>().0.lock() = places.collect();
        skills
    }

    /// Reads only its own file, if that is still where it was.
    async fn reread(&self, session: &Session, name: &str) -> Option<Skill> {
        let (folder, path) = session.local::<Places>().0.lock().get(name).cloned()?;
        Skill::of(self.finder.page(&folder, &path).await.ok()?)
            .ok()?
            .filter(|it| it.spec.name == name)
    }

    async fn carry_over(
        self: Arc<Self>,
        mut carried: seam_context::CarryOver,
        next: Next<seam_context::CarryOver>,
    ) -> Result<Vec<String>, Fault> {
        let session = carried.agent.session();
        let names = in_use::names(session);
        if !names.is_empty() {
            let mut note = format!(
                "You have loaded these skills, latest first: {}. Go on following them, and load again any that is cut short below.",
                names.join(", ")
            );
            let skills = self.find(&carried.agent).await;
            let in_use =
                names.iter().filter_map(|name| skills.iter().find(|it| it.spec.name == *name));
            for skill in in_use {
                note += &format!("\n{}", skill.content(None)?.text);
            }
            carried.notes.push(note);
        }
        next.run(carried).await
    }

    async fn list(&self, agent: &seam_agent::Agent) -> Option<Arc<str>> {
        let (skills, session) = (self.find(agent).await, agent.session());
        let specs: Vec<_> =
            skills.iter().filter(|one| one.is_for_model).map(|one| &one.spec).collect();
        let (text, is_cut) = catalog::render(&specs, self.config.max_catalog_bytes);
        if is_cut && !specs.is_empty() {
            let warning =
                format!("the list of {} skills is cut to fit `maxCatalogBytes`", specs.len());
            self.finder.warn_once(session, warning);
        }
        (!specs.is_empty()).then(|| text.into())
    }

    async fn announce(
        self: Arc<Self>,
        step: PreStep,
        next: Next<PreStep>,
    ) -> Result<StepDecision, Fault> {
        let (agent, session) = (step.agent.clone(), step.agent.session().clone());
        let mut decision = next.run(step).await?;
        let StepDecision::Proceed(input) = &mut decision else { return Ok(decision) };
        let (kept, turn) = (session.local::<Mutex<Listed>>(), session.step().turn);
        let mut listed = kept.lock().clone();
        if listed.turn != turn {
            listed = Listed { turn, text: self.list(&agent).await };
            *kept.lock() = listed.clone();
        }
        let text = listed.text.as_deref().unwrap_or(catalog::EMPTY);
        if told(&session).map_or(listed.text.is_some(), |told| told.text() != text) {
            input.push(Message::notice(Source::new(KIND).with("row", &*self.row), text));
        }
        Ok(decision)
    }

    async fn add_to_menu(
        self: Arc<Self>,
        mut menu: Listing,
        next: Next<Listing>,
    ) -> Result<Vec<Spec>, Fault> {
        let skills = self.find(&menu.agent).await;
        let offered = skills.into_iter().filter(|skill| skill.is_for_user);
        menu.specs.extend(offered.map(|skill| crate::commands::brief(skill.spec)));
        next.run(menu).await
    }

    async fn invoke(self: Arc<Self>, call: Arc<Call>) -> Result<Option<Outcome>, Fault> {
        let skills = self.find(&call.agent).await;
        let Some(skill) = Skill::named(&skills, &call.name).filter(|skill| skill.is_for_user)
        else {
            return Ok(None);
        };
        call.agent.session().append(&SkillLoaded { name: skill.spec.name.clone() })?;
        let (Filled { text, commands, .. }, arguments) =
            (skill.content(Some(&call.arguments))?, &call.arguments);
        Ok(Some(inline::prompt(
            &call,
            format!("{text}\n\nFollow this skill. {arguments}").trim_end(),
            commands,
        )))
    }
}

struct Load(Arc<Skills>);

#[derive(Deserialize, JsonSchema)]
struct LoadArgs {
    name: String,
}

impl Tool for Load {
    const NAME: &'static str = "skill";
    const KIND: ToolKind = ToolKind::Read;
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = LoadArgs;

    fn description(&self) -> String {
        "Load the instructions of one of the listed skills.".into()
    }

    async fn run(&self, args: LoadArgs, call: &Invocation) -> Result<Output, Fault> {
        let (session, name) =
            (call.agent.session(), args.name.trim().trim_start_matches('/').to_lowercase());
        let mut skills = match self.0.reread(session, &name).await {
            Some(skill) if skill.is_for_model => vec![skill],
            _ => self.0.find(&call.agent).await,
        };
        skills.retain(|skill| skill.is_for_model);
        let Some(skill) = Skill::named(&skills, &name) else {
            let guess = text::did_you_mean(&name, skills.iter().map(|skill| &*skill.spec.name));
            return Err(
                format!("there is no skill \"{}\"{guess}", text::excerpt(&name, 100)).into()
            );
        };
        let (Filled { text, commands, .. }, name) = (skill.content(None)?, skill.spec.name.clone());
        let content = inline::expand(call.agent.ctx(), &text, &commands, |it| {
            self.0.tools.call_within(call, "bash", it)
        })
        .await?;
        let mut output = Output::new(&content, json!({ "name": name, "content": content }));
        output.is_standing = true;
        session.append(&SkillLoaded { name })?;
        Ok(output)
    }
}
