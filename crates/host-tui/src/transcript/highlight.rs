//! Code, in the colours of the terminal's palette.

use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::para::{ACCENT, BAD, DIM, Fit, GOOD, NOTICE, PLAIN, Para};

/// A longer line is data, and slow to parse.
const MAX_LINE_BYTES: usize = 500;

/// Loaded at the first block of code, so that start-up does not pay for it.
static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", DIM),
        ("string", GOOD),
        ("constant", ACCENT),
        ("keyword.operator", PLAIN),
        ("keyword", NOTICE),
        ("storage", NOTICE),
        ("entity.name", Style::new().fg(Color::Blue)),
        ("support", ACCENT),
        ("markup.inserted", GOOD),
        ("markup.deleted", BAD),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

/// Colours the lines of one block, in order.
#[derive(Clone)]
pub(super) struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    /// `info` is what follows a fence.
    pub(super) fn new(info: &str) -> Self {
        let syntax = match info.split([' ', ',']).next().unwrap_or_default() {
            "" | "text" => None,
            "ts" | "tsx" | "typescript" | "jsx" | "mjs" => SYNTAXES.find_syntax_by_token("js"),
            "shell" | "console" => SYNTAXES.find_syntax_by_token("sh"),
            language => SYNTAXES.find_syntax_by_token(language),
        };
        Self(syntax.map(|syntax| (ParseState::new(syntax), ScopeStack::new())))
    }

    pub(super) fn line(&mut self, line: &str) -> Para {
        self.coloured(line).unwrap_or_else(|| Para::new(line, PLAIN)).fit(Fit::Copyable)
    }

    pub(super) fn coloured(&mut self, line: &str) -> Option<Para> {
        let (parser, scopes) = self.0.as_mut().filter(|_| line.len() <= MAX_LINE_BYTES)?;
        let (line, mut para) = (format!("{line}\n"), Para::default());
        let changes = parser.parse_line(&line, &SYNTAXES).ok()?;
        for (text, change) in ScopeRegionIterator::new(&changes, &line) {
            scopes.apply(change).ok()?;
            let style = scopes.as_slice().iter().rev().find_map(|scope| {
                STYLES.iter().find(|(kind, _)| kind.is_prefix_of(*scope)).map(|(_, style)| *style)
            });
            para.push(text.trim_end_matches('\n'), style.unwrap_or(PLAIN));
        }
        Some(para)
    }
}

pub(super) fn all(info: &str, code: &str) -> Vec<Para> {
    let mut highlighter = Highlighter::new(if code.is_empty() { "" } else { info });
    code.lines().map(|line| highlighter.line(line)).collect()
}
