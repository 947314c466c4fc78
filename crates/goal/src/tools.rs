//! `create_goal`, `get_goal` and `update_goal`.

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_session::Session;
use seam_tools::{Impact, Invocation, Output, Tool, Tools};
use serde::Deserialize;
use serde_json::json;

use crate::GoalDriver;
use crate::state::{Goal, Phase};

/// Registers the tools.
pub struct GoalTools;

impl Plugin for GoalTools {
    const NAME: &'static str = "tool-goal";
    type Config = ();
    type Needs = (Use<Tools>, Use<GoalDriver>);

    async fn start(ctx: Ctx, (tools, driver): Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Create(driver.clone()))?;
        tools.register(&ctx, Update(driver))?;
        tools.register(&ctx, Get)?;
        Ok(())
    }
}

fn shown(session: &Session) -> Output {
    let is_armed = Goal::armed(session).is_some_and(|goal| goal.phase == Phase::Active);
    let value = Goal::of(session).map_or(
        json!({ "goal": null }),
        |goal| json!({ "goal": goal, "activation": if is_armed { "armed" } else { "disarmed" } }),
    );
    Output::new(value.to_string(), value)
}

struct Create(Use<GoalDriver>);

#[derive(Deserialize, JsonSchema)]
struct CreateArgs {
    objective: String,
    max_goal_rounds: Option<u32>,
}

impl Tool for Create {
    const NAME: &'static str = "create_goal";
    type Args = CreateArgs;

    fn description(&self) -> String {
        "Only if the user asks for it: set a goal that keeps you going until you complete it."
            .into()
    }

    async fn run(&self, args: CreateArgs, call: &Invocation) -> Result<Output, Fault> {
        let (session, most) = (call.agent.session(), self.0.config.default_max_goal_rounds);
        if call.agent.parent().is_some()
            || Goal::of(session).is_some_and(|goal| goal.phase != Phase::Complete)
        {
            return Err("there is an unfinished goal, or you are a subagent".into());
        }
        Goal::new(session, args.objective, None, args.max_goal_rounds.unwrap_or(most).min(most))
            .log(session, "create")?;
        Ok(shown(session))
    }
}

struct Get;

#[derive(Deserialize, JsonSchema)]
struct NoArgs {}

impl Tool for Get {
    const NAME: &'static str = "get_goal";
    const IMPACT: Impact = Impact::ReadOnly;
    const RETURNS: &'static str = "{goal: {id, revision, objective, phase}}";
    type Args = NoArgs;

    fn description(&self) -> String {
        "Show the goal.".into()
    }

    async fn run(&self, _: NoArgs, call: &Invocation) -> Result<Output, Fault> {
        Ok(shown(call.agent.session()))
    }
}

struct Update(Use<GoalDriver>);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Edit,
    Pause,
    Resume,
    Complete,
    Blocked,
}

#[derive(Deserialize, JsonSchema)]
struct UpdateArgs {
    goal_id: String,
    revision: u64,
    action: Action,
    objective: Option<String>,
    max_goal_rounds: Option<u32>,
    blocked_reason: Option<String>,
}

impl Tool for Update {
    const NAME: &'static str = "update_goal";
    type Args = UpdateArgs;

    fn description(&self) -> String {
        "Change or end the goal.".into()
    }

    async fn run(&self, args: UpdateArgs, call: &Invocation) -> Result<Output, Fault> {
        let session = call.agent.session();
        let goal = Goal::of(session)
            .filter(|_| call.agent.parent().is_none())
            .ok_or("there is no goal")?;
        if (&goal.id, goal.revision) != (&args.goal_id, args.revision) {
            return Err(format!("the goal is {} at revision {}", goal.id, goal.revision).into());
        }
        let operation = format!("{:?}", args.action).to_lowercase();
        let changed = match args.action {
            Action::Edit | Action::Pause if goal.check.is_some() => {
                return Err("only the user can change this goal".into());
            }
            Action::Edit => Goal {
                objective: args.objective.unwrap_or(goal.objective.clone()),
                max_goal_rounds: args
                    .max_goal_rounds
                    .unwrap_or(goal.max_goal_rounds)
                    .min(self.0.config.default_max_goal_rounds),
                revision: goal.revision + 1,
                ..goal
            },
            Action::Pause => goal.moved_to(Phase::Paused, None),
            Action::Resume => goal.moved_to(Phase::Active, None),
            Action::Blocked => goal.moved_to(
                Phase::Blocked,
                Some(args.blocked_reason.ok_or("give a blocked_reason")?),
            ),
            Action::Complete => {
                self.0.check(&call.agent, &goal, call.cancel()).await?.transpose()?;
                goal.moved_to(Phase::Complete, None)
            }
        };
        changed.log(session, &operation)?;
        Ok(shown(session))
    }
}
