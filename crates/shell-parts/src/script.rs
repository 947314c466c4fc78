//! Walks a script's syntax tree. The grammar is one for editors and departs from bash in places,
//! so whatever is not known to be read alike counts as unreadable.

use tree_sitter::{Node, Parser, Tree};

use crate::word::{Command, Piece, Word};
use crate::wrapper::{self, Inner};
use crate::{MAX_SCRIPT_BYTES, Part};

const MAX_DEPTH: usize = 100;
const MAX_PARTS: usize = 500;
/// Nodes that do nothing but hold others.
const PLAIN: &str = "program list pipeline subshell negated_command if_statement elif_clause else_clause \
    while_statement do_group case_statement case_item function_definition redirected_statement \
    command_substitution compound_statement variable_assignments command_name concatenation string simple_expansion \
    process_substitution heredoc_body herestring_redirect array translated_string brace_expression \
    binary_expression unary_expression postfix_expression ternary_expression parenthesized_expression";
const ONE_LINE: [&str; 6] = [
    "command",
    "declaration_command",
    "unset_command",
    "file_redirect",
    "herestring_redirect",
    "redirected_statement",
];
const NO_FILES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

#[derive(Default)]
pub(crate) struct Reader {
    parts: Vec<Part>,
    depth: usize,
}

