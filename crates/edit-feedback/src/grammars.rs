//! The languages whose syntax is checked, and the flaws that their parsers find.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::IgnoredAny;
use tree_sitter::{Node, ParseOptions, Parser};

const PATIENCE: Duration = Duration::from_secs(2);
pub(crate) const MAX_FLAWS: usize = 100;
/// Files with these in their path may have comments and trailing commas.
const LENIENT_JSON: [&str; 8] =
    ["tsconfig", "jsconfig", ".vscode", ".zed", "devcontainer", "eslintrc", "biome", "deno"];

/// A place that does not parse.
#[derive(Debug, PartialEq)]
pub struct Flaw {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub what: String,
}

/// A language with a parser.
pub struct Language(Syntax);

enum Syntax {
    Grammar(tree_sitter::Language, Trust),
    Json,
    Yaml,
    Toml,
}

/// How far a grammar's complaints are believed.
enum Trust {
    Full,
    /// The same, but it overlooks wrong indentation.
    ButIndentation,
    /// It fails on much that is valid, such as macros, so it can only compare.
    Relative,
    /// This parser decides.
    Not(crate::exact::Exact),
}

impl Language {
    /// By the name of the file.
    pub fn of(path: &Path) -> Option<Self> {
        let script = || {
            oxc_span::SourceType::from_path(path)
                .map_or(Trust::Relative, |kind| Trust::Not(crate::exact::Exact::Script(kind)))
        };
        let (grammar, trust) = match &*path.extension()?.to_str()?.to_lowercase() {
            "py" | "pyi" => (tree_sitter_python::LANGUAGE, Trust::ButIndentation),
            "go" => (tree_sitter_go::LANGUAGE, Trust::Full),
            "java" => (tree_sitter_java::LANGUAGE, Trust::Full),
            "rb" => (tree_sitter_ruby::LANGUAGE, Trust::Full),
            "php" => (tree_sitter_php::LANGUAGE_PHP, Trust::Full),
            "rs" => (tree_sitter_rust::LANGUAGE, Trust::Not(crate::exact::Exact::Rust)),
            // It only measures the nesting, so one grammar does for all.
            "ts" | "mts" | "cts" | "tsx" | "js" | "mjs" | "cjs" | "jsx" => {
                (tree_sitter_typescript::LANGUAGE_TSX, script())
            }
            "c" => (tree_sitter_c::LANGUAGE, Trust::Relative),
            "h" | "cc" | "cpp" | "cxx" | "hpp" => (tree_sitter_cpp::LANGUAGE, Trust::Relative),
            "sh" | "bash" => (tree_sitter_bash::LANGUAGE, Trust::Relative),
            "json" | "ipynb"
                if !LENIENT_JSON.iter().any(|it| path.to_string_lossy().contains(it)) =>
            {
                return Some(Self(Syntax::Json));
            }
            "yml" | "yaml" => return Some(Self(Syntax::Yaml)),
            "toml" => return Some(Self(Syntax::Toml)),
            _ => return None,
        };
        Some(Self(Syntax::Grammar(grammar.into(), trust)))
    }

    /// The first flaw that `after` has and `before` has not. A new file has no `before`.
    pub fn flaw_brought(&self, before: Option<&str>, after: &str) -> Option<Flaw> {
        let now = self.flaws(after).filter(|it| !it.is_empty())?;
        let earlier = before.map_or(Some(Vec::new()), |before| self.flaws(before))?;
        if now.len() <= earlier.len()
            || (matches!(self.0, Syntax::Grammar(_, Trust::Relative)) && before.is_none())
        {
            return None;
        }
        now.into_iter().find(|flaw| earlier.iter().all(|old| old.what != flaw.what))
    }

