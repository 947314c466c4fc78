//! What the model sees.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::{Entry, History, Message, Projection, Role, Seq, SurfaceOp};

/// The messages that are in force: those appended, less those that a later entry has replaced.
#[derive(Default)]
pub struct Surface {
    items: Vec<(Seq, Arc<Message>)>,
    /// Ranks rise along `items`, so an item is found without a scan.
    ranks: HashMap<Seq, Seq>,
    system: Option<Arc<Message>>,
    /// Built when it is read, so that folding many replacements does not build it each time.
    view: OnceCell<View>,
    /// The entries that should have had a message.
    pub(crate) unreadable: Vec<Seq>,
}

#[derive(Default)]
struct View {
    history: History,
    notices: HashMap<String, Vec<Arc<Message>>>,
}

impl Message {
    /// Whether it belongs in a request's history.
    pub fn is_sent(&self) -> bool {
        self.role != Role::System && (self.role != Role::Assistant || !self.content.is_empty())
    }
}

impl View {
    fn add(&mut self, message: &Arc<Message>) {
        if message.role == Role::User {
            self.notices.entry(message.source.kind.clone()).or_default().push(message.clone());
        }
        if message.is_sent() {
            self.history = self.history.with(message.clone());
        }
    }
}

impl Surface {
    /// Each message with its entry's number, in order. System prompts are among them.
    pub fn items(&self) -> &[(Seq, Arc<Message>)] {
        &self.items
    }

    /// The entries that should have had a message.
    pub fn unreadable(&self) -> &[Seq] {
        &self.unreadable
    }

    /// The newest system prompt.
    pub fn system(&self) -> Option<&Arc<Message>> {
        self.system.as_ref()
    }

    /// The messages of the next request.
    pub fn history(&self) -> &History {
        &self.view().history
    }

    /// The user-role messages of one source kind that the model still sees, oldest first.
    pub fn notices(&self, kind: &str) -> &[Arc<Message>] {
        self.view().notices.get(kind).map_or(&[], Vec::as_slice)
    }

    fn view(&self) -> &View {
        self.view.get_or_init(|| {
            let mut view = View::default();
            self.items.iter().for_each(|(_, message)| view.add(message));
            view
        })
    }

    fn position(&self, seq: Seq) -> Option<usize> {
        let rank = self.ranks.get(&seq)?;
        self.items.binary_search_by_key(&Some(rank), |(item, _)| self.ranks.get(item)).ok()
    }
}

impl Projection for Surface {
    fn apply(&mut self, entry: &Entry) {
        let Some(op) = entry.surface_op() else { return };
        let Some(message) = entry.message() else { return self.unreadable.push(entry.seq()) };
        let (seq, message) = (entry.seq(), Arc::new(message));
        if message.role == Role::System {
            self.system = Some(message.clone());
        }
        match op {
            SurfaceOp::Append => {
                if let Some(view) = self.view.get_mut() {
                    view.add(&message);
                }
                self.ranks.insert(seq, seq);
                self.items.push((seq, message));
            }
            // If damage has taken either end of the run, what it would have hidden stays.
            SurfaceOp::Replace(run) => {
                if let (Some(start), Some(end)) =
                    (self.position(run.start_seq), self.position(run.end_seq))
                    && start <= end
                {
                    self.ranks.insert(seq, self.ranks[&run.start_seq]);
                    for (hidden, _) in self.items.splice(start..=end, [(seq, message)]) {
                        self.ranks.remove(&hidden);
                    }
                    self.view.take();
                }
            }
        }
    }
}
