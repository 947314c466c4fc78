//! What running commands have printed lately.

use std::collections::VecDeque;
use std::sync::Arc;

const MAX_COMMANDS: usize = 16;
const TAIL_BYTES: usize = 2048;

type Tail = (Arc<str>, Vec<u8>);

#[derive(Default)]
pub(crate) struct Outputs(VecDeque<Tail>);

impl Outputs {
    pub(super) fn record(&mut self, script: &Arc<str>, bytes: &[u8]) {
        let tails = &mut self.0;
        let known =
            tails.iter().position(|(known, _)| known == script).and_then(|at| tails.remove(at));
        let mut tail = known.map(|(_, tail)| tail).unwrap_or_default();
        tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        tails.push_front((script.clone(), tail));
        tails.truncate(MAX_COMMANDS);
    }

    pub(super) fn tail(&self, script: &str) -> String {
        let tail = self.0.iter().find(|(known, _)| **known == *script);
        tail.map(|(_, bytes)| String::from_utf8_lossy(bytes).into()).unwrap_or_default()
    }

    pub(super) fn forget(&mut self, script: &str) {
        self.0.retain(|(known, _)| **known != *script);
    }
}

/// The lines that hold anything. Of a progress bar that redraws itself, the last state.
pub(crate) fn lines(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter_map(|line| line.rsplit('\r').find(|state| !state.trim().is_empty()))
}
