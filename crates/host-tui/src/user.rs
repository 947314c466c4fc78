//! The person at the terminal, as any task can reach them.

use tokio::sync::{mpsc, oneshot};

use crate::dialog::{Filled, Form};
use crate::para::Para;

pub(crate) enum Signal {
    Say(Vec<Para>),
    /// A line that would have gone to stderr.
    Note(String),
    Ask(Box<Form>, oneshot::Sender<Filled>),
    /// New text for the pager that is open.
    Page(Vec<Para>),
    /// Text for the clipboard.
    Copy(String),
}

#[derive(Clone)]
pub(crate) struct User(pub(crate) mpsc::UnboundedSender<Signal>);

impl User {
    /// Whether the terminal is still there to take it.
    pub(crate) fn send(&self, signal: Signal) -> bool {
        self.0.send(signal).is_ok()
    }

    pub(crate) fn say(&self, paras: impl IntoIterator<Item = Para>) {
        self.send(Signal::Say(paras.into_iter().collect()));
    }

    /// `None` if they back out. Dropping the future takes the form away.
    pub(crate) async fn ask(&self, form: Form) -> Option<Filled> {
        let (sender, filled) = oneshot::channel();
        self.send(Signal::Ask(form.into(), sender));
        filled.await.ok()
    }

    /// The position of the one choice that they pick.
    pub(crate) async fn choose(&self, form: Form) -> Option<usize> {
        self.ask(form).await?.picked.first().copied()
    }

    pub(crate) async fn enter(&self, form: Form) -> Option<String> {
        Some(self.ask(form).await?.text.trim().into())
    }
}
