//! The providers that need no config.

use launch::Launch;
use seam_wire::{CacheRetention, Quirks, ThinkingFormat};

use crate::catalog::{Entry, Trait};
use crate::local::Server;

pub(crate) const CHAT: &str = "openai-completions";
pub(crate) const MESSAGES: &str = "anthropic-messages";
const RESPONSES: &str = "openai-responses";
const GEMINI: &str = "google-generative-ai";

/// How a provider departs from its wire.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Habit {
    Plain,
    OpenAi,
    OpenRouter,
    Mistral,
    Moonshot,
    Vertex,
    Bedrock,
    Thinks(ThinkingFormat),
    Local(Server),
}

pub(crate) struct Known {
    pub(crate) id: &'static str,
    /// The provider in the catalog whose models it has.
    pub(crate) catalog: &'static str,
    pub(crate) api: &'static str,
    /// With `{VARIABLE}` or `{VARIABLE=default}` in it. It is empty if the user has to give it.
    url: &'static str,
    pub(crate) key: &'static str,
    pub(crate) habit: Habit,
}

const fn known(id: &'static str, api: &'static str, key: &'static str, url: &'static str) -> Known {
    Known { id, catalog: id, api, url, key, habit: Habit::Plain }
}

const DEEPSEEK: Habit = Habit::Thinks(ThinkingFormat::Deepseek);
const QWEN: Habit = Habit::Thinks(ThinkingFormat::Qwen);
const ZAI: Habit = Habit::Thinks(ThinkingFormat::Zai);
const AZURE_URL: &str = "https://{AZURE_OPENAI_RESOURCE_NAME}.openai.azure.com/openai/v1";
const VERTEX_URL: &str = "https://{GOOGLE_CLOUD_LOCATION=global}-aiplatform.googleapis.com/v1/projects/{GOOGLE_CLOUD_PROJECT}/locations/{GOOGLE_CLOUD_LOCATION=global}";
const QWEN_URL: &str = "https://token-plan.maas.qwencloudapi.com/compatible-mode/v1";
const QWEN_CN_URL: &str = "https://token-plan.maas.qianwenaiapi.com/compatible-mode/v1";

