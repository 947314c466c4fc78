//! A model that a guest serves.

use async_trait::async_trait;
use futures::{FutureExt, StreamExt, future, stream};
use seam_llm::{Adapter, Chunk, ChunkStream, Finish, ModelInfo, Request};
use seam_session::{Failure, ToolCall, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::guest::Occasion;
use crate::registrations::Handler;

pub(crate) struct GuestAdapter {
    pub(crate) handler: Handler,
    pub(crate) context_window: u64,
    /// Its models by id, if it can be asked for them.
    pub(crate) described: Option<parking_lot::Mutex<std::collections::BTreeMap<String, Value>>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Piece {
    #[serde(alias = "text-delta")]
    Text {
        text: String,
    },
    #[serde(alias = "reasoning-delta")]
    Reasoning {
        text: String,
    },
    ToolCall {
        #[serde(default)]
        id: String,
        name: String,
        arguments: Value,
    },
    Usage(Usage),
}

#[async_trait]
impl Adapter for GuestAdapter {
    fn model(&self, id: &str) -> ModelInfo {
        let said =
            self.described.as_ref().and_then(|all| all.lock().get(id).cloned()).unwrap_or_default();
        let mut info =
            ModelInfo::new(said["contextWindow"].as_u64().unwrap_or(self.context_window));
        (info.max_tokens, info.takes_images) =
            (said["maxTokens"].as_u64(), said["takesImages"] == true);
        info
    }

    async fn learn(&self, model: Option<&str>) {
        let Some(all) = self
            .described
            .as_ref()
            .filter(|all| model.is_none_or(|id| !all.lock().contains_key(id)))
        else {
            return;
        };
        match self
            .handler
            .ask(json!({ "describe": Vec::from_iter(model) }), Occasion::default())
            .await
        {
            Ok(answer) => all.lock().extend(answer.as_object().cloned().unwrap_or_default()),
            Err(fault) => self.handler.ctx.warn(fault),
        }
    }

    async fn offer(&self) -> seam_llm::Offer {
        let mut offer = seam_llm::Offer::default();
        if let Some(all) = &self.described {
            (offer.catalog, offer.is_local, offer.is_configured) =
                (all.lock().keys().cloned().collect(), true, true);
        }
        offer
    }

    async fn stream(&self, request: Request) -> Result<ChunkStream, Failure> {
        let mut input = json!(request.header.config);
        input["sessionId"] = json!(request.session.id());
        input["system"] = json!(request.system.as_ref().map(|system| system.text()));
        (input["messages"], input["tools"]) =
            (json!(request.history.messages()), json!(request.header.tools));
        let ((sender, mut pieces), handler) =
            (tokio::sync::mpsc::unbounded_channel(), self.handler.clone());
        let occasion = Occasion { chunks: Some(sender), ..Occasion::default() };
        let answered = async move { handler.invoke(input, occasion).await }.boxed().shared();
        // The pieces end when the invocation does, since that holds their sender.
        let running = answered.clone().into_stream().filter_map(|_| future::ready(None));
        let pieces = stream::poll_fn(move |waker| pieces.poll_recv(waker)).map(chunk);
        let finish = answered.map(|answer| {
            Ok(Chunk::Finish(if answer?["finish"] == "max-tokens" {
                Finish::MaxTokens
            } else {
                Finish::Stop
            }))
        });
        Ok(stream::select(running, pieces).chain(finish.into_stream()).boxed())
    }
}

fn chunk(piece: Value) -> Result<Chunk, Failure> {
    let bad =
        |error| Failure::new("PLUGIN_FAILED", format!("the adapter sent a bad chunk: {error}"));
    Ok(match serde_json::from_value(piece).map_err(bad)? {
        Piece::Text { text } => Chunk::Text(text),
        Piece::Reasoning { text } => Chunk::Reasoning(text),
        Piece::Usage(usage) => Chunk::Usage(usage),
        Piece::ToolCall { id, name, arguments } => {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
            Chunk::ToolCall(ToolCall { id: id.as_str().into(), name, arguments })
        }
    })
}
