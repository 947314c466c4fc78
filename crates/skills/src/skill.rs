//! One skill.

use std::path::PathBuf;

use seam_commands::Spec;

use crate::page::Page;

/// By depth.
pub(crate) const GLOBS: &[&str] = &["*.[mM][dD]", "*/[sS][kK][iI][lL][lL].[mM][dD]"];

const NO_DESCRIPTION: &str =
    "it has no description; start it with three lines: `---`, `description: …` and `---`";

pub(crate) struct Skill {
    pub(crate) spec: Spec,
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
        let place = stem.iter().next().unwrap_or_default().to_string_lossy();
        let Some(description) = front.text("description") else {
            return match place.eq_ignore_ascii_case("readme") {
                true => Ok(None),
                false => Err(NO_DESCRIPTION.into()),
            };
        };
        if body.is_empty() {
            return Err("it has no instructions; write them below the front matter".into());
        }
        let name = crate::commands::name(&front.text("name").unwrap_or(place.into()))?;
        let when = front.text("when-to-use").map(|when| format!(" {when}")).unwrap_or_default();
        let hint = front.text("argument-hint").unwrap_or_default();
        Ok(Some(Self {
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
            folder: skill.folder,
            body: skill.content,
        })
    }

    /// What the model reads. Only a user gives `arguments`.
    pub(crate) fn content(&self, arguments: Option<&str>) -> String {
        let (name, folder) = (
            &self.spec.name,
            self.folder.as_ref().map_or("the workspace".into(), |it| it.display().to_string()),
        );
        let body = self.body.replace("${CLAUDE_SKILL_DIR}", &folder);
        let body = arguments.map(|given| body.replace("$ARGUMENTS", given)).unwrap_or(body);
        format!(
            "<skill_content name=\"{name}\">\n\
             <skill_resources>\nIts relative paths start at {folder}\n</skill_resources>\n\
             <skill_instructions>\n{body}\n</skill_instructions>\n\
             </skill_content>"
        )
    }
}
