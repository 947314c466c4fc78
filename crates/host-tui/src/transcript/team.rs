//! Subagents, each as one live line until it has finished.

use seam_session::{Entry, SessionId};
use seam_subagent::{ChildCreated, ChildProgress, ChildSettled};

use crate::para::{ACCENT, BAD, BOLD, DIM, Fit, GOOD, PLAIN, Para};

const VISIBLE: usize = 6;
const WORDS_BYTES: usize = 200;

#[derive(Default)]
pub(crate) struct Team(Vec<Child>);

struct Child {
    id: SessionId,
    label: String,
    calls: usize,
    doing: String,
}

impl Team {
    pub(crate) fn is_at_work(&self) -> bool {
        !self.0.is_empty()
    }

    /// Forgets the children of an earlier run, which ended with it.
    pub(crate) fn keep(&mut self, running: &[seam_client::Child]) {
        self.0.retain(|child| running.iter().any(|it| it.id == child.id));
    }

    pub(crate) fn note(&mut self, id: &SessionId, doing: &str) {
        for child in self.0.iter_mut().filter(|child| child.id == *id) {
            (child.calls, child.doing) = (child.calls + 1, text::excerpt(doing, WORDS_BYTES));
        }
    }

    /// Returns what there is to print.
    pub(super) fn apply(&mut self, entry: &Entry) -> Vec<Para> {
        if let Some(ChildCreated { child_id: id, brief }) = entry.read() {
            self.0.push(Child { id, label: brief.label, calls: 0, doing: String::new() });
        } else if let Some(ChildProgress { child_id, text, .. }) = entry.read() {
            self.note(&child_id, &text);
        } else if let Some(ChildSettled { child_id, outcome }) = entry.read() {
            let child = self.0.extract_if(.., |child| child.id == child_id).next();
            let (sign, style, said) = match outcome {
                Ok(answer) => ("● ", GOOD, answer.text),
                Err(failure) => ("✗ ", BAD, failure.message),
            };
            let title = child.map_or_else(|| Para::new("subagent", BOLD), |child| child.title());
            let said = super::markdown(&text::excerpt(&said, WORDS_BYTES)).into_iter();
            let said = said.map(|line| line.tinted(DIM).led_by("  │ ", DIM));
            return std::iter::once(title.led_by(sign, style)).chain(said).collect();
        }
        Vec::new()
    }

    pub(super) fn running(&self) -> impl Iterator<Item = Para> {
        let lines = self.0.iter().take(VISIBLE).flat_map(|child| {
            let doing = Para::new(&child.doing, DIM).led_by("  │ ", DIM);
            [child.title().led_by("○ ", ACCENT), doing].map(|line| line.fit(Fit::Clip))
        });
        let more = self.0.len().saturating_sub(VISIBLE);
        lines.chain((more > 0).then(|| Para::new(format!("  … and {more} more"), DIM)))
    }
}

impl Child {
    fn title(&self) -> Para {
        let calls = match self.calls {
            0 => String::new(),
            1 => "  1 call".into(),
            calls => format!("  {calls} calls"),
        };
        Para::new("subagent ", BOLD).and(&self.label, PLAIN).and(calls, DIM)
    }
}
