//! One bash that reads commands from a pipe, and marks the end of each.

use std::collections::VecDeque;
use std::path::PathBuf;

use kernel::Fault;
use seam_process::{Command, Exit, Input, Process, ProcessEvent, Processes, UNATTENDED};
use seam_sandbox::Confinement;
use seam_tools::Invocation;

pub(crate) struct Shell {
    pub(crate) within: Confinement,
    process: Process,
    /// The session's directory when the shell last followed it.
    cwd: PathBuf,
    /// Output that may be the start of a mark, or that has come after one.
    unread: Vec<u8>,
}

pub(crate) enum Ending {
    Finished(String),
    Exited(Exit),
}

impl Shell {
    pub(crate) async fn start(
        processes: &dyn Processes,
        call: &Invocation,
        within: Confinement,
    ) -> Result<Self, Fault> {
        let cwd = call.agent.session().cwd();
        let mut command = Command::new("bash", cwd.clone(), within.clone());
        command.env = UNATTENDED.map(|(name, value)| (name.into(), value.into())).into();
        command.input = Input::Pipe;
        let process = processes.spawn(call.agent.ctx(), command).await?;
        // Marks get a descriptor of their own, in case a command redirects the shell's output.
        process.input.send("exec 2>&1 97>&1\n".into()).await?;
        Ok(Self { within, process, cwd, unread: Vec::new() })
    }

    pub(crate) async fn run(&mut self, script: &str, cwd: PathBuf, output: &mut Clipped) -> Ending {
        let mut line = String::new();
        if std::mem::replace(&mut self.cwd, cwd) != self.cwd {
            line = format!("cd -- {}; ", quoted(&self.cwd.to_string_lossy()));
        }
        // It is printed in two halves, so that `set -x` does not show the mark itself.
        let halves = [(); 2].map(|()| format!("{:08x}", fastrand::u32(..)));
        line += &format!(
            "eval -- {} </dev/null; builtin printf '%s%s%03d' {} $? >&97\n",
            quoted(script),
            halves.join(" ")
        );
        // If the shell has gone, its events say how.
        let (mark, _) = (halves.concat(), self.process.input.send(line.into()).await);
        loop {
            match self.process.events.recv().await {
                Some(ProcessEvent::Stdout(bytes) | ProcessEvent::Stderr(bytes)) => {
                    self.unread.extend(bytes);
                }
                ended => {
                    output.push(self.unread.drain(..));
                    let Some(ProcessEvent::Exited(exit)) = ended else {
                        return Ending::Exited(Exit::Lost);
                    };
                    return Ending::Exited(exit);
                }
            }
            let found = memchr::memmem::find(&self.unread, mark.as_bytes());
            let begun = (0..mark.len()).rfind(|n| self.unread.ends_with(&mark.as_bytes()[..*n]));
            let plain = found.unwrap_or(self.unread.len() - begun.unwrap_or(0));
            output.push(self.unread.drain(..plain));
            if found.is_some() && self.unread.len() >= mark.len() + 3 {
                let code = self.unread.drain(..mark.len() + 3).skip(mark.len()).map(char::from);
                let code = code.collect::<String>().parse::<u8>().unwrap_or(u8::MAX);
                return Ending::Finished(code.to_string());
            }
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.process.stop.cancel();
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The two ends of any amount of output.
pub(crate) struct Clipped {
    half: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    omitted: usize,
}

impl Clipped {
    pub(crate) fn new(limit: usize) -> Self {
        Self { half: limit / 2, start: Vec::new(), end: VecDeque::new(), omitted: 0 }
    }

    fn push(&mut self, mut bytes: impl Iterator<Item = u8>) {
        self.start.extend(bytes.by_ref().take(self.half - self.start.len()));
        self.end.extend(bytes);
        self.omitted += self.end.drain(..self.end.len().saturating_sub(self.half)).len();
    }

    pub(crate) fn text(mut self) -> String {
        if self.omitted > 0 {
            self.start.extend(format!("\n<response clipped> {} bytes\n", self.omitted).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).replace('\0', "\u{fffd}")
    }
}
