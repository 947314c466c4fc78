//! What the user types.

use std::sync::Once;

use crossterm::event::{Event, EventStream, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use futures::StreamExt;
use futures::stream::ReadyChunks;
use rustix::process::{Signal, getpid, kill_process};

/// More events than one read of a terminal yields.
const MAX_BURST: usize = 1 << 16;

/// While it lives, nothing else can read the terminal.
pub(crate) struct Keyboard(ReadyChunks<EventStream>);

impl Keyboard {
    pub(crate) fn new() -> Self {
        static WATCH: Once = Once::new();
        WATCH.call_once(|| drop(std::thread::spawn(hang_up_with_the_terminal)));
        Self(EventStream::new().ready_chunks(MAX_BURST))
    }

    /// The events that arrive together; `None` once the terminal has gone. Safe to cancel.
    pub(crate) async fn next(&mut self) -> Option<Vec<Event>> {
        let mut burst: Vec<_> = self.0.next().await?.into_iter().collect::<Result<_, _>>().ok()?;
        burst.retain(|event| {
            event.as_key_event().is_none_or(|key| key.kind != KeyEventKind::Release)
        });
        Some(pasted(&burst).map_or(burst, |text| vec![Event::Paste(text)]))
    }
}

/// Under `su -c` or `setsid` no signal tells that the terminal has closed, and crossterm would go
/// on reading it for ever.
fn hang_up_with_the_terminal() {
    if console::terminal::wait_for_hangup().unwrap_or(false) {
        let _ = kill_process(getpid(), Signal::HUP);
    }
}

/// The text of a burst whose Enter is not a wish to send: lines pasted into a terminal that does
/// not mark pastes, or an input method's candidate with the key that confirmed it.
fn pasted(burst: &[Event]) -> Option<String> {
    let text: String =
        burst.iter().map(|event| character(event.as_key_event()?)).collect::<Option<_>>()?;
    let line = text.strip_suffix('\n');
    match line.unwrap_or(&text).trim_end_matches('\n') {
        lines if lines.contains('\n') => Some(text),
        word if line.is_some() && word.ends_with(|c: char| !c.is_ascii()) => Some(word.into()),
        _ => None,
    }
}

fn character(key: KeyEvent) -> Option<char> {
    match (key.code, key.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(c), KeyModifiers::NONE) => Some(c),
        (KeyCode::Enter, KeyModifiers::NONE) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => {
            Some('\n')
        }
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => None,
    }
}

/// The letter of a key that is pressed with Control.
pub(crate) fn control(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers == KeyModifiers::CONTROL)
}