#[rustfmt::skip]
pub(crate) const PROVIDERS: &[Known] = &[
    known("amazon-bedrock", CHAT, "AWS_BEARER_TOKEN_BEDROCK", "https://bedrock-mantle.{AWS_REGION=us-east-1}.api.aws").with(Habit::Bedrock),
    known("ant-ling", CHAT, "ANT_LING_API_KEY", "https://api.ant-ling.com/v1").with(DEEPSEEK),
    known("anthropic", MESSAGES, "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
    known("azure", RESPONSES, "AZURE_OPENAI_API_KEY", AZURE_URL).with(Habit::OpenAi),
    known("azure-openai-responses", RESPONSES, "AZURE_OPENAI_API_KEY", AZURE_URL).with(Habit::OpenAi).like("azure"),
    known("baseten", CHAT, "BASETEN_API_KEY", "https://inference.baseten.co/v1"),
    known("cerebras", CHAT, "CEREBRAS_API_KEY", "https://api.cerebras.ai/v1"),
    known("cloudflare-ai-gateway", CHAT, "CLOUDFLARE_API_KEY", "https://gateway.ai.cloudflare.com/v1/{CLOUDFLARE_ACCOUNT_ID}/{CLOUDFLARE_GATEWAY_ID}/compat"),
    known("cloudflare-workers-ai", CHAT, "CLOUDFLARE_API_KEY", "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}/ai/v1"),
    known("dashscope", CHAT, "DASHSCOPE_API_KEY", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1").with(QWEN),
    known("deepinfra", CHAT, "DEEPINFRA_API_KEY", "https://api.deepinfra.com/v1/openai"),
    known("deepseek", CHAT, "DEEPSEEK_API_KEY", "https://api.deepseek.com").with(DEEPSEEK),
    known("fireworks", CHAT, "FIREWORKS_API_KEY", "https://api.fireworks.ai/inference/v1"),
    known("github-copilot", CHAT, "COPILOT_GITHUB_TOKEN", ""),
    known("google", GEMINI, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta"),
    known("google-vertex", GEMINI, "GOOGLE_CLOUD_ACCESS_TOKEN", VERTEX_URL).with(Habit::Vertex),
    known("groq", CHAT, "GROQ_API_KEY", "https://api.groq.com/openai/v1"),
    known("huggingface", CHAT, "HF_TOKEN", "https://router.huggingface.co/v1"),
    known("kimi-coding", CHAT, "KIMI_API_KEY", "https://api.kimi.com/coding/v1").with(Habit::Moonshot),
    known("meta", RESPONSES, "META_API_KEY", "https://api.meta.ai/v1"),
    known("minimax", MESSAGES, "MINIMAX_API_KEY", "https://api.minimax.io/anthropic"),
    known("minimax-cn", MESSAGES, "MINIMAX_CN_API_KEY", "https://api.minimaxi.com/anthropic").like("minimax"),
    known("mistral", CHAT, "MISTRAL_API_KEY", "https://api.mistral.ai/v1").with(Habit::Mistral),
    known("moonshotai", CHAT, "MOONSHOT_API_KEY", "https://api.moonshot.ai/v1").with(Habit::Moonshot),
    known("moonshotai-cn", CHAT, "MOONSHOT_API_KEY", "https://api.moonshot.cn/v1").with(Habit::Moonshot).like("moonshotai"),
    known("nebius", CHAT, "NEBIUS_API_KEY", "https://api.tokenfactory.nebius.com/v1"),
    known("novita", CHAT, "NOVITA_API_KEY", "https://api.novita.ai/openai/v1"),
    known("nvidia", CHAT, "NVIDIA_API_KEY", "https://integrate.api.nvidia.com/v1"),
    known("openai", RESPONSES, "OPENAI_API_KEY", "https://api.openai.com/v1").with(Habit::OpenAi),
    known("openai-codex", RESPONSES, "OPENAI_CODEX_API_KEY", "").with(Habit::OpenAi).like("openai"),
    known("opencode", CHAT, "OPENCODE_API_KEY", "https://opencode.ai/inference/openai/v1"),
    known("opencode-go", CHAT, "OPENCODE_API_KEY", "https://opencode.ai/inference/go/openai/v1"),
    known("openrouter", CHAT, "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1").with(Habit::OpenRouter),
    known("qwen-token-plan", CHAT, "QWEN_TOKEN_PLAN_API_KEY", QWEN_URL).with(QWEN),
    known("qwen-token-plan-cn", CHAT, "QWEN_TOKEN_PLAN_CN_API_KEY", QWEN_CN_URL).with(QWEN),
    known("qwen-token-plan-individual", CHAT, "QWEN_TOKEN_PLAN_API_KEY", QWEN_URL).with(QWEN),
    known("qwen-token-plan-individual-cn", CHAT, "QWEN_TOKEN_PLAN_CN_API_KEY", QWEN_CN_URL).with(QWEN),
    known("sambanova", CHAT, "SAMBANOVA_API_KEY", "https://api.sambanova.ai/v1"),
    known("together", CHAT, "TOGETHER_API_KEY", "https://api.together.xyz/v1"),
    known("vercel-ai-gateway", CHAT, "AI_GATEWAY_API_KEY", "https://ai-gateway.vercel.sh/v1"),
    known("xai", CHAT, "XAI_API_KEY", "https://api.x.ai/v1"),
    known("xiaomi", CHAT, "XIAOMI_API_KEY", "https://api.xiaomimimo.com/v1").with(DEEPSEEK),
    known("xiaomi-token-plan-ams", CHAT, "XIAOMI_TOKEN_PLAN_AMS_API_KEY", "https://token-plan-ams.xiaomimimo.com/v1").with(DEEPSEEK).like("xiaomi"),
    known("xiaomi-token-plan-cn", CHAT, "XIAOMI_TOKEN_PLAN_CN_API_KEY", "https://token-plan-cn.xiaomimimo.com/v1").with(DEEPSEEK).like("xiaomi"),
    known("xiaomi-token-plan-sgp", CHAT, "XIAOMI_TOKEN_PLAN_SGP_API_KEY", "https://token-plan-sgp.xiaomimimo.com/v1").with(DEEPSEEK).like("xiaomi"),
    known("zai", CHAT, "ZAI_API_KEY", "https://api.z.ai/api/coding/paas/v4").with(ZAI),
    known("zai-coding-cn", CHAT, "ZAI_CODING_CN_API_KEY", "https://open.bigmodel.cn/api/coding/paas/v4").with(ZAI).like("zai"),
    known("llamacpp", CHAT, "LLAMACPP_API_KEY", "http://127.0.0.1:8080/v1").with(Habit::Local(Server::Llamacpp)),
    known("lmstudio", CHAT, "LMSTUDIO_API_KEY", "http://127.0.0.1:1234/v1").with(Habit::Local(Server::Lmstudio)),
    known("ollama", CHAT, "OLLAMA_API_KEY", "http://127.0.0.1:11434/v1").with(Habit::Local(Server::Ollama)),
    known("vllm", CHAT, "VLLM_API_KEY", "http://127.0.0.1:8000/v1").with(Habit::Local(Server::Vllm)),
];

impl Known {
    const fn with(self, habit: Habit) -> Self {
        Self { habit, ..self }
    }

    const fn like(self, catalog: &'static str) -> Self {
        Self { catalog, ..self }
    }

    pub(crate) fn server(&self) -> Option<Server> {
        if let Habit::Local(server) = self.habit { Some(server) } else { None }
    }

    /// Whether its key is also that of a provider with the same models, which lists them already.
    pub(crate) fn is_second_name(&self) -> bool {
        let shares = |other: &Known| {
            other.id == self.catalog && other.id != self.id && other.key == self.key
        };
        self.id == "deepseek" || PROVIDERS.iter().any(shares)
    }

    pub(crate) fn has_url(&self) -> bool {
        !self.url.is_empty()
    }

    /// The variable that moves it.
    pub(crate) fn url_variable(&self) -> String {
        let own = || self.id.to_uppercase().replace('-', "_");
        self.key.strip_suffix("_API_KEY").map_or_else(own, Into::into) + "_BASE_URL"
    }

    /// Its URL, or what the user has to set.
    pub(crate) fn url(&self, launch: &Launch) -> Result<String, String> {
        let mut pieces = self.url.split(['{', '}']);
        let mut url = String::new();
        while let Some(text) = pieces.next() {
            url += text;
            let Some(slot) = pieces.next() else { break };
            let (name, default) =
                slot.split_once('=').map_or((slot, None), |(name, it)| (name, Some(it)));
            let is_plain =
                |it: &&str| it.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            url += launch.var(name).map(str::trim).or(default).filter(is_plain).ok_or(name)?;
        }
        match url.is_empty() {
            true => Err(self.url_variable()),
            false => Ok(url.replacen("//global-", "//", 1)),
        }
    }

    /// For a model that the catalog lacks. One that is too high costs a refused request.
    pub(crate) fn usual_window(&self) -> u64 {
        match (self.habit, self.api) {
            (Habit::Local(_), _) => crate::local::USUAL_WINDOW,
            (_, MESSAGES | GEMINI) => 200_000,
            _ => 128_000,
        }
    }

    /// The wire of `model`, and what follows the provider's URL for it.
    pub(crate) fn wire(&self, model: &str, entry: Option<Entry>) -> (&'static str, &'static str) {
        match self.habit {
            Habit::Vertex if model.starts_with("claude") => (MESSAGES, ""),
            Habit::Bedrock if model.starts_with("anthropic.") => (MESSAGES, "/anthropic"),
            Habit::Bedrock if entry.is_some_and(|it| it.has(Trait::SpeaksResponses)) => {
                (RESPONSES, "/openai/v1")
            }
            Habit::Bedrock => (CHAT, "/v1"),
            _ => (self.api, ""),
        }
    }

    pub(crate) fn apply_to(&self, quirks: &mut Quirks, model: &str) {
        match self.habit {
            Habit::OpenAi => {
                (quirks.limits_completion_tokens, quirks.takes_cache_key) = (true, true)
            }
            Habit::Moonshot => quirks.replays_reasoning = true,
            Habit::Vertex => quirks.is_on_vertex = true,
            Habit::Mistral => {
                (quirks.needs_short_call_ids, quirks.needs_reply_after_results) = (true, true);
                quirks.lacks_stream_options = true;
            }
            Habit::OpenRouter => {
                quirks.thinking = ThinkingFormat::Openrouter;
                if model.starts_with("anthropic/") {
                    quirks.cache = CacheRetention::Short;
                }
            }
            Habit::Thinks(format) => {
                (quirks.thinking, quirks.replays_reasoning) =
                    (format, format != ThinkingFormat::Qwen)
            }
            Habit::Plain | Habit::Bedrock | Habit::Local(_) => {}
        }
    }
}
