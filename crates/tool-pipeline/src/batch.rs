//! Runs the calls of one reply: side by side where that is safe, and always answered in order.

use futures::{StreamExt, future, stream};
use kernel::CancellationToken;
use seam_agent::Agent;
use seam_session::{CallResult, CallStarted, Failure, Message, Placement, Seq, ToolCall};
use seam_tools::{Batch, BatchEnd, Output, ResultReady};
use tokio::sync::mpsc;

use crate::Pipeline;
use crate::pipeline::{aborted, post_execute};
use crate::resolve::Resolved;

struct Pending {
    written: ToolCall,
    resolved: Result<Resolved, Failure>,
}

impl Pending {
    /// A call that cannot run disturbs no other.
    fn may_overlap(&self) -> bool {
        self.resolved.as_ref().map_or(true, |tool| tool.call.is_read_only())
    }
}

/// A call that is logged, with its tool and whether a person has approved, or its refusal.
struct Started {
    pending: Pending,
    logged: Option<Seq>,
    admitted: Result<(Resolved, bool), Failure>,
}

impl Started {
    async fn settle(self, cancel: &CancellationToken) -> Settled {
        let output = match self.admitted {
            Ok((tool, approved)) => tool.execute(approved, cancel).await,
            Err(failure) => Err(failure),
        };
        Settled {
            pending: self.pending,
            logged: self.logged,
            output: output.unwrap_or_else(Output::from),
        }
    }
}

/// A call whose body is over, or that will have none.
struct Settled {
    pending: Pending,
    logged: Option<Seq>,
    output: Output,
}

impl Pipeline {
    pub(crate) async fn run_batch(&self, mut batch: Batch) -> Result<BatchEnd, Failure> {
        // A row that is down is found at each call's admission.
        let _ = batch.cancel.run_until_cancelled(batch.agent.ctx().steady()).await;
        let written = std::mem::take(&mut batch.calls);
        let resolve = |written: ToolCall| {
            let resolved =
                batch.refusal.clone().map_or_else(|| self.resolve(&batch.agent, &written, 0), Err);
            Pending { written, resolved }
        };
        let (mut calls, mut end) =
            (written.into_iter().map(resolve).peekable(), BatchEnd::default());
        while let Some(first) = calls.next() {
            let mut group = vec![first];
            if group[0].may_overlap() {
                group.extend(std::iter::from_fn(|| calls.next_if(Pending::may_overlap)));
            }
            end.concludes_turn |= self.run_group(&batch, group).await?;
        }
        Ok(end)
    }

    /// Admission and results go one by one; only the bodies overlap. The channel keeps the
    /// bodies running while a result is being finished.
    async fn run_group(&self, batch: &Batch, group: Vec<Pending>) -> Result<bool, Failure> {
        let (settled, mut results) = mpsc::unbounded_channel();
        let started = stream::iter(group).then(|pending| self.start(batch, pending)).boxed();
        let bodies =
            started.map(|call| call.settle(&batch.cancel)).buffered(batch.width.get()).boxed();
        let bodies = bodies.for_each(move |call| {
            // The receiver is gone only after the log has failed, and then the turn ends.
            let _ = settled.send(call);
            future::ready(())
        });
        let finishing = async move {
            let mut concludes = false;
            while let Some(call) = results.recv().await {
                concludes |= finish(&batch.agent, call).await?;
            }
            Ok(concludes)
        };
        future::join(bodies, finishing).await.1
    }

    async fn start(&self, batch: &Batch, mut pending: Pending) -> Started {
        let (session, cancel) = (batch.agent.session(), &batch.cancel);
        let ToolCall { id: call_id, name, arguments } = pending.written.clone();
        tracing::debug!(tool = name, call = %call_id, "call");
        let declared =
            pending.resolved.as_ref().map(|it| it.call.declared.clone()).unwrap_or_default();
        let repaired =
            pending.resolved.iter().find(|it| it.is_repaired).map(|it| it.call.arguments.clone());
        let logged = session.append(&CallStarted {
            at: session.step(),
            call_id,
            name,
            arguments,
            repaired,
            declared,
        });
        let logged = logged.map_err(Failure::from);
        let admitted = match logged.clone().and(pending.resolved.clone()) {
            Ok(_) if cancel.is_cancelled() => Err(aborted()),
            Ok(mut tool) => {
                let approved = self.admit(&mut tool, cancel).await;
                pending.resolved = Ok(tool.clone());
                approved.map(|approved| (tool, approved))
            }
            Err(failure) => Err(failure),
        };
        Started { pending, logged: logged.ok(), admitted }
    }
}

/// Makes the result final and logs it. Returns whether it concludes the turn.
async fn finish(
    agent: &Agent,
    Settled { pending, logged, mut output }: Settled,
) -> Result<bool, Failure> {
    if let Ok(resolved) = &pending.resolved {
        resolved.annotate(&mut output);
        output = post_execute(&resolved.call, output).await;
    }
    let ready = ResultReady { agent: agent.clone(), call: pending.written, output };
    agent.ctx().emit(&ready);
    let status = Some(ready.output.status());
    let Output { content, failure, context, concludes_turn, change, is_standing, is_cut, .. } =
        ready.output;
    let mut message = Message::tool_result(&ready.call.id, content, failure.is_some());
    if is_standing {
        message.source = message.source.with(seam_session::Source::STANDING, true);
    }
    let (at, error) = (agent.session().step(), failure.as_ref().map(Into::into));
    agent.session().append_at(
        &CallResult { at, message, error, status, change, cut: is_cut },
        Placement::caused_by(logged),
    )?;
    context.into_iter().try_for_each(|message| agent.inject(message))?;
    Ok(concludes_turn)
}
