//! What a model would otherwise spend its first step on: `ls` and `git status`.

use std::sync::Arc;
use std::time::Duration;

use seam_agent::Agent;
use seam_fs::{Files, FsError};
use seam_process::{Command, Exit, ProcessEvent, Processes};
use seam_sandbox::SandboxPolicy;

const NAMES_SHOWN: usize = 30;
const NAMES_LISTED: usize = 2000;
const CHANGES_SHOWN: usize = 20;
const MAX_NAME_BYTES: usize = 100;
const MAX_STATUS_BYTES: usize = 1024 * 1024;
/// In a repository where it takes longer, the model is not kept waiting.
const PATIENCE: Duration = Duration::from_secs(1);

/// Lines about the working directory.
pub(crate) async fn of(
    agent: &Agent,
    files: &dyn Files,
    processes: Option<Arc<dyn Processes>>,
    policy: Option<Arc<dyn SandboxPolicy>>,
) -> Vec<String> {
    let (cwd, mut lines) = (agent.session().cwd(), Vec::new());
    let Ok(mut listing) = files.list(agent, &cwd, NAMES_LISTED).await else { return lines };
    // Folders say the most about a project, and hidden names the least.
    listing.names.sort_by_key(|name| (name.starts_with('.'), !name.ends_with('/')));
    lines.push(format!(
        "files here: {}",
        listed(listing.names.iter().take(NAMES_SHOWN).map(|it| &**it), listing.total)
    ));
    let Some((processes, policy)) = processes.zip(policy) else { return lines };
    for folder in cwd.ancestors() {
        if matches!(
            files.open(agent, &folder.join(".git")).await,
            Ok(_) | Err(FsError::IsFolder(_))
        ) {
            // A repository's config can make git run any program, so it is confined like a command.
            let mut within = policy.standing(agent.session());
            (within.mode, within.network) =
                (seam_sandbox::Mode::ReadOnly, seam_sandbox::Network::Off);
            let status = tokio::time::timeout(
                PATIENCE,
                status(agent, &*processes, Command::new("git", cwd.clone(), within)),
            )
            .await;
            lines.extend(
                status
                    .ok()
                    .flatten()
                    .unwrap_or(vec!["git: a repository; ask git for its state".into()]),
            );
            break;
        }
    }
    lines
}

async fn status(agent: &Agent, processes: &dyn Processes, mut git: Command) -> Option<Vec<String>> {
    let args = "--no-optional-locks -c core.fsmonitor=false -c core.quotePath=false -c color.status=never status --short --branch";
    git.args = args.split(' ').map(String::from).collect();
    let mut process = processes.spawn(agent.ctx(), git).await.ok()?;
    let (_end_if_late, mut said) = (process.stop.drop_guard(), Vec::new());
    loop {
        match process.events.recv().await.filter(|_| said.len() < MAX_STATUS_BYTES)? {
            ProcessEvent::Stdout(bytes) => said.extend(bytes),
            ProcessEvent::Stderr(_) => {}
            ProcessEvent::Exited(Exit::Code(0)) => break,
            ProcessEvent::Exited(_) => return None,
        }
    }
    let said = String::from_utf8_lossy(&said);
    let (branch, changes) = said.strip_prefix("## ")?.split_once('\n')?;
    let changed = listed(changes.lines().take(CHANGES_SHOWN), changes.lines().count());
    Some(vec![
        format!("git branch: {}", text::excerpt(branch, 2 * MAX_NAME_BYTES)),
        format!("changed files: {changed}"),
    ])
}

fn listed<'a>(shown: impl Iterator<Item = &'a str>, total: usize) -> String {
    let mut names = Vec::from_iter(shown.map(|name| text::excerpt(name, MAX_NAME_BYTES)));
    names.extend((total > names.len()).then(|| format!("and {} more", total - names.len())));
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
