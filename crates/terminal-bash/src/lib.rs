//! An interactive bash on a real terminal.

mod invariant;
mod screen;
mod table;

pub use table::TerminalTable;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use kernel::{CancellationToken, Ctx, Fault, Plugin, Use};
use seam_agent::Agent;
use seam_process::{Command, Exit, Input, Process, ProcessEvent, Processes, Signal, UNATTENDED};
use seam_sandbox::Confinement;
use seam_terminal::{Settled, Terminal, TerminalKind, Terminals};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use screen::Screen;

const MAX_OUTPUT_BYTES: usize = 32 * 1024;
/// The prompt ends in the sequence by which shells tell terminals that input begins. It is set
/// anew each time, since a virtual environment's script may have changed it.
const SETTINGS: [(&str, &str); 4] = [
    ("PROMPT_COMMAND", r"PS1='$ \[\e]133;B\a\]'"),
    ("HISTFILE", ""),
    ("TERM", "dumb"),
    ("PAGER", "cat"),
];

/// Settings.
#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The width.
    cols: u16,
    /// The height.
    rows: u16,
    /// The lines that are kept.
    scrollback_lines: usize,
    /// Silence for this long ends a wait.
    idle_silence_ms: u64,
    /// The longest wait.
    timeout_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cols: 160,
            rows: 40,
            scrollback_lines: 10_000,
            idle_silence_ms: 3000,
            timeout_ms: 30_000,
        }
    }
}

/// Registers the kind `shell`.
pub struct BashTerminals {
    config: Config,
    processes: Use<dyn Processes>,
}

impl Plugin for BashTerminals {
    const NAME: &'static str = "terminal-bash";
    type Config = Config;
    type Needs = (Use<dyn Terminals>, Use<dyn Processes>);

    async fn start(
        ctx: Ctx,
        (terminals, processes): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        terminals.register(&ctx, "shell", Box::new(Self { config, processes }))?;
        Ok(())
    }
}

#[async_trait]
impl TerminalKind for BashTerminals {
    async fn open(
        &self,
        agent: &Agent,
        cwd: PathBuf,
        within: Confinement,
    ) -> Result<Box<dyn Terminal>, Fault> {
        let (config, mut command) = (self.config, Command::new("bash", cwd, within));
        command.args = ["--noprofile", "--norc", "--noediting", "-i"].map(Into::into).into();
        let variables = UNATTENDED.into_iter().chain(SETTINGS);
        command.env = variables.map(|(name, value)| (name.into(), value.into())).collect();
        command.input = Input::Terminal { columns: config.cols, rows: config.rows };
        let Process { id, mut events, input, signals, stop } =
            self.processes.spawn(agent.ctx(), command).await?;

        let mut screen = Screen::default();
        screen.max_lines = config.scrollback_lines;
        let state = watch::Sender::new(State { screen, exit: None });
        let shown = state.clone();
        agent.ctx().spawn("terminal", |_| async move {
            let mut parser = vte::Parser::new();
            while let Some(event) = events.recv().await {
                shown.send_modify(|state| match event {
                    ProcessEvent::Stdout(bytes) => parser.advance(&mut state.screen, &bytes),
                    // The program has only the terminal, so this is the sandbox, which may speak mid-line.
                    ProcessEvent::Stderr(note) => {
                        parser.advance(
                            &mut state.screen,
                            &[b"\r\n", note.trim_ascii(), b"\r\n"].concat(),
                        );
                    }
                    ProcessEvent::Exited(exit) => state.exit = Some(exit),
                });
            }
            Ok(())
        })?;
        Ok(Box::new(Bash { config, id, input, signals, stop, state }))
    }
}

struct State {
    screen: Screen,
    exit: Option<Exit>,
}

struct Bash {
    config: Config,
    id: u32,
    input: mpsc::Sender<Bytes>,
    signals: mpsc::Sender<Signal>,
    stop: CancellationToken,
    state: watch::Sender<State>,
}

impl Bash {
    /// Changes the screen without that counting as output.
    fn quietly(&self, change: impl FnOnce(&mut Screen)) {
        self.state.send_if_modified(|state| {
            change(&mut state.screen);
            false
        });
    }
}

#[async_trait]
impl Terminal for Bash {
    fn process_id(&self) -> u32 {
        self.id
    }

    fn exit(&self) -> Option<Exit> {
        self.state.borrow().exit
    }

    async fn type_in(&self, text: &str) -> Result<(), Fault> {
        self.quietly(|screen| screen.is_at_prompt &= !text.contains(['\r', '\n']));
        let sent = timeout(
            Duration::from_millis(self.config.timeout_ms),
            self.input.send(text.to_owned().into()),
        );
        Ok(sent
            .await
            .map_err(|_| "the terminal takes no input")?
            .map_err(|_| "the terminal has ended")?)
    }

    async fn settle(&self, is_impatient: bool) -> Settled {
        let patience = |ms| if is_impatient { Duration::from_millis(ms) } else { Duration::MAX };
        let mut changes = self.state.subscribe();
        let settled = async {
            loop {
                match &*changes.borrow_and_update() {
                    State { exit: Some(_), .. } => return Settled::Exited,
                    now if now.screen.is_at_prompt && !self.stop.is_cancelled() => {
                        return Settled::Prompt;
                    }
                    _ => {}
                }
                if timeout(patience(self.config.idle_silence_ms), changes.changed()).await.is_err()
                {
                    return Settled::Quiet;
                }
            }
        };
        timeout(patience(self.config.timeout_ms), settled).await.unwrap_or(Settled::Timeout)
    }

    fn take_output(&self) -> String {
        let mut output = String::new();
        self.quietly(|screen| output = screen.take());
        match text::tail(&output, MAX_OUTPUT_BYTES) {
            end if end.len() < output.len() => format!("[earlier output omitted]\n{end}"),
            _ => output,
        }
    }

    fn scrollback(&self) -> Vec<String> {
        self.state.borrow().screen.lines()
    }

    fn signal(&self, signal: Signal) {
        // The only failure is that the program has ended, or has signals waiting.
        let _ = self.signals.try_send(signal);
    }

    fn close(&self) {
        self.stop.cancel();
    }
}
