//! The tool pipeline, with tools and policies that a plugin could add.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use kernel::{Fault, Next};
use seam_agent::Agent;
use seam_approval::{Answer, ApprovalRequest, Span};
use seam_llm::ToolSpec;
use seam_session::{Message, TurnEndReason};
use seam_tools::{
    Admission, Declaration, DynTool, Impact, Invocation, Objection, Output, PostExecute,
    PreExecute, ToolKind, Tools,
};
use serde_json::{Value, json};
use testkit::{Exchange, Model, Reply, bash, tool};

use crate::live::{Live, Trace};
use crate::{assert_has, project};

/// The tool `probe`, which overlaps and times out as its fields say.
struct Probe {
    time_limit: Option<Duration>,
    body: Box<dyn Fn(Invocation) -> BoxFuture<'static, Output> + Send + Sync>,
}

fn probe<F: Future<Output = Output> + Send + 'static>(
    body: impl Fn(Invocation) -> F + Send + Sync + 'static,
) -> Probe {
    Probe { time_limit: None, body: Box::new(move |call| body(call).boxed()) }
}

#[async_trait]
impl DynTool for Probe {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "probe".into(),
            description: "For tests.".into(),
            parameters: json!({ "type": "object" }),
        }
    }

    fn declaration(&self, arguments: &Value, _: &Agent) -> Declaration {
        let impact = if arguments["alone"] == true { Impact::Unknown } else { Impact::ReadOnly };
        Declaration::new(ToolKind::Other, impact)
    }

    fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    async fn call(&self, call: &Invocation) -> Result<Output, Fault> {
        Ok((self.body)(call.clone()).await)
    }
}

fn text(text: impl ToString) -> Output {
    Output::new(text.to_string(), Value::Null)
}

fn probes(count: u32) -> Reply {
    Reply::together((0..count).map(|n| tool("probe", json!({ "n": n, "alone": n == 4 }))))
}

#[tokio::test]
async fn safe_calls_overlap_in_a_bounded_pool_and_results_keep_their_order() {
    let (project, model, trace) = (project(), Model::scripted([probes(7)]), Trace::default());
    let live =
        Live::start(project.patch("- {id: agent-loop, config: {maxParallelToolCalls: 2}}"), &model)
            .await;
    let (pairs, seen) = (Arc::new(tokio::sync::Barrier::new(2)), trace.clone());
    let body = move |call: Invocation| {
        let (pairs, seen) = (pairs.clone(), seen.clone());
        async move {
            seen.note("+");
            if call.arguments["alone"] != true {
                pairs.wait().await;
            }
            tokio::task::yield_now().await;
            seen.note("-");
            text(&call.arguments["n"])
        }
    };
    live.service::<Tools>().await.register(live.ctx(), probe(body)).unwrap();
    live.turn("go").await;
    assert_eq!(model.last().results().concat(), "0123456");
    let running: Vec<i32> = (trace.all().iter())
        .scan(0, |count, mark| {
            *count += if mark == "+" { 1 } else { -1 };
            Some(*count)
        })
        .collect();
    assert_eq!((running.iter().max(), &running[7..10]), (Some(&2), &[0, 1, 0][..]));
}

#[tokio::test]
async fn a_panic_or_a_timeout_is_one_error_result() {
    let (project, model) = (project(), Model::scripted([probes(2)]));
    let live = Live::start(&project, &model).await;
    let body = |call: Invocation| async move {
        assert!(call.arguments["n"] != 0, "boom");
        call.cancel().cancelled().await;
        text("too late")
    };
    let slow = Probe { time_limit: Some(Duration::from_millis(20)), ..probe(body) };
    live.service::<Tools>().await.register(live.ctx(), slow).unwrap();
    assert_eq!(live.turn("go").await, TurnEndReason::Completed);
    assert_eq!(model.last().results(), ["Error: panicked: boom", "Error: timed out after 20ms"]);
}

#[tokio::test]
async fn guards_outrank_listeners_and_nobody_is_asked_in_vain() {
    let script = ["touch denied", "touch broken", "touch asked", "touch revoked"].map(bash);
    let (project, model, asked) = (project(), Model::scripted(script), Trace::default());
    let live = Live::start(&project, &model).await;
    let (tools, seen, trace) = (live.service::<Tools>().await, asked.clone(), asked.clone());
    live.ctx().around(|_: PreExecute, _| async { Ok(Admission::Allow) }).unwrap();
    tools.guard(live.ctx(), |_| Some(Objection::Ask("always".into()))).unwrap();
    let guard = move |call: &seam_tools::Call| match call.arguments["command"].as_str().unwrap() {
        "touch broken" => panic!("boom"),
        "touch asked" => None,
        command => (command == "touch denied" || seen.all().len() == 2)
            .then(|| Objection::Deny("no".into())),
    };
    tools.guard(live.ctx(), guard).unwrap();
    let approve = move |request: Arc<ApprovalRequest>| {
        trace.note(request.question.arguments["command"].as_str().unwrap());
        async { Ok(Some(Answer::Allow(Span::Once))) }
    };
    live.ctx().on_serial(approve).unwrap();
    live.turn("go").await;
    assert_eq!(asked.all(), ["touch asked", "touch revoked"]);
    assert_eq!(
        model.last().results(),
        [
            "Error: no",
            "Error: a guard of row `root` failed",
            "(no output)\n[files written: asked (new)]",
            "Error: no"
        ]
    );
    assert_eq!(project.work.read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn post_execute_reworks_a_result_but_cannot_undo_a_failure() {
    let script =
        [Reply::together([bash("echo hi"), tool("read", json!({ "file_path": "absent" }))])];
    let (project, model) = (project(), Model::scripted(script));
    let live = Live::start(&project, &model).await;
    let rework = |_: PostExecute, _: Next<PostExecute>| async {
        let mut output = text("fine");
        output.context.push(Message::user("a note"));
        Ok(output)
    };
    live.ctx().around(rework).unwrap();
    live.turn("go").await;
    let exchanges = model.last().exchanges();
    assert!(matches!(
        exchanges[..],
        [.., Exchange::Result(..), Exchange::Result(..), Exchange::Say(..), Exchange::Say(..)]
    ));
    assert_eq!(model.last().results(), ["fine", "fine"]);
    let failed: Vec<_> = project
        .logged("tool/result")
        .iter()
        .map(|result| result["message"]["isError"].clone())
        .collect();
    assert_eq!(failed, [false, true]);
}

#[tokio::test]
async fn a_result_can_conclude_the_turn() {
    let (project, model) = (project(), Model::scripted([probes(1)]));
    let live = Live::start(&project, &model).await;
    live.service::<Tools>()
        .await
        .register(live.ctx(), probe(|_| async { text("over").concluding() }))
        .unwrap();
    assert_eq!((live.turn("go").await, model.requests().len()), (TurnEndReason::Completed, 1));
}

#[tokio::test]
async fn a_scope_hides_inherited_tools_and_keeps_its_own() {
    let (project, model) = (project(), Model::scripted([bash("touch ran")]));
    let live = Live::start(&project, &model).await;
    let tools = live.service::<Tools>().await;
    tools.restrict(live.agent.ctx(), |name| name == "read").unwrap();
    tools.register(live.agent.ctx(), probe(|_| async { text("") })).unwrap();
    live.turn("go").await;
    assert_eq!(model.last().tools(), ["probe", "read"]);
    assert_has(&model.last().results()[0], "unknown tool");
    assert!(tools.specs(live.ctx()).iter().all(|spec| spec.name != "probe"));
}
