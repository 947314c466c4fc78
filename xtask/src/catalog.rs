//! `cargo xtask catalog`: writes the catalog of models from two public data sets.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

const PACKAGES: [&str; 2] = ["litellm==1.115.1", "genai-prices==0.4.2"];
const TARGET: &str = "crates/llm-providers/models.tsv";
const OPENROUTER: &str = include_str!("catalog/openrouter.py");
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// Each provider as LiteLLM names it, and as dsh does.
const PROVIDERS: &str = "anthropic openai azure gemini:google vertex_ai:google-vertex \
    vertex_ai-language-models:google-vertex vertex_ai-anthropic_models:google-vertex bedrock_mantle:amazon-bedrock \
    mistral groq xai together_ai:together fireworks_ai:fireworks moonshot:moonshotai openrouter cerebras deepinfra \
    deepseek zai minimax nvidia_nim:nvidia baseten nebius novita sambanova dashscope meta xiaomi_mimo:xiaomi \
    vercel_ai_gateway:vercel-ai-gateway cloudflare:cloudflare-workers-ai";
/// Parts of the names of models that no coding agent can use.
const UNFIT: [&str; 9] =
    ["ft:", "audio", "realtime", "-tts", "search-", "computer-use", "robotics", "-image", ":batch"];
/// The families that OpenAI has trained on `apply_patch`.
const PATCHING: [&str; 5] = ["gpt-4.1", "gpt-5", "gpt-6", "gpt-oss", "codex"];

pub(crate) fn write(root: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (package, flags) in PACKAGES.iter().zip([&["--no-deps"][..], &[]]) {
        run(Command::new("python3")
            .args(["-m", "pip", "install", package, "--target"])
            .arg(folder.path())
            .args(flags))?;
    }
    let routed =
        run(Command::new("python3").args(["-c", OPENROUTER]).env("PYTHONPATH", folder.path()))?;
    let table =
        std::fs::read(folder.path().join("litellm/model_prices_and_context_window_backup.json"))?;
    let mut models: BTreeMap<String, Value> = serde_json::from_slice(&routed)?;
    models.extend(serde_json::from_slice::<BTreeMap<String, Value>>(&table)?);
    let rows = BTreeMap::from_iter(
        models.iter().filter_map(|(key, model)| Some((name(key, model)?, row(key, model)?))),
    );
    let credit = format!(
        "# Written by `cargo xtask catalog` from {} (MIT, © Berri AI) and {} (MIT, © Pydantic Services Inc.).\n",
        PACKAGES[0], PACKAGES[1]
    );
    let lines = rows.iter().map(|(name, row)| format!("{name}\t{row}\n"));
    Ok(std::fs::write(root.join(TARGET), credit + &String::from_iter(lines))?)
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

fn name(key: &str, model: &Value) -> Option<String> {
    let mut known = PROVIDERS.split(' ').map(|pair| pair.split_once(':').unwrap_or((pair, pair)));
    let (theirs, ours) = known.find(|(theirs, _)| model["litellm_provider"] == *theirs)?;
    let id = key.strip_prefix(&format!("{}/", theirs.split('-').next()?)).unwrap_or(key);
    // With these providers, a slash marks the price of one region or another publisher's protocol.
    let is_variant =
        id.contains('/') && ["azure", "amazon-bedrock", "google-vertex"].contains(&ours);
    let is_fit = (model["mode"] == "chat" || model["mode"] == "responses")
        && model["supports_function_calling"] == true;
    (is_fit && !is_variant && !UNFIT.iter().any(|part| id.contains(part)))
        .then(|| format!("{ours}/{id}"))
}

/// The window, the output cap, traits, efforts, and the rates of each tier.
fn row(key: &str, model: &Value) -> Option<String> {
    let window = model["max_input_tokens"].as_f64().filter(|it| *it >= 8000.0)?;
    let cap = model["max_output_tokens"].as_f64().map(|it| it.to_string()).unwrap_or_default();
    let thinks_by_budget = (key.contains("claude") && model["supports_adaptive_thinking"] != true)
        || key.contains("gemini-2");
    let traits = [
        ("image", model["supports_vision"] == true),
        ("text", model["supports_vision"] == false),
        ("patch", PATCHING.iter().any(|family| key.contains(family))),
        ("budget", thinks_by_budget),
        ("responses", model["use_openai_responses_path"] == true),
    ];
    let traits =
        Vec::from_iter(traits.iter().filter(|(_, has)| *has).map(|(name, _)| *name)).join(",");
    Some(format!(
        "{window}\t{cap}\t{traits}\t{}\t{}",
        efforts(model).join(",").replace("none", "off"),
        rates(model).join(";")
    ))
}

/// Empty where the data rules none out.
fn efforts(model: &Value) -> Vec<&str> {
    let is_complete =
        ["openai", "azure", "anthropic"].iter().any(|it| model["litellm_provider"] == *it);
    let lacks = |effort: &str| {
        model[format!("supports_{effort}_reasoning_effort")] == false
            || (effort == "max"
                && is_complete
                && model["supports_max_reasoning_effort"] != true
                && model["supports_xhigh_reasoning_effort"] == false)
            || (effort == "none" && model["thinking_always_on"] == true)
    };
    match model["reasoning_effort_levels"].as_array() {
        Some(levels) => levels.iter().filter_map(Value::as_str).collect(),
        None if is_complete && model["supports_reasoning"] != true => vec!["none"],
        None if EFFORTS.iter().any(|it| lacks(it)) => {
            EFFORTS.into_iter().filter(|it| !lacks(it)).collect()
        }
        None => Vec::new(),
    }
}

/// Each is the input above which it applies, and then dollars per million tokens of input, output,
/// cache reads, cache writes, and cache writes for an hour.
fn rates(model: &Value) -> Vec<String> {
    let keys = model.as_object().into_iter().flatten().map(|(key, _)| key);
    let mut tiers = Vec::from_iter(keys.filter_map(|key| {
        key.strip_prefix("input_cost_per_token_above_")?
            .strip_suffix("k_tokens")?
            .parse::<u64>()
            .ok()
    }));
    tiers.push(0);
    tiers.sort_unstable();
    let tier = |thousands: u64| {
        let ending =
            if thousands == 0 { String::new() } else { format!("_above_{thousands}k_tokens") };
        let rate = |name: &str| {
            model[format!("{name}{ending}")]
                .as_f64()
                .or(model[name].as_f64())
                .map(|it| (it * 1e12).round() / 1e6)
        };
        let (input, output) = (rate("input_cost_per_token")?, rate("output_cost_per_token")?);
        // A provider with no rate for its cache bills those tokens as input.
        let read = rate("cache_read_input_token_cost").unwrap_or(input);
        let write = rate("cache_creation_input_token_cost").filter(|it| *it > 0.0).unwrap_or(input);
        let long = rate("cache_creation_input_token_cost_above_1hr").unwrap_or(write);
        // The data has zeros both for what is free and for what it does not know.
        (input + output > 0.0)
            .then(|| format!("{},{input},{output},{read},{write},{long}", thousands * 1000))
    };
    tiers.into_iter().map_while(tier).collect()
}
