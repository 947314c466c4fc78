//! What a server returns, as blocks for the model.

use base64::prelude::{BASE64_STANDARD, Engine};
use seam_session::{Block, Failure};
use seam_tools::Output;
use serde_json::Value;

use crate::{Means, failure};

const MAX_IMAGES: usize = 20;

/// `result`, whose parts are under `key`.
pub(crate) async fn output(means: &Means, result: &Value, key: &str) -> Output {
    let (mut blocks, mut images) = (Vec::new(), 0);
    for part in result[key].as_array().into_iter().flatten() {
        let part = part.get("resource").unwrap_or(part);
        let kind = part["mimeType"].as_str().unwrap_or("binary data");
        blocks.push(
            match (part["text"].as_str(), part["data"].as_str().or(part["blob"].as_str())) {
                (Some(text), _) => Block::text(text),
                (None, Some(data)) if kind.starts_with("image/") && images < MAX_IMAGES => {
                    images += 1;
                    let refused = |cause| Block::text(format!("[{kind}, left out: {cause}]"));
                    image(means, data).await.unwrap_or_else(refused)
                }
                (None, Some(data)) => {
                    Block::text(format!("[{kind}, about {} bytes, left out]", data.len() / 4 * 3))
                }
                (None, None) => Block::text(part.to_string()),
            },
        );
    }
    let value = result.get("structuredContent");
    let spell = |data: &Value| data.as_str().map_or_else(|| data.to_string(), Into::into);
    let fallback = value.map_or("(no output)".into(), spell);
    let mut output = Output::new(fallback, value.unwrap_or(result).clone());
    if !blocks.is_empty() {
        let is_told = |data: &&Value| {
            blocks.iter().any(|block| matches!(block, Block::Text { text } if spells(text, data)))
        };
        let untold = value.filter(|data| !is_told(data)).map(spell);
        // Providers join texts with nothing between them.
        let last = blocks.len() - 1;
        for block in &mut blocks[..last] {
            if let Block::Text { text } = block
                && !text.ends_with('\n')
            {
                text.push('\n');
            }
        }
        output.content = blocks;
        untold.iter().for_each(|data| output.note(data));
    }
    output
}

/// Servers repeat their data as text, and wrap a plain value in an object of one member.
fn spells(text: &str, data: &Value) -> bool {
    let only = data.as_object().filter(|it| it.len() == 1).and_then(|it| it.values().next());
    // Large data has stayed text, and the server's own copy of it differs at most in its spaces.
    if let Some(json) = data.as_str() {
        return json
            .split_whitespace()
            .flat_map(str::chars)
            .eq(text.split_whitespace().flat_map(str::chars));
    }
    let parsed = serde_json::from_str::<Value>(text).ok();
    [data].into_iter().chain(only).any(|it| it == text || parsed.as_ref() == Some(it))
}

async fn image(means: &Means, base64: &str) -> Result<Block, Failure> {
    let store = means.attachments.get().ok_or_else(|| failure("no row stores images"))?;
    let file = BASE64_STANDARD.decode(base64).map_err(failure)?;
    Ok(Block::Image { attachment: store.store(file).await? })
}
