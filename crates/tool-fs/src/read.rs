//! `read`: a window of numbered lines, in memory that does not depend on the file.

use std::fmt::Write;
use std::num::NonZeroUsize;

use kernel::{CancellationToken, Fault, Use};
use seam_agent::Agent;
use seam_fs::{Files, OpenFile};
use seam_tools::{Declaration, Impact, Invocation, Output, Tool, ToolKind};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{FileTools, envelope};

const BUFFER_BYTES: u64 = 256 * 1024;
/// A NUL this early marks a binary file.
const SNIFFED_BYTES: usize = 8192;
/// Past the window, lines are only counted, and only this far.
const MAX_COUNTED_BYTES: usize = 256 * 1024 * 1024;
const MAX_DOCUMENT_BYTES: u64 = 64 * 1024 * 1024;

pub(crate) struct Read {
    pub(crate) files: Use<dyn Files>,
    pub(crate) limits: FileTools,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Args {
    file_path: String,
    /// The first line to show, from 1.
    offset: Option<usize>,
    /// The most lines to show.
    limit: Option<NonZeroUsize>,
    end_line: Option<usize>,
}

impl Tool for Read {
    const NAME: &'static str = "read";
    const KIND: ToolKind = ToolKind::Read;
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "{path, lines: {number, text}[], totalLines}";
    const UNLISTED: &'static [&'static str] = &["end_line"];
    type Args = Args;

    fn description(&self) -> String {
        format!(
            "Read a text file as numbered lines, up to {} at a time. It also shows a directory, a notebook or a PDF.",
            self.limits.read_limit
        )
    }

    fn declare(args: Args, agent: &Agent, call: &mut Declaration) {
        call.reads.push(seam_fs::locate(agent, &args.file_path));
    }

    async fn run(&self, args: Args, call: &Invocation) -> Result<Output, Fault> {
        let path = seam_fs::locate(&call.agent, &args.file_path);
        let most = self.limits.read_limit;
        let first = args.offset.unwrap_or(1).max(1);
        let spanned =
            args.end_line.and_then(|last| NonZeroUsize::new(last.saturating_sub(first - 1)));
        let window = Window::new(
            first,
            args.limit.or(spanned).unwrap_or(most).min(most).get(),
            &self.limits,
        );
        let show = async |file| window.fill(as_text(&path, file).await?, call.cancel()).await;
        let window = match self.files.read(&call.agent, &path, show).await {
            Err(fault) if matches!(fault.downcast_ref(), Some(seam_fs::FsError::IsFolder(_))) => {
                return self.list(&path, call).await;
            }
            window => window?,
        };
        call.agent.ctx().emit(&seam_fs::LinesShown {
            agent: call.agent.clone(),
            text: window.lines.join("\n"),
        });
        let lines: Value = (window.first..)
            .zip(&window.lines)
            .map(|(n, text)| json!({ "number": n, "text": text }))
            .collect();
        let value = json!({ "path": path, "offset": window.first, "lines": lines, "totalLines": window.ended_lines });
        Ok(Output::new(envelope(&path, &window.render()?), value).paged())
    }
}

impl Read {
    async fn list(&self, folder: &std::path::Path, call: &Invocation) -> Result<Output, Fault> {
        let seam_fs::Listing { names, total } =
            self.files.list(&call.agent, folder, self.limits.read_limit.get()).await?;
        let end = if names.len() < total {
            format!("The first {} of {total} entries. Use glob for others.", names.len())
        } else {
            format!("{total} entries")
        };
        let text = format!(
            "<path>{}</path>\n<type>directory</type>\n<content>\n{}\n\n({end})\n</content>",
            folder.display(),
            names.join("\n")
        );
        Ok(Output::new(text, json!({ "path": folder, "entries": names })))
    }
}

/// A notebook or a PDF as its text, and any other file as it is.
async fn as_text(path: &std::path::Path, mut file: OpenFile) -> Result<OpenFile, Fault> {
    let Some(kind) = documents::Kind::of(path) else { return Ok(file) };
    if file.stat.size > MAX_DOCUMENT_BYTES {
        return Err(format!(
            "{} has over {MAX_DOCUMENT_BYTES} bytes; convert it with a command",
            path.display()
        )
        .into());
    }
    let mut bytes = Vec::new();
    tokio::io::AsyncReadExt::read_to_end(
        &mut tokio::io::AsyncReadExt::take(file.reader, MAX_DOCUMENT_BYTES),
        &mut bytes,
    )
    .await?;
    let text = tokio::task::spawn_blocking(move || kind.text(&bytes)).await?;
    file.reader = Box::pin(std::io::Cursor::new(
        text.map_err(|cause| format!("{}: {cause}", path.display()))?,
    ));
    Ok(file)
}

