//! The many ways in which servers are told how hard to think.

use seam_session::Failure;
use seam_wire::{Quirks, ThinkingFormat, unsupported};
use serde_json::{Value, json};

pub(super) fn set(fields: &mut Value, effort: &str, quirks: &Quirks) -> Result<(), Failure> {
    let thinks = effort != "off";
    let level = if thinks { effort } else { "none" };
    let switch = if thinks { "enabled" } else { "disabled" };
    match quirks.thinking {
        ThinkingFormat::Standard => fields["reasoning_effort"] = level.into(),
        ThinkingFormat::Openrouter => fields["reasoning"] = json!({ "effort": level }),
        ThinkingFormat::StringThinking => fields["thinking"] = level.into(),
        ThinkingFormat::ChatTemplate => {
            let arguments = quirks.template_arguments.iter().filter_map(|(name, value)| {
                let value = match value["$var"].as_str() {
                    Some(_) if !thinks && value["omitWhenOff"] == true => return None,
                    Some("thinking.enabled") => thinks.into(),
                    Some(_) => level.into(),
                    None => value.clone(),
                };
                Some((name.clone(), value))
            });
            fields["chat_template_kwargs"] = arguments.collect();
        }
        ThinkingFormat::Deepseek => fields["thinking"] = json!({ "type": switch }),
        ThinkingFormat::Together => fields["reasoning"] = json!({ "enabled": thinks }),
        ThinkingFormat::Zai | ThinkingFormat::Qwen | ThinkingFormat::QwenChatTemplate
            if thinks && effort != "high" =>
        {
            return Err(unsupported(format!(
                "this server has no effort `{effort}`; use off or high"
            )));
        }
        ThinkingFormat::Zai => {
            fields["thinking"] = json!({ "type": switch, "clear_thinking": false })
        }
        ThinkingFormat::Qwen => fields["enable_thinking"] = thinks.into(),
        ThinkingFormat::QwenChatTemplate => {
            fields["chat_template_kwargs"] = json!({ "enable_thinking": thinks })
        }
        _ => return Err(unsupported("chat completions have no such `thinkingFormat`")),
    }
    if thinks
        && !quirks.lacks_effort_levels
        && matches!(quirks.thinking, ThinkingFormat::Deepseek | ThinkingFormat::Together)
    {
        fields["reasoning_effort"] = level.into();
    }
    Ok(())
}
