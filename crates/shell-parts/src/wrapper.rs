//! Programs whose arguments are a command.

use crate::word::{Command, Word};

/// What a command runs in its turn.
pub(crate) enum Inner {
    Command(Vec<Word>),
    /// It may run this, so a rule against that applies.
    Perhaps(Vec<Word>),
    Script(String),
    Unknown,
}

/// A program that takes options, perhaps a word of its own, and then a command.
struct Prefix {
    names: &'static str,
    /// Its options without a value, and with one. After any other, the command cannot be found.
    flags: &'static str,
    valued: &'static str,
    own_words: usize,
    /// Whether it gives the command nothing that it would not have had.
    is_harmless: bool,
}

const fn prefix(names: &'static str, flags: &'static str, valued: &'static str) -> Prefix {
    Prefix { names, flags, valued, own_words: 0, is_harmless: true }
}

const PREFIXES: [Prefix; 8] = [
    prefix("builtin command exec nohup time", "-p", ""),
    prefix("env", "-i --ignore-environment", "-u --unset"),
    prefix("nice ionice", "", "-n -c --adjustment"),
    prefix("setsid", "-f -w", ""),
    prefix("stdbuf", "", "-i -o -e"),
    Prefix {
        own_words: 1,
        ..prefix("timeout", "-v --foreground --preserve-status", "-s -k --signal --kill-after")
    },
    prefix("xargs", "-0 -r -t --null --no-run-if-empty", "-d -n -I -L -P --max-args --max-procs"),
    Prefix { is_harmless: false, ..prefix("sudo doas", "-n -E -H", "-u -g") },
];
/// These run a command that is not worked out here.
const OPAQUE: &str = "alias busybox chroot chrt coproc csh fish flock ksh nsenter parallel runuser script \
    strace su taskset trap unshare watch zsh";
/// These may run a command that starts at any of their arguments.
const RUNNERS: &str = "asdf bun bundle bunx caffeinate chronic conda cross-env direnv doppler dotenv entr fakeroot hatch hyperfine \
                       ltrace micromamba mise nix npm npx op pdm perf pipenv pixi pnpm poetry prlimit proxychains setarch setpriv \
                       systemd-run unbuffer uv uvx valgrind watchexec xvfb-run yarn";
/// Where the grammar takes one of these for a program, it has misread the script.
const KEYWORDS: &str =
    "! { } case do done elif else esac fi for function if select then until while";

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Whether the command does nothing but run others, and what it runs.
pub(crate) fn unwrap(words: &[Word]) -> (bool, Vec<Inner>) {
    let (program, arguments) = (Command(words[..1].into()).by_name().0.remove(0), &words[1..]);
    let name = program.text().unwrap_or_default();
    let (is_harmless, inner) =
        match (&*name, PREFIXES.iter().find(|prefix| lists(prefix.names, &name))) {
            ("command", _) if arguments.first().is_some_and(|first| *first == "-v".into()) => {
                (false, Vec::new())
            }
            (_, Some(prefix)) => {
                (prefix.is_harmless, prefix.inner(&name, arguments).unwrap_or(vec![Inner::Unknown]))
            }
            ("bash" | "dash" | "sh", _) => (true, Vec::from_iter(shell(arguments))),
            ("eval", _) => {
                let texts: Option<Vec<_>> = arguments.iter().map(Word::text).collect();
                (
                    true,
                    vec![
                        texts
                            .filter(|_| arguments.first() != Some(&"--".into()))
                            .map_or(Inner::Unknown, |texts| Inner::Script(texts.join(" "))),
                    ],
                )
            }
            _ if lists(RUNNERS, &name) => {
                let starts = (0..arguments.len().min(12))
                    .filter(|at| arguments[*at].text().is_some_and(|it| !it.starts_with('-')));
                (false, starts.map(|at| Inner::Perhaps(arguments[at..].into())).collect())
            }
            ("find", _) => (false, find(arguments)),
            _ => (
                false,
                Vec::from_iter(
                    (lists(OPAQUE, &name) || lists(KEYWORDS, &name)).then_some(Inner::Unknown),
                ),
            ),
        };
    // A program of that name at some other path could do anything.
    (is_harmless && !inner.is_empty() && program == words[0], inner)
}

