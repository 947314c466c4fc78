//! One prompt to an agent over the Agent Client Protocol. It is offered no files or terminals.

use std::path::Path;
use std::sync::Arc;

use jsonrpc::{Error, Request};
use kernel::Fault;
use parking_lot::Mutex;
use seam_approval::{Approval, Concern, Review, Ruling};
use seam_process::Stdio;
use seam_subagent::Activation;
use seam_tools::Declaration;
use serde_json::{Value, json};

use crate::{MAX_LINE_BYTES, log};

const PROTOCOL: u32 = 1;

pub(crate) async fn converse(
    child: &Activation,
    Stdio { reader, writer, epitaph, .. }: Stdio,
    cwd: &Path,
    approval: Option<Arc<dyn Approval>>,
) -> Result<String, Fault> {
    let ((peer, connection), reply) =
        (jsonrpc::connection(MAX_LINE_BYTES), Mutex::new(String::new()));
    let hear = |request: Request| {
        let noted = (request.method == "session/update")
            .then(|| note(child, &reply, &request.params["update"]));
        let approval = approval.clone();
        async move {
            match (noted, &*request.method) {
                (Some(noted), _) => noted.map(|()| Value::Null).map_err(Error::internal),
                (_, "session/request_permission") => {
                    Ok(permit(child, approval, &request.params).await)
                }
                _ => Err(request.unknown()),
            }
        }
    };
    let asked = async {
        let hello: Value = peer
            .request("initialize", json!({ "protocolVersion": PROTOCOL, "clientCapabilities": {} }))
            .await?;
        if hello["protocolVersion"] != PROTOCOL {
            return Err(Error::internal(format!(
                "it speaks version {} of the protocol",
                hello["protocolVersion"]
            )));
        }
        let session: Value =
            peer.request("session/new", json!({ "cwd": cwd, "mcpServers": [] })).await?;
        let prompt = json!({ "sessionId": session["sessionId"], "prompt": [{ "type": "text", "text": child.prompt }] });
        peer.request::<Value>("session/prompt", prompt).await
    };
    let served = async {
        connection.serve(reader, writer, hear).await;
        std::future::pending().await
    };
    let end = tokio::select! {
        end = asked => end,
        never = served => never,
    };
    match end {
        Ok(end) if end["stopReason"] == "end_turn" => Ok(std::mem::take(&mut reply.lock())),
        Ok(end) => Err(format!("it stopped with {}", end["stopReason"]).into()),
        Err(error) if error.code == Error::CLOSED => {
            Err(format!("it ended without an answer ({epitaph})").into())
        }
        Err(error) => Err(error.into()),
    }
}

/// The reply is what the agent says after its last call.
fn note(child: &Activation, reply: &Mutex<String>, update: &Value) -> Result<(), Fault> {
    let mut reply = reply.lock();
    match update["sessionUpdate"].as_str() {
        Some("agent_message_chunk") if reply.len() < MAX_LINE_BYTES => {
            reply.push_str(update["content"]["text"].as_str().unwrap_or_default());
        }
        Some("tool_call") => {
            if !reply.is_empty() {
                log(child, "message", &std::mem::take(&mut *reply))?;
            }
            log(child, "tool_call", &update.to_string())?;
        }
        _ => {}
    }
    Ok(())
}

async fn permit(child: &Activation, approval: Option<Arc<dyn Approval>>, request: &Value) -> Value {
    let call = &request["toolCall"];
    let title = text::excerpt(call["title"].as_str().unwrap_or("go on"), 300);
    let review = Review {
        agent: &child.parent,
        call_id: &format!(
            "{}.{}",
            child.id,
            text::excerpt(call["toolCallId"].as_str().unwrap_or_default(), 80)
        )
        .as_str()
        .into(),
        tool: &child.brief.provider,
        arguments: call,
        declared: &Declaration::default(),
        rewrite: &|_| None,
        concerns: &[Concern {
            reason: format!("the subagent \"{}\" asks to: {title}", child.brief.label),
            is_escalation: false,
        }],
        cancel: &child.cancel,
    };
    let is_approved = match approval {
        Some(approval) => approval.review(review).await == Ruling::Approved,
        None => false,
    };
    let wanted = if is_approved { "allow_once" } else { "reject_once" };
    match request["options"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|option| option["kind"] == wanted)
    {
        Some(option) => {
            json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } })
        }
        None => json!({ "outcome": { "outcome": "cancelled" } }),
    }
}
