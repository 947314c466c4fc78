//! A short conversation with a real model. It is not stored, and no tool runs in it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kernel::Ctx;
use seam_attachments::Attachments;
use seam_host::Finding;
use seam_llm::{CallConfig, Header, HeaderLogged, Llm, Reply, Request, Spend, ToolSpec, code};
use seam_session::{
    Block, CallResult, Failure, Message, Progress, Role, Session, Source, Step, StepEnd, StepStart,
    SystemMessage, ToolCall, TurnStart, Usage, UserMessage,
};
use serde_json::json;

const TOOL: &str = "get_stock";
const TASK: &str = "How many bolts are in stock? Use the get_stock tool with the item bolts.";
const STOCK: &str = "7319";
/// Above the shortest prefix that any provider caches.
const PADDING_TOKENS: u64 = 5000;
const MAX_OUTPUT_TOKENS: u64 = 4096;
const TIME_LIMIT: Duration = Duration::from_secs(600);
const ANOTHER: &str = "an agent needs that, so choose another model";

struct Talk<'a> {
    ctx: &'a Ctx,
    llm: &'a dyn Llm,
    config: CallConfig,
    session: Session,
    findings: Vec<Finding>,
    /// What is being checked.
    area: &'static str,
}

struct Answer {
    text: String,
    calls: Vec<ToolCall>,
    usage: Option<Usage>,
}

pub(super) async fn check(
    ctx: &Ctx,
    llm: &dyn Llm,
    attachments: Option<Arc<dyn Attachments>>,
    config: CallConfig,
) -> Vec<Finding> {
    let session = Session::in_memory::<Progress>();
    let mut talk = Talk { ctx, llm, config, session, findings: Vec::new(), area: "model" };
    if let Err(failure) = talk.hold(attachments).await {
        let fix = match &*failure.code {
            code::AUTH | code::MISSING_CREDENTIAL => {
                format!("store a valid key with `dsh auth set {}`", talk.config.provider)
            }
            _ if talk.area == "image" => {
                "give the model `input: [text]` in its provider's settings".into()
            }
            _ => "mend that, and run this check again".into(),
        };
        talk.findings.push(Finding::broken(talk.area, format!("{}: {failure}", failure.code), fix));
    }
    let spent = talk.session.read(|spend: &Spend| spend.session);
    talk.findings.extend(
        (spent.tokens() > 0).then(|| Finding::fine("cost", format!("this check took {spent}"))),
    );
    talk.findings
}