fn parse(source: &str) -> Option<Tree> {
    // The grammar takes more characters for spaces than bash does.
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
    if source.len() > MAX_SCRIPT_BYTES || source.contains(is_odd) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    parser.parse(source, None).filter(|tree| !tree.root_node().has_error())
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// In a script that may change its folder, a relative path could be anywhere.
pub(crate) fn forget_moved_paths(parts: &mut [Part]) {
    let moves = |part: &Part| match part {
        Part::Run(Command(words)) => words[0]
            .text()
            .is_none_or(|name| ["cd", "pushd", "popd", "source", "."].contains(&&*name)),
        _ => false,
    };
    if parts.iter().any(moves) {
        for part in parts {
            if let Part::Read(path) | Part::Write(path) = part {
                path.take_if(|path| !path.starts_with(['/', '~']));
            }
        }
    }
}

/// Each method returns `None` for what is unreadable.
impl Reader {
    pub(crate) fn read(source: &str) -> Vec<Part> {
        let mut reader = Self::default();
        if reader.script(source).is_none() {
            reader.parts.extend([
                Part::Run(Command::unknown()),
                Part::Read(None),
                Part::Write(None),
            ]);
        }
        reader.parts
    }

    /// `source` as one command or assignment, with nothing unwrapped.
    pub(crate) fn one_command(source: &str) -> Option<Command> {
        let tree = parse(source)?;
        let [node] = children(tree.root_node())[..] else { return None };
        let words = match node.kind() {
            "variable_assignment" => vec![node],
            "command" if node.child(0)?.kind() == "command_name" => children(node),
            "declaration_command" | "unset_command" => children(node),
            _ => return None,
        };
        Some(Command(words_of(&words, source)))
    }

    fn script(&mut self, source: &str) -> Option<()> {
        let tree = parse(source)?;
        let root = tree.root_node();
        (is_blank(&source[..root.start_byte()]) && is_blank(&source[root.end_byte()..]))
            .then_some(())?;
        self.visit(root, source)
    }

    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH && self.parts.len() < MAX_PARTS).then(|| read(self))??;
        self.depth -= 1;
        Some(())
    }

    fn visit(&mut self, node: Node, source: &str) -> Option<()> {
        let (written, inside) = (&source[node.byte_range()], children(node));
        match node.kind() {
            "comment" => return starts_a_word(node, source).then_some(()),
            "raw_string" if is_in_quotes(node) => return (!hides_code(written)).then_some(()),
            "ansi_c_string" => return (!written.contains(r"\\'")).then_some(()),
            "raw_string" | "heredoc_start" | "heredoc_end" => return Some(()),
            "heredoc_body" if is_quoted_heredoc(node, source) => return Some(()),
            "word" | "regex" | "simple_expansion"
                if has_space(written) && !is_in_expansion(node) =>
            {
                return None;
            }
            _ if inside.is_empty() => {
                return (!node.is_named() || !hides_code(written)).then_some(());
            }
            "command" | "declaration_command" | "unset_command" => {
                let is_word = |child: &&Node| match child.kind() {
                    "variable_assignment" => node.kind() != "command",
                    kind => !kind.ends_with("_redirect"),
                };
                self.run(words_of(
                    &inside.iter().filter(is_word).copied().collect::<Vec<_>>(),
                    source,
                ))?;
            }
            "variable_assignment" if node.parent()?.kind() == "declaration_command" => {}
            "variable_assignment" => {
                self.parts.push(Part::Run(Command(vec![Word::of(&[node], source)])))
            }
            "for_statement" => {
                let name = Word::of(&[node.child_by_field_name("variable")?], source);
                self.parts.push(Part::Run(Command(vec![Word(
                    [name.0, vec![Piece::Char('='), Piece::Unknown]].concat(),
                )])));
            }
            "file_redirect" => self.redirect(node, source)?,
            "heredoc_redirect" => check_heredoc(node, source)?,
            // Inside backquotes, a backslash changes what the inner shell reads.
            "command_substitution" if written.starts_with('`') => {
                (!written.contains('\\') && written.matches('`').count() == 2).then_some(())?;
            }
            // A `case` unbalances the brackets, and bash then reads this as a subshell.
            "arithmetic_expansion" if written.contains("case") => return None,
            // Between single brackets, these are the shell's own operators.
            "test_command"
                if !written.starts_with("[[")
                    && written.contains(['|', '&', ';', '<', '>', '\n']) =>
            {
                return None;
            }
            // These can set a variable, or run code that is in one.
            "test_command" => self.evaluates("test"),
            "arithmetic_expansion" | "c_style_for_statement" | "subscript" => self.evaluates("let"),
            "compound_statement" if written.starts_with("((") => self.evaluates("let"),
            "expansion"
                if inside
                    .iter()
                    .any(|child| ["@", "!", ":", "=", ":="].contains(&child.kind())) =>
            {
                self.evaluates("let")
            }
            "expansion" => {}
            kind => PLAIN.split_whitespace().any(|plain| plain == kind).then_some(())?,
        }
        let mut at = node.start_byte();
        let is_passed_over = |between: &str| match node.kind() {
            "heredoc_body" | "string" => hides_code(between),
            _ => !is_blank(between),
        };
        for child in inside {
            let between = source.get(at..child.start_byte())?;
            // Only the end of a line ends a command, so the grammar must not read on past one.
            let runs_on =
                ONE_LINE.contains(&node.kind()) && between.replace("\\\n", "").contains('\n');
            (!is_passed_over(between) && !runs_on).then_some(())?;
            self.deeper(|this| this.visit(child, source))?;
            at = child.end_byte();
        }
        (!is_passed_over(source.get(at..node.end_byte())?)).then_some(())
    }

    fn evaluates(&mut self, builtin: &str) {
        self.parts.push(Part::Run(Command(vec![builtin.into(), Word::unknown()])));
    }

    fn run(&mut self, words: Vec<Word>) -> Option<()> {
        words.first()?;
        let (is_only_a_wrapper, inner) = wrapper::unwrap(&words);
        self.parts.push(if is_only_a_wrapper { Part::Wrap } else { Part::Run }(Command(words)));
        inner.into_iter().try_for_each(|inner| {
            self.deeper(|this| match inner {
                Inner::Command(words) => this.run(words),
                Inner::Perhaps(words) => {
                    this.parts.push(Part::Wrap(Command(words)));
                    Some(())
                }
                Inner::Script(source) => this.script(&source),
                Inner::Unknown => None,
            })
        })
    }

    fn redirect(&mut self, node: Node, source: &str) -> Option<()> {
        let operator = children(node).into_iter().find(|child| !child.is_named())?.kind();
        let targets: Vec<_> =
            node.children_by_field_name("destination", &mut node.walk()).collect();
        let path = match targets[..] {
            [] => return Some(()),
            [target] if target.kind() == "process_substitution" && !operator.ends_with('-') => {
                return Some(());
            }
            [target] if !operator.ends_with('-') => Word::of(&[target], source).text(),
            // The others are the command's own arguments.
            _ => return None,
        };
        let is_no_file = |path: &str| {
            NO_FILES.contains(&path)
                || operator.ends_with('&') && path.chars().all(|c| c.is_ascii_digit() || c == '-')
        };
        if !path.as_deref().is_some_and(is_no_file) {
            let is_home = |path: &str| {
                path.starts_with("~/") && source[targets[0].byte_range()].starts_with("~/")
            };
            let path = path.filter(|path| !path.starts_with('~') || is_home(path));
            self.parts.push(if operator.contains('>') {
                Part::Write(path)
            } else {
                Part::Read(path)
            });
        }
        Some(())
    }
}

