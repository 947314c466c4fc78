//! A session in Harbor's Agent Trajectory Interchange Format. A step is a message, and a reply's
//! has the results of its calls.

use seam_llm::Spend;
use seam_session::{AssistantMessage, Message, Recording, Role, SurfaceOp};
use serde_json::{Value, json};

use crate::mask::Mask;

pub(crate) fn trajectory(log: &Recording, mask: &Mask) -> Value {
    let mut steps = Vec::<Value>::new();
    for entry in log.entries.iter().filter(|entry| entry.surface_op() == Some(SurfaceOp::Append)) {
        let Some(message) = entry.message() else { continue };
        let text = mask.apply(&message.text());
        if let Some(id) = &message.tool_call_id {
            let has_call = |step: &&mut Value| {
                step["tool_calls"]
                    .as_array()
                    .is_some_and(|all| all.iter().any(|it| it["tool_call_id"] == id.as_str()))
            };
            let results = steps
                .iter_mut()
                .rfind(has_call)
                .and_then(|step| step["observation"]["results"].as_array_mut());
            results
                .into_iter()
                .for_each(|all| all.push(json!({ "source_call_id": id, "content": text })));
            continue;
        }
        let source = match message.role {
            Role::Assistant => "agent",
            Role::User if message.source.kind == "user" => "user",
            _ => "system",
        };
        let time =
            jiff::Timestamp::from_millisecond(entry.time() as i64).ok().map(|it| it.to_string());
        let mut step = json!({ "step_id": steps.len() + 1, "timestamp": time, "source": source, "message": text });
        if let Some(AssistantMessage { usage, .. }) = entry.read() {
            add_reply(&mut step, &message, mask);
            step["metrics"] = json!(usage.map(|it| {
                json!({ "prompt_tokens": it.all_input(), "cached_tokens": it.cache_read_tokens, "completion_tokens": it.output_tokens })
            }));
        }
        steps.push(step);
    }
    let total = log.fold::<Spend>().session;
    json!({
        "schema_version": "ATIF-v1.6",
        "session_id": log.header.id,
        "agent": { "name": "dsh", "version": env!("CARGO_PKG_VERSION") },
        "final_metrics": {
            "total_prompt_tokens": total.input_tokens.saturating_add(total.cached_tokens),
            "total_cached_tokens": total.cached_tokens,
            "total_completion_tokens": total.output_tokens,
            "total_cost_usd": total.usd,
            "total_steps": steps.len(),
        },
        "steps": steps,
    })
}

fn add_reply(step: &mut Value, reply: &Message, mask: &Mask) {
    step["model_name"] = json!(reply.source.details.get("model"));
    step["reasoning_content"] =
        json!(Some(mask.apply(&reply.reasoning().collect::<String>())).filter(|it| !it.is_empty()));
    let calls = Vec::from_iter(reply.calls().map(|call| {
        let arguments = mask.apply(&call.arguments);
        let arguments = seam_llm::parse_arguments(&arguments)
            .map_or_else(|_| json!({ "text": arguments }), Value::Object);
        json!({ "tool_call_id": call.id, "function_name": call.name, "arguments": arguments })
    }));
    if !calls.is_empty() {
        (step["tool_calls"], step["observation"]) = (calls.into(), json!({ "results": [] }));
    }
}
