//! The `schedule_*` tools.

use jiff::ZonedDateTime;
use kernel::Fault;
use schemars::JsonSchema;
use seam_tools::{Impact, Invocation, Output, Tool};
use serde::Deserialize;
use serde_json::json;

use crate::rule::Rule;
use crate::{Schedule, Scheduler, Schedules};

const MAX_SCHEDULES: usize = 50;

fn find(call: &Invocation, id: &str) -> Result<Schedule, &'static str> {
    let found = call.agent.session().read(|all: &Schedules| all.by_id.get(id).cloned());
    found.ok_or("there is no such schedule; schedule_list shows them")
}

async fn save(
    scheduler: &Scheduler,
    call: &Invocation,
    id: String,
    schedule: Schedule,
) -> Result<Output, Fault> {
    let output = Output::new(
        format!("{id} is due at {:.0}", schedule.due_at),
        json!({ "id": id, "dueAt": schedule.due_at }),
    );
    scheduler.set(&call.agent, id, Some(schedule)).await.map(|()| output)
}

pub(crate) struct Create(pub(crate) Scheduler);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateArgs {
    title: String,
    prompt: String,
    #[serde(flatten)]
    rule: Rule,
}

impl Tool for Create {
    const NAME: &'static str = "schedule_create";
    type Args = CreateArgs;

    fn description(&self) -> String {
        "Have a prompt sent to you later, once or repeatedly. Give exactly one kind of time.".into()
    }

    async fn run(
        &self,
        CreateArgs { title, prompt, rule }: CreateArgs,
        call: &Invocation,
    ) -> Result<Output, Fault> {
        let (count, changes) =
            call.agent.session().read(|all: &Schedules| (all.by_id.len(), all.changes));
        if count >= MAX_SCHEDULES || call.agent.parent().is_some() {
            return Err(format!(
                "a session may have {MAX_SCHEDULES} schedules, and a subagent none"
            )
            .into());
        }
        let schedule = Schedule {
            title: text::excerpt(&title, 200),
            prompt,
            due_at: rule.next(&ZonedDateTime::now())?,
            rule,
        };
        save(&self.0, call, format!("schedule-{}", changes + 1), schedule).await
    }
}

pub(crate) struct Update(pub(crate) Scheduler);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct UpdateArgs {
    id: String,
    title: Option<String>,
    prompt: Option<String>,
    #[serde(flatten)]
    rule: Rule,
}

impl Tool for Update {
    const NAME: &'static str = "schedule_update";
    type Args = UpdateArgs;

    fn description(&self) -> String {
        "Change a schedule.".into()
    }

    async fn run(&self, args: UpdateArgs, call: &Invocation) -> Result<Output, Fault> {
        let mut schedule = find(call, &args.id)?;
        schedule.title = args.title.map_or(schedule.title, |title| text::excerpt(&title, 200));
        schedule.prompt = args.prompt.unwrap_or(schedule.prompt);
        if args.rule != Rule::default() {
            (schedule.due_at, schedule.rule) = (args.rule.next(&ZonedDateTime::now())?, args.rule);
        }
        save(&self.0, call, args.id, schedule).await
    }
}

pub(crate) struct Delete(pub(crate) Scheduler);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteArgs {
    id: String,
}

impl Tool for Delete {
    const NAME: &'static str = "schedule_delete";
    type Args = DeleteArgs;

    fn description(&self) -> String {
        "Delete a schedule.".into()
    }

    async fn run(&self, DeleteArgs { id }: DeleteArgs, call: &Invocation) -> Result<Output, Fault> {
        find(call, &id)?;
        self.0.set(&call.agent, id, None).await.map(|()| Output::new("deleted", true.into()))
    }
}

pub(crate) struct List;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoArgs {}

impl Tool for List {
    const NAME: &'static str = "schedule_list";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = NoArgs;

    fn description(&self) -> String {
        "List your schedules.".into()
    }

    async fn run(&self, _: NoArgs, call: &Invocation) -> Result<Output, Fault> {
        let all = json!(call.agent.session().read(Schedules::clone).by_id);
        Ok(Output::new(all.to_string(), all))
    }
}
