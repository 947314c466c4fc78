//! The stages of one call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use kernel::{CancellationToken, Fault, Registered};
use seam_approval::{Approval, Concern, Review, Ruling};
use seam_session::Failure;
use seam_tools::{
    Admission, Call, Execute, Invocation, Objection, Output, PostExecute, PreExecute,
};

use crate::nested::Room;
use crate::resolve::Resolved;
use crate::{Entry, Pipeline};

/// How long a tool has to wind down after its cancel, before it is dropped.
const WIND_DOWN: Duration = Duration::from_secs(10);

pub(crate) fn aborted() -> Failure {
    Failure::new("ABORTED", "the turn was cancelled before this call ran")
}

pub(crate) fn denied(reason: impl ToString) -> Failure {
    Failure::new("DENIED", reason)
}

impl Pipeline {
    /// Listeners, guards and approval. Returns whether the call has been approved. If a listener
    /// amends it, `tool` becomes the new call.
    pub(crate) async fn admit(
        &self,
        tool: &mut Resolved,
        cancel: &CancellationToken,
    ) -> Result<bool, Failure> {
        let (mut concerns, mut approval) = self.hear(&tool.call, cancel).await?;
        if let Some(amended) = self.amended(&tool.call)? {
            *tool = amended;
            concerns.retain(|it| !it.is_escalation);
            let (more, now) = self.hear(&tool.call, cancel).await?;
            concerns.retain(|it| !more.contains(it));
            (concerns, approval) = ([concerns, more].concat(), now);
        }
        let Resolved { call, entry, .. } = &*tool;

        let review = Review {
            agent: &call.agent,
            call_id: &call.id,
            tool: &call.name,
            arguments: &call.arguments,
            declared: &call.declared,
            rewrite: &|old| {
                catch_unwind(AssertUnwindSafe(|| entry.tool.rewrite_of(call, old))).ok()?
            },
            concerns: &concerns,
            cancel,
        };
        let ruling = match approval {
            Some(approval) => approval.review(review).await,
            None if concerns.is_empty() => Ruling::Pass,
            None => Ruling::unanswered(&Concern::reasons(&concerns).join("; ")),
        };
        match ruling {
            Ruling::Pass => Ok(false),
            Ruling::Refused(reason) => Err(denied(reason)),
            Ruling::Cancelled => Err(aborted()),
            // The wait may have been long enough for the policy to change.
            Ruling::Approved => {
                let ask_again = || async { Ok(self.concerns(call, Vec::new()).await) };
                let now = under_whole_policy(call, cancel, ask_again).await??;
                let changed =
                    || denied("the policy changed while this call waited for approval; repeat it");
                now.iter().all(|it| concerns.contains(it)).then_some(true).ok_or_else(changed)
            }
        }
    }

    /// What the listeners and guards have against `call`, and who is to rule on it.
    async fn hear(
        &self,
        call: &Arc<Call>,
        cancel: &CancellationToken,
    ) -> Result<(Vec<Concern>, Option<Arc<dyn Approval>>), Failure> {
        let ask_all = || async {
            let mut answers = Vec::new();
            for one in std::iter::once(call).chain(&call.parts) {
                answers.push(
                    call.agent
                        .ctx()
                        .waterfall(PreExecute(one.clone()), |_| async { Ok(Admission::Allow) })
                        .await?,
                );
            }
            Ok((self.concerns(call, answers).await, self.approval.get()))
        };
        let (concerns, approval) = under_whole_policy(call, cancel, ask_all).await?;
        Ok((concerns?, approval))
    }

