//! One tool call.

use std::collections::VecDeque;

use ratatui::style::Style;
use seam_session::{CallId, CallStatus};
use seam_tools::{Declaration, NestedEnded, NestedStarted, ToolKind};
use serde_json::Value;

use super::{Outputs, diff, highlight, output};
use crate::para::{ACCENT, BAD, BOLD, DIM, Fit, GOOD, PLAIN, Para};

const OUTPUT_LINES: usize = 5;
const DIFF_LINES: usize = 24;
/// A longer changed line is generated, and nobody reads it.
const MAX_CHANGED_WIDTH: usize = 400;
const NESTED_CALLS: usize = 6;
const MAX_SUBJECT_BYTES: usize = 300;

pub(crate) struct Card {
    pub(super) id: CallId,
    tool: String,
    arguments: Value,
    declared: Declaration,
    /// The latest of the calls that it has made, each with its mark.
    nested: VecDeque<(CallId, String, Mark)>,
    nested_count: usize,
    /// How many lines of its output are shown.
    room: usize,
}

#[derive(Clone, Copy)]
enum Mark {
    Running,
    Done,
    Failed,
}

impl Mark {
    fn ended(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Done }
    }

    /// Its sign differs too, for terminals without colour.
    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Running => ("○ ", ACCENT),
            Self::Done => ("● ", GOOD),
            Self::Failed => ("✗ ", BAD),
        }
    }
}

impl Card {
    pub(crate) fn new(id: CallId, tool: String, arguments: Value, declared: Declaration) -> Self {
        Self {
            id,
            tool,
            arguments,
            declared,
            nested: VecDeque::new(),
            nested_count: 0,
            room: OUTPUT_LINES,
        }
    }

    /// For a command that the user has run to see its output.
    pub(crate) fn of_user(id: CallId, script: &str) -> Self {
        let declared = Declaration { command: Some(script.into()), ..Declaration::default() };
        Self { room: usize::MAX, ..Self::new(id, "!".into(), Value::Null, declared) }
    }

    pub(super) fn subject(&self) -> &str {
        self.declared.subject(&self.arguments)
    }

    pub(super) fn nest(&mut self, call: &NestedStarted) {
        let words = format!("{} {}", call.name, call.declared.subject(&call.arguments));
        let words = text::excerpt(&words, MAX_SUBJECT_BYTES);
        self.nested.push_back((call.call_id.clone(), words, Mark::Running));
        self.nested.drain(..self.nested.len().saturating_sub(NESTED_CALLS));
        self.nested_count += 1;
    }

    pub(super) fn end_nested(&mut self, call: &NestedEnded) {
        let ended = self.nested.iter_mut().filter(|(id, ..)| *id == call.call_id);
        ended.for_each(|(.., mark)| {
            *mark = Mark::ended(call.status.map_or(call.is_error, CallStatus::is_failure))
        });
    }

    pub(super) fn running(&self, outputs: &Outputs) -> Vec<Para> {
        let printed = outputs.tail(self.subject());
        let lines = Vec::from_iter(output::lines(&printed));
        let tail = &lines[lines.len().saturating_sub(OUTPUT_LINES)..];
        let tail = tail.iter().map(|line| inset(Para::new(*line, DIM)).fit(Fit::Clip));
        self.heading(Mark::Running, "").into_iter().chain(tail).collect()
    }

    /// The card as it is printed, and the whole of it if that leaves something out.
    pub(super) fn finish(
        &self,
        result: &str,
        has_failed: bool,
        status: CallStatus,
        change: Option<&seam_session::LineChange>,
    ) -> (Vec<Para>, Option<Vec<Para>>) {
        let (mark, kind) = (Mark::ended(status.is_failure()), self.declared.kind);
        let said = Vec::from_iter(output::lines(result).map(|line| Para::new(line, DIM)));
        let asked = self.declared.change(&self.arguments).filter(|_| change.is_none());
        // Where in its file a piece of text was replaced, only the result can tell.
        let is_placed = !matches!(asked, Some((Some(_), _)));
        let asked = asked.map(|(old, new)| diff::between(old.unwrap_or_default(), new));
        let (note, body, shown) = match change.or(asked.as_ref()) {
            _ if has_failed => {
                let lines = Vec::from_iter(Para::lines(result, BAD));
                (String::new(), lines, 0..OUTPUT_LINES)
            }
            // The checklist and the child have lines of their own.
            _ if matches!(
                (kind, status),
                (ToolKind::Checklist, _) | (ToolKind::Delegate, CallStatus::Background)
            ) =>
            {
                return (Vec::new(), None);
            }
            Some(change) => {
                let lines = match is_placed {
                    true => diff::numbered(&change.diff, self.subject()),
                    false => diff::coloured(&change.diff).skip(1).collect(),
                };
                (format!("  {}", change.counts()), lines, 0..DIFF_LINES)
            }
            // What these find interests the model alone.
            None if matches!(kind, ToolKind::Read | ToolKind::Search | ToolKind::Fetch) => {
                (String::new(), said, 0..0)
            }
            None if self.declared.command.is_some() => {
                let shown = said.len().saturating_sub(self.room)..said.len();
                (String::new(), said, shown)
            }
            None => (String::new(), said, 0..OUTPUT_LINES),
        };
        let shown = shown.start..shown.end.min(body.len());
        let heading = self.heading(mark, &note);
        let code = match &self.declared.body {
            Some(seam_session::Body::Script { argument }) => self.arguments[argument].as_str(),
            _ => None,
        };
        let cut = |line: &Para| match () {
            () if has_failed || self.room == usize::MAX => Fit::Words,
            () if !note.is_empty() && line.width() <= MAX_CHANGED_WIDTH => Fit::Exact,
            () => Fit::Clip,
        };
        let more = |count: usize| {
            (count > 0 && !shown.is_empty())
                .then(|| Para::new(format!("… {count} more (Ctrl-O)"), DIM))
        };
        let kept = body[shown.clone()].iter().map(|line| line.clone().fit(cut(line)));
        let brief = more(shown.start).into_iter().chain(kept).chain(more(body.len() - shown.end));
        let brief = heading.iter().cloned().chain(brief.map(inset)).collect();
        let is_folded = shown.len() < body.len() || code.is_some();
        let whole = is_folded.then(|| {
            let body = highlight::all("js", code.unwrap_or_default()).into_iter().chain(body);
            heading.into_iter().chain(body.map(|line| inset(line).fit(Fit::Exact))).collect()
        });
        (brief, whole)
    }

    fn heading(&self, mark: Mark, note: &str) -> Vec<Para> {
        let ((sign, style), subject) =
            (mark.look(), text::excerpt(self.subject(), MAX_SUBJECT_BYTES));
        let title = Para::new(&self.tool, BOLD).and(format!(" {subject}"), PLAIN).and(note, DIM);
        let earlier = self.nested_count - self.nested.len();
        let earlier =
            (earlier > 0).then(|| inset(Para::new(format!("… {earlier} earlier calls"), DIM)));
        let nested = self.nested.iter().map(|(_, words, mark)| {
            let (sign, style) = mark.look();
            inset(Para::new(sign, style).and(words, PLAIN)).fit(Fit::Clip)
        });
        std::iter::once(title.led_by(sign, style)).chain(earlier).chain(nested).collect()
    }
}

fn inset(para: Para) -> Para {
    para.led_by("  │ ", DIM)
}
