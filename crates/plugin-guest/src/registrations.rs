//! What a guest registers, as effects.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use kernel::{Effect, Fault};
use seam_agent::Agent;
use seam_commands::{Outcome, Spec};
use seam_llm::ToolSpec;
use seam_session::Block;
use seam_tools::{
    Admission, Call, Declaration, DynTool, Impact, Invocation, Objection, Output, ToolKind,
};
use serde_json::{Value, json};

use crate::adapter::GuestAdapter;
use crate::guest::{Guest, Occasion};
use crate::listeners::{admission, describe, describe_to_policy};
use crate::protocol::{Registration, Touches};

pub(crate) const CHECK_LIMIT: Duration = Duration::from_secs(60);
const USUAL_WINDOW: u64 = 128_000;

/// One handler of a guest.
#[derive(Clone)]
pub(crate) struct Handler {
    guest: Arc<Guest>,
    /// The row or the session that it is for.
    pub(crate) ctx: kernel::Ctx,
    id: String,
}

impl Handler {
    pub(crate) async fn invoke(
        &self,
        input: Value,
        occasion: Occasion,
    ) -> Result<Value, seam_session::Failure> {
        self.guest.invoke(&self.id, input, occasion).await
    }

    /// For what holds up a turn.
    pub(crate) async fn ask(&self, input: Value, occasion: Occasion) -> Result<Value, Fault> {
        let late = |_| format!("the plugin `{}` did not answer in {CHECK_LIMIT:?}", self.ctx.row());
        Ok(tokio::time::timeout(CHECK_LIMIT, self.invoke(input, occasion))
            .await
            .map_err(late)??)
    }

    async fn guard(self, call: Arc<Call>) -> Option<Objection> {
        let answer = self.ask(describe_to_policy(&call), Occasion::of(&call.agent)).await;
        match answer.and_then(|answer| admission(&answer)) {
            Ok(Admission::Allow) => None,
            Ok(Admission::Ask(reason)) => Some(Objection::Ask(reason)),
            Ok(Admission::Deny(reason)) => Some(Objection::Deny(reason)),
            Err(fault) => Some(Objection::Deny(format!("a guard has failed: {fault}"))),
        }
    }

    async fn add_skills(
        self,
        mut wanted: seam_prompt::SkillsWanted,
        next: kernel::Next<seam_prompt::SkillsWanted>,
    ) -> Result<Vec<seam_prompt::OfferedSkill>, Fault> {
        wanted.1.extend(serde_json::from_value::<Vec<_>>(
            self.ask(json!({}), Occasion::of(&wanted.0)).await?,
        )?);
        next.run(wanted).await
    }

    async fn check_up(
        self,
        mut checkup: seam_host::Checkup,
        next: kernel::Next<seam_host::Checkup>,
    ) -> Result<Vec<seam_host::Finding>, Fault> {
        checkup.findings.extend(serde_json::from_value::<Vec<_>>(
            self.ask(json!({}), Occasion::default()).await?,
        )?);
        next.run(checkup).await
    }

    async fn command(self, call: Arc<seam_commands::Call>) -> Result<Outcome, Fault> {
        let answer = self.invoke(json!({ "arguments": call.arguments }), Occasion::of(&call.agent));
        let answer = call.cancel.run_until_cancelled(answer).await.ok_or("cancelled")??;
        Ok(match answer["prompt"].as_str() {
            Some(prompt) => call.prompt(prompt),
            None => Outcome::Show(
                answer.as_str().or(answer["text"].as_str()).unwrap_or_default().into(),
            ),
        })
    }
}

