//! `/btw`: a question that uses the conversation, and adds nothing to it.

use std::sync::Arc;

use futures::StreamExt;
use kernel::{Ctx, Fault, Late};
use seam_commands::{Call, Outcome, Spec};
use seam_llm::{HeaderLogged, Llm, Reply, SideRequest};
use seam_session::{Message, Source};

const PURPOSE: &str = "aside";
const FRAME: &str = "The user asks this on the side. Answer briefly from what you already know, and call \
no tool. Neither the question nor your answer will stay in the conversation.";

pub(crate) fn register(ctx: &Ctx, llm: Late<dyn Llm>) -> Result<(), kernel::Error> {
    let spec = Spec::new("btw", "QUESTION", "Ask on the side; the conversation stays as it is");
    seam_commands::register(ctx, spec, move |call| ask(llm.get(), call))
}

async fn ask(llm: Option<Arc<dyn Llm>>, call: Arc<Call>) -> Result<Outcome, Fault> {
    if call.arguments.is_empty() {
        return Err(call.misuse("QUESTION"));
    }
    let (llm, session) = (llm.ok_or("no row provides `llm`")?, call.agent.session());
    let last =
        session.latest::<HeaderLogged>().ok_or("there is no conversation to ask about yet")?;
    let message = Message::notice(Source::new(PURPOSE), format!("{FRAME}\n\n{}", call.arguments));
    let side = SideRequest {
        purpose: PURPOSE.into(),
        config: last.header.config.clone(),
        with_history: true,
        message,
    };
    let answer = async {
        let (mut chunks, mut reply) =
            (llm.stream(call.agent.ctx(), side.log(session).await?).await?, Reply::default());
        while let Some(chunk) = chunks.next().await {
            reply.push(chunk?)?;
        }
        reply.finish().map(|_| reply.text())
    };
    match call.cancel.run_until_cancelled(answer).await.ok_or("stopped waiting")??.trim() {
        "" => Err("the model needs a tool to answer that; ask it without /btw".into()),
        text => Ok(Outcome::Show(text.into())),
    }
}