impl Talk<'_> {
    async fn hold(&mut self, attachments: Option<Arc<dyn Attachments>>) -> Result<(), Failure> {
        let info = self.llm.learnt_model(self.ctx, &self.config).await?;
        self.config.max_tokens = Some(info.max_tokens.unwrap_or(u64::MAX).min(MAX_OUTPUT_TOKENS));
        self.config.reasoning_effort =
            self.config.reasoning_effort.take().or(info.reasoning_effort);
        self.begin(PADDING_TOKENS.min(info.context_window / 8))?;
        let first = self.ask(Some(Message::user(TASK))).await?;
        self.note(
            true,
            format!(
                "{} answers, with a window of {} tokens",
                self.config.name(),
                info.context_window
            ),
            "",
            "",
        );

        self.area = "tools";
        let is_sound = |call: &ToolCall| {
            call.name == TOOL && seam_llm::parse_arguments(&call.arguments).is_ok()
        };
        if !first.calls.iter().any(is_sound) {
            let fix = "check that the server has tool calls turned on, or choose another model";
            self.findings.push(Finding::broken(
                self.area,
                "it has not called the tool that it was asked to",
                fix,
            ));
            return Ok(());
        }
        self.findings.push(Finding::fine(self.area, "it calls a tool"));

        self.area = "steps";
        let second = self.ask(None).await?;
        let has_read = second.text.replace(',', "").contains(STOCK);
        self.note(
            has_read,
            "it answers from the tool's result",
            "the result was accepted, but its answer does not use it",
            ANOTHER,
        );

        self.area = "cache";
        match second.usage.map(|usage| usage.cache_read_tokens) {
            None => self.note(false, "", "the server reports no usage", "budgets need that, so ask whoever runs it"),
            Some(read) => self.note(
                read > 0,
                format!("the second step read {read} tokens from the cache"),
                "the second step reports nothing read from a cache",
                "run this again, since a cache can take a moment to fill; not every server has or reports one",
            ),
        }

        self.area = "image";
        let Some(store) = attachments.filter(|_| info.takes_images) else {
            self.findings
                .push(Finding::fine(self.area, "not tried, since the model takes no images"));
            return Ok(());
        };
        let mut question = Message::user(
            "What colour is this image? Answer with one English word, and call no tool.",
        );
        question.content.push(Block::Image { attachment: store.store(red_square()?).await? });
        let sees = self.ask(Some(question)).await?.text.to_lowercase().contains("red");
        self.note(
            sees,
            "it sees an image",
            "an image was accepted, but not described",
            "give the model `input: [text]` in its provider's settings",
        );
        Ok(())
    }

    fn note(&mut self, holds: bool, fine: impl ToString, weak: &str, fix: &str) {
        self.findings.push(if holds {
            Finding::fine(self.area, fine)
        } else {
            Finding::weak(self.area, weak, fix)
        });
    }

    fn begin(&self, padding_tokens: u64) -> Result<(), Failure> {
        let parameters = json!({ "type": "object", "properties": { "item": { "type": "string" } }, "required": ["item"] });
        let tool = ToolSpec {
            name: TOOL.into(),
            description: "Count an item in the warehouse.".into(),
            parameters,
        };
        let header = Arc::new(Header { config: self.config.clone(), tools: vec![Arc::new(tool)] });
        let shelves =
            String::from_iter((0..padding_tokens / 7).map(|n| format!("Shelf {n} is in use.\n")));
        let prompt = format!(
            "You are the clerk of a warehouse.\n{shelves}Look up every count with your tool."
        );
        let message =
            Message::new(Role::System, Source::new("system-prompt"), vec![Block::text(prompt)]);
        self.session.append(&TurnStart { turn: 1 })?;
        self.session.append(&SystemMessage { at: self.session.step(), message })?;
        self.session.append(&HeaderLogged { header, reason: "initial".into() })?;
        Ok(())
    }

    /// One step, in which each call gets the same result.
    async fn ask(&self, input: Option<Message>) -> Result<Answer, Failure> {
        let (session, mut reply) = (&self.session, Reply::default());
        let at = Step { turn: 1, step: session.step().step + 1 };
        session.append(&StepStart(at))?;
        input.map(|message| session.append(&UserMessage(message))).transpose()?;
        let receive = async {
            let mut chunks = self.llm.stream(self.ctx, Request::from_log(session)?).await?;
            while let Some(chunk) = chunks.next().await {
                reply.push(chunk?)?;
            }
            reply.finish()
        };
        let late =
            |_| Failure::new(code::TIMEOUT, format!("the reply has not ended in {TIME_LIMIT:?}"));
        tokio::time::timeout(TIME_LIMIT, receive).await.map_err(late)??;
        let (event, calls) = reply.into_event(session, &self.config);
        session.append(&event)?;
        for call in &calls {
            let message = Message::tool_result(
                &call.id,
                vec![Block::text(format!("{STOCK} in stock"))],
                false,
            );
            session.append(&CallResult::plain(at, message))?;
        }
        session.append(&StepEnd(at))?;
        Ok(Answer { text: event.message.text(), calls, usage: event.usage })
    }
}

fn red_square() -> Result<Vec<u8>, Failure> {
    let (square, mut file) = (
        image::RgbImage::from_pixel(64, 64, image::Rgb([255, 0, 0])),
        std::io::Cursor::new(Vec::new()),
    );
    square
        .write_to(&mut file, image::ImageFormat::Png)
        .map_err(|error| Failure::new("DOCTOR", error))?;
    Ok(file.into_inner())
}