    /// `None` if that cannot be told.
    fn flaws(&self, source: &str) -> Option<Vec<Flaw>> {
        let flaw = |line, what: &str| Flaw { line, what: text::excerpt(what, 200) };
        Some(match &self.0 {
            Syntax::Grammar(grammar, trust) => {
                let tree = parse(grammar, source)?;
                match trust {
                    Trust::Not(exact) => {
                        return (nesting(&tree) <= crate::exact::MAX_NESTING)
                            .then(|| exact.flaws(source))?;
                    }
                    Trust::ButIndentation if !tree.root_node().has_error() => {
                        crate::indentation::flaws(&tree, source)
                    }
                    _ => errors(&tree, source),
                }
            }
            Syntax::Json => Vec::from_iter(
                serde_json::from_str::<IgnoredAny>(source)
                    .err()
                    .map(|error| flaw(error.line(), &error.to_string())),
            ),
            // A template is no YAML yet.
            Syntax::Yaml if source.contains("{%") || source.replace("${{", "").contains("{{") => {
                return None;
            }
            Syntax::Yaml => {
                let error = serde_yaml::Deserializer::from_str(source)
                    .find_map(|document| IgnoredAny::deserialize(document).err());
                Vec::from_iter(
                    error
                        .and_then(|error| Some(flaw(error.location()?.line(), &error.to_string()))),
                )
            }
            Syntax::Toml => Vec::from_iter(toml::de::DeTable::parse(source).err().map(|error| {
                flaw(
                    text::head(source, error.span().map_or(0, |it| it.start)).matches('\n').count()
                        + 1,
                    error.message(),
                )
            })),
        })
    }
}

fn parse(grammar: &tree_sitter::Language, source: &str) -> Option<tree_sitter::Tree> {
    let (mut parser, began) = (Parser::new(), Instant::now());
    parser.set_language(grammar).ok()?;
    // Some grammars insist on the last line's ending.
    let source = format!("{source}\n");
    let mut may_go_on = |_: &tree_sitter::ParseState| {
        if began.elapsed() < PATIENCE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut may_go_on);
    parser.parse_with_options(
        &mut |at, _| source.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// A bound on how deep a parser has to go. What an error holds side by side may be nested.
fn nesting(tree: &tree_sitter::Tree) -> usize {
    let (mut pending, mut deepest) = (vec![(tree.root_node(), 0)], 0);
    while let Some((node, depth)) = pending.pop() {
        let step = if node.is_error() { node.child_count() as usize } else { 1 };
        pending.extend(node.children(&mut node.walk()).map(|child| (child, depth + step)));
        deepest = deepest.max(depth);
    }
    deepest
}

fn errors(tree: &tree_sitter::Tree, source: &str) -> Vec<Flaw> {
    let (mut flaws, mut pending, lines) =
        (Vec::new(), vec![tree.root_node()], Vec::from_iter(source.lines()));
    while let Some(node) = pending.pop().filter(|_| flaws.len() < MAX_FLAWS) {
        // The grammar of Go knows `new` only with a type, and since Go 1.26 it takes a value too.
        let is_new = |node: &Node| {
            node.kind() == "call_expression"
                && source.get(node.byte_range()).is_some_and(|it| it.starts_with("new("))
        };
        let is_flawed = |child: &Node| child.has_error() && !is_new(child);
        let inner = Vec::from_iter(node.children(&mut node.walk()).filter(is_flawed));
        if inner.is_empty() && (node.is_error() || node.is_missing()) {
            let row = unfinished(node)
                .start_position()
                .row
                .min(source.trim_end().lines().count().saturating_sub(1));
            let line = text::excerpt(lines.get(row).unwrap_or(&""), 120);
            let what = if node.is_missing() {
                format!("`{}` is missing in `{line}`", node.kind())
            } else {
                format!("`{line}`")
            };
            flaws.push(Flaw { line: row + 1, what });
        }
        pending.extend(inner.into_iter().rev());
    }
    flaws
}

/// An error can take in whole statements before its cause, which is then the bracket left open last.
fn unfinished(error: Node) -> Node {
    let mut open = Vec::new();
    for token in error.children(&mut error.walk()) {
        match token.kind() {
            "(" | "[" | "{" => open.push(token),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    open.pop().unwrap_or(error)
}