struct Window {
    first: usize,
    most_lines: usize,
    max_chars: usize,
    bytes_left: usize,
    lines: Vec<String>,
    is_full: bool,
    /// The start of the line being read; `None` between lines.
    open_line: Option<Vec<u8>>,
    ended_lines: usize,
    reached_end: bool,
    has_other_encoding: bool,
}

impl Window {
    fn new(first: usize, most_lines: usize, limits: &FileTools) -> Self {
        Self {
            first,
            most_lines,
            max_chars: limits.read_max_line_length,
            bytes_left: limits.read_max_bytes,
            lines: Vec::new(),
            is_full: false,
            open_line: None,
            ended_lines: 0,
            reached_end: false,
            has_other_encoding: false,
        }
    }

    async fn fill(mut self, file: OpenFile, cancel: &CancellationToken) -> Result<Self, Fault> {
        let capacity = file.stat.size.clamp(SNIFFED_BYTES as u64, BUFFER_BYTES) as usize;
        let (mut reader, mut counted) = (BufReader::with_capacity(capacity, file.reader), 0);
        if reader.fill_buf().await?.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0) {
            let path = file.stat.real_path.display();
            return Err(format!(
                "{path} is binary or UTF-16, not UTF-8 text; inspect it with a shell command, or an image with read_image"
            )
            .into());
        }
        while !self.reached_end && counted < MAX_COUNTED_BYTES {
            let bytes = cancel
                .run_until_cancelled(reader.fill_buf())
                .await
                .ok_or("the read was cancelled")??;
            let length = bytes.len();
            bytes.split_inclusive(|byte| *byte == b'\n').for_each(|piece| self.take_in(piece));
            reader.consume(length);
            counted += if self.is_full { length } else { 0 };
            self.reached_end = length == 0;
        }
        self.end_line();
        if self.lines.is_empty() && self.first > 1 {
            return Err(format!(
                "offset {} is past the end; the file has {} lines",
                self.first, self.ended_lines
            )
            .into());
        }
        Ok(self)
    }

    fn shows_open_line(&self) -> bool {
        !self.is_full && self.ended_lines + 1 >= self.first
    }

    fn take_in(&mut self, piece: &[u8]) {
        // Enough for the characters that are shown, and one more to tell that it was cut.
        let keep = if self.shows_open_line() {
            self.max_chars.saturating_add(2).saturating_mul(4)
        } else {
            0
        };
        let line = self.open_line.get_or_insert_default();
        line.extend(piece.iter().take(keep.saturating_sub(line.len())));
        if piece.ends_with(b"\n") {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        let Some(bytes) = self.open_line.take() else { return };
        if self.shows_open_line() {
            let decoded = String::from_utf8_lossy(&bytes);
            let line = if self.ended_lines == 0 { text::without_bom(&decoded) } else { &decoded };
            let line = line.lines().next().unwrap_or_default();
            let shown = match line.char_indices().nth(self.max_chars) {
                Some((cut, _)) => {
                    format!("{}... (line truncated to {} chars)", &line[..cut], self.max_chars)
                }
                None => line.into(),
            };
            self.has_other_encoding |=
                shown.contains('\u{fffd}') && str::from_utf8(&bytes).is_err();
            self.is_full = shown.len() > self.bytes_left && !self.lines.is_empty();
            if !self.is_full {
                self.bytes_left = self.bytes_left.saturating_sub(shown.len() + 1);
                self.lines.push(shown);
                self.is_full = self.lines.len() == self.most_lines;
            }
        }
        self.ended_lines += 1;
    }

    fn render(&self) -> Result<String, std::fmt::Error> {
        let (mut text, total, last) =
            (String::new(), self.ended_lines, self.first + self.lines.len() - 1);
        for (number, line) in (self.first..).zip(&self.lines) {
            writeln!(text, "{number}: {line}")?;
        }
        if self.has_other_encoding {
            write!(
                text,
                "\n(Bytes that are not UTF-8 are shown as \u{fffd}. Edit only the text around them.)"
            )?;
        }
        let at_least = if self.reached_end { "" } else { "at least " };
        match last == total && self.reached_end {
            true => write!(text, "\n(End of file - total {total} lines)")?,
            false => write!(
                text,
                "\n(Showing lines {}-{last} of {at_least}{total}. Use offset={} to continue.)",
                self.first,
                last + 1
            )?,
        }
        Ok(text)
    }
}
