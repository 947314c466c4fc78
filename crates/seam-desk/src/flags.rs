//! What a user can say about the session that they want.

use std::path::PathBuf;

use seam_llm::Budget;

// Flatten it into a host's arguments, or fill it in from a request.
#[expect(missing_docs, reason = "a doc comment would replace the help of the command that has it")]
#[derive(Debug, Clone, Default, clap::Args, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct SessionFlags {
    /// Resume the session whose id is this, or starts with it
    #[arg(long, short = 'r', alias = "resume", value_name = "ID")]
    pub session_id: Option<String>,
    /// Resume the latest session of this folder
    #[arg(long = "continue", short = 'c', conflicts_with = "session_id")]
    pub latest: bool,
    /// The model, as NAME or PROVIDER/NAME
    #[arg(long)]
    pub model: Option<String>,
    /// How hard to think: off, low, high or max
    #[arg(long)]
    pub effort: Option<String>,
    /// The agent's tools and prompt: standard, minimal, or one of your own
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// read-only, workspace-ask, workspace-write (the default) or danger-full-access
    #[arg(long, value_name = "PRESET")]
    pub permission: Option<String>,
    /// Let the agent write in this folder too; can be repeated
    #[arg(long, value_name = "DIR")]
    pub add_dir: Vec<PathBuf>,
    /// Open or close the network for commands; by default they reach the listed hosts, or none if read-only
    #[arg(long, value_parser = ["on", "off"])]
    pub network: Option<String>,
    /// Stop after this many steps
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Stop once input and output reach this many tokens
    #[arg(long, value_name = "N")]
    pub max_total_tokens: Option<u64>,
    /// Stop once the run has cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_usd: Option<f64>,
    /// The folder to work in
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
}

impl SessionFlags {
    /// The limits that are given, if any is.
    pub fn budget(&self) -> Option<Budget> {
        let mut budget = Budget::default();
        (budget.max_steps, budget.max_total_tokens, budget.max_usd) =
            (self.max_steps, self.max_total_tokens, self.max_usd);
        Some(budget).filter(|budget| *budget != Budget::default())
    }
}

fn dollars(amount: &str) -> Result<f64, &'static str> {
    let usd = amount.trim_start_matches('$').parse().ok();
    usd.filter(|usd: &f64| usd.is_finite() && *usd >= 0.0).ok_or("give an amount such as 2.50")
}
