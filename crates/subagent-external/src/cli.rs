//! Command lines that read a prompt and print one JSON event to a line. Their own sandbox and
//! questions are turned off: ours is around them, and the two do not nest.

use futures::StreamExt;
use kernel::Fault;
use seam_process::Stdio;
use seam_subagent::Activation;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::{MAX_LINE_BYTES, log};

pub(crate) struct Dialect {
    pub(crate) program: &'static str,
    pub(crate) args: &'static [&'static str],
    pub(crate) home_variable: &'static str,
    /// Where its models are.
    pub(crate) hosts: &'static [&'static str],
    read: fn(&Value) -> Vec<Said>,
}

enum Said {
    Message(String),
    Did(String, String),
    Ended(Result<(), String>),
}

pub(crate) const CLAUDE_CODE: Dialect = Dialect {
    program: "claude",
    args: &[
        "--print",
        "--output-format",
        "stream-json",
        "--verbose",
        "--dangerously-skip-permissions",
    ],
    home_variable: "CLAUDE_CONFIG_DIR",
    hosts: &["api.anthropic.com"],
    read: |event| match event["type"].as_str() {
        Some("assistant") => {
            let blocks = event["message"]["content"].as_array().into_iter().flatten();
            let said = |block: &Value| match block["type"].as_str()? {
                "text" => Some(Said::Message(string(&block["text"]))),
                "tool_use" => Some(Said::Did(string(&block["name"]), block["input"].to_string())),
                _ => None,
            };
            blocks.filter_map(said).collect()
        }
        Some("result") if event["is_error"] == true || event["subtype"] != "success" => {
            vec![Said::Ended(Err(format!(
                "{} {}",
                string(&event["subtype"]),
                string(&event["result"])
            )))]
        }
        Some("result") => vec![Said::Ended(Ok(()))],
        _ => Vec::new(),
    },
};

pub(crate) const CODEX: Dialect = Dialect {
    program: "codex",
    args: &[
        "exec",
        "--json",
        "--skip-git-repo-check",
        "--dangerously-bypass-approvals-and-sandbox",
    ],
    home_variable: "CODEX_HOME",
    hosts: &["api.openai.com"],
    read: |event| {
        let item = &event["item"];
        Vec::from_iter(match event["type"].as_str() {
            Some("item.completed") if item["type"] == "agent_message" => {
                Some(Said::Message(string(&item["text"])))
            }
            Some("item.completed") => Some(Said::Did(string(&item["type"]), item.to_string())),
            Some("turn.completed") => Some(Said::Ended(Ok(()))),
            Some("turn.failed") => Some(Said::Ended(Err(string(&event["error"]["message"])))),
            _ => None,
        })
    },
};

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Dialect {
    pub(crate) async fn converse(&self, child: &Activation, stdio: Stdio) -> Result<String, Fault> {
        let Stdio { reader, mut writer, epitaph, .. } = stdio;
        // If it has died already, its last words say more than a broken pipe.
        let _ = writer.write_all(child.prompt.as_bytes()).await;
        drop(writer);
        let (mut lines, mut last) = (
            FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES)),
            String::new(),
        );
        while let Some(line) = lines.next().await.transpose()? {
            for said in (self.read)(&serde_json::from_str(&line).unwrap_or_default()) {
                match said {
                    Said::Did(kind, text) => log(child, &kind, &text)?,
                    Said::Message(text) => {
                        log(child, "message", &text)?;
                        last = text;
                    }
                    Said::Ended(outcome) => return Ok(outcome.map(|()| last)?),
                }
            }
        }
        Err(format!("it ended without an answer ({epitaph})").into())
    }
}
