//! What a plugin sends. `docs/plugin-protocol.md` describes it.

use std::path::PathBuf;

use seam_llm::ToolSpec;
use serde::Deserialize;
use serde_json::Value;

pub(crate) const VERSION: u32 = 1;
pub(crate) const MAX_LINE_BYTES: usize = 32 * 1024 * 1024;

/// Names one invocation while it runs. A request that carries it acts in that session.
pub(crate) type Token = u64;

#[derive(Deserialize)]
pub(crate) struct Register {
    pub(crate) id: String,
    /// The row that it is for, if the guest serves several.
    pub(crate) row: Option<String>,
    /// The one session that it is for.
    pub(crate) session: Option<String>,
    #[serde(flatten)]
    pub(crate) what: Registration,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(crate) enum Registration {
    Tool {
        #[serde(flatten)]
        spec: ToolSpec,
        #[serde(default)]
        read_only: bool,
        #[serde(default)]
        touches: Touches,
        timeout_ms: Option<u64>,
    },
    Guard,
    Listener {
        event: String,
    },
    Command {
        name: String,
        #[serde(default)]
        hint: String,
        #[serde(default)]
        description: String,
    },
    Section {
        name: String,
        text: String,
    },
    Ui {
        place: seam_ui::Place,
        name: String,
        title: Option<String>,
    },
    Card {
        tool: String,
    },
    Adapter {
        provider: String,
        context_window: Option<u64>,
        #[serde(default)]
        describes: bool,
    },
    Sessions,
    Skills,
    Checkup,
    Searcher {
        provider: String,
    },
    Fetcher {
        provider: String,
    },
    Route {
        path: String,
        #[serde(default)]
        is_prefix: bool,
    },
}

#[derive(Deserialize)]
pub(crate) struct FileAccess {
    pub(crate) token: Option<Token>,
    pub(crate) path: PathBuf,
    pub(crate) text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Run {
    pub(crate) token: Option<Token>,
    pub(crate) command: Vec<String>,
    pub(crate) cwd: Option<PathBuf>,
    #[serde(default)]
    pub(crate) input: String,
    pub(crate) timeout_ms: Option<u64>,
}

#[derive(Deserialize)]
pub(crate) struct Stored {
    pub(crate) key: String,
    #[serde(default)]
    pub(crate) value: Value,
}

#[derive(Deserialize)]
pub(crate) struct CallTool {
    pub(crate) token: Token,
    pub(crate) name: String,
    pub(crate) arguments: Value,
}

#[derive(Deserialize)]
pub(crate) struct Say {
    pub(crate) token: Option<Token>,
    pub(crate) session: Option<String>,
    pub(crate) text: String,
    pub(crate) when: When,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum When {
    Inject,
    Steer,
    Followup,
}

#[derive(Deserialize)]
pub(crate) struct Emit {
    pub(crate) token: Token,
    #[serde(default)]
    pub(crate) chunk: Value,
}

/// The arguments of a guest's tool that name what a call touches.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Touches {
    pub(crate) reads: Vec<String>,
    pub(crate) writes: Vec<String>,
    pub(crate) command: Option<String>,
}

impl Touches {
    /// A miswritten name would let every call pass the rules and guards unseen.
    pub(crate) fn check(&self, spec: &seam_llm::ToolSpec) -> Result<(), String> {
        let known = spec.parameters["properties"].as_object().into_iter().flatten();
        let known = Vec::from_iter(known.map(|(name, _)| name.as_str()));
        let mut named = self.reads.iter().chain(&self.writes).chain(&self.command);
        named.find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
            let hint = text::did_you_mean(name, known.iter().copied());
            Err(format!(
                "`touches` of `{}` names `{name}`, which is not one of its parameters{hint}",
                spec.name
            ))
        })
    }
}
