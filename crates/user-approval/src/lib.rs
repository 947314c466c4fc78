//! Applies the user's rules, asks whichever UI is listening, and logs both.

mod claude;
mod diff;
mod events;
mod hosts;
mod invariant;
mod judge;
mod operation;
mod report;
mod rule;
mod saved;

use std::sync::Arc;

use async_trait::async_trait;
use events::{Asked, Decided, Granted, Outcome, Ruled};
use judge::{Case, Finding};
use kernel::{Ctx, Fault, Late, Plugin, Service, Use};
use launch::Launch;
use operation::World;
use rule::{Rules, Verdict};
use saved::Saved;
use seam_approval::{
    Answer, Approval, ApprovalPrompt, ApprovalRequest, Concern, Policy, PolicySet, Review, Ruling,
    Span,
};
use seam_fs::FileSystem;
use seam_sandbox::{Escalation, Mode, ModeSet, SandboxPolicy};
use seam_session::Sessions;
use seam_tools::Tools;
use serde::Deserialize;

const MAX_REJECTION_BYTES: usize = 4000;

/// Settings.
#[derive(Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// What happens to a call that needs consent, and has none from a rule.
    policy: Policy,
    /// By `TOOL`, `bash(COMMAND)`, `read(PATH)`, `write(PATH)` or `net(HOST)`.
    #[schemars(with = "std::collections::BTreeMap<String, Verdict>")]
    rules: Rules,
    /// Whether the `permissions` in Claude Code's settings are passed over.
    ignore_claude_settings: bool,
}

/// Provides approval.
pub struct UserApproval {
    config: Config,
    /// The administrator's part of the config, which no other rule or saved answer outranks.
    managed: Config,
    claude: Arc<claude::Settings>,
    saved: Saved,
    launch: Use<Launch>,
    fs: Late<dyn FileSystem>,
    sandbox: Late<dyn SandboxPolicy>,
}

impl Plugin for UserApproval {
    const NAME: &'static str = "user-approval";
    const PROVIDES: &'static [&'static str] = &[<dyn Approval>::KEY];
    type Config = Config;
    type Needs = (
        Use<dyn Sessions>,
        Use<Launch>,
        Late<dyn FileSystem>,
        Late<dyn SandboxPolicy>,
        Late<Tools>,
    );

    async fn start(
        ctx: Ctx,
        (sessions, launch, fs, sandbox, tools): Self::Needs,
        config: Config,
    ) -> Result<(), Fault> {
        sessions.enforce::<invariant::DecidedOnceAsked>(&ctx)?;
        report::register(&ctx, &config.rules, tools)?;
        let mut managed: Config = launch.managed(ctx.row())?;
        if managed.policy == Policy::Always {
            managed.rules = managed.rules.asking_always()?;
        }
        let claude = Arc::new(claude::Settings::new(
            &ctx,
            (!config.ignore_claude_settings).then(|| launch.clone()),
        ));
        let (rules, settings) = (config.rules.clone(), claude.clone());
        ctx.on_bail(move |seam_sandbox::RulesWanted(workspace)| {
            Ok(Some(hosts::for_sandbox(&rules, &settings.of(workspace))))
        })?;
        let settings = claude.clone();
        ctx.on(move |wanted: &seam_sandbox::ProtectionWanted| {
            wanted.files.lock().extend(settings.of(&wanted.workspace).protected.clone());
            Ok(())
        })?;
        let (settings, cwd) = (claude.clone(), launch.cwd.clone());
        ctx.around(move |mut checkup: seam_host::Checkup, next| {
            checkup.findings.extend(settings.of(&cwd).findings.clone());
            next.run(checkup)
        })?;
        let saved = Saved::in_home(&launch.home);
        ctx.provide::<dyn Approval>(Arc::new(Self {
            config,
            managed,
            claude,
            saved,
            launch,
            fs,
            sandbox,
        }))?;
        Ok(())
    }
}

#[async_trait]
impl Approval for UserApproval {
    async fn saved(&self) -> Result<Vec<(std::path::PathBuf, String)>, Fault> {
        self.saved.all().await
    }

