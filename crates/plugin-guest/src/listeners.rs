//! The events that a guest can listen for.

use std::sync::Arc;

use futures::FutureExt;
use kernel::{Effect, Fault};
use parking_lot::Mutex;
use seam_agent::{Agent, AgentStarted, PreStep, StepDecision, TurnEnding, TurnStopping};
use seam_session::{Block, Failure, Message, Source, TurnEndReason};
use seam_tools::{Admission, Call, Output, PostExecute, PreExecute, ResultReady, ToolKind};
use serde_json::{Value, json};

use crate::guest::Occasion;
use crate::registrations::{Handler, content_of};

const EVENTS: &str = "tools/pre-execute, tools/post-execute, tools/result, agent/started, \
                      prompt/assemble, agent/pre-step, agent/turn-stopping and agent/turn-ending";

pub(crate) fn describe(call: &Call) -> Value {
    json!({ "callId": call.id, "name": call.name, "arguments": call.arguments })
}

/// The call and its declaration. One that touches a single file has that as `file_path` among its
/// arguments, whatever its tool calls it, so that a guard for one file tool holds for all.
pub(crate) fn describe_to_policy(call: &Call) -> Value {
    let (mut described, declared) = (describe(call), &call.declared);
    let text = |paths: &[std::path::PathBuf]| {
        Vec::from_iter(paths.iter().map(|it| it.to_string_lossy().into_owned()))
    };
    let (reads, writes) = (text(&declared.reads), text(&declared.writes));
    if let ([path], ToolKind::Read | ToolKind::Edit, None) =
        (&[&reads[..], &writes].concat()[..], declared.kind, call.arguments.get("file_path"))
    {
        described["arguments"]["file_path"] = json!(path);
    }
    (described["kind"], described["readOnly"]) = (json!(declared.kind), json!(call.is_read_only()));
    (described["reads"], described["writes"]) = (json!(reads), json!(writes));
    described["command"] = json!(declared.command);
    described
}

fn describe_output(output: &Output) -> Value {
    json!({ "content": output.content, "value": output.value, "isError": output.failure.is_some(), "status": output.status() })
}

/// Anything that is not clearly an answer fails, and so denies.
pub(crate) fn admission(answer: &Value) -> Result<Admission, Fault> {
    let reason = answer["reason"].as_str().unwrap_or("a plugin objects").to_owned();
    Ok(match (answer, answer["kind"].as_str()) {
        (Value::Null, _) | (_, Some("allow")) => Admission::Allow,
        (Value::String(reason), _) => Admission::Deny(reason.clone()),
        (_, Some("deny")) => Admission::Deny(reason),
        (_, Some("ask")) => Admission::Ask(reason),
        _ => return Err("answer with nothing, or {kind: allow, ask or deny, reason}".into()),
    })
}

impl Handler {
    pub(crate) fn listen(self, event: &str) -> Result<Effect, Fault> {
        let ctx = self.ctx.clone();
        Ok(match event {
            "tools/pre-execute" => ctx.around(move |event, next| self.clone().pre_execute(event, next)),
            "tools/post-execute" => ctx.around(move |event, next| self.clone().post_execute(event, next)),
            "agent/pre-step" => ctx.around(move |event, next| self.clone().pre_step(event, next)),
            "prompt/assemble" => ctx.around(move |event, next| self.clone().assemble(event, next)),
            "agent/started" => ctx.on_serial(move |it: Arc<AgentStarted>| self.clone().tell(it.0.clone(), json!({})).map(|()| Ok(None))),
            "agent/turn-stopping" => ctx.on_serial(move |it: Arc<TurnStopping>| self.clone().tell(it.agent.clone(), json!({})).map(|()| Ok(None))),
            "agent/turn-ending" => ctx.on_parallel(move |it: Arc<TurnEnding>| self.clone().tell(it.0.clone(), json!({})).map(Ok)),
            "tools/result" => ctx.on(move |ResultReady { agent, call, output }: &ResultReady| {
                let mut input = json!({ "callId": call.id, "name": call.name, "result": describe_output(output) });
                input["arguments"] = seam_llm::parse_arguments(&call.arguments).unwrap_or_default().into();
                let told = self.clone().tell(agent.clone(), input);
                self.ctx.spawn("result", |unload| async move { unload.run_until_cancelled(told).await;
Ok(()) })?;
                Ok(())
            }),
            _ => return Err(format!("there is no event `{}`; there are {EVENTS}", text::excerpt(event, 80)).into()),
        }?)
    }

