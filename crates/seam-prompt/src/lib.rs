//! The system prompt, as sections that plugins contribute.
//!
//! It is part of the prefix that providers cache, so a section should not change during a
//! session. A fact that changes belongs in a message; see [`seam_agent::PreStep`].

mod invariant;

use std::sync::Arc;

use kernel::{Ctx, Effect, Event, Fault, Registered, Registry, Service, Waterfall};
use seam_agent::Agent;
use seam_llm::ToolSpec;

/// What goes in front of the conversation. As an event, it lets a listener have the last word.
pub struct Assembly {
    /// Whose request.
    pub agent: Agent,
    /// The system prompt.
    pub system: String,
    /// The tools on offer.
    pub tools: Vec<Arc<ToolSpec>>,
}

impl Event for Assembly {
    const NAME: &'static str = "prompt/assemble";
    type Mode = Waterfall;
    type Out = Self;
}

/// A part of the system prompt.
#[non_exhaustive]
pub struct Section {
    /// Its name.
    pub name: String,
    /// The row that added it.
    pub row: String,
    /// Its text.
    pub text: String,
}

/// Collects the sections.
pub struct Prompt {
    sections: Registry<String>,
}

impl Service for Prompt {
    const KEY: &'static str = "prompt";
}

impl Prompt {
    /// Adds a section. Sections go by `ctx`'s band, then by row; `{{model}}` is expanded.
    pub fn section(&self, ctx: &Ctx, name: &str, text: &str) -> Result<Effect, kernel::Error> {
        self.sections.insert(ctx, name, text.trim().into())
    }

    /// The sections that `ctx`'s scope gives to `model`, in order.
    pub fn sections(&self, ctx: &Ctx, model: &str) -> Vec<Section> {
        let entries = self.sections.visible(ctx).into_iter().filter(|text| !text.is_empty());
        let section = |entry: Arc<Registered<String>>| Section {
            name: entry.name().unwrap_or_default().into(),
            row: entry.row().into(),
            text: entry.replace("{{model}}", model),
        };
        entries.map(section).collect()
    }

    /// The prompt and tools for `agent`'s next request to `model`.
    pub async fn assemble(
        &self,
        agent: &Agent,
        model: &str,
        tools: Vec<Arc<ToolSpec>>,
    ) -> Result<Assembly, Fault> {
        let texts = self.sections(agent.ctx(), model).into_iter().map(|section| section.text);
        let system = texts.collect::<Vec<_>>().join("\n\n");
        let assembly = Assembly { agent: agent.clone(), system, tools };
        agent.ctx().waterfall(assembly, |assembly| async { Ok(assembly) }).await
    }
}

impl Default for Prompt {
    fn default() -> Self {
        Self { sections: Registry::new("prompt section") }
    }
}

/// A skill that is no file of the user's.
#[derive(Debug, Clone, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfferedSkill {
    /// What it is loaded by.
    pub name: String,
    /// When it is of use.
    pub description: String,
    /// Its instructions.
    pub content: String,
    /// Where its relative paths start.
    pub folder: Option<std::path::PathBuf>,
    /// Whether only the user may load it.
    #[serde(default)]
    pub is_user_only: bool,
    /// Whether only the model may load it.
    #[serde(default)]
    pub is_model_only: bool,
}

/// A session's skills are being listed. Each listener adds its own, and passes the event on.
pub struct SkillsWanted(pub Agent, pub Vec<OfferedSkill>);

impl Event for SkillsWanted {
    const NAME: &'static str = "skills/list";
    type Mode = Waterfall;
    type Out = Vec<OfferedSkill>;
}
