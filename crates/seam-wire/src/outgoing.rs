//! Decides, for every wire alike, what of a logged message a model is sent.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use seam_session::{Attachment, Block, Message, Role, ToolCall};
use serde_json::Value;

use crate::Endpoint;

/// A message on its way to a model.
#[non_exhaustive]
pub struct Outgoing<'a> {
    /// The message as it is logged.
    pub message: &'a Message,
    /// What may be sent of its content, in order.
    pub parts: Vec<Part<'a>>,
    /// The role of the message before.
    pub previous: Option<Role>,
    /// Whether another result of the same step follows.
    pub precedes_result: bool,
    /// For a result, the name of the tool that was called.
    pub tool: Option<&'a str>,
}

/// A block that may be sent.
pub enum Part<'a> {
    /// Text.
    Text(Cow<'a, str>),
    /// An image.
    Image(Image<'a>),
    /// This provider's own reasoning, and the data of its seal if that still holds.
    Reasoning(&'a str, Option<&'a Value>),
    /// A call.
    Call(&'a ToolCall),
}

/// An image with its bytes.
pub struct Image<'a> {
    /// Its format.
    pub media_type: &'a str,
    /// Its bytes.
    pub base64: String,
}

impl Image<'_> {
    /// The image as a `data:` URL.
    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

impl<'a> Outgoing<'a> {
    /// Its text parts, joined.
    pub fn text(&self) -> String {
        let text = |part: &'_ Part<'a>| {
            if let Part::Text(text) = part { Some(text.clone()) } else { None }
        };
        self.parts.iter().filter_map(text).collect()
    }

    /// Its images.
    pub fn images(&self) -> impl Iterator<Item = &Image<'a>> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Image(image) = part { Some(image) } else { None })
    }
}

const ANY_CONTEXT: &str = "any";

/// A seal that comes back to the model that made it, whatever changes before it.
pub fn lasting_seal(data: Value) -> seam_session::Seal {
    seam_session::Seal { data, context: ANY_CONTEXT.into() }
}

/// `context` is the fingerprint of all that comes before `message` in this request.
pub(crate) fn parts<'a>(
    message: &'a Message,
    config: &seam_llm::CallConfig,
    endpoint: &Endpoint,
    context: &str,
) -> Vec<Part<'a>> {
    let is_by = |key, ours: &str| message.source.details.get(key).is_some_and(|by| by == ours);
    let (is_own, is_own_model) =
        (is_by("provider", &config.provider), is_by("model", &config.model));
    let part = |block: &'a Block| match block {
        Block::Text { text } => Some(Part::Text(text.into())),
        Block::Image { attachment } => Some(image(attachment, endpoint)),
        Block::Reasoning { text, seal } if is_own => {
            let holding = seal.as_ref().filter(|seal| {
                seal.context == context
                    || (seal.context == ANY_CONTEXT && is_own_model)
                    || endpoint.quirks.replays_reasoning
            });
            Some(Part::Reasoning(text, holding.map(|seal| &seal.data)))
        }
        Block::ToolCall(call) => Some(Part::Call(call)),
        _ => None,
    };
    message.content.iter().filter_map(part).collect()
}

fn image<'a>(attachment: &'a Attachment, endpoint: &Endpoint) -> Part<'a> {
    if !endpoint.quirks.takes_images {
        return Part::Text("\n[image left out: this model takes no images]".into());
    }
    match endpoint.attachments.as_ref().and_then(|store| store.load(attachment)) {
        Some(bytes) => Part::Image(Image {
            media_type: &attachment.media_type,
            base64: BASE64_STANDARD.encode(bytes),
        }),
        None => Part::Text("\n[image left out: it is no longer stored]".into()),
    }
}
