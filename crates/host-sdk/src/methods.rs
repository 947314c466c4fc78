//! What each request does.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jsonrpc::{Error, Request};
use seam_client::{Change, Delivery, Input, Part, Stop, Submitted};
use seam_session::Failure;
use serde_json::{Value, json};

use crate::Server;
use crate::protocol::{Command, Content, Fork, Initialize, Named, Prompt, SetDirectory};
use crate::table::Opening;

/// How long the last notifications may hold up the answer to `shutdown`.
const FAREWELL: Duration = Duration::from_millis(500);

pub(crate) fn invalid(cause: impl ToString) -> Failure {
    Failure::new("USAGE", cause)
}

fn to_error(failure: Failure) -> Error {
    let code = match &*failure.code {
        "USAGE" | "UNKNOWN_COMMAND" => Error::INVALID_PARAMS,
        "NOT_INITIALIZED" => -32001,
        "SESSION_NOT_FOUND" => -32002,
        "SESSION_EXISTS" | "SESSION_LOCKED" => -32003,
        "RESTRICTED" => -32004,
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
            "initialize" => self.initialize(request.parse()?).await,
            "session/prompt" => self.prompt(request.parse()?, Delivery::Queue).await,
            "session/steer" => self.prompt(request.parse()?, Delivery::Steer).await,
            "session/command" => self.command(request.parse()?).await,
            "session/resume" => self
                .session(&request.parse::<Named>()?.session_id, Opening::Resume)
                .await
                .map(drop)
                .map(done),
            "session/wait" => self.wait(request.parse()?).await.map(done),
            "session/cancel" => self.cancel(request.parse()?).await.map(done),
            "session/close" => self.close(&request.parse::<Named>()?.session_id).await.map(done),
            "session/fork" => self.fork(request.parse()?).await,
            "session/list" => self.host.client.list().await.map(|all| json!({ "sessions": all })),
            "session/working-directory/get" => {
                self.directory(&request.parse::<Named>()?.session_id, None).await
            }
            "session/working-directory/set" => {
                let SetDirectory { session_id, path } = request.parse()?;
                self.directory(&session_id, Some(path)).await
            }
            "shutdown" => self.shutdown().await.map(done),
            _ => return Err(request.unknown()),
        };
        outcome.map_err(to_error)
    }

    async fn initialize(&self, setup: Initialize) -> Result<Value, Failure> {
        if !setup.cwd.is_absolute() || !setup.cwd.is_dir() {
            return Err(invalid("`cwd` must be the absolute path of a folder"));
        }
        if [Some(&setup.model), setup.reasoning_effort.as_ref()].contains(&Some(&String::new())) {
            return Err(invalid("`model` and `reasoningEffort` cannot be empty"));
        }
        self.host
            .client
            .check(&setup.selection(), setup.permission.as_deref())
            .await
            .map_err(invalid)?;
        *self.setup.lock() = Some(Arc::new(setup));
        Ok(json!({ "serverInfo": { "name": "dsh", "version": env!("CARGO_PKG_VERSION") } }))
    }

    async fn prompt(&self, prompt: Prompt, delivery: Delivery) -> Result<Value, Failure> {
        let part = |content| match content {
            Content::Text { text } => Ok(Part::Text(text)),
            Content::Image { data } => BASE64_STANDARD
                .decode(data)
                .map(Part::Image)
                .map_err(|_| invalid("an image is not base64")),
        };
        let input = Input {
            parts: prompt.content_blocks.into_iter().map(part).collect::<Result<_, _>>()?,
            delivery,
            ..Input::default()
        };
        input.check_size()?;
        let opening = if delivery == Delivery::Steer { Opening::Refuse } else { Opening::Create };
        let turn = self.session(&prompt.session_id, opening).await?;
        self.host.client.submit(&turn.id, input).await.map(describe)
    }

    async fn command(&self, Command { session_id, line }: Command) -> Result<Value, Failure> {
        if !line.starts_with('/') {
            return Err(invalid("`line` must start with `/`; session/prompt sends text"));
        }
        // A command does not keep the turn, so that a cancel can reach it.
        let id = self.session(&session_id, Opening::Create).await?.id;
        let submitted = self.host.client.submit(&id, Input::typed(&line)).await?;
        if let Submitted::Switched { session, .. } = &submitted {
            self.session(session.as_str(), Opening::Resume).await?;
        }
        Ok(describe(submitted))
    }

    async fn wait(&self, Named { session_id }: Named) -> Result<(), Failure> {
        let id = self.session(&session_id, Opening::Refuse).await?.id;
        self.host.client.wait(&id).await.map(drop)
    }

    async fn cancel(&self, Named { session_id }: Named) -> Result<(), Failure> {
        let turn = self.session(&session_id, Opening::Refuse).await?;
        self.host.client.stop(&turn.id, Stop::turn("user")).await
    }

    async fn fork(&self, Fork { session_id, turns }: Fork) -> Result<Value, Failure> {
        let id = self.host.client.fork(&session_id.as_str().into(), turns).await?;
        if let Err(mut refusal) = self.session(id.as_str(), Opening::Resume).await {
            // The client has never heard of the copy, so the fix is to be made to the original.
            self.host.client.delete(&id).await?;
            refusal.message = refusal.message.replace(id.as_str(), &session_id);
            return Err(refusal);
        }
        Ok(json!({ "sessionId": id }))
    }

    async fn directory(&self, id: &str, wanted: Option<String>) -> Result<Value, Failure> {
        let (client, turn) = (&self.host.client, self.session(id, Opening::Create).await?);
        if let Some(path) = wanted {
            client.change(&turn.id, Change::Directory(path)).await?;
        }
        Ok(json!({ "cwd": client.state(Some(&turn.id)).await?.cwd }))
    }

    async fn shutdown(&self) -> Result<(), Failure> {
        self.shut_down.cancel();
        self.host.client.close_all().await?;
        self.senders.close();
        // The logs are safe by now, and a client that does not read must not keep the process.
        let _ = tokio::time::timeout(FAREWELL, self.senders.wait()).await;
        Ok(())
    }
}

fn describe(submitted: Submitted) -> Value {
    match submitted {
        Submitted::Sent(id) => json!({ "messageId": id }),
        Submitted::Answered { text, offers, .. } => {
            json!({ "text": text, "offers": Vec::from_iter(offers.into_iter().map(|offer| offer.line)) })
        }
        Submitted::Switched { text, session } => json!({ "text": text, "sessionId": session }),
    }
}
