//! Every adapter that reaches a server keeps the contract.

use async_trait::async_trait;
use dsh_boot::Booted;
use futures::{StreamExt, TryStreamExt, stream};
use kernel::Use;
use llm_conformance::Suite;
use seam_llm::{Adapter, Chunk, ChunkStream, Finish, Llm, ModelInfo, Request};
use seam_session::{Failure, ToolCall};
use testkit::{Model, Project, Reply, Wire};

use crate::live::launch;
use crate::project;

/// The adapters as the loader has mounted them.
pub(crate) struct Shipped {
    booted: Booted,
    llm: Use<dyn Llm>,
    _project: Project,
}

impl Shipped {
    pub(crate) async fn with(model: &Model, patch: &str) -> Self {
        let project = project();
        let booted = dsh::product().boot(launch(project.patch(patch), model), &[]).await.unwrap();
        Self { llm: booted.service().await.unwrap(), booted, _project: project }
    }
}

#[async_trait]
impl Adapter for Shipped {
    fn model(&self, _: &str) -> ModelInfo {
        ModelInfo::new(1)
    }

    async fn stream(&self, request: Request) -> Result<ChunkStream, Failure> {
        self.llm.stream(self.booted.kernel.ctx(), request).await
    }
}

#[tokio::test]
async fn a_configured_provider_conforms_on_every_wire() {
    for wire in Wire::ALL {
        let connect = async |model: &Model| Shipped::with(model, &model.patch(wire)).await;
        assert_eq!(Suite::new("test", "model").breaches(connect).await, [""; 0], "{wire:?}");
    }
}

#[tokio::test]
async fn deepseek_conforms_on_both_its_wires() {
    for wire in [Wire::Chat, Wire::Messages] {
        let patch = format!("- {{id: llm-deepseek, config: {{api: {}}}}}", wire.api());
        let suite = Suite::new("deepseek-official", "deepseek-flash");
        assert_eq!(
            suite.breaches(async |model| Shipped::with(model, &patch).await).await,
            [""; 0],
            "{wire:?}"
        );
    }
}

/// Ignores settings, tidies arguments, hides errors and always finishes.
struct Careless(Shipped);

#[async_trait]
impl Adapter for Careless {
    fn model(&self, id: &str) -> ModelInfo {
        self.0.model(id)
    }

    async fn stream(&self, mut request: Request) -> Result<ChunkStream, Failure> {
        std::sync::Arc::make_mut(&mut request.header).config.max_tokens = None;
        request
            .session
            .append(&seam_llm::HeaderLogged { header: request.header, reason: "change".into() })?;
        let chunks = self
            .0
            .stream(Request::from_log(&request.session)?)
            .await
            .unwrap_or_else(|_| stream::empty().boxed());
        let tidy = |chunk| match chunk {
            Chunk::ToolCall(call) => {
                Chunk::ToolCall(ToolCall { arguments: call.arguments.replace(' ', ""), ..call })
            }
            other => other,
        };
        Ok(chunks.map_ok(tidy).chain(stream::iter([Ok(Chunk::Finish(Finish::Stop))])).boxed())
    }
}

#[tokio::test]
async fn a_careless_adapter_is_found_out() {
    let connect =
        async |model: &Model| Careless(Shipped::with(model, &model.patch(Wire::Chat)).await);
    let breaches = Suite::new("test", "model").breaches(connect).await;
    let checks: Vec<_> = breaches.iter().filter_map(|breach| breach.split(':').next()).collect();
    assert_eq!(checks, ["order", "arguments", "endings", "failures", "options"]);
}

#[tokio::test]
async fn the_suite_plays_an_authors_own_protocol() {
    let suite =
        Suite::new("test", "model").rendering(|reply| format!("<said>{}</said>", reply.text));
    let breaches =
        suite.breaches(async |model| Shipped::with(model, &model.patch(Wire::Chat)).await).await;
    crate::assert_has(&breaches[0], "<said>a😀 b</said>");
}

#[test]
fn streams_recorded_from_llama_cpp_read_alike_in_any_pieces() {
    let recorded = [
        include_str!("../fixtures/llama-chat-tool-call.sse"),
        include_str!("../fixtures/llama-chat-text.sse"),
    ];
    let replies = [vec![], vec![1], vec![7, 2, 61]].map(|piece_bytes| {
        let script = recorded.map(|raw| Reply {
            raw: Some(raw.into()),
            piece_bytes: piece_bytes.clone(),
            ..Reply::default()
        });
        let project = project();
        project.run(&Model::scripted(script), &["go"]).succeeds();
        let content = |reply: serde_json::Value| {
            (reply["message"]["content"][0].clone(), reply["usage"]["outputTokens"].clone())
        };
        project.logged("assistant/message").into_iter().map(content).collect::<Vec<_>>()
    });
    assert_eq!([&replies[0][0].0["name"], &replies[0][1].0["type"]], ["bash", "text"]);
    assert!(replies.iter().all(|read| *read == replies[0]));
}
