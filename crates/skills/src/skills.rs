//! Tells the model which skills there are, and gives it or the user one on demand.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use kernel::{Ctx, Fault, Late, Next, Plugin, Use};
use launch::Launch;
use parking_lot::Mutex;
use schemars::JsonSchema;
use seam_agent::{PreStep, StepDecision};
use seam_commands::{Call, Listing, Outcome, Spec};
use seam_fs::{FileSystem, OwnFiles, Search};
use seam_prompt::Assembly;
use seam_session::{Message, Session, Source, Surface};
use seam_tools::{Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

use crate::catalog;
use crate::folders::{Finder, Folder};
use crate::skill::{GLOBS, Skill};

const KIND: &str = "skill-catalog";
const IN_PROJECT: [&str; 3] = [".dsh/skills", ".agents/skills", ".claude/skills"];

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
    type Needs = (Use<Tools>, Use<Launch>, Use<dyn FileSystem>, Late<dyn Search>, Late<OwnFiles>);

    async fn start(ctx: Ctx, needs: Self::Needs, config: Config) -> Result<(), Fault> {
        let (tools, launch, fs, search, own) = needs;
        let finder = Finder::new(&ctx, (launch, fs, search, own));
        let this = Arc::new(Self { row: ctx.row().into(), config, finder });
        let [stepping, listing, calling, carrying] = [(); 4].map(|()| this.clone());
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
    /// The first of each name.
    async fn find(&self, agent: &seam_agent::Agent) -> Vec<Skill> {
        let (launch, session) = (&self.finder.launch, agent.session());
        let mut own: Vec<_> =
            self.config.custom_skill_dirs.iter().map(|dir| launch.path(dir)).collect();
        for missing in own.iter().filter(|dir| !dir.is_dir()) {
            let warning =
                format!("`customSkillDirs` has {}, which is no folder", missing.display());
            self.finder.warn_once(session, warning);
        }
        let mut folders = Vec::new();
        if self.config.include_default_roots {
            folders = self.finder.in_project(session, &IN_PROJECT).await;
            let in_home = |name| Some(launch.user_home()?.join(name));
            let agents = launch.var("DSH_AGENTS_HOME").map(PathBuf::from).or(in_home(".agents"));
            let homes = [Some(launch.home.clone()), agents, in_home(".claude")];
            own.extend(homes.into_iter().flatten().map(|home| home.join("skills")));
        }
        folders.extend(own.into_iter().map(Folder::Own));
        let mut skills = self.finder.load(session, &folders, GLOBS, Skill::of).await;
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
        skills.retain(|skill| names.insert(skill.spec.name.clone()));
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
            note.extend(in_use.map(|skill| format!("\n{}", skill.content(None))));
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
        let skill = skills.iter().find(|skill| skill.is_for_user && skill.spec.name == call.name);
        skill
            .map(|_| call.agent.session().append(&SkillLoaded { name: call.name.clone() }))
            .transpose()?;
        Ok(skill.map(|skill| {
            let (content, arguments) = (skill.content(Some(&call.arguments)), &call.arguments);
            call.prompt(format!("{content}\n\nFollow this skill. {arguments}").trim_end())
        }))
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
        let Some(skill) = skills.iter().find(|skill| skill.spec.name == name) else {
            let guess = text::did_you_mean(&name, skills.iter().map(|skill| &*skill.spec.name));
            return Err(
                format!("there is no skill \"{}\"{guess}", text::excerpt(&name, 100)).into()
            );
        };
        let content = skill.content(None);
        let mut output = Output::new(&content, json!({ "name": name, "content": content }));
        output.is_standing = true;
        session.append(&SkillLoaded { name })?;
        Ok(output)
    }
}
