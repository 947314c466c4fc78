//! Earlier prompts. They come from the logs, so deleting a session also forgets its prompts.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use seam_client::Client;
use seam_session::{Failure, Message, Summary, UserMessage};

const MAX_PROMPTS: usize = 1000;
const MAX_SESSIONS: usize = 20;
/// A larger log would make the first Up slow.
const MAX_LOG_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub(crate) struct History {
    newest_first: VecDeque<String>,
    /// The prompt that is shown, and the draft whose place it has taken.
    browsing: Option<(usize, String)>,
    is_whole: bool,
}

impl History {
    pub(crate) fn add(&mut self, prompt: &str) {
        self.browsing = None;
        if !prompt.is_empty() {
            self.newest_first.retain(|known| known != prompt);
            self.newest_first.push_front(prompt.into());
            self.newest_first.truncate(MAX_PROMPTS);
        }
    }

    pub(crate) fn all(&self) -> Vec<String> {
        self.newest_first.iter().cloned().collect()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub(crate) fn add_earlier(&mut self, prompts: Vec<String>) {
        let mut known = HashSet::new();
        self.newest_first.extend(prompts);
        self.newest_first.retain(|prompt| known.insert(prompt.clone()));
        self.newest_first.truncate(MAX_PROMPTS);
        self.is_whole = true;
    }

    pub(super) fn older(&mut self, draft: String) -> Option<&str> {
        let next = self.browsing.as_ref().map_or(0, |(shown, _)| shown + 1);
        let prompt = self.newest_first.get(next)?;
        self.browsing.get_or_insert((0, draft)).0 = next;
        Some(prompt)
    }

    pub(super) fn newer(&mut self) -> Option<String> {
        let (shown, draft) = self.browsing.take()?;
        let Some(next) = shown.checked_sub(1) else { return Some(draft) };
        self.browsing = Some((next, draft));
        self.newest_first.get(next).cloned()
    }
}

/// What the user has said lately in `workspace`, newest first.
pub(crate) async fn earlier_prompts(
    client: &dyn Client,
    workspace: &Path,
) -> Result<Vec<String>, Failure> {
    let mut prompts = Vec::new();
    let is_kin =
        |it: &Summary| it.workspace == workspace && !it.delegated && it.bytes <= MAX_LOG_BYTES;
    for summary in client.list().await?.into_iter().filter(is_kin).take(MAX_SESSIONS) {
        // A log that cannot be read has nothing to offer here.
        let Ok(log) = client.read(&summary.id, 0).await else { continue };
        let said = log.events().rev().map(|UserMessage(message)| message);
        prompts.extend(said.filter_map(|message: Message| crate::transcript::typed(&message)));
    }
    Ok(prompts)
}
