//! What requests cost.

use std::fmt;

use seam_session::{Entry, Projection, Resumed, Step, StepStart, TurnStart, Usage};
use serde::{Deserialize, Serialize};

/// One request's tokens and price. Every finished request has one, side requests too.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestCost {
    /// When.
    #[serde(flatten)]
    pub at: Step,
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// For a side request, what it was for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    /// The tokens.
    pub usage: Usage,
    /// The money, in US dollars; `None` if the model's price or the usage is unknown.
    pub usd: Option<f64>,
    /// How long the first piece of the reply took to come.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_token_ms: Option<u64>,
}

/// A request of a subagent, at any depth. Its own log has it too, so totals across sessions skip this.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DelegatedCost(pub RequestCost);

seam_session::log_events!(DelegatedCost => "subagent/cost", RequestCost => "request/cost");

/// A plugin has used a model for a session, other than through the `llm` service.
pub struct TokensUsed {
    /// Who pays.
    pub session: seam_session::Session,
    /// The model.
    pub config: crate::CallConfig,
    /// What for, unless it is a step of the conversation.
    pub purpose: Option<String>,
    /// The tokens, if the provider has said.
    pub usage: Option<Usage>,
}

impl kernel::Event for TokensUsed {
    const NAME: &'static str = "llm/tokens-used";
    type Mode = kernel::Emit;
    type Out = ();
}

/// The sum of some requests.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Total {
    /// Steps begun.
    #[serde(skip)]
    pub steps: u64,
    /// Input that did not come from the cache.
    pub input_tokens: u64,
    /// Input that did.
    pub cached_tokens: u64,
    /// Output.
    pub output_tokens: u64,
    /// US dollars; `None` if the price of any request is unknown.
    pub usd: Option<f64>,
}

impl Default for Total {
    fn default() -> Self {
        Self { steps: 0, input_tokens: 0, cached_tokens: 0, output_tokens: 0, usd: Some(0.0) }
    }
}

impl Total {
    /// All input and output.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.cached_tokens).saturating_add(self.output_tokens)
    }

    fn add(&mut self, RequestCost { usage, usd, .. }: &RequestCost) {
        let uncached = usage.input_tokens.saturating_add(usage.cache_write_tokens);
        self.input_tokens = self.input_tokens.saturating_add(uncached);
        self.cached_tokens = self.cached_tokens.saturating_add(usage.cache_read_tokens);
        self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
        self.usd = self.usd.zip(*usd).map(|(so_far, more)| so_far + more);
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input_tokens, cached_tokens, output_tokens, usd, .. } = self;
        let money = usd.map_or("price unknown".into(), |usd| format!("${usd:.4}"));
        write!(f, "{input_tokens} tokens in, {cached_tokens} cached, {output_tokens} out; {money}")
    }
}

/// What a session has spent.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
#[serde(from = "Counts", into = "Counts")]
pub struct Spend {
    /// In the open or last step.
    pub step: Total,
    /// In the open or last turn.
    pub turn: Total,
    /// Since a person last opened the session.
    pub run: Total,
    /// In all.
    pub session: Total,
}

impl Projection for Spend {
    fn apply(&mut self, entry: &Entry) {
        let Self { step, turn, run, session } = self;
        if Resumed::renews_budget(entry) {
            *run = Total::default();
        } else if entry.is::<TurnStart>() {
            *turn = Total::default();
        } else if entry.is::<StepStart>() {
            *step = Total::default();
            [step, turn, run, session].into_iter().for_each(|total| total.steps += 1);
        } else if let Some(cost) =
            entry.read().or_else(|| entry.read().map(|DelegatedCost(cost)| cost))
        {
            [step, turn, run, session].into_iter().for_each(|total| total.add(&cost));
        }
    }
}

/// A plugin is about to use a model for a session. A listener answers if the budget forbids it.
pub struct SpendingWanted {
    /// Who would pay.
    pub session: seam_session::Session,
    /// The model.
    pub config: crate::CallConfig,
}

impl kernel::Event for SpendingWanted {
    const NAME: &'static str = "llm/spending-wanted";
    type Mode = kernel::Bail;
    type Out = seam_session::Failure;
}

/// A [`Spend`] between two processes. The steps are in it, which a [`Total`] in a report leaves out.
type Counts = [([u64; 4], Option<f64>); 4];

impl From<Spend> for Counts {
    fn from(Spend { step, turn, run, session }: Spend) -> Self {
        [step, turn, run, session]
            .map(|it| ([it.steps, it.input_tokens, it.cached_tokens, it.output_tokens], it.usd))
    }
}

impl From<Counts> for Spend {
    fn from(counts: Counts) -> Self {
        let [step, turn, run, session] =
            counts.map(|([steps, input_tokens, cached_tokens, output_tokens], usd)| Total {
                steps,
                input_tokens,
                cached_tokens,
                output_tokens,
                usd,
            });
        Self { step, turn, run, session }
    }
}
