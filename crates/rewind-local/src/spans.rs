//! What the log says of snapshots.

use std::path::PathBuf;

use kernel::Fault;
use seam_session::{CallStarted, Failure, Recording, TurnStart};
use serde::{Deserialize, Serialize};

use crate::authors::Authors;

/// One state of a workspace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) root: PathBuf,
    pub(crate) id: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) head: Option<crate::head::Head>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Snapshotted {
    /// Files are about to be changed.
    Before(Snapshot),
    /// That is over.
    After(Snapshot),
    /// A turn has run nothing that changes files. It has a snapshot if there was time for one.
    Unchanged(Option<Snapshot>),
}

/// Files are about to be rewound: to before a turn, or with none, to before the last rewind.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RewindBegun {
    pub(crate) turn: Option<u32>,
}

/// Every later snapshot has this file, from the workspace or else absolute, even if it is ignored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Covered {
    pub(crate) path: PathBuf,
}

seam_session::log_events!(
    Snapshotted => "workspace/snapshot",
    RewindBegun => "workspace/rewind",
    Authors => "workspace/authors",
    Covered => "workspace/covered",
);

#[derive(Default)]
pub(crate) struct CoveredFiles(pub(crate) std::collections::BTreeSet<PathBuf>);

impl seam_session::Projection for CoveredFiles {
    fn apply(&mut self, entry: &seam_session::Entry) {
        self.0.extend(entry.read().map(|Covered { path }| path));
    }
}

/// A rewind, or a part of a turn. What a subagent does between two turns is a part of the first.
#[derive(Default)]
pub(crate) struct Span {
    pub(crate) authors: Authors,
    /// `None` for a rewind.
    pub(crate) turn: Option<u32>,
    pub(crate) may_have_changed: bool,
    pub(crate) before: Option<Snapshot>,
    /// With a `before`, this is missing only if the run was killed or is still going.
    pub(crate) after: Option<Snapshot>,
}

pub(crate) fn spans(log: &Recording) -> Vec<Span> {
    let (mut spans, mut turn, mut open) = (Vec::<Span>::new(), None, None);
    // Whether the last span has had its first entry about a snapshot.
    let mut is_taken = false;
    for entry in &log.entries {
        let (started, event) = (entry.read().map(|start: TurnStart| start.turn), entry.read());
        turn = started.or(turn);
        if started.is_some() || entry.is::<RewindBegun>() {
            spans.push(Span { turn: started, ..Span::default() });
            is_taken = false;
        } else if is_taken && matches!(event, Some(Snapshotted::Before(_))) {
            spans.push(Span { turn, ..Span::default() });
        }
        let Some(last) = spans.len().checked_sub(1) else { continue };
        match (event, open) {
            (Some(Snapshotted::Before(before)), _) => {
                (spans[last].before, spans[last].may_have_changed) = (Some(before), true);
                (open, is_taken) = (Some(last), true);
            }
            (Some(Snapshotted::After(after)), Some(at)) => {
                (spans[at].after, open) = (Some(after), None)
            }
            (Some(Snapshotted::Unchanged(both)), _) => {
                spans[last] = Span { turn, before: both.clone(), after: both, ..Span::default() };
                is_taken = true;
            }
            (None, Some(at)) if let Some(authors) = entry.read() => spans[at].authors = authors,
            _ => spans[last].may_have_changed |= entry.is::<CallStarted>(),
        }
    }
    spans
}

/// The spans to take back to be before `turn`, or with `None` the last rewind alone.
pub(crate) fn since(log: &Recording, turn: Option<u32>) -> Result<Vec<Span>, Fault> {
    let mut spans = spans(log);
    let is_it = |span: &Span| span.turn == turn;
    let start =
        if turn.is_some() { spans.iter().position(is_it) } else { spans.iter().rposition(is_it) };
    let start = start.ok_or_else(|| {
        let last = spans.iter().filter_map(|span| span.turn).max().unwrap_or(0);
        let cause = match (turn, log.header.ancestors.last()) {
            (Some(_), _) if last == 0 => "there is no turn to take back yet".into(),
            (Some(turn), _) => format!("there is no turn {turn}; the last is {last}"),
            (None, Some(parent)) => {
                format!("it has no rewind to undo; for the one that made it, run `dsh sessions rewind {parent} --undo`")
            }
            (None, None) => "it has no rewind to undo".into(),
        };
        Failure::new("NO_SUCH_TURN", cause)
    })?;
    spans.drain(..start);
    spans.truncate(if turn.is_some() { usize::MAX } else { 1 });
    Ok(spans)
}
