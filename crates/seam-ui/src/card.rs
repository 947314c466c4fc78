//! How a tool call is drawn.

use std::sync::Arc;

use kernel::{Ctx, Effect, Event, Fault, Serial};
use maud::Markup;
use seam_session::SessionId;
use seam_tools::Declaration;
use serde_json::Value;
use ui_kit::{Icon, Lang};

/// A call is about to be drawn. The first listener to answer decides; with none, its arguments
/// and result are shown as they are.
pub struct ToolUse {
    /// Whose call.
    pub session: SessionId,
    /// The user's language.
    pub lang: Lang,
    /// The tool.
    pub tool: String,
    /// The arguments; the model wrote them, so they may have any shape.
    pub arguments: Value,
    /// What it does, as its tool says.
    pub declared: Declaration,
    /// The result's text, once there is one.
    pub result: Option<String>,
    /// Whether it has failed.
    pub is_error: bool,
    /// What it has done to a file.
    pub change: Option<seam_session::LineChange>,
}

impl Event for ToolUse {
    const NAME: &'static str = "ui/card";
    type Mode = Serial;
    type Out = Card;
}

/// A call, drawn.
#[non_exhaustive]
pub struct Card {
    /// Its kind, at a glance.
    pub icon: Icon,
    /// One line beside the tool's name.
    pub summary: String,
    /// What unfolds.
    pub body: Markup,
    /// Whether it starts unfolded.
    pub is_open: bool,
}

impl Card {
    /// A folded card.
    pub fn new(summary: &str, body: Markup) -> Self {
        Self { icon: Icon::Plug, summary: summary.into(), body, is_open: false }
    }

    /// The same card with another icon.
    pub fn with_icon(self, icon: Icon) -> Self {
        Self { icon, ..self }
    }
}

/// Draws the calls of `tool`.
pub fn register_card<F: Future<Output = Result<Card, Fault>> + Send + 'static>(
    ctx: &Ctx,
    tool: &str,
    draw: impl Fn(Arc<ToolUse>) -> F + Send + Sync + 'static,
) -> Result<Effect, kernel::Error> {
    let tool = tool.to_owned();
    ctx.on_serial(move |call: Arc<ToolUse>| {
        crate::if_started((call.tool == tool).then(|| draw(call)))
    })
}
