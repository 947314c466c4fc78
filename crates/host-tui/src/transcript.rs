//! The session's log, as what is finished and what is still going on.

mod card;
mod diff;
mod highlight;
mod markdown;
mod output;
mod stream;
mod team;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use seam_approval::Decided;
use seam_client::{Fact, Todo, TodoStatus};
use seam_llm::RetryScheduled;
use seam_session::{
    AssistantMessage, Block, CallId, CallStatus, Entry, Message, Source, TurnEndReason,
};
use seam_tools::{NestedEnded, NestedStarted};
use stream::Stream;

use crate::para::{ACCENT, BAD, BOLD, DIM, Fit, GOOD, NOTICE, PLAIN, Para};
use crate::screen::Frame;

pub(crate) use card::Card;
pub(crate) use diff::{coloured, counts, hunks, numbered};
pub(crate) use markdown::render as markdown;
pub(crate) use output::{Outputs, lines as output_lines};
pub(crate) use team::Team;

/// How many of the latest folded things can still be unfolded.
const MAX_FOLDED: usize = 8;
/// A prompt with more lines is folded.
const PROMPT_LINES: usize = 12;
const MAX_LIVE_CARDS: usize = 6;
const THOUGHT_TAIL_BYTES: usize = 240;

#[derive(Default)]
pub(crate) struct Transcript {
    outputs: Outputs,
    pub(crate) team: Team,
    finished: Vec<Para>,
    /// Whether the last thing printed was a card of one line, which another may follow closely.
    is_in_run: bool,
    thought: String,
    stream: Stream,
    /// Whether any of the open step's reply has been shown.
    has_streamed: bool,
    cards: Vec<Card>,
    folded: VecDeque<Vec<Para>>,
    is_unfolded: bool,
    todo: Option<String>,
    retry_at: Option<Instant>,
    is_compacting: bool,
    /// The tool of the call that the model is writing, and its size so far.
    pub(crate) calling: Option<(String, usize)>,
    pub(crate) pastes: crate::compose::Pastes,
    pub(crate) title: Option<String>,
}

/// The words of a message as the user typed them, if they did.
pub(crate) fn typed(message: &Message) -> Option<String> {
    let command = message.source.details.get("command").and_then(|line| line.as_str());
    (message.source.kind == "user").then(|| command.map_or_else(|| message.text(), Into::into))
}

/// What the user has said, as it stands in the scrollback.
pub(crate) fn echo(text: &str) -> Vec<Para> {
    let lead = |position| if position == 0 { "› " } else { "  " };
    let lines = Para::lines(text, BOLD).enumerate();
    lines.map(|(position, line)| line.led_by(lead(position), ACCENT.patch(BOLD))).collect()
}

impl Transcript {
    pub(crate) fn take_finished(&mut self) -> Vec<Para> {
        std::mem::take(&mut self.finished)
    }

    /// Prints a block, set apart from the one before.
    pub(crate) fn say(&mut self, paras: impl IntoIterator<Item = Para>) {
        let mut paras = paras.into_iter().peekable();
        if paras.peek().is_some() {
            self.finished.extend(std::iter::once(Para::default()).chain(paras));
            self.is_in_run = false;
        }
    }

    pub(crate) fn think(&mut self, more: &str) {
        (self.has_streamed, self.retry_at) = (true, None);
        self.thought += more;
    }

    pub(crate) fn write(&mut self, more: &str) {
        (self.has_streamed, self.retry_at) = (true, None);
        self.end_thought();
        let settled = self.stream.push(more);
        self.is_in_run &= settled.is_empty();
        self.finished.extend(settled);
    }

    /// Switches between folded and whole, and prints what has lately been folded.
    pub(crate) fn toggle_folding(&mut self) {
        self.is_unfolded = !self.is_unfolded;
        let state = if self.is_unfolded { "shown whole" } else { "folded" };
        std::mem::take(&mut self.folded).into_iter().for_each(|whole| self.say(whole));
        self.say([Para::new(format!("Reasoning and output are {state} from here on."), DIM)]);
    }

