//! One skill.

use std::path::{Path, PathBuf};

use kernel::Fault;
use seam_commands::Spec;

use crate::arguments;
use crate::arguments::Filled;
use crate::folders::{Layout, Page};

pub(crate) const LAYOUT: Layout = Layout { depth: 2, inner_name: Some("SKILL.md") };

const NO_DESCRIPTION: &str =
    "it has no description; start it with three lines: `---`, `description: …` and `---`";

pub(crate) struct Skill {
    pub(crate) spec: Spec,
    /// Other names that it answers to. The last takes the place of one that is taken.
    pub(crate) aliases: Vec<String>,
    pub(crate) is_for_model: bool,
    pub(crate) is_for_user: bool,
    pub(crate) file: Option<(crate::folders::Folder, PathBuf)>,
    folder: Option<PathBuf>,
    body: String,
}

impl Skill {
    pub(crate) fn of(
        Page { path, found_in, stem, front, body }: Page,
    ) -> Result<Option<Self>, String> {
        let has_folder = path.file_stem().is_some_and(|it| it.eq_ignore_ascii_case("skill"));
        let place =
            if has_folder { path.parent().and_then(Path::file_name) } else { stem.file_name() };
        let place = place.unwrap_or_default().to_string_lossy();
        // To Claude Code the folder is the name, `name` is a label, and a description is optional.
        let is_claudes = found_in.path.ends_with(".claude/skills");
        let first_line =
            body.lines().next().filter(|_| has_folder && (is_claudes || found_in.bundle.is_some()));
        let Some(description) =
            front.text("description").or(first_line.map(|it| it.trim_matches(['#', ' ']).into()))
        else {
            return match place.eq_ignore_ascii_case("readme") {
                true => Ok(None),
                false => Err(NO_DESCRIPTION.into()),
            };
        };
        if body.is_empty() {
            return Err("it has no instructions; write them below the front matter".into());
        }
        let mut written = Vec::from_iter(front.text("name"));
        written.insert(if is_claudes { 0 } else { written.len() }, place.into());
        let mut aliases =
            Vec::from_iter(written.iter().filter_map(|it| crate::commands::name(it).ok()));
        let name = if aliases.is_empty() {
            crate::commands::name(&written[0])?
        } else {
            aliases.remove(0)
        };
        aliases.extend(crate::commands::full_name(&found_in, &name));
        let when = front.text("when-to-use").map(|when| format!(" {when}")).unwrap_or_default();
        let hint = front.text("argument-hint").unwrap_or_default();
        Ok(Some(Self {
            aliases,
            spec: Spec::new(&name, &hint, &(description + &when)),
            is_for_model: front.flag("disable-model-invocation")? != Some(true),
            is_for_user: front.flag("user-invocable")? != Some(false),
            folder: path.parent().map(Into::into),
            file: Some((found_in, path)),
            body,
        }))
    }

    pub(crate) fn offered(skill: seam_prompt::OfferedSkill) -> Result<Self, String> {
        Ok(Self {
            spec: Spec::new(&crate::commands::name(&skill.name)?, "", &skill.description),
            is_for_model: !skill.is_user_only,
            is_for_user: !skill.is_model_only,
            file: None,
            aliases: Vec::new(),
            folder: skill.folder,
            body: skill.content,
        })
    }

    /// The first of `skills` that has `name`, or else answers to it.
    pub(crate) fn named<'a>(skills: &'a [Self], name: &str) -> Option<&'a Self> {
        skills
            .iter()
            .find(|it| it.spec.name == name)
            .or_else(|| skills.iter().find(|it| it.aliases.iter().any(|it| it == name)))
    }

    /// What the model reads. Only a user gives `arguments`.
    pub(crate) fn content(&self, arguments: Option<&str>) -> Result<Filled, Fault> {
        let (name, folder) = (
            &self.spec.name,
            self.folder.as_ref().map_or("the workspace".into(), |it| it.display().to_string()),
        );
        let filled =
            arguments::fill(&self.body.replace("${CLAUDE_SKILL_DIR}", &folder), arguments)?;
        let body = &filled.text;
        let text = format!(
            "<skill_content name=\"{name}\">\n\
             <skill_resources>\nIts relative paths start at {folder}\n</skill_resources>\n\
             <skill_instructions>\n{body}\n</skill_instructions>\n\
             </skill_content>"
        );
        Ok(Filled { text, ..filled })
    }
}