    async fn forget(&self, workspace: std::path::PathBuf, rule: String) -> Result<(), Fault> {
        self.saved.remove(workspace, rule).await
    }
    async fn review(&self, call: Review<'_>) -> Ruling {
        if call.concerns.is_empty()
            && self.config.rules.is_empty()
            && self.managed.rules.is_empty()
            && self.claude.of(&call.agent.session().workspace()).is_empty()
            && self.policy(call.agent.session()) != Policy::Always
        {
            return Ruling::Pass;
        }
        self.rule_on(&call).await.unwrap_or_else(|fault| {
            call.agent.ctx().warn(&fault);
            Ruling::Refused(format!(
                "this call did not run, since its approval has failed: {fault}"
            ))
        })
    }

    async fn review_host(
        &self,
        call: Review<'_>,
        host: &seam_sandbox::Host,
        is_listed: bool,
    ) -> Ruling {
        self.rule_on_host(&call, host, is_listed)
            .await
            .unwrap_or_else(|fault| Ruling::Refused(fault.to_string()))
    }

    fn forbids_commands(&self) -> bool {
        self.config.rules.iter().filter(|rule| rule.verdict == Verdict::Deny).any(|rule| match &rule.target {
        rule::Target::Tool(name) => name.is_match("bash"),
        rule::Target::Command(pattern) => shell_parts::parts("any-program-at-all").iter().any(|part| {
            matches!(part, shell_parts::Part::Run(command) if pattern.fit(command) == shell_parts::Fit::Yes)
        }),
        _ => false,
    })
    }

    fn default_policy(&self) -> Policy {
        self.config.policy
    }
}

impl UserApproval {
    async fn rule_on(&self, call: &Review<'_>) -> Result<Ruling, Fault> {
        let session = call.agent.session();
        let world = World::new(self.fs.get(), session.workspace(), self.launch.user_home()).await;
        let wider = wider_mode(call);
        let mut case = Case {
            tool: call.tool,
            operations: world.operations(call.declared).await,
            world: &world,
            needs: Verdict::Allow,
        };
        // These are judged alone, and only an answer in this session can satisfy them.
        let imported = self.claude.of(&session.workspace());
        let firm = [&self.managed.rules, &imported.limits]
            .map(|rules| case.judge(rules, true, &Granted::to(session)));
        let firm = firm
            .into_iter()
            .chain(imported.objections(call))
            .fold(Finding::Allowed(Vec::new()), Finding::and);
        let may_save = matches!(firm, Finding::Allowed(_));
        case.needs = Verdict::granting(wider);
        // Whoever chooses read-only does not expect an earlier rule to lift the sandbox.
        let rules_reach =
            wider != Some(Mode::DangerFullAccess) || self.mode(call) != Mode::ReadOnly;
        let (mut granted, mut configured) = (Granted::to(session), self.config.rules.clone());
        if self.policy(session) == Policy::Always {
            configured = configured.asking_always()?;
        }
        configured.extend(imported.allowed.clone());
        let mut finding = case.judge(&configured, rules_reach, &granted);
        if rules_reach && matches!(finding, Finding::Open { .. }) {
            let saved = self.saved.of(session.workspace()).await;
            granted.extend(
                saved.inspect_err(|fault| call.agent.ctx().warn(fault)).unwrap_or_default(),
            );
            finding = case.judge(&configured, rules_reach, &granted);
        }

        let log = |outcome, rules| {
            session.append(&Ruled { call_id: call.call_id.clone(), outcome, rules, host: None })
        };
        // Rules answer the sandbox. What any other guard wants to ask always goes to a person.
        let needs_person = call.concerns.len() > usize::from(wider.is_some());
        if matches!(&finding, Finding::Open { reasons, .. } if !reasons.is_empty()) {
            imported.mention_untrusted(call.agent.ctx());
        }
        let (reasons, mut rules, mut similar) = match finding.and(firm) {
            Finding::Denied(rule) => {
                log(Outcome::Rejected, vec![rule.clone()])?;
                return Ok(Ruling::Refused(format!(
                    "the user's rule `{rule}` forbids this call; do not work around it"
                )));
            }
            Finding::Allowed(_) if needs_person => Default::default(),
            Finding::Allowed(rules) => {
                if !rules.is_empty() {
                    log(Outcome::Allowed, rules)?;
                }
                return Ok(if wider.is_some() { Ruling::Approved } else { Ruling::Pass });
            }
            Finding::Open { reasons, lacking, similar } => (reasons, lacking, similar),
        };
        // A rule cannot name the program that a here-document feeds to an interpreter.
        if needs_person
            || call.declared.command.as_ref().is_some_and(|command| command.contains("<<"))
        {
            rules.clear();
            similar.clear();
        }
        let spans = [
            Some(Span::Once),
            (!rules.is_empty()).then_some(Span::Session),
            (!rules.is_empty() && rules_reach && may_save).then_some(Span::Always),
            (!similar.is_empty()).then_some(Span::Similar),
        ];
        let question = ApprovalPrompt {
            call_id: call.call_id.clone(),
            tool: call.tool.into(),
            arguments: call.arguments.clone(),
            action: world.resolved(call.declared.into()).await,
            declared: call.declared.clone(),
            diff: diff::of(call, self.fs.get()).await,
            reason: [Concern::reasons(call.concerns), reasons].concat().join("; "),
            sandbox: wider.map(|mode| mode.to_string()),
            choices: spans.into_iter().flatten().collect(),
            rules,
            similar,
        };
        let reason = question.reason.clone();
        self.ask(call, question, case.needs, |cause| Ruling::without_consent(&reason, cause)).await
    }

