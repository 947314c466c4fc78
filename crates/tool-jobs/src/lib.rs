//! `job_list`, `job_output` and `job_kill`, and the notice that a job has ended.

mod command;
mod invariant;

use std::sync::Arc;
use std::time::Duration;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_jobs::{JobHandle, JobUnattended, Jobs};
use seam_session::{Message, Source};
use seam_tools::{Impact, Invocation, Output, Tool, Tools};
use serde::Deserialize;
use serde_json::{Value, json};

const LABEL_BYTES: usize = 200;

/// Registers the tools.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JobTools {
    /// How long `job_output` waits unless it is told.
    wait_timeout_ms: u64,
    /// The longest that it waits.
    max_wait_timeout_ms: u64,
    /// Whether a job's end wakes an idle agent, or waits for its next step.
    completion_delivery: Delivery,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Delivery {
    Wakeup,
    Quiet,
}

impl Default for JobTools {
    fn default() -> Self {
        Self {
            wait_timeout_ms: 30_000,
            max_wait_timeout_ms: 600_000,
            completion_delivery: Delivery::Wakeup,
        }
    }
}

impl Plugin for JobTools {
    const NAME: &'static str = "tool-jobs";
    type Config = Self;
    type Needs = (Use<Tools>, Use<dyn Jobs>);

    async fn start(ctx: Ctx, (tools, jobs): Self::Needs, config: Self) -> Result<(), Fault> {
        let delivery = config.completion_delivery;
        command::register(&ctx, jobs.clone())?;
        tools.register(&ctx, List(jobs.clone()))?;
        tools.register(&ctx, Kill(jobs.clone()))?;
        tools.register(&ctx, Read(jobs, config))?;
        ctx.on(move |JobUnattended { agent, job }: &JobUnattended| {
            let text = format!(
                "Background job {} has ended {}. job_output has its output.",
                job.id,
                status(job)
            );
            let notice = notice(job, text);
            Ok(match delivery {
                Delivery::Wakeup => agent.steer(notice),
                Delivery::Quiet => agent.inject(notice),
            }?)
        })?;
        Ok(())
    }
}

fn find(jobs: &dyn Jobs, call: &Invocation, id: &str) -> Result<Arc<JobHandle>, Fault> {
    let unknown =
        || format!("there is no job \"{}\"; job_list shows them", text::excerpt(id, LABEL_BYTES));
    Ok(jobs.list(&call.agent).into_iter().find(|job| job.id == id).ok_or_else(unknown)?)
}

fn notice(job: &JobHandle, text: String) -> Message {
    Message::notice(Source::new("job-settled").with("jobId", &*job.id), text)
}

fn listing(jobs: &[Arc<JobHandle>]) -> String {
    let line = |job: &Arc<JobHandle>| {
        let label = text::excerpt(&job.label, LABEL_BYTES);
        format!("{} [{}] {} — {label}", job.id, job.kind, job.state().status)
    };
    match jobs {
        [] => "(no background jobs)".into(),
        _ => jobs.iter().map(line).collect::<Vec<_>>().join("\n"),
    }
}

fn status(job: &JobHandle) -> String {
    let state = job.state();
    format!(
        "[status: {}{}]",
        state.status,
        state.detail.map(|detail| format!(", {detail}")).unwrap_or_default()
    )
}

fn value(job: &JobHandle) -> Value {
    let state = job.state();
    json!({ "id": job.id, "kind": job.kind, "label": job.label, "status": state.status, "detail": state.detail })
}

struct List(Use<dyn Jobs>);

#[derive(Deserialize, JsonSchema)]
struct ListArgs {}

impl Tool for List {
    const NAME: &'static str = "job_list";
    const RETURNS: &'static str = "{id, label, status}[]";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = ListArgs;

    fn description(&self) -> String {
        "List the background jobs and their status.".into()
    }

    async fn run(&self, _: ListArgs, call: &Invocation) -> Result<Output, Fault> {
        let jobs = self.0.list(&call.agent);
        Ok(Output::new(listing(&jobs), jobs.iter().map(|job| value(job)).collect()))
    }
}

struct Read(Use<dyn Jobs>, JobTools);

#[derive(Deserialize, JsonSchema)]
struct ReadArgs {
    job_id: String,
    /// First wait for the job to end, up to timeout_ms.
    #[serde(default)]
    wait: bool,
    /// Or wait until it prints this text.
    until: Option<String>,
    timeout_ms: Option<u64>,
}

impl Tool for Read {
    const NAME: &'static str = "job_output";
    const IMPACT: Impact = Impact::Session;
    const RETURNS: &'static str = "{text, job: {id, status}}";
    type Args = ReadArgs;

    fn description(&self) -> String {
        "Get a background job's output since the last read, and its status. You are told when a job ends.".into()
    }

    async fn run(&self, args: ReadArgs, call: &Invocation) -> Result<Output, Fault> {
        let (Self(jobs, config), id) = (self, &args.job_id);
        let job = find(&**jobs, call, id)?;
        let until = args.until.as_deref().filter(|text| !text.is_empty());
        let mut missed = String::new();
        if args.wait || until.is_some() {
            let limit =
                args.timeout_ms.unwrap_or(config.wait_timeout_ms).min(config.max_wait_timeout_ms);
            let awaited = async {
                match until {
                    Some(text) => job.printed(text).await,
                    None => job.ended().await,
                }
            };
            let waited = call
                .cancel()
                .run_until_cancelled(tokio::time::timeout(Duration::from_millis(limit), awaited))
                .await;
            if until.is_some() && matches!(waited, Some(Err(_))) {
                missed = format!("[that text is not in the new output after {limit}ms]\n");
            }
        }
        // The status is read first, so that "completed" never comes with output still to follow.
        let (status, job_value, output) = (status(&job), value(&job), job.take_output());
        let shown =
            if output.is_empty() { "(no new output)" } else { output.trim_end_matches('\n') };
        Ok(Output::new(
            format!("{shown}\n{missed}{status}"),
            json!({ "text": output, "job": job_value }),
        ))
    }
}

struct Kill(Use<dyn Jobs>);

#[derive(Deserialize, JsonSchema)]
struct KillArgs {
    job_id: String,
    #[expect(dead_code, reason = "UIs read it from the logged call")]
    reason: Option<String>,
}

impl Tool for Kill {
    const NAME: &'static str = "job_kill";
    const IMPACT: Impact = Impact::Session;
    type Args = KillArgs;

    fn description(&self) -> String {
        "Stop a background job.".into()
    }

    async fn run(&self, args: KillArgs, call: &Invocation) -> Result<Output, Fault> {
        let job = find(&*self.0, call, &args.job_id)?;
        let (outcome, text) = match job.kill() {
            true => ("cancellation-requested", format!("requested cancellation of job {}", job.id)),
            false => {
                ("already-finished", format!("job {} has already ended {}", job.id, status(&job)))
            }
        };
        Ok(Output::new(text, json!({ "outcome": outcome, "job": value(&job) })))
    }
}