impl Prefix {
    fn inner(&self, name: &str, mut rest: &[Word]) -> Option<Vec<Inner>> {
        let mut placeholder = None;
        while let Some(option) =
            rest.first().and_then(Word::text).filter(|word| word.starts_with('-'))
        {
            rest = &rest[1..];
            if option == "--" {
                break;
            }
            if !lists(self.flags, &option) {
                let split = if option.starts_with("--") {
                    option.split_once('=')
                } else {
                    option.split_at_checked(2)
                };
                let (key, attached) = split.unwrap_or((&option, ""));
                lists(self.valued, key).then_some(())?;
                let value =
                    if key == option { rest.split_off_first()?.text()? } else { attached.into() };
                placeholder = (key == "-I").then_some(value).or(placeholder);
            }
        }
        rest.split_off(..self.own_words)?.iter().try_for_each(|own| own.text().map(drop))?;
        let is_assignment = |word: &&Word| {
            lists("env sudo time", name)
                && word
                    .0
                    .iter()
                    .take_while(|piece| !piece.is_open())
                    .any(|piece| *piece == crate::word::Piece::Char('='))
        };
        let (assignments, command) = rest.split_at(rest.iter().take_while(is_assignment).count());
        let mut commands: Vec<_> = assignments.chunks(1).map(Vec::from).collect();
        if !command.is_empty() {
            commands.push(match placeholder {
                Some(placeholder) => filled_in(command, &placeholder),
                None => {
                    command.iter().cloned().chain((name == "xargs").then(Word::unknown)).collect()
                }
            });
        }
        // Unquoted, a value can be split into more words, and so be the command.
        let spilled = assignments
            .iter()
            .any(|it| it.0.contains(&crate::word::Piece::Unknown))
            .then(|| Inner::Perhaps(vec![Word::unknown()]));
        Some(commands.into_iter().map(Inner::Command).chain(spilled).collect())
    }
}

/// `None` if it runs a file, which is then a program like any other.
fn shell(arguments: &[Word]) -> Option<Inner> {
    let is_options = |word: &str| {
        word.strip_prefix('-').is_some_and(|letters| {
            !letters.is_empty() && letters.chars().all(|c| "celnuvx".contains(c))
        })
    };
    let texts: Vec<_> = arguments.iter().map(Word::text).collect();
    let (options, rest) = texts
        .split_at(texts.iter().take_while(|text| text.as_deref().is_some_and(is_options)).count());
    match rest
        .first()
        .cloned()
        .flatten()
        .filter(|first| !first.starts_with(['-', '+']) && !first.starts_with("/dev/"))
    {
        Some(script) => options
            .iter()
            .flatten()
            .any(|option| option.contains('c'))
            .then_some(Inner::Script(script)),
        None => Some(Inner::Unknown),
    }
}

fn find(arguments: &[Word]) -> Vec<Inner> {
    let is = |word: &Word, list| word.text().is_some_and(|text| lists(list, &text));
    let starts =
        arguments.iter().enumerate().filter(|(_, word)| is(word, "-exec -execdir -ok -okdir"));
    let command = |(at, _)| {
        let rest: &[Word] = &arguments[at + 1..];
        let ends = |end: &usize| {
            is(&rest[*end], ";") || is(&rest[*end], "+") && *end > 0 && is(&rest[end - 1], "{}")
        };
        Inner::Command(filled_in(&rest[..(0..rest.len()).find(ends).unwrap_or(rest.len())], "{}"))
    };
    // An expansion could be `-exec` and a command.
    let is_open = arguments.iter().any(|word| word.text().is_none());
    starts.take(100).map(command).chain(is_open.then_some(Inner::Unknown)).collect()
}

fn filled_in(words: &[Word], placeholder: &str) -> Vec<Word> {
    let fill = |word: &Word| {
        if word.text().is_none_or(|text| text.contains(placeholder)) {
            Word::unknown()
        } else {
            word.clone()
        }
    };
    words.iter().map(fill).collect()
}
