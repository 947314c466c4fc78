//! The `tools` service: what is registered, who sees it, and how calls are run.

use std::num::NonZeroUsize;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use kernel::{CancellationToken, Ctx, Effect};
use seam_agent::Agent;
use seam_llm::ToolSpec;
use seam_session::{Failure, ToolCall};

use crate::events::Objection;
use crate::{Call, DynTool, Invocation, Output};

/// How the model calls tools.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ToolsMode {
    /// Directly.
    #[default]
    Native,
    /// From programs.
    Ptc,
    /// Either way.
    Both,
}

/// The calls of one reply.
pub struct Batch {
    /// Whose calls.
    pub agent: Agent,
    /// The calls as the model wrote them.
    pub calls: Vec<ToolCall>,
    /// The turn's cancellation. Started calls are awaited, and the rest answered as aborted.
    pub cancel: CancellationToken,
    /// How many calls may overlap.
    pub width: NonZeroUsize,
    /// If set, no call runs, and each is answered with this.
    pub refusal: Option<Failure>,
}

/// How a batch ended.
#[derive(Debug, Default)]
pub struct BatchEnd {
    /// Whether a result has concluded the turn.
    pub concludes_turn: bool,
}

/// A check that every call must pass.
pub type Guard = Box<dyn Fn(Arc<Call>) -> BoxFuture<'static, Option<Objection>> + Send + Sync>;

/// Says by its name whether a tool stays on offer.
pub type Filter = Box<dyn Fn(&str) -> bool + Send + Sync>;

/// Holds the tools and guards, and runs calls.
#[async_trait]
pub trait ToolService: Send + Sync + 'static {
    /// The tools that `ctx`'s scope is offered, by name.
    fn specs(&self, ctx: &Ctx) -> Vec<Arc<ToolSpec>>;

    /// Whether `agent` is offered any tool of this `kind`.
    fn offers(&self, agent: &Agent, kind: crate::ToolKind) -> bool;

    /// How the model of a new session calls tools.
    fn default_mode(&self) -> ToolsMode;

    /// The type of the value of the tool `name`.
    fn returns(&self, ctx: &Ctx, name: &str) -> &'static str;

    /// The row that gives `ctx`'s scope the tool `name`.
    fn row_of(&self, ctx: &Ctx, name: &str) -> Option<String>;

    /// Runs a batch and logs exactly one result per call. Fails only if the log refuses one.
    async fn run(&self, batch: Batch) -> Result<BatchEnd, Failure>;

    /// Calls a tool on behalf of `parent`. Among one parent's calls, only safe ones overlap.
    async fn call_within(&self, parent: &Invocation, name: &str, arguments: String) -> Output;

    /// Calls a tool during a turn, for a prompt of the user's that needs its result. It takes the
    /// whole pipeline, and is logged as a call within no other.
    async fn call_for_prompt(
        &self,
        agent: &Agent,
        name: &str,
        arguments: String,
        cancel: &CancellationToken,
    ) -> Output;

    /// As `register`, for a tool that is boxed.
    fn add(&self, ctx: &Ctx, tool: Box<dyn DynTool>) -> Result<Effect, kernel::Error>;

    /// As `guard`, for a guard that is boxed.
    fn add_guard(&self, ctx: &Ctx, guard: Guard) -> Result<Effect, kernel::Error>;

    /// As `restrict`, for a filter that is boxed.
    fn add_filter(&self, ctx: &Ctx, keep: Filter) -> Result<Effect, kernel::Error>;

    /// The rows that can object to a call in `ctx`'s scope.
    fn guarding_rows(&self, ctx: &Ctx) -> Vec<String>;
}

impl kernel::Service for dyn ToolService {
    const KEY: &'static str = "tools";
}

impl dyn ToolService {
    /// Offers `tool` to the agents in `ctx`'s scope, in place of any outer one of its name.
    pub fn register(&self, ctx: &Ctx, tool: impl DynTool) -> Result<Effect, kernel::Error> {
        self.add(ctx, Box::new(tool))
    }

    /// Adds a check that every call in `ctx`'s scope must pass. The strictest objection wins.
    pub fn guard(
        &self,
        ctx: &Ctx,
        guard: impl Fn(&Call) -> Option<Objection> + Send + Sync + 'static,
    ) -> Result<Effect, kernel::Error> {
        self.guard_async(ctx, move |call| std::future::ready(guard(&call)))
    }

    /// Like `guard`, for a check that has to wait.
    pub fn guard_async<F: Future<Output = Option<Objection>> + Send + 'static>(
        &self,
        ctx: &Ctx,
        guard: impl Fn(Arc<Call>) -> F + Send + Sync + 'static,
    ) -> Result<Effect, kernel::Error> {
        self.add_guard(ctx, Box::new(move |call| Box::pin(guard(call))))
    }

    /// Hides from `ctx`'s scope the inherited tools whose name `keep` rejects.
    pub fn restrict(
        &self,
        ctx: &Ctx,
        keep: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Result<Effect, kernel::Error> {
        self.add_filter(ctx, Box::new(keep))
    }
}

/// The `tools` service.
pub type Tools = dyn ToolService;