    pub(crate) fn apply(&mut self, entry: &Entry, fact: Fact) {
        match fact {
            Fact::Heard(message) => self.heard(&message),
            Fact::Replied(AssistantMessage { message, .. }) => {
                if !self.has_streamed {
                    message.reasoning().for_each(|thought| self.think(thought));
                    self.write(&message.text());
                }
                self.end_reply();
            }
            Fact::CallStarted(call) => self.begin(Card::new(
                call.call_id.clone(),
                call.name.clone(),
                call.input(),
                call.declared.clone(),
            )),
            Fact::CallEnded(call, result) => {
                let is_error = result.message.is_error == Some(true);
                self.end(
                    &call.call_id,
                    &result.message.text(),
                    is_error,
                    result.status(),
                    result.change.as_ref(),
                );
            }
            Fact::Todos(todos) => self.plan(todos),
            Fact::Retrying(retry) => self.retry(retry),
            Fact::TurnEnded(reason) => {
                self.end_reply();
                self.say(ending(reason));
            }
            Fact::Permission(_) | Fact::Other => self.apply_other(entry),
        }
    }

    /// Takes in what a command has printed, while its card is live.
    pub(crate) fn print(&mut self, script: &std::sync::Arc<str>, bytes: &[u8]) {
        if self.cards.iter().any(|card| card.subject() == &**script) {
            self.outputs.record(script, bytes);
        }
    }

    fn apply_other(&mut self, entry: &Entry) {
        if let Some(call) = entry.read::<NestedStarted>() {
            self.owner_of(&call.call_id).into_iter().for_each(|card| card.nest(&call));
        } else if let Some(call) = entry.read::<NestedEnded>() {
            self.owner_of(&call.call_id).into_iter().for_each(|card| card.end_nested(&call));
        } else if let Some(Decided { outcome, .. }) = entry.read::<Decided>() {
            self.say(crate::asking::record(outcome));
        } else if let Some(seam_session::Titled { title }) = entry.read() {
            self.title = Some(title);
        } else if let Some(phase @ ("start" | "end")) = entry.kind().strip_prefix("compaction/") {
            self.is_compacting = phase == "start";
        } else if entry.kind() == "compaction/summary" {
            self.say([Para::new("The older history is now a summary.", DIM)]);
        } else {
            let news = self.team.apply(entry);
            self.say(news);
        }
    }

    fn heard(&mut self, message: &Message) {
        let Some(text) = typed(message) else {
            let told = message.source.details.get(Source::TOLD).and_then(|it| it.as_str());
            return self.say(told.map(|words| Para::new(words, DIM)));
        };
        let images = message.content.iter().filter_map(|block| match block {
            Block::Image { attachment: it } => Some(format!("  image, {}×{}", it.width, it.height)),
            _ => None,
        });
        let mut shown = echo(&self.pastes.fold(&text));
        self.title.get_or_insert_with(|| text::excerpt(&text, 60));
        if let more @ 2.. = shown.len().saturating_sub(PROMPT_LINES) {
            shown.splice(
                PROMPT_LINES / 2..PROMPT_LINES / 2 + more,
                [Para::new(format!("  … {more} more lines (Ctrl-O)"), DIM)],
            );
        }
        if shown.len() != text.lines().count() {
            shown = self.fold(shown, echo(&text));
        }
        self.say(shown.into_iter().chain(images.map(|image| Para::new(image, DIM))));
    }

    fn end_thought(&mut self) {
        let thought = std::mem::take(&mut self.thought);
        if !thought.trim().is_empty() {
            let brief = Para::new(text::excerpt(&thought, THOUGHT_TAIL_BYTES), DIM).fit(Fit::Clip);
            let whole = Para::lines(thought.trim(), DIM).map(|line| line.led_by("│ ", DIM));
            let shown = self.fold(vec![brief.led_by("▸ Thought: ", DIM)], whole.collect());
            self.say(shown);
        }
    }

    fn end_reply(&mut self) {
        self.end_thought();
        let rest = std::mem::take(&mut self.stream).finish();
        self.is_in_run &= rest.is_empty();
        self.finished.extend(rest);
        (self.has_streamed, self.retry_at, self.calling) = (false, None, None);
    }

    fn fold(&mut self, brief: Vec<Para>, whole: Vec<Para>) -> Vec<Para> {
        if self.is_unfolded {
            return whole;
        }
        self.folded.push_back(whole);
        self.folded.drain(..self.folded.len().saturating_sub(MAX_FOLDED));
        brief
    }

    pub(crate) fn begin(&mut self, card: Card) {
        self.cards.push(card);
    }

