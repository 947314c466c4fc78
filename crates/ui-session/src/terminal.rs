//! The user's own shell. It is not sandboxed, so it is kept apart from the model's terminals.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use kernel::{CancellationToken, Fault};
use parking_lot::Mutex;
use seam_agent::Agent;
use seam_process::{Command, Input, Process, ProcessEvent};
use seam_sandbox::{Confinement, Mode};
use text::Folded;
use tokio::sync::mpsc;
use ui_kit::Lang;

use crate::Panels;

const SCREEN_BYTES: usize = 64 * 1024;
/// A terminal drops what is past this in one line.
const MAX_LINE_BYTES: usize = 4095;
/// In this time most commands have answered, so that the next drawing shows it.
const ECHO: Duration = Duration::from_millis(100);
const SETTINGS: [(&str, &str); 5] =
    [("PS1", r"\W $ "), ("HISTFILE", ""), ("TERM", "dumb"), ("PAGER", "cat"), ("GIT_PAGER", "cat")];

type Slot = Mutex<Option<Arc<Terminal>>>;

pub(crate) struct Terminal {
    output: Mutex<Folded>,
    input: mpsc::Sender<Bytes>,
    stop: CancellationToken,
}

impl Terminal {
    pub(crate) fn of(agent: &Agent) -> Option<Arc<Self>> {
        agent.session().local::<Slot>().lock().clone()
    }

    /// It ends with `agent` at the latest.
    pub(crate) async fn start(with: &Panels, agent: &Agent) -> Result<(), Fault> {
        let mut within = Confinement::new(Mode::DangerFullAccess, agent.session().workspace());
        within.withheld =
            with.credentials.get().map(|it| it.footprint().variables).unwrap_or_default();
        let mut command = Command::new("bash", agent.session().cwd(), within);
        command.args = ["--noprofile", "--norc", "--noediting", "-i"].map(Into::into).into();
        command.env =
            SETTINGS.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        command.input = Input::Terminal { columns: 80, rows: 40 };
        let processes = with.processes.get().ok_or("no row provides `subprocess`")?;
        let Process { mut events, input, stop, .. } = processes.spawn(agent.ctx(), command).await?;
        let this = Arc::new(Self { output: Folded::new(SCREEN_BYTES).into(), input, stop });
        agent
            .session()
            .local::<Slot>()
            .lock()
            .replace(this.clone())
            .inspect(|earlier| earlier.close());
        agent.ctx().spawn("user's terminal", |_| async move {
            while let Some(ProcessEvent::Stdout(bytes) | ProcessEvent::Stderr(bytes)) =
                events.recv().await
            {
                this.output.lock().push(&bytes);
            }
            this.close();
            Ok(())
        })?;
        tokio::time::sleep(ECHO).await;
        Ok(())
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.stop.is_cancelled()
    }

    pub(crate) fn screen(&self) -> String {
        self.output.lock().clone().take(false).within(SCREEN_BYTES, "")
    }

    pub(crate) async fn type_in(&self, text: String, lang: Lang) -> Result<(), Fault> {
        if text.len() > MAX_LINE_BYTES {
            let cause = lang.tr_with(
                "A line can have {bytes} bytes. Put more in a file.",
                &[("bytes", &MAX_LINE_BYTES)],
            );
            return Err(cause.into());
        }
        self.input.try_send(text.into()).map_err(|_| lang.tr("The terminal takes no input."))?;
        tokio::time::sleep(ECHO).await;
        Ok(())
    }

    pub(crate) fn close(&self) {
        self.stop.cancel();
    }
}
