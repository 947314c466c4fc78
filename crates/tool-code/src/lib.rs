//! Code Mode: the model calls its tools from a program.

mod declare;
mod invariant;
mod offered;
mod run;

use std::sync::Arc;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::{Agent, AgentStarted};
use seam_code::Engine;
use seam_commands::{Call, Outcome, Spec};
use seam_prompt::Assembly;
use seam_tools::{Objection, Tools, ToolsMode};
use serde::{Deserialize, Serialize};

use offered::OnlyWhatIsOffered;

const RUN_CODE: &str = "run_code";
const HINT: &str = "[native|ptc|both]";
const OPENING: &str =
    "\n\nIn run_code, `await tools.NAME(args)` gives the value below, or throws.\n";

/// Settings.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Fixes the mode, in place of the session's.
    mode: Option<ToolsMode>,
    /// A program's heap.
    memory_mb: usize,
    /// How long a program may compute without waiting.
    busy_ms: u64,
    /// The most that a program may print, or return.
    max_output_bytes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { mode: None, memory_mb: 256, busy_ms: 30_000, max_output_bytes: 1 << 20 }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct ModeSet {
    mode: ToolsMode,
}

seam_session::log_events!(ModeSet => "tools/mode");

/// Registers `run_code`, and shapes each request to the session's mode.
#[derive(Clone)]
pub struct CodeMode {
    config: Config,
    tools: Use<Tools>,
    engine: Use<dyn Engine>,
}

impl Plugin for CodeMode {
    const NAME: &'static str = "tool-code";
    type Config = Config;
    type Needs = (Use<Tools>, Use<dyn Engine>);

    async fn start(ctx: Ctx, (tools, engine): Self::Needs, config: Config) -> Result<(), Fault> {
        let this = Self { config, tools: tools.clone(), engine };
        tools.register(&ctx, this.clone())?;
        let [guard, shaper, starter] = [(); 3].map(|()| this.clone());
        tools.guard(&ctx, move |call| {
            OnlyWhatIsOffered::check(guard.mode(&call.agent), &call.name, call.depth)
                .err()
                .map(Objection::Deny)
        })?;
        ctx.around(move |assembly, next| next.run(shaper.shape(assembly)))?;
        ctx.on_serial(move |started: Arc<AgentStarted>| {
            std::future::ready(starter.pin(&started.0).map(|()| None))
        })?;
        let spec =
            Spec::new("tools", HINT, "Show or set whether the model calls tools from programs");
        Ok(seam_commands::register(&ctx, spec, move |call| {
            std::future::ready(this.command(&call))
        })?)
    }
}

impl CodeMode {
    fn mode(&self, agent: &Agent) -> ToolsMode {
        let logged = || agent.session().root().latest().map(|ModeSet { mode }| mode);
        self.config.mode.or_else(logged).unwrap_or_else(|| self.tools.default_mode())
    }

    /// A session keeps the mode that it was started in, whatever the environment says later.
    fn pin(&self, agent: &Agent) -> Result<(), Fault> {
        let (session, mode) = (agent.session(), self.tools.default_mode());
        let is_new = session.step().turn == 0;
        if mode != ToolsMode::Native && session.latest::<ModeSet>().is_none() {
            session.append(&ModeSet { mode: if is_new { mode } else { ToolsMode::Native } })?;
        }
        Ok(())
    }

    fn shape(&self, mut assembly: Assembly) -> Assembly {
        let mode = self.mode(&assembly.agent);
        let declare = if mode == ToolsMode::Ptc { declare::in_full } else { declare::result_only };
        if mode != ToolsMode::Native {
            assembly.system += OPENING;
            for spec in assembly.tools.iter().filter(|spec| spec.name != RUN_CODE) {
                assembly.system +=
                    &declare(spec, self.tools.returns(assembly.agent.ctx(), &spec.name));
            }
        }
        assembly.tools.retain(|spec| OnlyWhatIsOffered::check(mode, &spec.name, 0).is_ok());
        assembly
    }

    fn command(&self, call: &Call) -> Result<Outcome, Fault> {
        if let [word] = call.words()[..] {
            call.require_idle()?;
            let mode = serde_json::from_value(word.into()).map_err(|_| call.misuse(HINT))?;
            call.agent.session().append(&ModeSet { mode })?;
        }
        let fixed = if self.config.mode.is_some() { "; the preset fixes it" } else { "" };
        Ok(Outcome::Show(format!(
            "The tools mode is {}{fixed}.",
            serde_json::json!(self.mode(&call.agent))
        )))
    }
}