    fn policy(&self, session: &seam_session::Session) -> Policy {
        if self.managed.policy == Policy::Never {
            return Policy::Never;
        }
        session
            .root()
            .latest_of_this_run()
            .map_or(self.config.policy, |PolicySet { policy }| policy)
    }

    fn mode(&self, call: &Review) -> Mode {
        let set = call.agent.session().root().latest_of_this_run().map(|ModeSet { mode }| mode);
        set.or_else(|| Some(self.sandbox.get()?.default_mode())).unwrap_or_default()
    }

    async fn ask(
        &self,
        call: &Review<'_>,
        question: ApprovalPrompt,
        verdict: Verdict,
        refusal: impl Fn(&str) -> Ruling,
    ) -> Result<Ruling, Fault> {
        let (session, ctx) = (call.agent.session(), call.agent.ctx());
        let ApprovalPrompt { call_id, reason, choices, rules, similar, .. } = question.clone();
        session.append(&Asked {
            call_id: call_id.clone(),
            tool_name: call.tool.into(),
            reason: reason.clone(),
        })?;
        let mut decided = Decided {
            call_id,
            outcome: Outcome::Rejected,
            reason: None,
            rules: Default::default(),
        };
        if self.policy(session) == Policy::Never {
            session.append(&decided)?;
            return Ok(refusal("the approval policy is `never`"));
        }

        // The wait can be long, and may end with the process.
        session.flush().await?;
        let request =
            ApprovalRequest { agent: call.agent.clone(), question, cancel: call.cancel.clone() };
        let answer = call.cancel.run_until_cancelled(ctx.serial(request)).await;
        let ruling;
        (decided.outcome, ruling) =
            match answer.map(|answer| answer.inspect_err(|fault| ctx.warn(fault))) {
                None => (Outcome::Cancelled, Ruling::Cancelled),
                Some(Ok(None) | Err(_)) => (Outcome::Unavailable, refusal(seam_approval::NOBODY)),
                Some(Ok(Some(Answer::Reject(words)))) => {
                    decided.reason = words
                        .map(|words| text::head(words.trim(), MAX_REJECTION_BYTES).to_owned())
                        .filter(|words| !words.is_empty());
                    let said = decided
                        .reason
                        .as_ref()
                        .map(|words| format!(", saying: {words}"))
                        .unwrap_or_default();
                    (Outcome::Rejected, refusal(&format!("the user rejected it{said}")))
                }
                Some(Ok(Some(Answer::Allow(span))))
                    if span == Span::Once || !choices.contains(&span) =>
                {
                    (Outcome::AllowedOnce, Ruling::Approved)
                }
                Some(Ok(Some(Answer::Allow(span)))) => {
                    decided.rules = if span == Span::Similar { similar } else { rules }
                        .into_iter()
                        .map(|rule| (rule, verdict))
                        .collect();
                    let is_saved = span == Span::Always
                        && self
                            .saved
                            .add(session.workspace(), decided.rules.clone())
                            .await
                            .inspect_err(|fault| ctx.warn(fault))
                            .is_ok();
                    (
                        if is_saved { Outcome::AllowedAlways } else { Outcome::AllowedForSession },
                        Ruling::Approved,
                    )
                }
            };
        session.append(&decided)?;
        Ok(ruling)
    }
}

/// The mode that the call asks for, if the sandbox's guard wants consent for it.
fn wider_mode(call: &Review) -> Option<Mode> {
    let mode = Escalation::deserialize(call.arguments).ok()?.sandbox_permissions?;
    call.concerns.iter().any(|concern| concern.is_escalation).then_some(mode)
}
