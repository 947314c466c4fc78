//! What a guest can ask for. With a token it has that session's rights; without, it can only read.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jsonrpc::{Error, Request};
use kernel::Fault;
use seam_fs::FsError;
use seam_process::{Command, Exit, Input, Process, ProcessEvent};
use seam_sandbox::Confinement;
use seam_session::{Block, Message, Source};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::guest::Guest;
use crate::protocol::{CallTool, Emit, FileAccess, Run, Say, Token, When};
use crate::storage;

const MAX_TEXT_BYTES: usize = 4 * 1024 * 1024;

impl Guest {
    pub(crate) async fn reach(self: Arc<Self>, request: Request) -> Result<Value, Error> {
        match &*request.method {
            "next" => self.next(request.parse()?).await,
            "tools/call" => self.call_tool(request.parse()?).await,
            "agent/say" => self.say(request.parse()?),
            _ if !self.is_users => Err("reach files and commands with ctx.tools.call".into()),
            "agent/cancel" => self.cancel(&request.params),
            "session/append" => self.append(request.parse()?),
            "subagent/ask" => self.delegate(request.parse()?).await,
            "llm/providers" => self.providers().await,
            "llm/model" => self.describe_model(&request.parse()?),
            "llm/stream" => self.ask_model(request.parse()?).await,
            "attachment/store" => self.store_image(&request.params).await,
            "attachment/load" => self.load_image(&request.parse()?),
            "fs/read" => self.read(request.parse()?).await,
            "fs/write" => self.write(request.parse()?).await,
            "process/run" => self.run(request.parse()?).await,
            "storage/get" => storage::get(&self.launch, self.ctx.row(), request.parse()?).await,
            "storage/set" => storage::set(&self.launch, self.ctx.row(), request.parse()?).await,
            _ => return Err(request.unknown()),
        }
        .map_err(|fault| {
            let code = fault
                .downcast_ref::<seam_session::Failure>()
                .map(|failure| json!({ "code": failure.code }));
            let mut error = Error::internal(fault);
            error.data = code;
            error
        })
    }

    async fn place(
        &self,
        token: Option<Token>,
        path: &Path,
    ) -> Result<(PathBuf, Confinement), Fault> {
        let occasion = token.map(|token| self.occasion(token)).transpose()?.unwrap_or_default();
        let Some(agent) = occasion.agent else {
            return Ok((self.launch.path(path), self.policy.read_only(&self.launch.cwd)));
        };
        let within = match &occasion.call {
            Some(call) if call.is_read_only() => {
                self.policy.read_only(&agent.session().workspace())
            }
            Some(call) => self.policy.confinement(call).await?,
            None => self.policy.standing(agent.session()),
        };
        Ok((seam_fs::locate(&agent, &path.to_string_lossy()), within))
    }

    async fn next(&self, Emit { token, .. }: Emit) -> Result<Value, Fault> {
        self.occasion(token)?.next.ok_or("this event has no `next`")?().await
    }

    async fn read(&self, access: FileAccess) -> Result<Value, Fault> {
        let (path, within) = self.place(access.token, &access.path).await?;
        let file = self.fs.get().ok_or("there is no `fs`")?.open(&path, &within).await?;
        if file.stat.size > MAX_TEXT_BYTES as u64 {
            return Err(format!("{} has over {MAX_TEXT_BYTES} bytes", path.display()).into());
        }
        let mut bytes = Vec::new();
        file.reader.take(MAX_TEXT_BYTES as u64).read_to_end(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    async fn write(&self, access: FileAccess) -> Result<Value, Fault> {
        let (path, within) = self.place(access.token, &access.path).await?;
        let (fs, text) =
            (self.fs.get().ok_or("there is no `fs`")?, access.text.ok_or("give the `text`")?);
        let base = fs.stat(&path).await.ok().map(|old| old.version);
        match fs.write(&path, text.into_bytes(), base, &within).await {
            Err(FsError::Denied(..)) if access.token.is_none() => {
                Err("a plugin writes only in a session's name; pass the handler's `exec`".into())
            }
            written => Ok(written.map(|_| Value::Null)?),
        }
    }

    async fn run(&self, run: Run) -> Result<Value, Fault> {
        let (cwd, within) = self.place(run.token, &run.cwd.unwrap_or_default()).await?;
        let (program, args) = run.command.split_first().ok_or("the `command` is empty")?;
        let mut command = Command::new(program, cwd, within);
        (command.args, command.input) = (args.into(), Input::Pipe);
        let processes = self.processes.get().ok_or("there is no `process`")?;
        let Process { mut events, input, stop, .. } = processes.spawn(&self.ctx, command).await?;
        let _end_with_the_request = stop.drop_guard();
        // It need not read its input.
        let _ = input.send(run.input.into()).await;
        drop(input);
        let (mut streams, limit) =
            ([Vec::new(), Vec::new()], Duration::from_millis(run.timeout_ms.unwrap_or(60_000)));
        let collect = async {
            loop {
                let (stream, bytes) = match events.recv().await {
                    Some(ProcessEvent::Stdout(bytes)) => (&mut streams[0], bytes),
                    Some(ProcessEvent::Stderr(bytes)) => (&mut streams[1], bytes),
                    Some(ProcessEvent::Exited(Exit::Code(code))) => return Some(code),
                    _ => return None,
                };
                stream.extend(bytes.iter().take(MAX_TEXT_BYTES - stream.len()));
            }
        };
        let code = tokio::time::timeout(limit, collect)
            .await
            .map_err(|_| format!("timed out after {limit:?}"))?;
        let [stdout, stderr] = streams.each_ref().map(|bytes| String::from_utf8_lossy(bytes));
        Ok(json!({ "exitCode": code, "stdout": stdout, "stderr": stderr }))
    }

    async fn call_tool(
        &self,
        CallTool { token, name, arguments }: CallTool,
    ) -> Result<Value, Fault> {
        let parent = self.occasion(token)?.call.ok_or("only a tool can call a tool")?;
        if parent.is_read_only() {
            return Err("a read-only tool cannot call tools".into());
        }
        let output = self.tools.call_within(&parent, &name, arguments.to_string()).await;
        match output.failure {
            Some(_) => Err(Block::text_of(&output.content).into()),
            None => Ok(output.value),
        }
    }

    fn say(&self, Say { token, session, text, when }: Say) -> Result<Value, Fault> {
        let agent = match token {
            Some(token) => self.occasion(token)?.agent.ok_or("this handler has no session")?,
            None => self.sessions.agent(&session.unwrap_or_default())?,
        };
        let message = Message::notice(Source::new("plugin").with("row", self.ctx.row()), text);
        match when {
            When::Inject => agent.inject(message),
            When::Steer => agent.steer(message),
            When::Followup => agent.followup(message).map(drop),
        }?;
        Ok(Value::Null)
    }
}
