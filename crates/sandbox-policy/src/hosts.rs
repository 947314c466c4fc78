//! Takes each connection that a call wants to the user's rules, and if need be to the user.

use std::collections::HashMap;
use std::sync::Arc;

use kernel::{CancellationToken, Fault, Late};
use parking_lot::Mutex;
use seam_approval::{Approval, Review, Ruling};
use seam_sandbox::{Host, HostRules, HostWanted, Mode, Network, ReachSet, Resolver, SandboxPolicy};
use seam_tools::Invocation;

use crate::ModePolicy;

kernel::needs! {
    /// Who decides on hosts, and who knows this machine.
    pub struct Services {
        approval: Late<dyn Approval>,
        pub(crate) resolver: Late<dyn Resolver>,
    }
}

/// By session, its latest command. A job's connection is put down to that too.
#[derive(Default)]
pub(crate) struct Calls(Mutex<HashMap<String, Invocation>>);

impl Calls {
    pub(crate) fn note(self: &Arc<Self>, call: &Invocation) -> Result<(), Fault> {
        let (id, mut latest) = (call.agent.session().id().to_string(), self.0.lock());
        if !latest.contains_key(&id) {
            let (this, id) = (self.clone(), id.clone());
            call.agent.ctx().defer("hosts", async move {
                let ended = this.0.lock().remove(&id);
                drop(ended);
                Ok(())
            })?;
        } else if call.declared.command.is_none() {
            return Ok(());
        }
        latest.insert(id, call.clone());
        Ok(())
    }
}

impl ModePolicy {
    pub(crate) async fn decide(
        self: Arc<Self>,
        wanted: Arc<HostWanted>,
    ) -> Result<Option<Result<(), String>>, Fault> {
        let Some(call) = self.calls.0.lock().get(&wanted.session).cloned() else { return Ok(None) };
        let _waiting = seam_sandbox::HostQuestions::open(call.agent.session());
        Ok(self.review(&call, &wanted.host, wanted.is_listed, &wanted.cancel).await)
    }

    pub(crate) async fn admit_call(&self, call: &Invocation, host: &Host) -> Result<(), String> {
        let (session, within) = (call.agent.session(), self.standing(call.agent.session()));
        // `read-only` closes the network because a command could do anything with it.
        let is_set = ReachSet::of(session.root()).network.or(self.config.network).is_some();
        let (resolver, project) = (self.with.resolver.get(), within.clone());
        // The first time, it searches the project.
        let listed = move || resolver.map(|it| it.listed_hosts(&project)).unwrap_or_default();
        let listed = tokio::task::spawn_blocking(listed).await.map_err(|it| it.to_string())?;
        let is_listed = match within.network {
            Network::Off if is_set || within.mode != Mode::ReadOnly => {
                return Err(within.network_denial(seam_sandbox::Remedy::Repeat));
            }
            Network::On => true,
            _ => host.is_local() || listed.iter().any(|pattern| host.fits(pattern)),
        };
        let unasked = || is_listed.then_some(()).ok_or("it is not on the list".into());
        let verdict =
            self.review(call, host, is_listed, call.cancel()).await.unwrap_or_else(unasked);
        verdict.map_err(|cause| HostRules::denial(host, &cause))
    }

    async fn review(
        &self,
        call: &Invocation,
        host: &Host,
        is_listed: bool,
        cancel: &CancellationToken,
    ) -> Option<Result<(), String>> {
        let is_listed = match self.limits.host(host, is_listed) {
            Ok(is_listed) => is_listed,
            Err(cause) => return Some(Err(cause)),
        };
        let review = Review {
            agent: &call.agent,
            call_id: &call.id,
            tool: &call.name,
            arguments: &call.arguments,
            declared: &call.declared,
            rewrite: &|_| None,
            concerns: &[],
            cancel,
        };
        Some(match self.with.approval.get()?.review_host(review, host, is_listed).await {
            Ruling::Pass | Ruling::Approved => Ok(()),
            Ruling::Refused(cause) => Err(cause),
            Ruling::Cancelled => Err("it was cancelled".into()),
        })
    }
}
