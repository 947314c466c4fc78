//! Calls that a tool makes. They take the whole pipeline, and are logged but not shown to the model.

use seam_session::{CallId, Failure, ToolCall};
use seam_tools::{Invocation, NestedEnded, NestedStarted, Output};
use serde_json::Value;

use crate::Pipeline;
use crate::pipeline::post_execute;

const MAX_DEPTH: usize = 8;
const MAX_LOGGED_BYTES: usize = 16 * 1024;

impl Pipeline {
    pub(crate) async fn nest(
        &self,
        parent: &Invocation,
        name: &str,
        arguments: String,
    ) -> Result<Output, Failure> {
        if parent.depth >= MAX_DEPTH {
            return Err(Failure::new("DENIED", format!("tools may call tools {MAX_DEPTH} deep")));
        }
        let (session, cancel) = (parent.agent.session(), parent.cancel());
        let room: &Room = parent
            .local()
            .ok_or_else(|| Failure::new("DENIED", "another pipeline runs this call"))?;
        let number = room.made.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1;
        let (parent_call_id, call_id) =
            (parent.id.clone(), CallId::from(&*format!("{}.{number}", parent.id)));
        let written = ToolCall { id: call_id.clone(), name: name.into(), arguments };
        let arguments: Value = serde_json::from_str(&written.arguments).unwrap_or_default();
        let resolve = || self.resolve(&parent.agent, &written, parent.depth + 1);
        let share = match resolve().is_ok_and(|tool| !tool.call.is_read_only()) {
            true => NESTED_AT_ONCE,
            false => 1,
        };
        let _turn = room.places.acquire_many(share).await;
        // Again, since a call that came first may have changed the working directory.
        let resolved = resolve();
        session.append(&NestedStarted {
            parent_call_id: parent_call_id.clone(),
            call_id: call_id.clone(),
            name: name.into(),
            arguments,
            declared: resolved.as_ref().map(|it| it.call.declared.clone()).unwrap_or_default(),
        })?;
        let mut output = match resolved {
            Err(failure) => failure.into(),
            Ok(mut tool) => {
                let admitted = self.admit(&mut tool, cancel).await;
                let call = tool.call.clone();
                let ran = async { tool.execute(admitted?, cancel).await };
                post_execute(&call, ran.await.unwrap_or_else(Output::from)).await
            }
        };
        let (is_error, text) =
            (output.failure.is_some(), seam_session::Block::text_of(&output.content));
        let text = text::head(&text, MAX_LOGGED_BYTES).into();
        session.append(&NestedEnded {
            parent_call_id,
            call_id,
            is_error,
            status: Some(output.status()),
            text,
        })?;
        output.context.drain(..).try_for_each(|message| parent.agent.inject(message))?;
        Ok(output)
    }
}

const NESTED_AT_ONCE: u32 = 10;

/// What bounds and numbers the calls that one call makes.
pub(crate) struct Room {
    made: std::sync::atomic::AtomicU64,
    places: tokio::sync::Semaphore,
}

impl Default for Room {
    fn default() -> Self {
        Self { made: 0.into(), places: tokio::sync::Semaphore::new(NESTED_AT_ONCE as usize) }
    }
}