    fn source(&self) -> Source {
        Source::new("plugin").with("row", self.ctx.row())
    }

    /// The `contexts` of an answer.
    pub(crate) fn notices(&self, answer: &Value) -> Vec<Message> {
        let texts = answer["contexts"].as_array().into_iter().flatten().filter_map(Value::as_str);
        texts.map(|text| Message::notice(self.source(), text)).collect()
    }

    /// A message keeps its author only if it was in the `input`.
    fn revised(&self, input: &[Message], sent: &Value) -> Result<Vec<Message>, Fault> {
        let revise = |sent: &Value| {
            let known = input.iter().find(|it| sent["id"] == json!(it.id)).cloned();
            let mut message = known.unwrap_or_else(|| Message::notice(self.source(), ""));
            if sent["content"] != json!(message.content) {
                message.content = content_of(sent["content"].clone())?;
            }
            Ok(message)
        };
        sent.as_array().ok_or("`messages` must be a list")?.iter().map(revise).collect()
    }

    /// What changes goes into the history, where it does not spoil the provider's cache.
    fn tell_if_new(&self, session: &seam_session::Session, context: &str) -> Result<(), Fault> {
        let source = Source::new("plugin-context").with("row", self.ctx.row());
        let last = session.read(|now: &seam_session::Surface| {
            now.notices(&source.kind).iter().rfind(|it| it.source == source).cloned()
        });
        if last.is_none_or(|it| it.text() != context) {
            session.append(&seam_session::UserMessage(Message::notice(source, context)))?;
        }
        Ok(())
    }

    async fn assemble(
        self,
        mut assembly: seam_prompt::Assembly,
        next: kernel::Next<seam_prompt::Assembly>,
    ) -> Result<seam_prompt::Assembly, Fault> {
        match self.ask(json!({}), Occasion::of(&assembly.agent)).await {
            Ok(answer) => {
                let said = |key| answer[key].as_str().filter(|it| !it.is_empty());
                assembly.system.extend(said("text").map(|it| format!("\n\n{it}")));
                said("context")
                    .map(|it| self.tell_if_new(assembly.agent.session(), it))
                    .transpose()?;
            }
            Err(fault) => self.ctx.warn(fault),
        }
        next.run(assembly).await
    }

    async fn tell(self, agent: Agent, input: Value) {
        if let Err(fault) = self.ask(input, Occasion::of(&agent)).await {
            self.ctx.warn(fault);
        }
    }

    /// The guest's answer, and what came of `inner` if the guest has asked for that.
    async fn wrap<T: Send + 'static, F: Future<Output = Result<T, Fault>> + Send + 'static>(
        &self,
        agent: &Agent,
        input: Value,
        inner: impl Fn() -> F + Send + Sync + 'static,
        show: fn(&T) -> Value,
    ) -> (Result<Value, Fault>, Option<T>) {
        let kept = Arc::new(Mutex::new(None));
        let keep = kept.clone();
        let next = move || {
            let (outcome, keep) = (inner(), keep.clone());
            async move { outcome.await.map(|outcome| show(keep.lock().insert(outcome))) }.boxed()
        };
        let answer =
            self.ask(input, Occasion { next: Some(Arc::new(next)), ..Occasion::of(agent) }).await;
        (answer, kept.lock().take())
    }

