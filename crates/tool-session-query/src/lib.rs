//! `session_search` and `session_event_read`: the model's memory of earlier work in this folder.

mod invariant;

use kernel::{Ctx, Fault, Plugin, Use};
use schemars::JsonSchema;
use seam_history::{Hit, SessionSearch, transcript};
use seam_session::{Seq, Sessions};
use seam_tools::{Impact, Invocation, Output, Tool, ToolKind, Tools};
use serde::Deserialize;
use serde_json::json;

const MAX_HITS: u32 = 20;
const MAX_READ_BYTES: usize = 16 * 1024;

/// Registers the tools.
pub struct SessionTools;

impl Plugin for SessionTools {
    const NAME: &'static str = "tool-session-query";
    type Config = ();
    type Needs = (Use<Tools>, Use<dyn SessionSearch>, Use<dyn Sessions>);

    async fn start(ctx: Ctx, (tools, search, sessions): Self::Needs, (): ()) -> Result<(), Fault> {
        tools.register(&ctx, Search(search))?;
        tools.register(&ctx, Read(sessions))?;
        Ok(())
    }
}

struct Search(Use<dyn SessionSearch>);

#[derive(Deserialize, JsonSchema)]
struct SearchArgs {
    /// Words that must all occur.
    query: String,
}

impl Tool for Search {
    const NAME: &'static str = "session_search";
    const KIND: ToolKind = ToolKind::Search;
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = SearchArgs;

    fn description(&self) -> String {
        "Search what was said and done earlier in this workspace, in this session and others."
            .into()
    }

    async fn run(&self, args: SearchArgs, call: &Invocation) -> Result<Output, Fault> {
        let session = call.agent.session();
        let mut hits = self.0.search(&args.query, Some(&session.workspace()), MAX_HITS).await?;
        // This very call holds the words too.
        hits.retain(|hit| hit.id != *session.id() || hit.turn != session.step().turn);
        let line =
            |hit: &Hit| format!("{} seq {} ({}): {}\n", hit.id, hit.seq, hit.title, hit.snippet);
        let text = if hits.is_empty() {
            "No matches.".into()
        } else {
            hits.iter().map(line).collect::<String>()
        };
        Ok(Output::new(text, json!({ "hits": hits })))
    }
}

struct Read(Use<dyn Sessions>);

#[derive(Deserialize, JsonSchema)]
struct ReadArgs {
    /// By default, this session.
    session_id: Option<String>,
    /// The entry to start at.
    seq: Seq,
}

impl Tool for Read {
    const NAME: &'static str = "session_event_read";
    const IMPACT: Impact = Impact::ReadOnly;
    type Args = ReadArgs;

    fn description(&self) -> String {
        "Read a session of this workspace from one entry on, such as a match of session_search."
            .into()
    }

    async fn run(&self, args: ReadArgs, call: &Invocation) -> Result<Output, Fault> {
        let session = call.agent.session();
        let log = self
            .0
            .read(&args.session_id.as_deref().unwrap_or(session.id().as_str()).into())
            .await?;
        if log.workspace() != session.workspace() {
            return Err("that session belongs to another workspace".into());
        }
        let (mut text, mut next) = (String::new(), None);
        for passage in transcript(&log).into_iter().filter(|passage| passage.seq >= args.seq) {
            if passage.seq > args.seq && text.len() + passage.text.len() > MAX_READ_BYTES {
                text += &format!("[more from seq {}]", passage.seq);
                next = Some(passage.seq);
                break;
            }
            let shown = text::head(&passage.text, MAX_READ_BYTES);
            let mark = if shown.len() < passage.text.len() { "…" } else { "" };
            text += &format!("[{} {}]\n{shown}{mark}\n", passage.seq, passage.heading());
        }
        match text.is_empty() {
            true => Err(format!("nothing is said from entry {} on", args.seq).into()),
            false => Ok(Output::new(&text, json!({ "text": text, "next": next }))),
        }
    }
}
