//! Keeps the ends of a stream in memory, and sends the whole of a long one to a file.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use seam_session::SessionId;
use seam_shell::{Captured, Spilled};
use seam_spill::{Spill, Spills};

/// The last bytes that have not been taken yet.
#[derive(Default)]
pub(crate) struct Tail {
    limit: usize,
    bytes: VecDeque<u8>,
    omitted: u64,
    spill: Option<Spilled>,
    folded: text::Folded,
    room: usize,
}

impl Tail {
    pub(crate) fn contains(&mut self, text: &str) -> bool {
        self.folded.contains(text)
            || memchr::memmem::find(self.bytes.make_contiguous(), text.as_bytes()).is_some()
    }

    fn push(&mut self, bytes: &[u8]) {
        self.folded.push(bytes);
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(self.limit);
        self.bytes.drain(..excess);
        self.omitted += excess as u64;
    }

    /// Takes whole characters only. Half of one at the end waits, unless the stream is over.
    pub(crate) fn take(&mut self, is_over: bool) -> Captured {
        let is_continuation = |byte: &&u8| **byte & 0xC0 == 0x80;
        let (mut bytes, mut omitted) =
            (Vec::from(std::mem::take(&mut self.bytes)), std::mem::take(&mut self.omitted));
        if omitted > 0 {
            let broken = bytes.iter().take(3).take_while(is_continuation).count();
            omitted += bytes.drain(..broken).count() as u64;
        }
        if !is_over {
            let unfinished = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            self.bytes = bytes.split_off(bytes.len() - unfinished).into();
        }
        let text = String::from_utf8_lossy(&bytes).replace('\0', "\u{fffd}");
        Captured {
            shown: self.folded.take(is_over),
            room: self.room,
            text,
            omitted,
            spill: self.spill.clone(),
        }
    }
}

enum Overflow {
    /// The stream so far, while it is short.
    NotYet(Vec<u8>),
    To(Box<dyn Spill>),
    Nowhere,
}

pub(crate) struct Recorder {
    label: &'static str,
    limit: usize,
    session: SessionId,
    spills: Option<Arc<dyn Spills>>,
    tail: Arc<Mutex<Tail>>,
    overflow: Overflow,
}

impl Recorder {
    pub(crate) fn new(
        label: &'static str,
        limit: usize,
        room: usize,
        session: &SessionId,
        spills: Option<Arc<dyn Spills>>,
    ) -> Self {
        let tail = Arc::new(Mutex::new(Tail {
            limit,
            room,
            folded: text::Folded::new(room),
            ..Tail::default()
        }));
        Self {
            label,
            // The other stream may take half of the room.
            limit: room / 2,
            session: session.clone(),
            spills,
            tail,
            overflow: Overflow::NotYet(Vec::new()),
        }
    }

    pub(crate) fn tail(&self) -> Arc<Mutex<Tail>> {
        self.tail.clone()
    }

    pub(crate) async fn record(&mut self, bytes: &[u8]) {
        self.overflow = match std::mem::replace(&mut self.overflow, Overflow::Nowhere) {
            Overflow::NotYet(mut start) => {
                start.extend(bytes);
                match &self.spills {
                    _ if start.len() <= self.limit => Overflow::NotYet(start),
                    Some(spills) => match spills.create(&self.session, self.label).await {
                        Ok(file) => self.spill(file, &start).await,
                        Err(_) => Overflow::Nowhere,
                    },
                    None => Overflow::Nowhere,
                }
            }
            Overflow::To(file) => self.spill(file, bytes).await,
            Overflow::Nowhere => Overflow::Nowhere,
        };
        self.tail.lock().push(bytes);
    }

    fn spill(&self, mut file: Box<dyn Spill>, bytes: &[u8]) -> impl Future<Output = Overflow> {
        let tail = self.tail();
        async move {
            let whole = file.append(bytes).await;
            tail.lock().spill = Some(Spilled { path: file.path().into(), whole });
            if whole { Overflow::To(file) } else { Overflow::Nowhere }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_is_bounded_and_never_splits_a_character() {
        let (mut tail, bytes) = (Tail { limit: 8, ..Tail::default() }, "😀😀😀".as_bytes());
        tail.push(&bytes[..10]);
        let Captured { text, omitted, .. } = tail.take(false);
        assert_eq!((&*text, omitted), ("😀", 4));
        tail.push(&bytes[10..]);
        tail.push(b"\xff\0");
        assert_eq!(tail.take(true).text, "😀\u{fffd}\u{fffd}");
    }
}
