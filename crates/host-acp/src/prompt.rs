//! One prompt, from its blocks to its stop reason.

use std::sync::atomic::Ordering;

use agent_client_protocol_schema::v1::{
    ContentBlock, EmbeddedResource, EmbeddedResourceResource, PromptRequest, PromptResponse,
    StopReason,
};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jsonrpc::Error;
use seam_client::{Input, Part, Submitted};
use seam_llm::code;
use seam_session::TurnEndReason;

use crate::session::Open;
use crate::{Server, invalid, refusal, updates};

impl Server<'_> {
    pub(crate) async fn prompt(&self, request: PromptRequest) -> Result<PromptResponse, Error> {
        let (open, is_typed) = (
            self.find(&request.session_id)?,
            matches!(request.prompt.first(), Some(ContentBlock::Text(_))),
        );
        let input = Input {
            parts: request.prompt.into_iter().map(part).collect::<Result<_, _>>()?,
            is_typed,
            ..Input::default()
        };
        let _alone = open.prompting.lock().await;
        open.is_cancelled.store(false, Ordering::Relaxed);
        let mut work = std::pin::pin!(self.carry_out(&open, input));
        let outcome = tokio::select! {
            biased;
            outcome = &mut work => outcome,
            () = self.peer.closed().cancelled() => {
                self.stop(&open).await?;
                work.await
            }
        };
        // The editor has all that the prompt has caused before it has the response.
        let end = self.client.state(Some(&open.id)).await.map_err(refusal)?.next_seq;
        let _ = open.shown.clone().wait_for(|shown| *shown >= end).await;
        Ok(PromptResponse::new(if open.is_cancelled.load(Ordering::Relaxed) {
            StopReason::Cancelled
        } else {
            outcome?
        }))
    }

    async fn carry_out(&self, open: &Open, input: Input) -> Result<StopReason, Error> {
        let said = match self.client.submit(&open.id, input).await.map_err(refusal)? {
            Submitted::Sent(_) => {
                return stop_reason(self.client.wait(&open.id).await.map_err(refusal)?.reason);
            }
            Submitted::Answered { text, offers, .. } if offers.is_empty() => text,
            Submitted::Answered { text, offers, .. } => {
                format!("{text}\n\n{}", seam_client::NextCommand::list(&offers, ""))
            }
            Submitted::Switched { text, session } => format!("{text}\n\nOpen {session} to go on."),
        };
        updates::send(&self.peer, &open.id, updates::answer(&said))
            .await
            .map(|()| StopReason::EndTurn)
    }
}

fn part(content: ContentBlock) -> Result<Part, Error> {
    Ok(match content {
        ContentBlock::Text(words) => Part::Text(words.text),
        ContentBlock::ResourceLink(link) => Part::Text(format!(" {} ", link.uri)),
        ContentBlock::Resource(EmbeddedResource {
            resource: EmbeddedResourceResource::TextResourceContents(file),
            ..
        }) => Part::Text(format!("\n<file uri={:?}>\n{}\n</file>\n", file.uri, file.text)),
        ContentBlock::Image(image) => Part::Image(
            BASE64_STANDARD.decode(image.data).map_err(|_| invalid("an image is not base64"))?,
        ),
        _ => return Err(invalid("a prompt can hold text, images, links and text files")),
    })
}

fn stop_reason(reason: Option<TurnEndReason>) -> Result<StopReason, Error> {
    Ok(match reason {
        Some(TurnEndReason::Error { error })
            if [code::MISSING_CREDENTIAL, code::AUTH].contains(&&*error.code) =>
        {
            return Err(refusal(error));
        }
        Some(TurnEndReason::Error { error }) => return Err(Error::internal(error)),
        Some(TurnEndReason::Blocked { message }) => return Err(Error::internal(message)),
        Some(TurnEndReason::Completed) => StopReason::EndTurn,
        Some(TurnEndReason::MaxTokens) => StopReason::MaxTokens,
        Some(TurnEndReason::MaxSteps) => StopReason::MaxTurnRequests,
        _ => StopReason::Cancelled,
    })
}
