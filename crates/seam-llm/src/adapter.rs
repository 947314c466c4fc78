//! What a provider of models implements.

use async_trait::async_trait;
use futures::stream::BoxStream;
use seam_session::{Failure, Seal, ToolCall, Usage};

use crate::{Request, RetryPolicy};

/// Serves the models of one provider.
#[async_trait]
pub trait Adapter: Send + Sync + 'static {
    /// What is known of a model. One that is not listed gets the provider's defaults.
    fn model(&self, id: &str) -> ModelInfo;

    /// What a user who is choosing a model should know. It sends no request.
    async fn offer(&self) -> Offer {
        Offer::default()
    }

    /// Asks a server that can tell for its models, and for the limits of `model`, so that
    /// [`Adapter::model`] and [`Adapter::offer`] know them. It is called before each step.
    async fn learn(&self, _model: Option<&str>) {}

    /// Sends `request` once. A setting that cannot be honoured is
    /// [`UNSUPPORTED_OPTION`](crate::code::UNSUPPORTED_OPTION), never dropped.
    ///
    /// The stream ends with [`Chunk::Finish`] or an error. Dropping it, or this future,
    /// cancels the request.
    async fn stream(&self, request: Request) -> Result<ChunkStream, Failure>;
}

/// What a provider has, and what it needs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Offer {
    /// The ids of the models that it lists. Others may work too.
    pub models: Vec<String>,
    /// The ids of more models, which a catalog or its server says that it has.
    pub catalog: Vec<String>,
    /// Whether it is a server of the user's that [can be asked](Adapter::learn) for its models.
    pub is_local: bool,
    /// Whether a setting or a variable names it.
    pub is_configured: bool,
    /// How a user gets a key in the browser.
    pub sign_in: Option<SignIn>,
    /// Where its requests go.
    pub url: Option<String>,
    /// The name of the credential that it reads.
    pub key_name: Option<String>,
    /// Why no request could be sent now.
    pub obstacle: Option<Failure>,
}

/// A sign-in with PKCE that ends in an API key, and needs no client id.
#[derive(Debug, Clone)]
pub struct SignIn {
    /// The page that the user opens.
    pub page: String,
    /// Where the code is traded for the key.
    pub exchange: String,
}

/// A reply as it arrives.
pub type ChunkStream = BoxStream<'static, Result<Chunk, Failure>>;

/// A model's limits and defaults.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The most tokens of input and output together.
    pub context_window: u64,
    /// The output limit, unless a request sets one.
    pub max_tokens: Option<u64>,
    /// The effort, unless a request sets one.
    pub reasoning_effort: Option<String>,
    /// Whether it can see images.
    pub takes_images: bool,
    /// Whether it has been trained to change files with `apply_patch`.
    pub edits_by_patch: bool,
    /// What its tokens cost.
    pub price: Option<crate::Price>,
    /// Which failures are tried again.
    pub retry: RetryPolicy,
}

impl ModelInfo {
    /// A model with no defaults and the usual retries.
    pub fn new(context_window: u64) -> Self {
        Self {
            context_window,
            max_tokens: None,
            reasoning_effort: None,
            takes_images: false,
            edits_by_patch: false,
            price: None,
            retry: RetryPolicy::default(),
        }
    }

    /// Its window and price, for a list.
    pub fn summary(&self) -> String {
        let window = match self.context_window {
            tokens @ ..1000 => tokens.to_string(),
            tokens @ ..1_000_000 => format!("{}k", tokens / 1000),
            tokens => format!("{}M", (tokens / 100_000) as f64 / 10.0),
        };
        format!(
            "{window}, {}",
            self.price.as_ref().map_or("price unknown".into(), ToString::to_string)
        )
    }
}

/// A piece of a reply.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Chunk {
    /// More of the answer.
    Text(String),
    /// More of the thinking.
    Reasoning(String),
    /// Closes the thinking just before, or stands for thinking that is not shown.
    Seal(Seal),
    /// A whole call, with its id and arguments just as the model wrote them.
    ToolCall(ToolCall),
    /// A call of this tool is on its way, with this many bytes of arguments so far. It is for display.
    Calling(String, usize),
    /// What the request took. At most one, before the finish.
    Usage(Usage),
    /// The end. Nothing follows.
    Finish(Finish),
}

/// How a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finish {
    /// The model stopped by itself, with or without calls.
    Stop,
    /// The output limit cut it.
    MaxTokens,
}
