//! Parsers that follow their language exactly, where a grammar for editors lags behind it. They
//! recurse, so they get only text whose nesting the grammar has measured.

use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;

use crate::grammars::Flaw;

pub(crate) const MAX_NESTING: usize = 1000;
const STACK_BYTES: usize = 128 * 1024 * 1024;

#[derive(Clone, Copy)]
pub(crate) enum Exact {
    Rust,
    Script(SourceType),
}

impl Exact {
    /// `None` if that cannot be told.
    pub(crate) fn flaws(self, source: &str) -> Option<Vec<Flaw>> {
        let parse = || match self {
            Self::Rust => rust(source),
            Self::Script(kind) => script(source, kind),
        };
        std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, parse)
                .ok()?
                .join()
                .ok()
        })
    }
}

fn flaw(source: &str, line: usize, cause: &str) -> Flaw {
    let written =
        text::excerpt(source.lines().nth(line.saturating_sub(1)).unwrap_or_default(), 120);
    Flaw { line, what: format!("{} in `{written}`", text::excerpt(cause, 120)) }
}

fn rust(source: &str) -> Vec<Flaw> {
    let Err(error) = syn::parse_file(source) else { return Vec::new() };
    let is_unbalanced = source.parse::<proc_macro2::TokenStream>().is_err();
    let cause = if is_unbalanced {
        "a bracket or a quote has no partner".into()
    } else {
        error.to_string()
    };
    vec![flaw(source, error.span().start().line, &cause)]
}

fn script(source: &str, kind: SourceType) -> Vec<Flaw> {
    let (allocator, options) = (
        oxc_allocator::Allocator::default(),
        ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() },
    );
    let parsed = Parser::new(
        &allocator,
        source,
        if kind.is_javascript() { kind.with_jsx(true) } else { kind },
    )
    .with_options(options)
    .parse();
    Vec::from_iter(parsed.diagnostics.iter().take(crate::grammars::MAX_FLAWS).map(|error| {
        let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
        flaw(source, text::head(source, offset).matches('\n').count() + 1, &error.message)
    }))
}
