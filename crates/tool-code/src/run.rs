//! `run_code`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jsonrpc::{Error, Request};
use kernel::Fault;
use schemars::JsonSchema;
use seam_agent::Agent;
use seam_code::Script;
use seam_session::Block;
use seam_tools::{Body, Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::JoinSet;

use crate::{CodeMode, RUN_CODE};

const USUAL_MS: u64 = 120_000;
const MAX_MS: u64 = 600_000;
const MAX_CALLS: usize = 10_000;

/// The arguments of `run_code`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    code: String,
    #[expect(dead_code, reason = "UIs read it from the logged call")]
    description: String,
    #[serde(rename = "timeoutMs")]
    timeout_ms: Option<u64>,
}

#[derive(Deserialize)]
struct Inner {
    name: String,
    args: Value,
}

impl Tool for CodeMode {
    const NAME: &'static str = RUN_CODE;
    const KIND: ToolKind = ToolKind::Program;
    const IMPACT: Impact = Impact::Sandboxed;
    type Args = Args;

    fn description(&self) -> String {
        "Run the body of an async TypeScript function. It has `tools` and no imports, and keeps \
         nothing between runs. You see only what it prints or returns."
            .into()
    }

    fn declare(_: Args, _: &Agent, call: &mut Declaration) {
        call.body = Some(Body::Script { argument: "code".into() });
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let specs = self.tools.specs(call.agent.ctx());
        let script = Script {
            body: &args.code,
            prelude: include_str!("../js/tools.js"),
            input: specs.iter().map(|spec| &*spec.name).filter(|name| *name != RUN_CODE).collect(),
            memory_bytes: self.config.memory_mb.saturating_mul(1 << 20),
            time_limit: Duration::from_millis(args.timeout_ms.unwrap_or(USUAL_MS).min(MAX_MS)),
            busy_limit: Duration::from_millis(self.config.busy_ms),
            output_bytes: self.config.max_output_bytes,
        };
        // Calls outlive the program's interest in them, so that each is stopped and logged.
        let (parent, made) = (call.with_own_cancel(), AtomicUsize::new(0));
        let running = std::sync::Mutex::new(JoinSet::new());
        let answer = async |request: Request| {
            let Inner { name, args } = request.parse()?;
            if made.fetch_add(1, Relaxed) >= MAX_CALLS {
                return Err(Error::internal(format!("a program may make {MAX_CALLS} calls")));
            }
            let ((done, output), tools, parent) =
                (tokio::sync::oneshot::channel(), self.tools.clone(), parent.clone());
            let work = async move {
                drop(done.send(tools.call_within(&parent, &name, args.to_string()).await))
            };
            running.lock().map_err(Error::internal)?.spawn(work);
            match output.await.map_err(Error::internal)? {
                Output { failure: None, value, .. } => Ok(value),
                Output { content, .. } => {
                    Err(Error::internal(Block::text_of(&content).trim_start_matches("Error: ")))
                }
            }
        };
        let ran = script.run(&*self.engine, call.agent.ctx(), call.cancel(), answer).await;
        parent.cancel().cancel();
        running.into_inner().map_err(|_| "a call has failed")?.join_all().await;
        let ran = ran?;
        Ok(Output::new(ran.text(RUN_CODE)?, ran.outcome.ok().flatten().unwrap_or_default()))
    }
}