    pub(crate) fn end(
        &mut self,
        id: &CallId,
        result: &str,
        is_error: bool,
        status: CallStatus,
        change: Option<&seam_session::LineChange>,
    ) {
        let Some(card) = self.cards.extract_if(.., |card| card.id == *id).next() else { return };
        self.outputs.forget(card.subject());
        let shown = match card.finish(result, is_error, status, change) {
            (brief, _) if brief.is_empty() => return,
            (brief, Some(whole)) => self.fold(brief, whole),
            (whole, None) => whole,
        };
        let is_one_line = shown.len() == 1;
        match self.is_in_run && is_one_line {
            true => self.finished.extend(shown),
            false => self.say(shown),
        }
        self.is_in_run = is_one_line;
    }

    /// A nested call's id starts with that of the call that the model made.
    fn owner_of(&mut self, nested: &CallId) -> Option<&mut Card> {
        self.cards.iter_mut().find(|card| nested.as_str().starts_with(&format!("{}.", card.id)))
    }

    fn plan(&mut self, todos: Vec<Todo>) {
        let line = |Todo { content, status }: &Todo| match status {
            TodoStatus::Completed => Para::new(content, DIM).led_by("  ✓ ", GOOD),
            TodoStatus::InProgress => Para::new(content, BOLD).led_by("  → ", ACCENT),
            TodoStatus::Pending => Para::new(content, PLAIN).led_by("  ○ ", DIM),
        };
        self.say(todos.iter().map(line));
        self.todo =
            todos.into_iter().find(|it| it.status == TodoStatus::InProgress).map(|it| it.content);
    }

    fn retry(&mut self, RetryScheduled { retry, delay_ms, failure, .. }: RetryScheduled) {
        let void = if self.has_streamed { " The reply above is void." } else { "" };
        self.end_reply();
        self.say([Para::new(format!("{failure}; retry {retry} follows.{void}"), NOTICE)]);
        self.retry_at = Instant::now().checked_add(Duration::from_millis(delay_ms));
    }

    /// What the agent is at, in a few words.
    pub(crate) fn activity(&self) -> String {
        match self.retry_at.and_then(|at| at.checked_duration_since(Instant::now())) {
            Some(left) => format!("Retrying in {}s", left.as_secs() + 1),
            None if self.is_compacting => "Summarising the history".into(),
            None if let Some((tool, bytes)) = &self.calling => format!(
                "Writing a call of {}, {:.1} kB",
                text::excerpt(tool, 64),
                *bytes as f64 / 1000.0
            ),
            None if !self.thought.is_empty() => "Thinking".into(),
            None => self.todo.as_ref().map_or("Working".into(), |todo| text::excerpt(todo, 60)),
        }
    }

    /// All of a transcript that is made from a log, for a pager.
    pub(crate) fn into_page(mut self) -> Vec<Para> {
        self.finished.extend(self.cards.iter().flat_map(|card| card.running(&self.outputs)));
        self.finished
    }

    /// While the user is asked about a call, the question stands for its card.
    pub(crate) fn draw(&self, frame: &mut Frame, shows_cards: bool) {
        if !self.thought.trim().is_empty() {
            let tail = text::excerpt(text::tail(&self.thought, THOUGHT_TAIL_BYTES), usize::MAX);
            frame.add([Para::default(), Para::new(tail, DIM).led_by("│ ", DIM)]);
        }
        frame.add(self.stream.preview());
        let cards = self.cards.iter().filter(|_| shows_cards).take(MAX_LIVE_CARDS);
        let running = Vec::from_iter(
            cards.flat_map(|card| card.running(&self.outputs)).chain(self.team.running()),
        );
        if !running.is_empty() {
            frame.gap();
            frame.add(running);
        }
    }
}

fn ending(reason: TurnEndReason) -> Vec<Para> {
    let (words, style) = match reason {
        TurnEndReason::Aborted { .. } => ("Interrupted.".into(), NOTICE),
        TurnEndReason::Interrupted => ("dsh ended during this turn.".into(), NOTICE),
        TurnEndReason::MaxTokens => ("The output limit cut a reply.".into(), NOTICE),
        TurnEndReason::MaxSteps => ("The step budget has run out.".into(), NOTICE),
        TurnEndReason::Blocked { message } => (message, BAD),
        TurnEndReason::Error { error } => (format!("{}: {error}", error.code), BAD),
        _ => return Vec::new(),
    };
    Para::lines(&words, style).collect()
}
