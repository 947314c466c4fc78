//! The provider of `tools`: what is registered, who sees it, and the pipeline of every call.

mod arguments;
mod batch;
mod invariant;
mod nested;
mod pipeline;
mod repair;
mod resolve;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use jsonschema::Validator;
use kernel::{
    CancellationToken, Ctx, Effect, Fault, Late, Plugin, Registered, Registry, Service, Use,
};
use seam_approval::Approval;
use seam_llm::ToolSpec;
use seam_session::{Failure, Sessions};
use seam_tools::{
    Batch, BatchEnd, DynTool, Filter, Guard, Invocation, Output, PreExecute, ToolService, Tools,
    ToolsMode,
};

use crate::invariant::LoggedOnce;

pub(crate) struct Entry {
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) tool: Box<dyn DynTool>,
    /// Compiled at the first call, to keep it out of start-up.
    schema: OnceLock<Result<(serde_json::Value, Validator), Failure>>,
}

impl Entry {
    pub(crate) fn schema(&self) -> Result<&(serde_json::Value, Validator), Failure> {
        let broken =
            |error| Failure::new("INVALID_SCHEMA", format!("the tool's schema is broken: {error}"));
        let compiled = self.schema.get_or_init(|| {
            let schema = self.tool.accepted().unwrap_or_else(|| self.spec.parameters.clone());
            jsonschema::validator_for(&schema).map(|validator| (schema, validator)).map_err(broken)
        });
        compiled.as_ref().map_err(Failure::clone)
    }
}

/// Settings.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How the model of a new session calls tools.
    mode: ToolsMode,
}

/// Holds the tools and guards, and runs calls.
pub struct Pipeline {
    mode: ToolsMode,
    tools: Registry<Entry>,
    filters: Registry<Filter>,
    pub(crate) guards: Registry<Guard>,
    pub(crate) approval: Late<dyn Approval>,
}

impl Plugin for Pipeline {
    const NAME: &'static str = "tools";
    const PROVIDES: &'static [&'static str] = &[Tools::KEY];
    type Config = Config;
    type Needs = (Use<dyn Sessions>, Late<dyn Approval>);

    async fn start(
        ctx: Ctx,
        (sessions, approval): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        sessions.enforce::<LoggedOnce>(&ctx)?;
        let (tools, guards) = (Registry::new("tool"), Registry::new("tool guard"));
        ctx.provide::<Tools>(Arc::new(Self {
            mode: config.mode,
            tools,
            filters: Registry::new("tool filter"),
            guards,
            approval,
        }))?;
        Ok(())
    }
}

impl Pipeline {
    pub(crate) fn find(&self, ctx: &Ctx, name: &str) -> Result<Arc<Registered<Entry>>, Failure> {
        let respelled = || {
            let is_alike =
                |entry: &Arc<Registered<Entry>>| repair::names_tool(name, &entry.spec.name);
            self.tools.visible(ctx).into_iter().find(is_alike)
        };
        self.tools
            .get(ctx, name)
            .or_else(respelled)
            .filter(|entry| self.is_offered(ctx, entry))
            .ok_or_else(|| {
                let specs = self.specs(ctx);
                let hint = text::did_you_mean(name, specs.iter().map(|spec| spec.name.as_str()));
                Failure::new(
                    "UNKNOWN_TOOL",
                    format!("unknown tool \"{}\"{hint}", text::excerpt(name, 100)),
                )
            })
    }

    fn is_offered(&self, ctx: &Ctx, entry: &Registered<Entry>) -> bool {
        let filters = self.filters.visible(ctx);
        filters
            .iter()
            .filter(|keep| keep.depth() > entry.depth())
            .all(|keep| keep(&entry.spec.name))
    }
}

#[async_trait]
impl ToolService for Pipeline {
    fn specs(&self, ctx: &Ctx) -> Vec<Arc<ToolSpec>> {
        let offered =
            self.tools.visible(ctx).into_iter().filter(|entry| self.is_offered(ctx, entry));
        let mut specs: Vec<_> = offered.map(|entry| entry.spec.clone()).collect();
        specs.sort_by(|a, b| a.name.cmp(&b.name));
        specs
    }

    fn offers(&self, agent: &seam_agent::Agent, kind: seam_tools::ToolKind) -> bool {
        let mut offered = self
            .tools
            .visible(agent.ctx())
            .into_iter()
            .filter(|entry| self.is_offered(agent.ctx(), entry));
        offered.any(|entry| entry.tool.declaration(&serde_json::json!({}), agent).kind == kind)
    }

    fn default_mode(&self) -> ToolsMode {
        self.mode
    }

    fn returns(&self, ctx: &Ctx, name: &str) -> &'static str {
        self.tools.get(ctx, name).map_or("any", |entry| entry.tool.returns())
    }

    fn row_of(&self, ctx: &Ctx, name: &str) -> Option<String> {
        self.tools.get(ctx, name).map(|entry| entry.row().into())
    }

    async fn run(&self, batch: Batch) -> Result<BatchEnd, Failure> {
        self.run_batch(batch).await
    }

    async fn call_within(&self, parent: &Invocation, name: &str, arguments: String) -> Output {
        self.nest(parent, name, arguments).await.unwrap_or_else(Output::from)
    }

    async fn call_for_prompt(
        &self,
        agent: &seam_agent::Agent,
        name: &str,
        arguments: String,
        cancel: &CancellationToken,
    ) -> Output {
        let prompt = seam_tools::Call {
            agent: agent.clone(),
            id: seam_session::CallId::random(),
            name: String::new(),
            arguments: serde_json::Value::Null,
            written: String::new(),
            depth: 0,
            declared: Default::default(),
            parts: Vec::new(),
            amendment: OnceLock::new(),
        };
        let parent =
            Invocation::new(Arc::new(prompt), cancel.clone(), false, nested::Room::default());
        self.call_within(&parent, name, arguments).await
    }

    fn add(&self, ctx: &Ctx, tool: Box<dyn DynTool>) -> Result<Effect, kernel::Error> {
        let spec = Arc::new(tool.spec());
        let entry = Entry { spec: spec.clone(), tool, schema: OnceLock::new() };
        self.tools.insert(ctx, &spec.name, entry)
    }

    fn add_guard(&self, ctx: &Ctx, guard: Guard) -> Result<Effect, kernel::Error> {
        self.guards.push(ctx, guard)
    }

    fn add_filter(&self, ctx: &Ctx, keep: Filter) -> Result<Effect, kernel::Error> {
        self.filters.push(ctx, keep)
    }

    fn guarding_rows(&self, ctx: &Ctx) -> Vec<String> {
        let guards = self.guards.visible(ctx).into_iter().map(|guard| guard.row().to_owned());
        guards.chain(ctx.listening_rows::<PreExecute>()).collect()
    }
}