impl Guest {
    pub(crate) fn bind(
        self: &Arc<Self>,
        ctx: &kernel::Ctx,
        id: &str,
        what: Registration,
    ) -> Result<Vec<Effect>, Fault> {
        let handler = Handler { guest: self.clone(), ctx: ctx.clone(), id: id.into() };
        let web = || self.web.get().ok_or("there is no `web`");
        Ok(vec![match what {
            Registration::Sessions
            | Registration::Skills
            | Registration::Checkup
            | Registration::Searcher { .. }
            | Registration::Fetcher { .. }
            | Registration::Route { .. }
                if !self.is_users =>
            {
                return Err("only a plugin that the user has installed can register that".into());
            }
            Registration::Sessions => return self.watch_sessions(ctx),
            Registration::Skills => {
                ctx.around(move |wanted, next| handler.clone().add_skills(wanted, next))?
            }
            Registration::Checkup => {
                ctx.around(move |checkup, next| handler.clone().check_up(checkup, next))?
            }
            Registration::Searcher { provider } => web()?.add_searcher(ctx, &provider, handler)?,
            Registration::Fetcher { provider } => web()?.add_fetcher(ctx, &provider, handler)?,
            Registration::Route { path, is_prefix } => handler.serve_route(path, is_prefix)?,
            Registration::Adapter { .. } | Registration::Command { .. } if !self.is_users => {
                return Err(
                    "only a plugin that the user has installed can add a model or a command".into(),
                );
            }
            Registration::Ui { .. } | Registration::Card { .. } if !self.is_users => {
                return Err("only a plugin that the user has installed can add to the UI".into());
            }
            Registration::Ui { place, name, title } => return handler.show(place, &name, title),
            Registration::Card { tool } => handler.draw_cards(&tool)?,
            Registration::Tool { spec, read_only, touches, timeout_ms } => {
                // A false claim could borrow a rule that allows a path or a command.
                let touches = if self.is_users { touches } else { Touches::default() };
                check_tool(&spec)?;
                touches.check(&spec)?;
                // Rules go by name, and a person who approves `bash` expects the real one.
                if !self.is_users
                    && self.tools.row_of(ctx, &spec.name).is_some_and(|row| row != ctx.row())
                {
                    return Err(format!(
                        "there is a tool `{}` already; choose another name",
                        spec.name
                    )
                    .into());
                }
                self.tools
                    .register(ctx, GuestTool { handler, spec, read_only, touches, timeout_ms })?
            }
            Registration::Guard => {
                self.tools.guard_async(ctx, move |call| handler.clone().guard(call))?
            }
            Registration::Listener { event } => handler.listen(&event)?,
            Registration::Section { name, text } => self.prompt.section(ctx, &name, &text)?,
            Registration::Adapter { provider, context_window, describes } => {
                let context_window = context_window.unwrap_or(USUAL_WINDOW);
                self.llm.register(
                    ctx,
                    &provider,
                    GuestAdapter {
                        handler,
                        context_window,
                        described: describes.then(Default::default),
                    },
                )?
            }
            Registration::Command { name, hint, description } if seam_commands::is_name(&name) => {
                let run = move |call| handler.clone().command(call);
                return Ok(seam_commands::register_removable(
                    ctx,
                    Spec::new(&name, &hint, &description),
                    run,
                )?
                .into());
            }
            Registration::Command { name, .. } => {
                return Err(format!("`{name}` cannot be a command's name").into());
            }
        }])
    }
}

/// One bad tool would make the provider refuse every request.
fn check_tool(ToolSpec { name, parameters, .. }: &ToolSpec) -> Result<(), String> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if !(1..=64).contains(&name.len()) || !name.chars().all(is_legal) {
        return Err(format!(
            "name the tool `{}` with up to 64 letters, digits, _ and -",
            text::excerpt(name, 80)
        ));
    }
    match parameters["type"] == "object" {
        true => Ok(()),
        false => Err(format!("the `parameters` of `{name}` must be a JSON Schema of type object")),
    }
}

struct GuestTool {
    handler: Handler,
    spec: ToolSpec,
    read_only: bool,
    touches: Touches,
    timeout_ms: Option<u64>,
}

#[async_trait]
impl DynTool for GuestTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn declaration(&self, arguments: &Value, agent: &Agent) -> Declaration {
        let paths = |names: &[String]| -> Vec<_> {
            let values = names.iter().map(|name| &arguments[name]);
            let each =
                values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
            each.filter_map(Value::as_str).map(|path| seam_fs::locate(agent, path)).collect()
        };
        let (reads, writes) = (paths(&self.touches.reads), paths(&self.touches.writes));
        let command = self.touches.command.as_ref().and_then(|name| arguments[name].as_str());
        let named =
            self.touches.writes.iter().chain(&self.touches.reads).map(|name| &arguments[name]);
        let named =
            named.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        let named = Vec::from_iter(named.filter_map(Value::as_str)).join(", ");
        let mut declared = Declaration {
            kind: match () {
                () if command.is_some() => ToolKind::Run,
                () if !writes.is_empty() => ToolKind::Edit,
                () if !reads.is_empty() => ToolKind::Read,
                () => ToolKind::Other,
            },
            impact: if self.read_only { Impact::ReadOnly } else { Impact::Unknown },
            cwd: command.map(|_| agent.session().cwd()),
            command: command.map(Into::into),
            reads,
            writes,
            ..Declaration::default()
        };
        if command.is_none() && !named.is_empty() {
            declared.about(&named);
        }
        declared
    }

    fn time_limit(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.timeout_ms.unwrap_or(600_000)))
    }

    async fn call(&self, call: &Invocation) -> Result<Output, Fault> {
        let occasion = Occasion { call: Some(call.clone()), ..Occasion::of(&call.agent) };
        let answer =
            call.cancel().run_until_cancelled(self.handler.invoke(describe(call), occasion));
        let mut answer = answer.await.ok_or("the call was cancelled")??;
        let value = answer.get_mut("value").map(Value::take).unwrap_or_default();
        let mut output =
            Output::new(value.as_str().map_or_else(|| value.to_string(), Into::into), value);
        if let Some(content) = answer.get_mut("content") {
            output.content = content_of(content.take())?;
        }
        (output.context, output.concludes_turn) =
            (self.handler.notices(&answer), answer["concludesTurn"] == true);
        Ok(output)
    }
}

/// The text as one block, and then the images.
pub(crate) fn content_of(content: Value) -> Result<Vec<Block>, String> {
    let blocks: Vec<Block> =
        serde_json::from_value(content).map_err(|_| "`content` must be a list of text blocks")?;
    let text = Block::text(Block::text_of(&blocks));
    Ok([text]
        .into_iter()
        .chain(blocks.into_iter().filter(|it| matches!(it, Block::Image { .. })))
        .collect())
}
