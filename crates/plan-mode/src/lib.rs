//! A mode in which the agent may look and plan, and change nothing.

mod invariant;

use kernel::{Ctx, Fault, Next, Plugin, Use};
use schemars::JsonSchema;
use seam_agent::{Agent, PlanModeSet, PreStep, StepDecision};
use seam_commands::{Call, Outcome, Spec};
use seam_question::{Choice, Question};
use seam_sandbox::{Mode, ModeLimit};
use seam_session::{Message, Session, Sessions, Source, Surface};
use seam_tools::{Body, Declaration, Impact, Invocation, Objection, Output, Tool, ToolKind, Tools};
use serde::Deserialize;

const KIND: &str = "plan-mode";
const ON: &str = "Plan mode is on: read and search, but change nothing. When you know what to do, give the plan to exit_plan_mode.";
const OFF: &str = "Plan mode is off: you may make changes.";
const APPROVE: &str = "Approve";

const REFUSAL: &str = "plan mode allows no changes; present your plan with exit_plan_mode";

/// Whether a call leaves the workspace as it is, given that the sandbox is held to `read-only`.
fn changes_nothing(call: &Declaration) -> bool {
    call.impact != Impact::Unknown && call.writes.is_empty()
}

fn is_on(session: &Session) -> bool {
    session.root().latest().is_some_and(|PlanModeSet { active }| active)
}

/// Enforces plan mode, and registers `/plan`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlanMode {
    /// More tools that may run in plan mode.
    allow: Vec<String>,
}

impl Plugin for PlanMode {
    const NAME: &'static str = KIND;
    type Config = Self;
    type Needs = (Use<Tools>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, (tools, sessions): Self::Needs, this: Self) -> Result<(), Fault> {
        // Only the switch to on is kept, so going back to before an approval takes that back too.
        sessions.keep_in_forks(&ctx, |entry, later| {
            entry.read().is_some_and(|PlanModeSet { active }| active)
                && !later.iter().any(|it| it.is::<PlanModeSet>())
        })?;
        tools.guard(&ctx, move |call| {
            let is_harmless = changes_nothing(&call.declared) || this.allow.contains(&call.name);
            let asks_for_more = call.arguments.get("sandbox_permissions").is_some();
            let is_refused = is_on(call.agent.session()) && (asks_for_more || !is_harmless);
            is_refused.then(|| Objection::Deny(REFUSAL.into()))
        })?;
        ctx.on_bail(|ModeLimit(session): &ModeLimit| Ok(is_on(session).then_some(Mode::ReadOnly)))?;
        ctx.around(announce)?;
        let spec = Spec::new(
            "plan",
            "[off | TASK]",
            "Have the agent plan first, and change nothing until you approve",
        );
        Ok(seam_commands::register(&ctx, spec, |call| std::future::ready(command(&call)))?)
    }
}

fn command(call: &Call) -> Result<Outcome, Fault> {
    let active = !call.arguments.eq_ignore_ascii_case("off");
    call.agent.session().append(&PlanModeSet { active })?;
    Ok(match &*call.arguments {
        "" => Outcome::Show("Plan mode is on; /plan off ends it.".into()),
        task if active => call.prompt(task),
        _ => Outcome::Show("Plan mode is off.".into()),
    })
}

/// Says it again if a compaction has taken it away.
async fn announce(step: PreStep, next: Next<PreStep>) -> Result<StepDecision, Fault> {
    let session = step.agent.session().clone();
    let mut decision = next.run(step).await?;
    let told = session.read(|surface: &Surface| surface.notices(KIND).last().map(|it| it.text()));
    let now = if is_on(&session) { ON } else { OFF };
    if let StepDecision::Proceed(input) = &mut decision
        && told.as_deref().unwrap_or(OFF) != now
    {
        input.push(Message::notice(Source::new(KIND), now));
    }
    Ok(decision)
}

/// The arguments of `exit_plan_mode`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Markdown, starting with a # title.
    plan: String,
}

/// Registers `exit_plan_mode`. It is a row of its own, since a preset may do without the tool
/// but never without the guard.
pub struct ExitPlanMode;

impl Plugin for ExitPlanMode {
    const NAME: &'static str = "tool-plan";
    type Config = ();
    type Needs = Use<Tools>;

    async fn start(ctx: Ctx, tools: Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Self)?;
        Ok(())
    }
}

impl Tool for ExitPlanMode {
    const NAME: &'static str = "exit_plan_mode";
    const KIND: ToolKind = ToolKind::Ask;
    const IMPACT: Impact = Impact::Session;
    const RETURNS: &'static str = "{approved}";
    type Args = Args;

    fn description(&self) -> String {
        "In plan mode only: ask the user to approve your plan.".into()
    }

    fn declare(args: Args, _: &Agent, call: &mut Declaration) {
        call.about(args.plan.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']));
        call.body = Some(Body::Markdown { argument: "plan".into() });
    }

    async fn run(&self, Args { plan }: Args, call: &Invocation) -> Result<Output, Fault> {
        if !is_on(call.agent.session()) || call.agent.parent().is_some() {
            return Err("you are not the one in plan mode; just give your answer".into());
        }
        let mut question = Question::default();
        (question.id, question.question, question.detail) =
            ("plan".into(), "Go ahead with this plan?".into(), Some(plan));
        question.options = [APPROVE, "Keep planning"]
            .map(|label| Choice { label: label.into(), description: None })
            .into();
        let reply = seam_question::ask(&call.agent, vec![question], call.cancel())
            .await?
            .pop()
            .unwrap_or_default();
        let approved = reply.selected == [APPROVE];
        if approved {
            call.agent.session().append(&PlanModeSet { active: false })?;
        }
        let verdict = if approved {
            "The user approves; carry it out."
        } else {
            "The user wants more planning."
        };
        let said = reply.custom.map(|words| format!(" They say: {words}")).unwrap_or_default();
        Ok(Output::new(format!("{verdict}{said}"), serde_json::json!({ "approved": approved })))
    }
}
