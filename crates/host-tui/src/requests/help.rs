//! The lists of keys and commands.

use seam_client::Command;
use seam_session::{Failure, SessionId};

use crate::Services;
use crate::para::{ACCENT, DIM, PLAIN, Para};

const KEYS: [[&str; 2]; 17] = [
    ["Enter", "Send; during a turn, steer it"],
    ["Tab", "Complete; during a turn, queue"],
    ["Shift-Tab", "Plan mode, read-only, and back"],
    ["Esc", "Interrupt"],
    ["Esc Esc", "Edit an earlier prompt"],
    ["Ctrl-J", "New line; or Alt-Enter, or \\ and Enter"],
    ["Up, Down", "Earlier prompts"],
    ["Ctrl-R", "Search the earlier prompts"],
    ["Ctrl-V", "Paste an image"],
    ["Ctrl-G", "Edit the draft in $EDITOR"],
    ["Ctrl-O", "Unfold reasoning, output and pastes"],
    ["Ctrl-C", "Clear the draft, interrupt, or twice quit"],
    ["Ctrl-D", "Quit"],
    ["/", "Commands and skills"],
    ["@", "Files"],
    ["!", "Run a command, and show the model"],
    ["!!", "Run a command for yourself"],
];

/// The commands that this host carries out itself.
const OWN: [[&str; 3]; 8] = [
    ["copy", "", "Copy the last reply"],
    ["detach", "", "Leave dsh, and let the session go on"],
    ["edit", "", "Go back to an earlier prompt, and edit it"],
    ["jobs", "[kill ID]", "Follow or stop a job or a subagent"],
    ["keys", "", "List the keys"],
    ["new", "", "Start a new session"],
    ["quit", "", "Leave dsh"],
    ["resume", "[ID]", "Go on in an earlier session"],
];

pub(crate) async fn commands(host: &Services, id: &SessionId) -> Result<Vec<Command>, Failure> {
    let mut all =
        Vec::from(OWN.map(|[name, hint, description]| Command::new(name, hint, description)));
    all.extend(host.client.commands(Some(id), &host.launch.cwd).await?);
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all.dedup_by(|a, b| a.name == b.name);
    Ok(all)
}

pub(super) fn keys() -> Vec<Para> {
    Para::table(
        KEYS.map(|[key, effect]| vec![Para::new(key, ACCENT), Para::new(effect, PLAIN)]).into(),
    )
}

pub(super) fn table(commands: Vec<Command>) -> Vec<Para> {
    let row = |it: Command| {
        vec![
            Para::new(format!("/{}", it.name), ACCENT),
            Para::new(it.description, PLAIN).and(format!("  {}", it.hint).trim_end(), DIM),
        ]
    };
    Para::table(commands.into_iter().map(row).collect())
}
