//! Rules that the sandbox enforces: those for hosts, and those that deny paths.

use kernel::Fault;
use seam_approval::{ApprovalPrompt, Review, Ruling, Span};
use seam_sandbox::{Denied, Host, HostRules};

use crate::UserApproval;
use crate::claude::Imported;
use crate::events::{Granted, Outcome, Ruled};
use crate::rule::{Anchor, Rule, Rules, Target, Verdict};

/// Held while a session's user is asked, so that ten connections to a host make one question.
type Asking = tokio::sync::Mutex<()>;

pub(crate) fn for_sandbox(rules: &Rules, imported: &Imported) -> (Denied, HostRules) {
    let (mut paths, mut hosts) = (Denied::default(), HostRules::default());
    for rule in rules.iter().chain(imported.limits.iter()).chain(imported.allowed.iter()) {
        match &rule.target {
            Target::Host(pattern) if rule.verdict >= Verdict::Allow => {
                hosts.allowed.push(pattern.clone())
            }
            Target::Host(pattern) => hosts.refused.push(pattern.clone()),
            Target::Path { writes, anchor, glob } if rule.verdict == Verdict::Deny => {
                let start = match anchor {
                    Anchor::Root => "/",
                    Anchor::Home => "~/",
                    Anchor::Workspace => "./",
                };
                if *writes { &mut paths.writes } else { &mut paths.reads }
                    .push(format!("{start}{}", glob.glob()));
            }
            _ => {}
        }
    }
    (paths, hosts)
}

fn fitting<'a>(rules: &'a Rules, host: &'a Host) -> impl Iterator<Item = &'a Rule> {
    rules.iter().filter(|rule| matches!(&rule.target, Target::Host(pattern) if host.fits(pattern)))
}

/// A longer pattern says more, and among equals `ask` wins.
fn foremost<'a>(rules: &'a Rules, host: &'a Host) -> Option<&'a Rule> {
    fitting(rules, host)
        .min_by_key(|it| (it.text.contains('*'), usize::MAX - it.text.len(), it.verdict))
}

impl UserApproval {
    /// Whether a rule asks that no saved answer outranks.
    fn must_ask(&self, imported: &Imported, host: &Host) -> bool {
        [&self.managed.rules, &imported.limits]
            .into_iter()
            .any(|rules| foremost(rules, host).is_some_and(|it| it.verdict == Verdict::Ask))
    }
    pub(crate) async fn rule_on_host(
        &self,
        call: &Review<'_>,
        host: &Host,
        is_listed: bool,
    ) -> Result<Ruling, Fault> {
        if let Some(ruling) = self.by_rules(call, host, is_listed).await? {
            return Ok(ruling);
        }
        let asking = call.agent.session().local::<Asking>();
        let Some(_alone) = call.cancel.run_until_cancelled(asking.lock()).await else {
            return Ok(Ruling::Cancelled);
        };
        if let Some(ruling) = self.by_rules(call, host, is_listed).await? {
            return Ok(ruling);
        }
        let imported = self.claude.of(&call.agent.session().workspace());
        imported.mention_untrusted(call.agent.ctx());
        let always = (!self.must_ask(&imported, host)).then_some(Span::Always);
        let question = ApprovalPrompt {
            call_id: call.call_id.clone(),
            tool: call.tool.into(),
            arguments: call.arguments.clone(),
            action: seam_approval::Action::Connect { host: host.to_string() },
            declared: call.declared.clone(),
            diff: None,
            reason: format!("the sandbox needs your approval for {host}"),
            sandbox: None,
            choices: [Span::Once, Span::Session].into_iter().chain(always).collect(),
            rules: vec![format!(
                "net({})",
                if host.name.contains(':') {
                    format!("[{}]", host.name)
                } else {
                    host.name.clone()
                }
            )],
            similar: Vec::new(),
        };
        let refusal = |cause: &str| Ruling::Refused(format!("it needs approval, and {cause}"));
        self.ask(call, question, Verdict::Allow, refusal).await
    }

    /// `None` if a person has to decide.
    async fn by_rules(
        &self,
        call: &Review<'_>,
        host: &Host,
        is_listed: bool,
    ) -> Result<Option<Ruling>, Fault> {
        let session = call.agent.session();
        let log = |outcome, rule: &str| {
            session.append(&Ruled {
                call_id: call.call_id.clone(),
                outcome,
                rules: vec![rule.into()],
                host: Some(host.to_string()),
            })
        };
        let imported = self.claude.of(&session.workspace());
        if let Some(rule) = fitting(&self.config.rules, host)
            .chain(fitting(&imported.limits, host))
            .find(|rule| rule.verdict == Verdict::Deny)
        {
            log(Outcome::Rejected, &rule.text)?;
            return Ok(Some(Ruling::Refused(format!(
                "the user's rule `{}` forbids it",
                rule.text
            ))));
        }
        let must_ask = self.must_ask(&imported, host);
        let mut allowing =
            match foremost(&self.config.rules, host).or(foremost(&imported.allowed, host)) {
                _ if must_ask => {
                    fitting(&Granted::to(session), host).next().map(|rule| rule.text.clone())
                }
                Some(rule) => (rule.verdict >= Verdict::Allow).then(|| rule.text.clone()),
                None => is_listed.then(|| "the list".into()),
            };
        if allowing.is_none() && !must_ask {
            let (mut granted, saved) =
                (Granted::to(session), self.saved.of(session.workspace()).await);
            granted.extend(
                saved.inspect_err(|fault| call.agent.ctx().warn(fault)).unwrap_or_default(),
            );
            allowing = fitting(&granted, host).next().map(|rule| rule.text.clone());
        }
        Ok(allowing.map(|rule| log(Outcome::Allowed, &rule)).transpose()?.map(|_| Ruling::Pass))
    }
}