    /// Every reason to ask, so that consent to one hides no other; or the first denial.
    async fn concerns(
        &self,
        call: &Arc<Call>,
        of_listeners: Vec<Admission>,
    ) -> Result<Vec<Concern>, Failure> {
        let mut objections = Vec::new();
        for guard in self.guards.visible(call.agent.ctx()) {
            let broken =
                |_| Some(Objection::Deny(format!("a guard of row `{}` failed", guard.row())));
            for one in std::iter::once(call).chain(&call.parts) {
                objections.extend(
                    kernel::contain(async { guard(one.clone()).await })
                        .await
                        .unwrap_or_else(broken),
                );
            }
        }
        objections.extend(of_listeners.into_iter().filter_map(|answer| match answer {
            Admission::Allow => None,
            Admission::Ask(reason) => Some(Objection::Ask(reason)),
            Admission::Deny(reason) => Some(Objection::Deny(reason)),
        }));
        objections.dedup();
        let concern = |objection| match objection {
            Objection::Ask(reason) => Ok(Concern { reason, is_escalation: false }),
            Objection::Escalation(reason) => Ok(Concern { reason, is_escalation: true }),
            Objection::Deny(reason) => Err(denied(reason)),
        };
        objections.into_iter().map(concern).collect()
    }
}

/// `ask`'s answer at a time when no row was down. After a reload it is asked again.
async fn under_whole_policy<T, F: Future<Output = Result<T, Fault>>>(
    call: &Call,
    cancel: &CancellationToken,
    ask: impl Fn() -> F,
) -> Result<T, Failure> {
    let settled = async {
        loop {
            let before = call.agent.ctx().steady().await?;
            let answer = ask().await;
            if call.agent.ctx().steady().await? == before {
                return answer;
            }
        }
    };
    let answer = cancel.run_until_cancelled(settled).await.ok_or_else(aborted)?;
    answer.map_err(|fault| denied(format!("a policy check failed: {fault}")))
}

impl Resolved {
    pub(crate) async fn execute(
        self,
        approved: bool,
        turn: &CancellationToken,
    ) -> Result<Output, Failure> {
        self.call.agent.session().flush().await?;
        let cancel = turn.child_token();
        let invocation = Invocation::new(self.call.clone(), cancel, approved, Room::default());
        // The body gets this invocation, not the listeners': they cannot swap in another call.
        let event = Execute(invocation.clone());
        let body = move |_| run_body(self.entry.clone(), invocation.clone());
        let output = self.call.agent.ctx().waterfall(event, body).await;
        output.map_err(|fault| Failure::from_fault(fault, "TOOL_FAILED"))
    }
}

async fn run_body(entry: Arc<Registered<Entry>>, call: Invocation) -> Result<Output, Fault> {
    let lease = entry.lease().ok_or("the tool has been unloaded")?;
    if call.cancel().is_cancelled() {
        return Err(aborted().into());
    }
    let call = call.with_own_cancel();
    let limit = entry.tool.time_limit().unwrap_or(Duration::MAX);
    let mut body = std::pin::pin!(lease.run(async { entry.tool.call(&call).await }));
    let timed_out = tokio::select! {
        biased;
        output = &mut body => return output,
        () = tokio::time::sleep(limit) => true,
        () = call.cancel().cancelled() => false,
        () = lease.closing().cancelled() => false,
    };
    call.cancel().cancel();
    match tokio::time::timeout(WIND_DOWN, body).await {
        _ if timed_out => {
            Err(Failure::new("TIMEOUT", format!("timed out after {}ms", limit.as_millis())).into())
        }
        Ok(output) => output,
        Err(_) => {
            Err(Failure::new("ABORTED", "the call was cancelled; its outcome is unknown").into())
        }
    }
}

pub(crate) async fn post_execute(call: &Arc<Call>, output: Output) -> Output {
    // A listener that redacts may be on its way back. If it stays down, so does the next request.
    let _ = call.agent.ctx().closing().run_until_cancelled(call.agent.ctx().steady()).await;
    let failure = output.failure.clone();
    let event = PostExecute { call: call.clone(), output };
    let reworked = call.agent.ctx().waterfall(event, |event| async { Ok(event.output) }).await;
    // The raw output is withheld: the listener that failed may be there to redact it.
    let withheld =
        |fault| Failure::new("PLUGIN_FAILED", format!("the call's result was withheld: {fault}"));
    let mut output = reworked.unwrap_or_else(|fault| withheld(fault).into());
    output.failure = output.failure.or(failure);
    output.concludes_turn &= output.failure.is_none();
    output
}
