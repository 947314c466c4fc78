//! Words, as far as the text tells them.

use tree_sitter::Node;

/// A piece of a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    Char(char),
    /// The end of a word.
    Gap,
    /// A `*` outside quotes.
    Star,
    /// Any other expansion. Like a star, it can stand for any text and any number of words.
    Unknown,
}

impl Piece {
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Star | Self::Unknown)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Word(pub(crate) Vec<Piece>);

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self(text.chars().map(Piece::Char).collect())
    }
}

impl Word {
    pub(crate) fn unknown() -> Self {
        Self(vec![Piece::Unknown])
    }

    /// The word that `nodes` spell, without its quotes and escapes.
    pub(crate) fn of(nodes: &[Node], source: &str) -> Self {
        let mut word = Self::default();
        nodes.iter().for_each(|node| word.add(*node, source));
        // The rest of a bracket or of braces is not literal either.
        if let Some(open) = word.0.iter().position(|piece| *piece == Piece::Unknown)
            && word.0[open..].iter().any(|piece| matches!(piece, Piece::Char(']' | '}')))
        {
            word.0.truncate(open + 1);
        }
        word
    }

    /// Its text, if it has no expansion.
    pub(crate) fn text(&self) -> Option<String> {
        self.0.iter().map(|piece| if let Piece::Char(c) = piece { Some(c) } else { None }).collect()
    }

    fn add(&mut self, node: Node, source: &str) {
        let (written, after) = (&source[node.byte_range()], &source[node.end_byte()..]);
        let inner = written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "concatenation" | "command_name" | "variable_assignment" => {
                node.children(&mut node.walk()).for_each(|child| self.add(child, source));
            }
            "raw_string" => self.0.extend(Self::from(inner).0),
            "string"
                if node
                    .named_children(&mut node.walk())
                    .all(|child| child.kind() == "string_content") =>
            {
                self.add_escaped(inner, after, true);
            }
            "word" | "number" | "variable_name" if node.child_count() == 0 => {
                self.add_escaped(written, after, false)
            }
            _ if !node.is_named() && written != "$" => self.add_escaped(written, after, false),
            _ => self.0.push(Piece::Unknown),
        }
    }

    fn add_escaped(&mut self, written: &str, after: &str, is_quoted: bool) {
        let mut chars = written.chars().peekable();
        while let Some(c) = chars.next() {
            let is_escapable = |next: &char| !is_quoted || "$`\"\\\n".contains(*next);
            let is_empty_braces = chars.peek().copied().or(after.chars().next()) == Some('}');
            self.0.push(match c {
                '\\' => match chars.next_if(is_escapable) {
                    Some('\n') => continue,
                    escaped => Piece::Char(escaped.unwrap_or(c)),
                },
                '$' if chars.peek().is_some() => Piece::Unknown,
                '*' if !is_quoted => Piece::Star,
                '?' | '[' if !is_quoted => Piece::Unknown,
                '{' if !is_quoted && !is_empty_braces => Piece::Unknown,
                _ => Piece::Char(c),
            });
        }
    }
}

/// A program and its arguments, or an assignment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command(pub(crate) Vec<Word>);

impl Command {
    /// A command that could be anything.
    pub fn unknown() -> Self {
        Self(vec![Word::unknown()])
    }

    /// The text of a [`Pattern`](crate::Pattern) that fits it alone; `None` if it has expansions.
    pub fn exact(&self) -> Option<String> {
        let quote = |word: &Word| {
            let text = word.text()?;
            let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%~".contains(c));
            Some(if is_plain && !text.is_empty() {
                text
            } else {
                format!("'{}'", text.replace('\'', r"'\''"))
            })
        };
        Some(self.0.iter().map(quote).collect::<Option<Vec<_>>>()?.join(" "))
    }

    /// The text of a pattern for it with any other arguments, such as `git log *`. `None` for a
    /// program whose arguments say all that it does.
    pub fn generalised(&self) -> Option<String> {
        const EXACT_ONLY: &str = "rm mv cp dd chmod chown curl wget ssh scp rsync kill pkill find sed awk sudo doas sh bash zsh source . node python python3 perl ruby";
        const WITH_VERBS: &str = "git npm pnpm yarn bun npx cargo go uv uvx pip pip3 poetry docker kubectl gh dotnet bundle mvn gradle make";
        const RUNS_NAMED: &str = "run exec dlx -m";
        let words = Vec::from_iter(self.0.iter().map_while(Word::text));
        let lists = |list: &str, at: usize| {
            words.get(at).is_some_and(|word| {
                list.split(' ').any(|it| it == word.rsplit('/').next().unwrap_or(word))
            })
        };
        let kept = match () {
            () if lists(RUNS_NAMED, 1) && (lists(WITH_VERBS, 0) || lists("python python3", 0)) => 3,
            () if lists(WITH_VERBS, 0) => 2,
            () => 1,
        };
        let is_open =
            words.get(kept - 1).is_none_or(|last| last.starts_with('-') || last.contains('='))
                || lists(EXACT_ONLY, kept - 1);
        Some(Self(self.0.get(..kept).filter(|_| !is_open)?.into()).exact()? + " *")
    }

    /// Its words, without quotes. A `*` stays as it is; a word with any other expansion is `None`.
    pub fn words(&self) -> Vec<Option<String>> {
        let spell = |piece: &Piece| match piece {
            Piece::Char(c) => Some(*c),
            Piece::Star => Some('*'),
            Piece::Gap | Piece::Unknown => None,
        };
        self.0.iter().map(|word| word.0.iter().map(spell).collect()).collect()
    }

    pub(crate) fn pieces(&self) -> Vec<Piece> {
        self.0.iter().map(|word| &word.0[..]).collect::<Vec<_>>().join(&Piece::Gap)
    }

    /// The same, with the program's name in place of its path.
    pub(crate) fn by_name(&self) -> Self {
        let mut command = self.clone();
        if let Some(Word(program)) =
            command.0.first_mut().filter(|word| word.text().is_some_and(|text| !text.contains('=')))
        {
            program.drain(
                ..program
                    .iter()
                    .rposition(|piece| *piece == Piece::Char('/'))
                    .map_or(0, |at| at + 1),
            );
        }
        command
    }
}
