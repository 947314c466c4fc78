//! Opening, listing and closing terminals.

use kernel::Fault;
use schemars::JsonSchema;
use seam_terminal::Opened;
use seam_tools::{Impact, Invocation, Output, Tool};
use serde::Deserialize;
use serde_json::json;

use crate::{TerminalTools, said, status};

pub(crate) struct Open(pub(crate) TerminalTools);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct OpenArgs {
    /// Usually "shell".
    r#type: String,
    name: Option<String>,
    cwd: Option<String>,
}

impl Tool for Open {
    const NAME: &'static str = "terminal_open";
    type Args = OpenArgs;

    fn description(&self) -> String {
        "Open a terminal that lasts between calls, for programs that ask for input.".into()
    }

    async fn run(&self, args: OpenArgs, call: &Invocation) -> Result<Output, Fault> {
        let cwd = seam_fs::locate(&call.agent, args.cwd.as_deref().unwrap_or("."));
        let within = self.0.policy.confinement(call).await?;
        let opened =
            self.0.terminals.open(&call.agent, args.r#type, args.name, cwd, within).await?;
        call.cancel().run_until_cancelled(opened.terminal.settle(true)).await;
        let output = opened.terminal.take_output();
        let text = format!("{}\n{output}", describe(&opened));
        Ok(Output::new(text, json!({ "sessionId": opened.id, "output": output })))
    }
}

fn describe(opened: &Opened) -> String {
    let name = opened.name.as_ref().map(|name| format!(" ({})", text::excerpt(name, 100)));
    let (id, kind, pid) = (&opened.id, &opened.kind, opened.terminal.process_id());
    format!("{id}{} [{kind}] {} pid={pid}", name.unwrap_or_default(), status(opened))
}

pub(crate) struct List(pub(crate) TerminalTools);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoArgs {}

impl Tool for List {
    const NAME: &'static str = "terminal_list";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = NoArgs;

    fn description(&self) -> String {
        "List your terminals.".into()
    }

    async fn run(&self, _: NoArgs, call: &Invocation) -> Result<Output, Fault> {
        let lines: Vec<_> =
            self.0.terminals.list(&call.agent).iter().map(|it| describe(it)).collect();
        said(if lines.is_empty() { "(no terminals)".into() } else { lines.join("\n") })
    }
}

pub(crate) struct Close(pub(crate) TerminalTools);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CloseArgs {
    session_id: String,
}

impl Tool for Close {
    const NAME: &'static str = "terminal_close";
    type Args = CloseArgs;

    fn description(&self) -> String {
        "Close a terminal, and end what runs in it.".into()
    }

    async fn run(&self, args: CloseArgs, call: &Invocation) -> Result<Output, Fault> {
        self.0.terminals.close(&call.agent, &args.session_id).await?;
        said(format!("closed {}", args.session_id))
    }
}
