//! What a guest adds to the web UI. It sends data and never markup, so it cannot run in the page.

use std::collections::BTreeMap;
use std::sync::Arc;

use kernel::{Effect, Fault};
use seam_ui::{Card, PageUpdate, Piece, Place, Spec, ToolUse, Visit};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::guest::Occasion;
use crate::registrations::Handler;

#[derive(Deserialize)]
struct Drawn {
    summary: String,
    #[serde(default)]
    body: Vec<Piece>,
}

impl Handler {
    pub(crate) fn show(
        self,
        place: Place,
        name: &str,
        title: Option<String>,
    ) -> Result<Vec<Effect>, Fault> {
        let (ctx, title) = (self.ctx.clone(), title.as_deref().unwrap_or(name));
        let spec = Spec::new(place, name).titled(title, title);
        Ok(seam_ui::register(&ctx, spec, move |visit| self.clone().visit(visit))?.into())
    }

    pub(crate) fn draw_cards(self, tool: &str) -> Result<Effect, Fault> {
        let ctx = self.ctx.clone();
        Ok(seam_ui::register_card(&ctx, tool, move |call| self.clone().card(call))?)
    }

    async fn visit(self, visit: Arc<Visit>) -> Result<PageUpdate, Fault> {
        let params: BTreeMap<_, _> = visit.params.iter().collect();
        let input =
            json!({ "language": visit.lang.code(), "sessionId": visit.session, "params": params });
        // Only what the user has posted acts with a session's rights.
        let agent = visit.agent.as_ref().filter(|_| visit.place == Place::Action);
        let pieces = match self.ask(input, agent.map(Occasion::of).unwrap_or_default()).await? {
            Value::String(text) if visit.place == Place::Action => {
                return Ok(PageUpdate::Done(text));
            }
            Value::String(text) => vec![Piece::Text(text)],
            pieces => serde_json::from_value(pieces)?,
        };
        Ok(PageUpdate::Html(Piece::draw(&pieces, visit.session.as_ref())))
    }

    async fn card(self, call: Arc<ToolUse>) -> Result<Card, Fault> {
        let input =
            json!({ "arguments": call.arguments, "result": call.result, "isError": call.is_error });
        let drawn: Drawn = serde_json::from_value(self.ask(input, Occasion::default()).await?)?;
        Ok(Card::new(&drawn.summary, Piece::draw(&drawn.body, Some(&call.session))))
    }
}
