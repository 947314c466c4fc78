//! The points of a turn at which hooks run, and what their verdicts do there.

use std::sync::Arc;

use kernel::{Fault, Next};
use seam_agent::{Agent, PreStep, PresetSelected, StepDecision, TurnStopping};
use seam_context::CarryOver;
use seam_host::Finding;
use seam_session::{Block, Message, Role, Source, Surface, TurnEndReason};
use seam_tools::{Admission, Execute, Output, PreExecute};
use serde_json::{Value, json};

use crate::Runner;
use crate::file::{Event, Hook};
use crate::sources::Loaded;
use crate::tool::Described;

const MAX_CONTINUATIONS: u32 = 8;

impl Runner {
    pub(crate) fn listen(self: Arc<Self>) -> Result<(), Fault> {
        let [stepping, admitting, running, stopping, compacting, checking, reading, protecting] =
            [(); 8].map(|()| self.clone());
        self.ctx.on(move |wanted: &seam_sandbox::ProtectionWanted| {
            wanted.files.lock().extend(
                protecting.in_use.lock().get(&wanted.workspace).cloned().unwrap_or_default(),
            );
            Ok(())
        })?;
        self.ctx.around(move |carried, next| compacting.clone().after_compaction(carried, next))?;
        self.ctx.on_bail(move |asked| Ok(reading.takes(asked).then_some(())))?;
        self.ctx.around(move |mut checkup: seam_host::Checkup, next| {
            let Loaded { files, warnings, .. } = checking.load(&checking.launch.cwd);
            let fine = files.iter().map(|(file, count)| {
                Finding::fine("hooks", format!("{}: {count} loaded", file.display()))
            });
            checkup.findings.extend(
                fine.chain(
                    warnings
                        .iter()
                        .map(|it| Finding::weak("hooks", it, "do as it says, or remove that part")),
                ),
            );
            next.run(checkup)
        })?;
        self.ctx.around(move |step, next| stepping.clone().before_step(step, next))?;
        self.ctx.around(move |call, next| admitting.clone().before_call(call, next))?;
        self.ctx.around(move |call, next| running.clone().after_call(call, next))?;
        self.ctx.on_serial(move |turn| stopping.clone().at_stop(turn))?;
        Ok(())
    }

    fn notice(&self, event: Event, text: &str) -> Message {
        let source = Source::new("hook").with("row", self.ctx.row());
        Message::notice(source, format!("<hook event=\"{event}\">\n{text}\n</hook>"))
    }

    fn halted(&self, agent: &Agent) -> Option<String> {
        let halt = self.state(agent.session(), |state| state.turn.halt.clone());
        halt.map(|reason| format!("a hook has ended the turn: {reason}"))
    }

    async fn before_step(
        self: Arc<Self>,
        mut step: PreStep,
        next: Next<PreStep>,
    ) -> Result<StepDecision, Fault> {
        let screening = self.screen(&step.agent, &mut step.input);
        let Some(refusal) = step.cancel.run_until_cancelled(screening).await.transpose()? else {
            return Ok(StepDecision::Reject(TurnEndReason::Aborted { cause: String::new() }));
        };
        let Some(message) = refusal.or_else(|| self.halted(&step.agent)) else {
            return next.run(step).await;
        };
        // What was not itself refused waits for the next turn.
        step.input.into_iter().try_for_each(|message| step.agent.inject(message))?;
        Ok(StepDecision::Reject(TurnEndReason::Blocked { message }))
    }

    /// Adds the hooks' context to `input`, or takes a prompt out of it and says why.
    async fn screen(
        self: &Arc<Self>,
        agent: &Agent,
        input: &mut Vec<Message>,
    ) -> Result<Option<String>, Fault> {
        // It runs here rather than at the agent's start, where nobody could cancel it.
        if !self.state(agent.session(), |state| std::mem::replace(&mut state.has_started, true)) {
            input.extend(self.at_start(agent).await?);
        }
        // A subagent's prompts are not the user's.
        if agent.parent().is_some() {
            return Ok(None);
        }
        let prompts = input.iter().filter(|message| message.source.kind == "user");
        let prompts: Vec<_> = prompts.map(|message| (message.id.clone(), message.text())).collect();
        let (event, mut refusal) = (Event::UserPromptSubmit, None);
        for (id, prompt) in prompts.into_iter().filter(|(_, prompt)| !prompt.is_empty()) {
            let verdict = self.fire(agent, event, |_| Some(json!({ "prompt": prompt }))).await?;
            match verdict.blocks.into_iter().next().or(verdict.halt) {
                Some(reason) => {
                    input.retain(|message| message.id != id);
                    refusal = Some(format!("a hook has refused the prompt: {reason}"));
                }
                None => input.extend(verdict.context.iter().map(|text| self.notice(event, text))),
            }
        }
        Ok(refusal)
    }

    async fn at_start(self: &Arc<Self>, agent: &Agent) -> Result<Vec<Message>, Fault> {
        let event = agent.parent().map_or(Event::SessionStart, |_| Event::SubagentStart);
        let source = if agent.session().step().turn > 1 { "resume" } else { "startup" };
        let verdict = self.fire(agent, event, |hook| match agent.parent() {
            Some(parent) => child_input(agent, parent, hook),
            None => hook.matches(source).then(|| json!({ "source": source })),
        });
        Ok(verdict.await?.context.iter().map(|text| self.notice(event, text)).collect())
    }

