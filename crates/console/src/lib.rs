//! What every host on a command line needs. A terminal is never given a control sequence from
//! outside text.

mod invariant;
mod progress;
pub mod terminal;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use launch::Launch;
use parking_lot::Mutex;
pub use progress::Progress;

/// Writes a line to stdout. A pipe or a file gets the text exactly.
pub fn out(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let line = if stdout.is_terminal() { text::printable(line) } else { line.into() };
    writeln!(stdout, "{line}").and_then(|()| stdout.flush())
}

/// Writes a command's answer to stdout, and returns the exit code. A reader that has seen enough,
/// such as `head`, is no failure.
pub fn answer(text: &str) -> u8 {
    match (!text.is_empty()).then(|| out(text.strip_suffix('\n').unwrap_or(text))) {
        Some(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            fail("OUTPUT", format!("cannot write to stdout: {error}"))
        }
        _ => 0,
    }
}

/// Writes a line to stderr, or gives it to the host that has [taken the notes](take_notes).
pub fn note(line: &str) {
    let taker = TAKER.lock().clone();
    if !taker.is_some_and(|take| take(line)) {
        raw(&format!("{}\n", text::printable(line)));
    }
}

type Taker = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// There is one for the process, as there is one terminal.
static TAKER: Mutex<Option<Taker>> = Mutex::new(None);

/// Offers every note to a host that draws on the terminal. One that it refuses goes to stderr.
pub fn take_notes(take: impl Fn(&str) -> bool + Send + Sync + 'static) {
    *TAKER.lock() = Some(Arc::new(take));
}

/// Writes `dsh: warning: <message>` to stderr.
pub fn warn(message: impl Display) {
    note(&format!("dsh: warning: {message}"));
}

/// Writes `dsh: <code>: <message>` to stderr, and returns the exit code of a failure.
pub fn fail(code: &str, message: impl Display) -> u8 {
    note(&format!("dsh: {code}: {message}"));
    1
}

/// Replaces the current line of the terminal on stderr, and leaves it open.
pub fn status(line: &str) {
    raw(&format!("\r\x1b[K{}", text::printable(line)));
}

fn raw(text: &str) {
    // With stderr gone there is nowhere left to complain.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Rows as lines of aligned columns. The last is not padded, so it can hold text of any width.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(cell, width): (&String, &usize)| {
            cell.replace('\n', " ") + &" ".repeat(width + 2 - cell.chars().count())
        };
        let cells = row.iter().zip(&widths).map(pad);
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Parses the host's arguments. `None` means that help was asked for, and has been printed.
pub fn parse_args<A: clap::Parser>(launch: &Launch) -> Result<Option<A>, String> {
    let name = format!("dsh {}", launch.command.as_ref().unwrap_or(&launch.profile));
    match A::try_parse_from(std::iter::once(&name).chain(&launch.args)) {
        Ok(args) => Ok(Some(args)),
        Err(help) if !help.use_stderr() => {
            help.print().map(|()| None).map_err(|error| error.to_string())
        }
        Err(error) => Err(error.to_string().trim_start_matches("error: ").trim_end().into()),
    }
}
