//! The provider `demo`: a fixed script, not a model. All that it calls is real.

mod invariant;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use kernel::{Ctx, Fault, Plugin, Use};
use seam_llm::{Adapter, Chunk, ChunkStream, Finish, Llm, ModelInfo, Request};
use seam_session::{Failure, Role, ToolCall};
use serde_json::{Value, json};

/// The project that the script fixes, as file names and contents.
pub const PROJECT: [(&str, &str); 2] = [
    ("calendar.sh", include_str!("../project/calendar.sh")),
    ("test.sh", include_str!("../project/test.sh")),
];

/// The task that the script carries out.
pub const TASK: &str = "The tests fail. Find out why, and fix it.";

/// Registers the scripted model.
pub struct Scripted;

impl Plugin for Scripted {
    const NAME: &'static str = "llm-demo";
    type Config = ();
    type Needs = Use<dyn Llm>;

    async fn start(ctx: Ctx, llm: Self::Needs, (): ()) -> Result<(), Fault> {
        llm.register(&ctx, "demo", Self)?;
        Ok(())
    }
}

fn script() -> [(&'static str, Value); 5] {
    let run_tests = json!({ "description": "Run the tests", "command": "bash test.sh" });
    let fix = json!({
        "file_path": "calendar.sh",
        "old_string": "year % 100 != 0",
        "new_string": "(year % 100 != 0 || year % 400 == 0)",
    });
    [
        ("bash", run_tests.clone()),
        ("grep", json!({ "pattern": r"is_leap_year\(\)" })),
        ("read", json!({ "file_path": "calendar.sh" })),
        ("edit", fix),
        ("bash", run_tests),
    ]
}

#[async_trait]
impl Adapter for Scripted {
    fn model(&self, _: &str) -> ModelInfo {
        ModelInfo::new(1_000_000)
    }

    async fn stream(&self, request: Request) -> Result<ChunkStream, Failure> {
        let results: Vec<_> =
            request.history.newest_first().filter(|message| message.role == Role::Tool).collect();
        let last = results.first().map(|result| result.text()).unwrap_or_default();
        let chunk = match script().into_iter().nth(results.len()) {
            Some((name, arguments)) => Chunk::ToolCall(ToolCall {
                id: "".into(),
                name: name.into(),
                arguments: arguments.to_string(),
            }),
            None if last.ends_with(" 0 failed\n") => Chunk::Text(
                "[scripted model] is_leap_year missed that every 400th year is a leap year. \
                 I added that rule to calendar.sh, and the tests pass."
                    .into(),
            ),
            None => {
                return Err(Failure::new("DEMO_FAILED", format!("the tests do not pass: {last}")));
            }
        };
        Ok(stream::iter([Ok(chunk), Ok(Chunk::Finish(Finish::Stop))]).boxed())
    }
}