/// Nodes with no space between them are one word.
fn words_of(nodes: &[Node], source: &str) -> Vec<Word> {
    nodes
        .chunk_by(|a, b| a.end_byte() == b.start_byte())
        .map(|word| Word::of(word, source))
        .collect()
}

/// The document must end where bash would end it: at the first line that is just its marker.
fn check_heredoc(node: Node, source: &str) -> Option<()> {
    let inside = children(node);
    let find = |kind| inside.iter().find(|child| child.kind() == kind);
    let (start, end) = (find("heredoc_start")?, find("heredoc_end")?);
    let written = &source[start.byte_range()];
    let quoted =
        ['\'', '"'].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    let marker = quoted.or(written.strip_prefix('\\')).unwrap_or(written);
    let is_simple = marker.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');

    let (mut at, indent) =
        (start.end_byte(), if find("<<-").is_some() { &['\t'][..] } else { &[] });
    for line in source[at..].split('\n') {
        if at > start.end_byte() && line.trim_start_matches(indent) == marker {
            let is_agreed =
                at + line.len() == end.end_byte() && node.child_by_field_name("argument").is_none();
            return (is_simple && is_agreed).then_some(());
        }
        // Unless the marker is quoted, a backslash joins lines, and could so form it or hide it.
        let joins = marker == written
            && line.strip_suffix('\\').is_some_and(|rest| {
                marker.starts_with(rest)
                    || source[at + line.len()..].trim_start().starts_with(marker)
            });
        (!joins).then_some(())?;
        at += line.len() + 1;
    }
    None
}

/// A backslash at the end of a line joins two words unless a space parts them.
fn is_blank(between: &str) -> bool {
    let rest = between.replace("\\\n", "");
    rest.trim().is_empty() && rest.is_empty() == between.is_empty()
}

fn has_space(word: &str) -> bool {
    word.replace("\\\\", "").replace("\\ ", "").contains([' ', '\t', '\n'])
}

fn is_in_expansion(node: Node) -> bool {
    node.kind() != "simple_expansion" && holder(node) == Some("expansion")
}

/// The kind of node that a word is in.
fn holder(node: Node<'_>) -> Option<&str> {
    let outer = std::iter::successors(node.parent(), Node::parent);
    outer.map(|node| node.kind()).find(|kind| *kind != "concatenation")
}

fn starts_a_word(node: Node, source: &str) -> bool {
    let before = source[..node.start_byte()].trim_end_matches("\\\n");
    before.is_empty() || before.ends_with([' ', '\t', '\n', ';', '&', '|', '('])
}

/// In `"${x:-'$(a)'}"`, the single quotes quote nothing.
fn is_in_quotes(node: Node) -> bool {
    holder(node)
        .is_some_and(|kind| !["command", "command_name", "variable_assignment"].contains(&kind))
}

fn is_quoted_heredoc(body: Node, source: &str) -> bool {
    let start = body.parent().and_then(|redirect| {
        children(redirect).into_iter().find(|child| child.kind() == "heredoc_start")
    });
    start.is_some_and(|start| source[start.byte_range()].contains(['\'', '"', '\\']))
}

/// Whether text that the grammar takes for literal has a substitution after all.
fn hides_code(text: &str) -> bool {
    let bare = ["\\\\", "\\`", "\\$"]
        .iter()
        .fold(text.to_owned(), |text, escaped| text.replace(escaped, "_"));
    ["`", "$(", "${", "$[", "<(", ">("].iter().any(|sign| bare.replace("\\\n", "").contains(sign))
}