    async fn after_compaction(
        self: Arc<Self>,
        mut carried: CarryOver,
        next: Next<CarryOver>,
    ) -> Result<Vec<String>, Fault> {
        if carried.agent.parent().is_none() {
            let input =
                |hook: &Hook| hook.matches("compact").then(|| json!({ "source": "compact" }));
            carried
                .notes
                .extend(self.fire(&carried.agent, Event::SessionStart, input).await?.context);
        }
        next.run(carried).await
    }

    async fn before_call(
        self: Arc<Self>,
        asked: PreExecute,
        next: Next<PreExecute>,
    ) -> Result<Admission, Fault> {
        let (call, event) = (asked.0.clone(), Event::PreToolUse);
        let others = next.run(asked).await?;
        if let Some(denial) = self.halted(&call.agent) {
            return Ok(Admission::Deny(denial));
        }
        // Each of its parts comes here by itself.
        if !call.parts.is_empty() {
            return Ok(others);
        }
        let mut verdict =
            self.fire(&call.agent, event, |hook| Described::of(&call).input(hook)).await?;
        if let Some(arguments) =
            verdict.arguments.take().filter(|it| call.amendment.get_or_init(|| it.clone()) != it)
        {
            verdict.blocks.push(format!("repeat it with these arguments: {arguments}"));
        }
        verdict.context.iter().try_for_each(|text| call.agent.inject(self.notice(event, text)))?;
        verdict.blocks.extend(verdict.halt);
        Ok(match others {
            _ if !verdict.blocks.is_empty() => Admission::Deny(format!(
                "a hook has denied this call: {}",
                verdict.blocks.join("\n")
            )),
            Admission::Ask(reason) => {
                Admission::Ask([&[reason], &*verdict.asks].concat().join("; "))
            }
            Admission::Allow if !verdict.asks.is_empty() => Admission::Ask(verdict.asks.join("; ")),
            others => others,
        })
    }

    /// Around the body, where a call that was denied never gets, and a cancel can be seen.
    async fn after_call(
        self: Arc<Self>,
        run: Execute,
        next: Next<Execute>,
    ) -> Result<Output, Fault> {
        let call = run.0.clone();
        let mut result = next.run(run).await;
        let is_success = result.as_ref().is_ok_and(|output| output.failure.is_none());
        let event = if is_success { Event::PostToolUse } else { Event::PostToolUseFailure };
        let whole = call.parts.is_empty().then_some(&*call);
        for part in Vec::from_iter(call.parts.iter().map(|part| &**part).chain(whole)) {
            let verdict = self.fire(&call.agent, event, |hook| {
                let mut input = Described::of(part).input(hook)?;
                let text = result
                    .as_ref()
                    .map_or_else(Fault::to_string, |out| Block::text_of(&out.content));
                match is_success {
                    true if hook.is_codex => input["tool_response"] = text.into(),
                    true => input["tool_response"] = json!({ "stdout": text, "success": true }),
                    false => input["error"] = text.into(),
                }
                Some(input)
            });
            if let Some(verdict) = call.cancel().run_until_cancelled(verdict).await.transpose()? {
                if let (Some(text), Ok(output)) = (verdict.output, &mut result) {
                    (output.content, output.value) = (vec![Block::text(&text)], text.into());
                }
                for text in verdict.blocks.iter().chain(&verdict.context) {
                    call.agent.inject(self.notice(event, text))?;
                }
            }
        }
        result
    }

    async fn at_stop(
        self: Arc<Self>,
        turn: Arc<TurnStopping>,
    ) -> Result<Option<TurnEndReason>, Fault> {
        let (agent, session) = (&turn.agent, turn.agent.session());
        let event = agent.parent().map_or(Event::Stop, |_| Event::SubagentStop);
        let continuations = self.state(session, |state| state.turn.continuations);
        let verdict = self.fire(agent, event, |hook| {
            let mut input = match agent.parent() {
                Some(parent) => child_input(agent, parent, hook)?,
                None => json!({}),
            };
            let last = session.read(|now: &Surface| {
                now.history().newest_first().find(|said| said.role == Role::Assistant).cloned()
            });
            input["stop_hook_active"] = (continuations > 0).into();
            input["last_assistant_message"] = last.map(|reply| reply.text()).into();
            Some(input)
        });
        let verdict =
            turn.cancel.run_until_cancelled(verdict).await.transpose()?.unwrap_or_default();
        let reasons = verdict.blocks.join("\n");
        if reasons.is_empty() || verdict.halt.is_some() {
            return Ok(None);
        }
        if continuations >= MAX_CONTINUATIONS {
            let message =
                format!("a {event} hook still objects after {continuations} tries: {reasons}");
            return Ok(Some(TurnEndReason::Blocked { message }));
        }
        self.state(session, |state| state.turn.continuations += 1);
        agent.steer(self.notice(event, &reasons))?;
        Ok(None)
    }
}

/// A subagent's part of a hook's input, if the matcher fits its type, which is its preset.
fn child_input(child: &Agent, parent: &Agent, hook: &Hook) -> Option<Value> {
    let preset =
        child.session().latest().map(|PresetSelected { preset }| preset).unwrap_or_default();
    let (own, parents) = (child.session().id(), parent.session().id());
    hook.matches(&preset)
        .then(|| json!({ "session_id": parents, "agent_id": own, "agent_type": preset }))
}
