//! What each request does.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jsonrpc::{Error, Request};
use seam_fs::{FileKind, Files};
use seam_llm::CallConfig;
use seam_session::{Block, DirectoryChange, Failure, Message, Role, Source};
use serde_json::{Value, json};

use crate::Server;
use crate::protocol::{Content, Fork, Initialize, Named, Prompt, SetDirectory};
use crate::table::Opening;

const MAX_BLOCKS: usize = 1000;
/// How long the last notifications may hold up the answer to `shutdown`.
const FAREWELL: Duration = Duration::from_millis(500);

pub(crate) fn invalid(cause: impl ToString) -> Failure {
    Failure::new("USAGE", cause)
}

fn to_error(failure: impl Into<Failure>) -> Error {
    let failure: Failure = failure.into();
    let code = match &*failure.code {
        "USAGE" => Error::INVALID_PARAMS,
        "NOT_INITIALIZED" => -32001,
        "SESSION_NOT_FOUND" => -32002,
        "SESSION_EXISTS" | "SESSION_LOCKED" => -32003,
        _ => Error::INTERNAL,
    };
    let mut error = Error::new(code, &failure.message);
    error.data = Some(json!({ "code": failure.code }));
    error
}

impl Server<'_> {
    pub(crate) async fn handle(&self, request: Request) -> Result<Value, Error> {
        let done = |()| json!({});
        let outcome = match &*request.method.clone() {
            "initialize" => self.initialize(request.parse()?),
            "session/prompt" => self.prompt(request.parse()?, false).await,
            "session/steer" => self.prompt(request.parse()?, true).await,
            "session/resume" => {
                let Named { session_id } = request.parse()?;
                self.agent(&session_id, Opening::Resume).await.map(drop).map(done)
            }
            "session/wait" => self.wait(request.parse()?).await.map(done),
            "session/cancel" => self.cancel(request.parse()?).await.map(done),
            "session/close" => self.close(&request.parse::<Named>()?.session_id).await.map(done),
            "session/fork" => self.fork(request.parse()?).await,
            "session/list" => {
                Ok(json!({ "sessions": self.host.sessions.list().await.map_err(to_error)? }))
            }
            "session/working-directory/get" => {
                let agent =
                    self.agent(&request.parse::<Named>()?.session_id, Opening::Create).await;
                agent.map(|agent| json!({ "cwd": agent.session().cwd() }))
            }
            "session/working-directory/set" => self.set_directory(request.parse()?).await,
            "shutdown" => self.shutdown().await.map(done),
            _ => return Err(request.unknown()),
        };
        outcome.map_err(to_error)
    }

    fn initialize(&self, setup: Initialize) -> Result<Value, Failure> {
        if !setup.cwd.is_absolute() || !setup.cwd.is_dir() {
            return Err(invalid("`cwd` must be the absolute path of a folder"));
        }
        if [Some(&setup.model), setup.reasoning_effort.as_ref()].contains(&Some(&String::new())) {
            return Err(invalid("`model` and `reasoningEffort` cannot be empty"));
        }
        let model = CallConfig::new(&setup.provider, &setup.model);
        self.host.llm.model(&self.host.ctx, &model).map_err(invalid)?;
        *self.setup.lock() = Some(Arc::new(setup));
        Ok(json!({ "serverInfo": { "name": "dsh", "version": env!("CARGO_PKG_VERSION") } }))
    }

    async fn prompt(&self, prompt: Prompt, steers: bool) -> Result<Value, Failure> {
        if !(1..=MAX_BLOCKS).contains(&prompt.content_blocks.len()) {
            return Err(invalid(format!("`contentBlocks` must have 1 to {MAX_BLOCKS} blocks")));
        }
        // Held from the start, so that prompts are queued in the order in which they came.
        let mut slot = self.slot(&prompt.session_id).await?;
        let mut content = Vec::new();
        for block in prompt.content_blocks {
            content.push(self.block(block).await?);
        }
        let opening = if steers { Opening::Known } else { Opening::Create };
        let agent = self.occupy(&mut slot, &prompt.session_id, opening).await?;
        let message = Message::new(Role::User, Source::new("user"), content);
        let answer = json!({ "messageId": message.id });
        seam_feed::waking(&agent, |agent| match steers {
            true => agent.steer(message),
            false => agent.followup(message).map(drop),
        })?;
        Ok(answer)
    }

    async fn block(&self, content: Content) -> Result<Block, Failure> {
        let data = match content {
            Content::Text { text } => return Ok(Block::text(text)),
            Content::Image { data } => data,
        };
        let file = BASE64_STANDARD.decode(data).map_err(|_| invalid("an image is not base64"))?;
        let store = self.host.attachments.get();
        let store = store.ok_or_else(|| invalid("images need the row attachment-local"))?;
        Ok(Block::Image { attachment: store.store(file).await.map_err(invalid)? })
    }

    async fn wait(&self, Named { session_id }: Named) -> Result<(), Failure> {
        self.agent(&session_id, Opening::Known).await?.quiet().await;
        Ok(())
    }

    async fn cancel(&self, Named { session_id }: Named) -> Result<(), Failure> {
        Ok(self.agent(&session_id, Opening::Known).await?.cancel("user")?)
    }

    async fn fork(&self, Fork { session_id, turns }: Fork) -> Result<Value, Failure> {
        let log = self.host.sessions.read(&session_id.as_str().into()).await?;
        let id = self.host.sessions.fork(&log, turns.unwrap_or(log.ended_turns())).await?;
        self.agent(id.as_str(), Opening::Resume).await?;
        Ok(json!({ "sessionId": id }))
    }

    async fn set_directory(&self, wanted: SetDirectory) -> Result<Value, Failure> {
        let agent = self.agent(&wanted.session_id, Opening::Create).await?;
        let fs = self.host.fs.get().ok_or_else(|| invalid("no row provides files"))?;
        let found = fs.stat(&seam_fs::locate(&agent, &wanted.path)).await.map_err(invalid)?;
        if found.kind != FileKind::Folder {
            return Err(invalid(format!("{} is not a directory", found.real_path.display())));
        }
        agent.session().append(&DirectoryChange { cwd: found.real_path })?;
        Ok(json!({ "cwd": agent.session().cwd() }))
    }

    async fn shutdown(&self) -> Result<(), Failure> {
        self.shut_down.cancel();
        self.close_all().await?;
        self.senders.close();
        // The logs are safe by now, and a client that does not read must not keep the process.
        let _ = tokio::time::timeout(FAREWELL, self.senders.wait()).await;
        Ok(())
    }
}
