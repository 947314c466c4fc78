//! A guest's own requests to a model, and the images for them.

use std::sync::Arc;

use base64::prelude::*;
use futures::StreamExt;
use kernel::Fault;
use seam_llm::{CallConfig, Chunk, Finish, Header, HeaderLogged, Request, TokensUsed, ToolSpec};
use seam_session::{
    AssistantMessage, Block, CallResult, Entry, LogInvariant, Message, Projection, Role, Session,
    Source, Surface, SystemMessage, UserMessage,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::guest::Guest;

#[derive(Deserialize)]
pub(crate) struct Ask {
    session: String,
    /// Names the `llm/chunk` notifications of this request.
    stream: u64,
    #[serde(flatten)]
    config: CallConfig,
    system: Option<String>,
    messages: Vec<Message>,
    #[serde(default)]
    tools: Vec<Arc<ToolSpec>>,
}

/// What a plugin has shown a model. What is just as the session has it is left out, or for a
/// message stands as its id.
#[derive(Serialize, Deserialize)]
struct PluginRequest {
    config: CallConfig,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Arc<ToolSpec>>>,
    messages: Vec<Value>,
}

seam_session::log_events!(PluginRequest => "plugin/request");

/// A plugin's conversation need not be made of turns and steps.
#[derive(Default)]
struct AnyOrder;

impl Projection for AnyOrder {
    fn apply(&mut self, _: &Entry) {}
}

impl LogInvariant for AnyOrder {
    const ID: &'static str = "plugin-guest/any-order";

    fn check(&self, _: &Entry) -> Result<(), String> {
        Ok(())
    }
}

impl Ask {
    fn event(&self, session: &Session) -> PluginRequest {
        let usual = Request::from_log(session).ok();
        let history = session.read(|now: &Surface| now.history().clone());
        let known = std::collections::HashMap::<_, _>::from_iter(
            history.newest_first().map(|it| (&it.id, it)),
        );
        let shown = |it: &Message| {
            if known.get(&it.id).is_some_and(|own| own.content == it.content) {
                json!(it.id)
            } else {
                json!(it)
            }
        };
        let system = self.system.clone().unwrap_or_default();
        PluginRequest {
            config: self.config.clone(),
            system: Some(system)
                .filter(|it| usual.as_ref().and_then(Request::system_text).as_ref() != Some(it)),
            tools: Some(self.tools.clone())
                .filter(|it| usual.as_ref().is_none_or(|usual| usual.header.tools != *it)),
            messages: self.messages.iter().map(shown).collect(),
        }
    }

    fn into_request(self) -> Result<Request, Fault> {
        let session = Session::in_memory::<AnyOrder>();
        let system = self
            .system
            .map(|text| Message::new(Role::System, Source::new("plugin"), vec![Block::text(text)]));
        let at = session.step();
        for message in system.into_iter().chain(self.messages) {
            match message.role {
                Role::System => session.append(&SystemMessage { at, message }),
                Role::User => session.append(&UserMessage(message)),
                Role::Assistant => {
                    session.append(&AssistantMessage { at, message, usage: None, cut: None })
                }
                Role::Tool => session.append(&CallResult::plain(at, message)),
            }?;
        }
        session.append(&HeaderLogged {
            header: Arc::new(Header { config: self.config, tools: self.tools }),
            reason: "initial".into(),
        })?;
        Ok(Request::from_log(&session)?)
    }
}

impl Guest {
    /// Each provider that lacks nothing, with its models.
    pub(crate) async fn providers(&self) -> Result<Value, Fault> {
        let ready = self
            .llm
            .offers(&self.ctx)
            .await
            .into_iter()
            .filter(|(_, it)| it.obstacle.is_none() && (it.is_configured || !it.is_local));
        Ok(ready.map(|(id, offer)| (id, [offer.models, offer.catalog].concat())).collect())
    }

    pub(crate) fn describe_model(&self, config: &CallConfig) -> Result<Value, Fault> {
        let info = self.llm.model(&self.ctx, config)?;
        Ok(
            json!({ "contextWindow": info.context_window, "maxTokens": info.max_tokens, "takesImages": info.takes_images }),
        )
    }

    pub(crate) async fn ask_model(&self, mut ask: Ask) -> Result<Value, Fault> {
        let (agent, stream) = (self.sessions.agent(&ask.session)?, ask.stream);
        let (ctx, session) = (agent.ctx(), agent.session().clone());
        if let Some(refusal) = ctx.bail(&seam_llm::SpendingWanted {
            session: session.clone(),
            config: ask.config.clone(),
        })? {
            return Err(refusal.into());
        }
        ask.config.max_tokens =
            ask.config.max_tokens.or(self.llm.learnt_model(ctx, &ask.config).await?.max_tokens);
        session.append(&ask.event(&session))?;
        session.flush().await?;
        let mut used = TokensUsed {
            session,
            config: ask.config.clone(),
            purpose: Some("plugin".into()),
            usage: None,
        };
        let mut chunks = self.llm.stream(ctx, ask.into_request()?).await?;
        while let Some(chunk) = chunks.next().await {
            let chunk = match chunk? {
                Chunk::Text(text) => json!({ "type": "text", "text": text }),
                Chunk::Reasoning(text) => json!({ "type": "reasoning", "text": text }),
                Chunk::ToolCall(call) => json!(Block::ToolCall(call)),
                Chunk::Usage(usage) => {
                    used.usage = Some(usage);
                    continue;
                }
                Chunk::Finish(finish) => {
                    ctx.emit(&used);
                    return Ok(
                        json!({ "finish": if finish == Finish::MaxTokens { "max-tokens" } else { "stop" }, "usage": used.usage }),
                    );
                }
                _ => continue,
            };
            self.peer.notify("llm/chunk", json!({ "stream": stream, "chunk": chunk })).await?;
        }
        Err("the reply was cut short".into())
    }

    pub(crate) async fn store_image(&self, params: &Value) -> Result<Value, Fault> {
        let bytes = BASE64_STANDARD.decode(params["data"].as_str().unwrap_or_default())?;
        Ok(json!(self.attachments.get().ok_or("there is no `attachments`")?.store(bytes).await?))
    }

    pub(crate) fn load_image(&self, attachment: &seam_session::Attachment) -> Result<Value, Fault> {
        let bytes = self.attachments.get().and_then(|store| store.load(attachment));
        Ok(BASE64_STANDARD.encode(bytes.ok_or("that image is not stored")?).into())
    }
}