    async fn pre_execute(
        self,
        PreExecute(call): PreExecute,
        next: kernel::Next<PreExecute>,
    ) -> Result<Admission, Fault> {
        let (agent, input) = (call.agent.clone(), describe_to_policy(&call));
        let inner = move || next.clone().run(PreExecute(call.clone()));
        let show = |admission: &Admission| match admission {
            Admission::Allow => json!({ "kind": "allow" }),
            Admission::Ask(reason) => json!({ "kind": "ask", "reason": reason }),
            Admission::Deny(reason) => json!({ "kind": "deny", "reason": reason }),
        };
        let (answer, rest) = self.wrap(&agent, input, inner.clone(), show).await;
        // A guest can tighten what other listeners say, and never skip or loosen it.
        match (admission(&answer?)?, rest) {
            (own @ Admission::Deny(_), _) => Ok(own),
            (own, Some(rest)) => Ok(own.max(rest)),
            (own, None) => Ok(own.max(inner().await?)),
        }
    }

    async fn post_execute(
        self,
        PostExecute { call, output }: PostExecute,
        next: kernel::Next<PostExecute>,
    ) -> Result<Output, Fault> {
        let (agent, mut input) = (call.agent.clone(), describe_to_policy(&call));
        input["result"] = describe_output(&output);
        let inner =
            move || next.clone().run(PostExecute { call: call.clone(), output: output.clone() });
        let (answer, rest) = self.wrap(&agent, input, inner.clone(), describe_output).await;
        let (answer, mut output) = (answer?, async_or(rest, inner).await?);
        if answer["kind"] == "block" {
            return Ok(Failure::new(
                "DENIED",
                answer["reason"].as_str().unwrap_or("a plugin has withheld the result"),
            )
            .into());
        }
        if let Some(content) =
            answer.get("content").filter(|content| **content != json!(output.content))
        {
            output.content = content_of(content.clone())?;
            output.value = answer
                .get("value")
                .filter(|value| **value != output.value)
                .cloned()
                .unwrap_or_else(|| Block::text_of(&output.content).into());
        }
        output.context.extend(self.notices(&answer));
        Ok(output)
    }

    async fn pre_step(
        self,
        PreStep { agent, input, cancel }: PreStep,
        next: kernel::Next<PreStep>,
    ) -> Result<StepDecision, Fault> {
        let (asked, own, given) = (json!({ "input": input }), agent.clone(), input.clone());
        let with = move |input| {
            next.clone().run(PreStep { agent: own.clone(), input, cancel: cancel.clone() })
        };
        let inner = {
            let with = with.clone();
            move || with(input.clone())
        };
        let (answer, rest) = self.wrap(&agent, asked, inner.clone(), |_| json!({})).await;
        let answer = answer.unwrap_or_else(|fault| {
            self.ctx.warn(fault);
            Value::Null
        });
        if answer["kind"] == "reject" {
            let message =
                answer["reason"].as_str().unwrap_or("a plugin has stopped the turn").into();
            return Ok(StepDecision::Reject(TurnEndReason::Blocked { message }));
        }
        let revised = answer.get("messages").map(|sent| self.revised(&given, sent));
        let mut decision =
            match revised.and_then(|it| it.map_err(|fault| self.ctx.warn(fault)).ok()) {
                Some(input) if rest.is_none() => with(input).await?,
                _ => async_or(rest, inner).await?,
            };
        if let (StepDecision::Proceed(input), Some(context)) =
            (&mut decision, answer["context"].as_str())
        {
            input.push(Message::notice(self.source(), context));
        }
        Ok(decision)
    }
}

async fn async_or<T, F: Future<Output = Result<T, Fault>>>(
    known: Option<T>,
    find: impl FnOnce() -> F,
) -> Result<T, Fault> {
    match known {
        Some(known) => Ok(known),
        None => find().await,
    }
}
