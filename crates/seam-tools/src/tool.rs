//! What a tool implements.

use std::time::Duration;

use async_trait::async_trait;
use kernel::Fault;
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_llm::ToolSpec;
use seam_session::{Declaration, Impact, ToolKind};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Call, Invocation, Output, schema};

/// A call of a simpler tool that does one part of a call. It never runs, but guards and hooks judge
/// it, so one that was written for `edit` also holds for each file of a patch.
pub struct Part {
    /// That tool.
    pub name: &'static str,
    /// Its arguments.
    pub arguments: Value,
}

/// A tool whose arguments are a Rust type.
pub trait Tool: Send + Sync + 'static {
    /// Its name: up to 64 letters, digits, `_` and `-`.
    const NAME: &'static str;
    /// What sort of work its calls are. Cards go by this.
    const KIND: ToolKind = ToolKind::Other;
    /// What its calls can change. Plan mode, snapshots and the overlap of calls go by this.
    const IMPACT: Impact = Impact::Unknown;

    /// The type of its value, in brief TypeScript, for programs that call it.
    const RETURNS: &'static str = "any";
    /// Parameters that it takes, because models use them, and that its schema leaves out.
    const UNLISTED: &'static [&'static str] = &[];

    /// Its arguments. The fields' doc comments are text that the model reads.
    type Args: DeserializeOwned + JsonSchema + Send;

    /// Tells the model what it does and when to use it.
    fn description(&self) -> String;

    /// Parameters that this instance does not offer.
    fn hidden_parameters(&self) -> &[&str] {
        &[]
    }

    /// How long a call may take.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// Adds what is particular to one call. A tool that runs commands or touches files must name
    /// them here, or the user's rules, guards and hooks pass it by.
    fn declare(_args: Self::Args, _agent: &Agent, _call: &mut Declaration) {}

    /// The parts of a call that changes several places.
    fn parts(_args: Self::Args, _agent: &Agent) -> Vec<Part> {
        Vec::new()
    }

    /// What a call that writes one file would make of the file, for a person to review.
    fn rewrite(_args: Self::Args, _old: Option<&[u8]>) -> Option<Vec<u8>> {
        None
    }

    /// Runs one call. An error or a panic becomes an error result that the model reads.
    fn run(
        &self,
        args: Self::Args,
        call: &Invocation,
    ) -> impl Future<Output = Result<Output, Fault>> + Send;
}

/// A tool that is described at run time. Every [`Tool`] is one.
#[async_trait]
pub trait DynTool: Send + Sync + 'static {
    /// What the model is told. Asked once, at registration.
    fn spec(&self) -> ToolSpec;

    /// The schema that calls are checked against, if it has more parameters than the model is told.
    fn accepted(&self) -> Option<Value> {
        None
    }

    /// As [`Tool::parts`].
    fn parts_of(&self, _arguments: &Value, _agent: &Agent) -> Vec<Part> {
        Vec::new()
    }

    /// What a call with these arguments does.
    fn declaration(&self, arguments: &Value, agent: &Agent) -> Declaration;

    /// How long a call may take.
    fn time_limit(&self) -> Option<Duration>;

    /// As [`Tool::RETURNS`].
    fn returns(&self) -> &'static str {
        "any"
    }

    /// As [`Tool::rewrite`].
    fn rewrite_of(&self, _call: &Call, _old: Option<&[u8]>) -> Option<Vec<u8>> {
        None
    }

    /// Runs one call.
    async fn call(&self, call: &Invocation) -> Result<Output, Fault>;
}

#[async_trait]
impl<T: Tool> DynTool for T {
    fn spec(&self) -> ToolSpec {
        let parameters = schema::of::<T::Args>(&[self.hidden_parameters(), T::UNLISTED].concat());
        ToolSpec { name: T::NAME.into(), description: self.description(), parameters }
    }

    fn accepted(&self) -> Option<Value> {
        (!T::UNLISTED.is_empty()).then(|| schema::of::<T::Args>(self.hidden_parameters()))
    }

    fn parts_of(&self, arguments: &Value, agent: &Agent) -> Vec<Part> {
        T::Args::deserialize(arguments).map_or(Vec::new(), |args| T::parts(args, agent))
    }

    fn declaration(&self, arguments: &Value, agent: &Agent) -> Declaration {
        let mut declared = Declaration::new(T::KIND, T::IMPACT);
        // A call whose arguments do not parse fails before it runs.
        if let Ok(args) = T::Args::deserialize(arguments) {
            T::declare(args, agent, &mut declared);
        }
        declared
    }

    fn time_limit(&self) -> Option<Duration> {
        self.timeout()
    }

    fn returns(&self) -> &'static str {
        T::RETURNS
    }

    fn rewrite_of(&self, call: &Call, old: Option<&[u8]>) -> Option<Vec<u8>> {
        T::rewrite(T::Args::deserialize(&call.arguments).ok()?, old)
    }

    async fn call(&self, call: &Invocation) -> Result<Output, Fault> {
        let args =
            serde_path_to_error::deserialize(&call.arguments).map_err(schema::invalid_arguments)?;
        self.run(args, call).await
    }
}
