//! Slash commands, which every host shares.
//!
//! A plugin [registers](register) a command. A host gives each line that the user types to
//! [`run`], and acts on the [`Outcome`]. A plugin whose commands come and go listens for
//! [`Listing`] and [`Call`] itself.

mod call;
mod invariant;
mod offer;

use std::collections::HashSet;
use std::sync::Arc;

use kernel::{Band, CancellationToken, Ctx, Effect, Event, Fault, Waterfall};
use seam_agent::Agent;
use seam_session::Failure;

pub use call::{Call, Outcome};
pub use offer::{ChangeList, ChangedFile, NextCommand};

const MAX_NAME_BYTES: usize = 64;

/// What a menu says of a command.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// Its name, in lower case and without the slash.
    pub name: String,
    /// Its arguments, such as `[FILE]`.
    pub hint: String,
    /// What it does, in one line.
    pub description: String,
}

impl Spec {
    /// See the fields.
    pub fn new(name: &str, hint: &str, description: &str) -> Self {
        Self { name: name.to_lowercase(), hint: hint.into(), description: description.into() }
    }
}

/// A host wants the commands. Each listener adds its own, and passes the event on.
pub struct Listing {
    /// For whom.
    pub agent: Agent,
    /// Those so far.
    pub specs: Vec<Spec>,
}

impl Event for Listing {
    const NAME: &'static str = "commands/list";
    type Mode = Waterfall;
    type Out = Vec<Spec>;
}

/// Whether `name` can follow a slash.
pub fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':' | '.'))
}

/// Adds a command for the agents in `ctx`'s scope. No file of a user or a project can replace it.
pub fn register<F: Future<Output = Result<Outcome, Fault>> + Send + 'static>(
    ctx: &Ctx,
    spec: Spec,
    run: impl Fn(Arc<Call>) -> F + Send + Sync + 'static,
) -> Result<(), kernel::Error> {
    register_removable(ctx, spec, run).map(drop)
}

/// Like [`register`], with the effects by which it can be taken back early.
pub fn register_removable<F: Future<Output = Result<Outcome, Fault>> + Send + 'static>(
    ctx: &Ctx,
    spec: Spec,
    run: impl Fn(Arc<Call>) -> F + Send + Sync + 'static,
) -> Result<[Effect; 2], kernel::Error> {
    listen(&ctx.in_band(Band::First), spec, run)
}

/// Adds a command that sends `prompt`, followed by its arguments. A user's own of that name wins.
pub fn register_prompt(ctx: &Ctx, spec: Spec, prompt: &'static str) -> Result<(), kernel::Error> {
    listen(&ctx.in_band(Band::Last), spec, move |call| async move {
        Ok(call.prompt(format!("{prompt}\n\n{}", call.arguments).trim_end()))
    })
    .map(drop)
}

fn listen<F: Future<Output = Result<Outcome, Fault>> + Send + 'static>(
    ctx: &Ctx,
    spec: Spec,
    run: impl Fn(Arc<Call>) -> F + Send + Sync + 'static,
) -> Result<[Effect; 2], kernel::Error> {
    let name = spec.name.clone();
    let listed = ctx.around(move |mut listing: Listing, next| {
        listing.specs.push(spec.clone());
        next.run(listing)
    })?;
    let answered = ctx.on_serial(move |call: Arc<Call>| {
        let running = (call.name == name).then(|| run(call));
        async {
            match running {
                Some(running) => running.await.map(Some),
                None => Ok(None),
            }
        }
    })?;
    Ok([listed, answered])
}

/// The commands that `agent` has now, by name.
pub async fn list(agent: &Agent) -> Result<Vec<Spec>, Failure> {
    let listing = Listing { agent: agent.clone(), specs: Vec::new() };
    let mut specs = agent.ctx().waterfall(listing, |all| async { Ok(all.specs) }).await?;
    let mut names = HashSet::new();
    specs.retain(|spec| names.insert(spec.name.clone()));
    specs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(specs)
}

/// Runs `line` if it is a command; `None` if it is text for the model, such as `/tmp is full`.
///
/// The host must give it only what a person has typed, and give the agent no input until it
/// returns. To stop it, fire `cancel` and wait: a dropped command may be left half done.
pub async fn run(
    agent: &Agent,
    line: &str,
    cancel: &CancellationToken,
) -> Result<Option<Outcome>, Failure> {
    let Some((name, arguments)) = parse(line) else { return Ok(None) };
    let call = Call {
        agent: agent.clone(),
        name: name.clone(),
        arguments: arguments.into(),
        cancel: cancel.clone(),
    };
    let outcome = agent.ctx().serial(call).await;
    agent.session().flush().await?;
    if let Some(outcome) = outcome.map_err(|fault| Failure::from_fault(fault, "COMMAND"))? {
        return Ok(Some(outcome));
    }
    let known = list(agent).await?;
    let fix = match text::did_you_mean(&name, known.iter().map(|spec| &*spec.name)) {
        guess if !guess.is_empty() => format!("{guess} To send it as text, start it with a space"),
        _ if arguments.is_empty() => "; /help lists them".into(),
        _ => return Ok(None),
    };
    Err(Failure::new("UNKNOWN_COMMAND", format!("there is no command /{name}{fix}")))
}

/// The name and the arguments, if `line` has the shape of a command.
pub fn parse(line: &str) -> Option<(String, &str)> {
    let line = line.strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    is_name(name).then(|| (name.to_lowercase(), arguments.trim()))
}
