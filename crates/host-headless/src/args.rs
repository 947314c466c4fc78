//! The command line, and the task that it names.

use std::io::IsTerminal;

use seam_session::Failure;
use tokio::io::AsyncReadExt;

const MAX_STDIN_BYTES: u64 = 16 * 1024 * 1024;

const EXAMPLES: &str = "\
Examples:
  dsh headless \"make the tests pass\"
  git diff | dsh headless review -
  dsh headless --permission read-only \"how is login handled?\"

`dsh --help` has the flags that every profile takes.";

/// Run one task, and print the answer.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub(crate) struct Args {
    /// The task, or a command such as /help. A `-` among its words appends stdin; with no words, stdin is the task
    task: Vec<String>,
    /// Print one JSON event per line
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    pub(crate) session: seam_client::SessionFlags,
    /// Show the model a PNG, JPEG, WebP or GIF file; can be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) image: Vec<std::path::PathBuf>,
    /// Keep going until this command succeeds
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) until: Option<String>,
    /// Answer with JSON that fits this JSON Schema, given as a file or inline
    #[arg(long, value_name = "SCHEMA")]
    pub(crate) output_schema: Option<String>,
}

pub(crate) fn usage(cause: impl ToString) -> Failure {
    Failure::new("USAGE", cause)
}

impl Args {
    pub(crate) async fn input(&self) -> Result<seam_client::Input, Failure> {
        use seam_client::{Input, Part};
        let images = self.image.iter().cloned().map(Part::ImageFile);
        Ok(Input {
            parts: [Part::Text(self.task().await?)].into_iter().chain(images).collect(),
            // Piped text is never a command.
            is_typed: self
                .task
                .iter()
                .find(|word| *word != "-")
                .is_some_and(|first| first.starts_with('/')),
            until: self.until.clone(),
            ..Input::default()
        })
    }

    /// Stdin is read only if it is asked for, so a pipe that stays open cannot hold up a task.
    async fn task(&self) -> Result<String, Failure> {
        let (dashes, words): (Vec<_>, Vec<_>) =
            self.task.iter().map(String::as_str).partition(|word| *word == "-");
        let mut task = words.join(" ");
        if !dashes.is_empty() || (words.is_empty() && !std::io::stdin().is_terminal()) {
            let piped = read_stdin().await?;
            task = if words.is_empty() { piped } else { format!("{task}\n\n{piped}") };
        }
        match task.trim_end() {
            "" => Err(usage(
                "there is no task; give one, as in: dsh headless \"make the tests pass\"",
            )),
            task => Ok(task.into()),
        }
    }
}

async fn read_stdin() -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read = tokio::io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).await;
    if read.map_err(|error| usage(format!("cannot read stdin: {error}")))? as u64 > MAX_STDIN_BYTES
    {
        return Err(usage(format!(
            "stdin has over {MAX_STDIN_BYTES} bytes; save it to a file and name that in the task"
        )));
    }
    if bytes.contains(&0) {
        return Err(usage("stdin is binary or UTF-16; send UTF-8 text"));
    }
    Ok(text::without_bom(&String::from_utf8_lossy(&bytes)).into())
}
