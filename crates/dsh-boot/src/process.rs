//! The process around a tree: its runtime, signals, debug log and exit code.

use std::io::Write;
use std::process::ExitCode;

use settings_local::Recipe;

use crate::{Action, Booted, Invocation, Product};
use kernel::{CancellationToken, Fault};
use loader::Plan;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// After a signal, the process ends within this time whatever is stuck.
const SHUTDOWN_LIMIT: std::time::Duration = std::time::Duration::from_secs(20);

/// The whole of a binary's `main`. `prepare` may adjust the invocation before it is carried out.
pub fn main(
    product: &Product,
    prepare: impl FnOnce(&mut Invocation) -> Result<(), Fault>,
) -> ExitCode {
    let prepared = Invocation::of_process(product)
        .and_then(|mut invocation| prepare(&mut invocation).map(|()| invocation));
    let outcome = prepared.map_err(|fault| ("USAGE", fault));
    let outcome = outcome
        .and_then(|invocation| execute(product, invocation).map_err(|fault| ("CONFIG", fault)));
    ExitCode::from(outcome.unwrap_or_else(|(code, fault)| {
        fault.to_string().lines().map(|line| console::fail(code, line)).max().unwrap_or(1)
    }))
}

fn execute(product: &Product, mut invocation: Invocation) -> Result<u8, Fault> {
    let names_profile = !invocation.launch.profile.is_empty();
    if let ("", Some((first, _))) = (&*invocation.launch.profile, product.profiles.first()) {
        invocation.launch.profile = (*first).into();
    }
    invocation.launch.patches.clone_from(&invocation.patches);
    let Invocation { action, mut launch, patches, reset_to, strict, debug, worktree } = invocation;
    if let (Some(name), Action::Run) = (worktree, action) {
        setup_commands::worktree::enter(&mut launch, &name)?;
    }
    if matches!(action, Action::DumpConfig | Action::DumpConfigSchema) {
        // No agent starts, so a project's patch that does not apply is only a warning.
        launch.command.get_or_insert_default();
    }
    let profiles = product.to_profiles();
    match reset_to {
        Some(_) if !names_profile => return Err("name the profile that is to start over".into()),
        Some(base) => setup_commands::reset(&profiles, &launch, &base)?,
        None => {}
    }
    let compose =
        || profiles.compose(&launch, (action != Action::DumpDefaultConfig).then_some(&patches));
    match action {
        Action::Help => print(&product.help()?),
        Action::Version => print(concat!(env!("CARGO_PKG_VERSION"), "\n")),
        Action::Setup(command) => command.run(setup_commands::Context {
            profiles: &profiles,
            launch: &launch,
            patches: &patches,
            names_profile,
            command_line: &|| product.command_line(&launch),
        }),
        Action::DumpConfigSchema => {
            print(&format!("{:#}\n", product.catalog.patch_schema(&compose()?)))
        }
        Action::DumpConfig | Action::DumpDefaultConfig => {
            let tree = compose()?;
            print(&tree.to_yaml()?)?;
            profiles.plan(&tree, &launch, strict).map(|_| 0)
        }
        Action::Run => {
            if debug {
                log_to_stderr();
            }
            let plan = profiles.plan(&compose()?, &launch, strict)?;
            let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
            let code = runtime.block_on(run(plan, Recipe { profiles, launch, patches }));
            // A read of stdin cannot be cancelled, and must not hold up the exit.
            runtime.shutdown_background();
            code
        }
    }
}

fn print(text: &str) -> Result<u8, Fault> {
    std::io::stdout()
        .write_all(text.as_bytes())
        .map_err(|error| format!("cannot write to stdout: {error}"))?;
    Ok(0)
}

/// The HTTP libraries stay silent, since their logs can hold headers.
fn log_to_stderr() {
    let silenced = ["h2", "hyper", "hyper_util", "reqwest", "rustls"]
        .map(|library| (library, LevelFilter::OFF));
    let targets = Targets::new().with_default(LevelFilter::DEBUG).with_targets(silenced);
    let layer = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(layer).with(targets).init();
}

/// A signal asks the host to stop, and sets the exit code as a shell would.
async fn run(mut plan: Plan, recipe: Recipe) -> Result<u8, Fault> {
    let (mut hangup, mut interrupt) =
        (signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?);
    let (mut terminate, stop) = (signal(SignalKind::terminate())?, CancellationToken::new());
    let (told_to_stop, (signalled, by_signal)) = (stop.clone(), tokio::sync::watch::channel(None));
    // A task of its own, so that a host that is stuck writing cannot keep signals out.
    tokio::spawn(async move {
        let hangup =
            async { while hangup.recv().await.is_some() && console::terminal::is_outlived() {} };
        let code = tokio::select! { () = hangup => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        };
        signalled.send_replace(Some(code));
        told_to_stop.cancel();
        tokio::time::sleep(SHUTDOWN_LIMIT).await;
        std::process::exit(code.into());
    });
    loop {
        let booted = Booted::start(plan, recipe.clone()).await?;
        let (code, wants_restart) = booted.run_host(stop.clone()).await?;
        if !wants_restart || stop.is_cancelled() {
            return Ok(by_signal.borrow().unwrap_or(code));
        }
        let Recipe { profiles, launch, patches } = &recipe;
        plan = profiles.plan(&profiles.compose(launch, Some(patches))?, launch, false)?;
    }
}
