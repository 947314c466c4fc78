//! `dsh context`: what the first request is made of, and which row put each part there.

mod command;

use std::sync::Arc;

use async_trait::async_trait;
use kernel::{Band, CancellationToken, Ctx, Fault, Plugin, Service, Use};
use launch::Launch;
use seam_context::Part;
use seam_desk::Desk;
use seam_host::Host;
use seam_llm::{Llm, LlmStream};
use seam_prompt::Prompt;
use seam_session::{Failure, Message, TurnEndReason};
use seam_tools::Tools;
use serde_json::json;

pub use command::ContextInSession;

/// Show what the first request is made of. Nothing is sent.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  dsh context\n  dsh context --profile sdk-minimal")]
struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The folder to work in
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
}

kernel::needs! {
    /// Provides the host.
    pub struct ContextCommand {
        launch: Use<Launch>,
        desk: Use<Desk>,
        llm: Use<dyn Llm>,
        prompt: Use<Prompt>,
        tools: Use<Tools>,
    }
}

impl Plugin for ContextCommand {
    const NAME: &'static str = "host-context";
    const PROVIDES: &'static [&'static str] = &[<dyn Host>::KEY];
    type Config = ();
    type Needs = Self;

    async fn start(ctx: Ctx, this: Self, (): ()) -> Result<(), Fault> {
        ctx.provide::<dyn Host>(Arc::new(this))?;
        Ok(())
    }
}

#[async_trait]
impl Host for ContextCommand {
    fn arguments(_: &str) -> clap::Command {
        <Args as clap::CommandFactory>::command()
    }

    async fn run(&self, stop: CancellationToken) -> u8 {
        let shown = match console::parse_args::<Args>(&self.launch) {
            Ok(Some(args)) => stop.run_until_cancelled(self.show(args.json)).await,
            Ok(None) => return 0,
            Err(cause) => return console::fail("USAGE", cause),
        };
        match shown {
            Some(Ok(())) => 0,
            Some(Err(fault)) => {
                let failure = Failure::from_fault(fault, "CONTEXT");
                console::fail(&failure.code, &failure)
            }
            None => 1,
        }
    }
}

impl ContextCommand {
    async fn show(&self, as_json: bool) -> Result<(), Fault> {
        let agent = self.desk.scratch_agent(&self.launch.cwd, None).await?;
        let (caught, requests) = std::sync::mpsc::channel();
        agent.ctx().in_band(Band::First).around(move |event: LlmStream, _| {
            let _ = caught.send(event.request);
            async { Err(Failure::new("ABORTED", "the request was only looked at").into()) }
        })?;
        let task = Message::user("");
        let task_id = task.id.clone();
        let ending = agent.followup(task)?.ended().await;
        let mut request = requests.try_recv().map_err(|_| match ending {
            Some(TurnEndReason::Error { error }) => error,
            other => Failure::new("CONTEXT", format!("the turn made no request: {other:?}")),
        })?;
        request.history =
            request.history.messages().into_iter().filter(|m| m.id != task_id).cloned().collect();

        let parts = seam_context::makeup(agent.ctx(), &request, &self.prompt, &*self.tools);
        let config = &request.header.config;
        let window = self.llm.model(agent.ctx(), config)?.context_window;
        let model = format!("{}/{}", config.provider, config.model);
        agent.close().await?;
        Ok(console::out(&match as_json {
            true => json!({ "model": model, "contextWindow": window, "parts": parts }).to_string(),
            false => table(&parts, &model, window),
        })?)
    }
}

fn table(parts: &[Part], model: &str, window: u64) -> String {
    let row_of = |part: &Part| part.row.clone().unwrap_or("-".into());
    let width = parts.iter().map(|part| row_of(part).len()).max().unwrap_or(0);
    let mut lines = vec![format!("  BYTES  TOKENS  KIND     {:width$}  NAME", "ROW")];
    for part @ Part { bytes, tokens, kind, name, .. } in parts {
        lines.push(format!("{bytes:7} {tokens:7}  {kind:7}  {:width$}  {name}", row_of(part)));
    }
    let (bytes, tokens) =
        parts.iter().fold((0, 0), |sum, part| (sum.0 + part.bytes, sum.1 + part.tokens));
    let share = 100.0 * tokens as f64 / window as f64;
    lines.push(format!(
        "{bytes:7} {tokens:7}  in all: about {share:.1}% of the {window} tokens of {model}"
    ));
    lines.join("\n")
}
