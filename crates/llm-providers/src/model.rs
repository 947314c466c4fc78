//! One model's settings. A patch outranks the catalog, and that the provider's usual ones.

use std::num::NonZeroU64;

use seam_llm::{CallConfig, ModelInfo};
use seam_session::Failure;
use seam_wire::{CacheRetention, Modality, Quirks, ThinkingFormat, unsupported};

use crate::catalog::{self, Entry, Trait};
use crate::config::{Compat, EditFormat, Efforts, Model, Provider};
use crate::known::{CHAT, Known, MESSAGES};
use crate::local::{Served, USUAL_WINDOW};

const OLLAMA: &str = "ollama-chat";
const DEFAULT_WINDOW: u64 = 262_144;
const DEFAULT_MAX_TOKENS: u64 = 32_000;
/// Providers count the cap against the rate limit, so it is not the model's whole.
const MOST_MAX_TOKENS: u64 = 64_000;
const EFFORTS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

pub(crate) struct Settings<'a> {
    pub(crate) id: &'a str,
    pub(crate) provider: &'a Provider,
    pub(crate) listed: Option<&'a Model>,
    pub(crate) known: Option<&'static Known>,
    pub(crate) entry: Option<Entry>,
    pub(crate) served: Served,
}

impl Settings<'_> {
    /// The wire, and what follows the provider's URL for it.
    pub(crate) fn wire(&self) -> (&str, &'static str) {
        match (&self.provider.api, self.known) {
            (Some(api), _) => (api, ""),
            _ if self.served.loadable.is_some() => (OLLAMA, ""),
            (_, Some(known)) => known.wire(self.id, self.entry),
            _ => (CHAT, ""),
        }
    }

    fn has(&self, wanted: Trait) -> bool {
        self.entry.is_some_and(|entry| entry.has(wanted))
    }

    fn compat<T>(&self, read: impl Fn(&Compat) -> Option<T>) -> Option<T> {
        self.listed.and_then(|model| read(&model.compat)).or(read(&self.provider.compat))
    }

    fn window(&self) -> u64 {
        let set = self
            .listed
            .and_then(|model| model.context_window)
            .or(self.provider.default_context_window);
        let (set, Served { window, loadable, .. }) = (set.map(NonZeroU64::get), self.served);
        if self.wire().0 == OLLAMA {
            return set
                .unwrap_or(window.unwrap_or(0).max(USUAL_WINDOW))
                .min(loadable.unwrap_or(u64::MAX));
        }
        // No setting makes a server's window larger than it is.
        let usual = self.entry.map(|entry| entry.window).or(self.known.map(Known::usual_window));
        [set, window].into_iter().flatten().min().or(usual).unwrap_or(DEFAULT_WINDOW)
    }

    pub(crate) fn info(&self) -> ModelInfo {
        let (provider, listed, quirks) = (self.provider, self.listed, self.quirks());
        let mut info = ModelInfo::new(self.window());
        let usual = self.entry.and_then(|entry| entry.max_tokens).unwrap_or(DEFAULT_MAX_TOKENS);
        let usual = usual.min(MOST_MAX_TOKENS).min(info.context_window.div_ceil(4));
        let limit = listed.and_then(|model| model.max_tokens).or(provider.default_max_tokens);
        info.max_tokens = Some(limit.map_or(usual, NonZeroU64::get));
        info.reasoning_effort =
            provider.reasoning.clone().filter(|_| self.efforts() != [("off", None)]);
        info.takes_images = quirks.takes_images;
        let is_trained_so = || {
            self.entry
                .or_else(|| catalog::original(self.id))
                .is_some_and(|it| it.has(Trait::EditsByPatch))
        };
        info.edits_by_patch = listed
            .and_then(|model| model.edit_format)
            .map_or_else(is_trained_so, |it| it == EditFormat::Patch);
        info.price = self.entry.and_then(|entry| entry.price(quirks.cache == CacheRetention::Long));
        info.retry = provider.retry_policy.clone();
        info
    }

    pub(crate) fn quirks(&self) -> Quirks {
        let (provider, mut quirks, (api, _)) = (self.provider, Quirks::default(), self.wire());
        if api == MESSAGES {
            quirks.cache = CacheRetention::Short;
        }
        if api != CHAT && self.has(Trait::ThinksByBudget) {
            quirks.thinking = ThinkingFormat::Budget;
        }
        if let Some(known) = self.known {
            known.apply_to(&mut quirks, self.id);
        }
        for compat in [&provider.compat].into_iter().chain(self.listed.map(|model| &model.compat)) {
            compat.apply_to(&mut quirks);
        }
        // In doubt a well-known provider is offered images: if it refuses one, that is masked.
        let usual =
            self.served.takes_images.unwrap_or(self.known.is_some() && !self.has(Trait::TextOnly));
        let input =
            self.listed.and_then(|model| model.input.as_ref()).or(provider.default_input.as_ref());
        quirks.takes_images = input.map_or(usual, |kinds| kinds.contains(&Modality::Image));
        quirks.cache = match (quirks.cache, provider.cache_retention) {
            (CacheRetention::None, _) | (_, None) => quirks.cache,
            (_, Some(CacheRetention::Long))
                if self.compat(|it| it.supports_long_cache_retention) == Some(false) =>
            {
                CacheRetention::Short
            }
            (_, Some(chosen)) => chosen,
        };
        quirks.thinking_budgets.clone_from(&provider.thinking_budgets);
        quirks.window = (api == OLLAMA).then(|| self.window());
        quirks
    }

    /// Each effort that it has, and its name on the wire.
    fn efforts(&self) -> Vec<(&str, Option<&str>)> {
        let only_off = vec![("off", None)];
        let names = match self.listed.and_then(|model| model.reasoning_efforts.as_ref()) {
            Some(Efforts::Named(names)) => {
                return names.iter().map(|(ours, theirs)| (&**ours, theirs.as_deref())).collect();
            }
            Some(Efforts::Any(false)) => return only_off,
            _ if self.compat(|it| it.supports_reasoning_effort) == Some(false) => {
                match self.quirks().thinking {
                    ThinkingFormat::Standard => return only_off,
                    _ => vec!["off", "high"],
                }
            }
            Some(Efforts::Any(true)) => EFFORTS.into(),
            None => self.entry.and_then(Entry::efforts).unwrap_or(EFFORTS.into()),
        };
        if names == ["off"] {
            only_off
        } else {
            names.into_iter().map(|name| (name, Some(name))).collect()
        }
    }

    /// The effort of `call` as the server spells it, if the model can honour its settings.
    pub(crate) fn effort(&self, call: &CallConfig) -> Result<Option<String>, Failure> {
        if call.temperature.is_some() && self.compat(|it| it.supports_temperature) == Some(false) {
            return Err(unsupported(format!("{} takes no temperature", self.id)));
        }
        let Some(effort) = &call.reasoning_effort else { return Ok(None) };
        let names = self.efforts();
        let found = names
            .iter()
            .find(|(ours, _)| ours == effort)
            .map(|(_, theirs)| theirs.map(String::from));
        found.ok_or_else(|| {
            let names = Vec::from_iter(names.iter().map(|(ours, _)| *ours)).join(", ");
            unsupported(format!("{} has no effort `{effort}`; its efforts are [{names}]", self.id))
        })
    }
}
