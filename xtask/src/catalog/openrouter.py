"""Prints what genai-prices knows of OpenRouter's models, in the form of LiteLLM's table."""

import json
from datetime import UTC, datetime

from genai_prices.data import providers

RATES = {
    "input_mtok": "input_cost_per_token",
    "output_mtok": "output_cost_per_token",
    "cache_read_mtok": "cache_read_input_token_cost",
    "cache_write_mtok": "cache_creation_input_token_cost",
}

table: dict[str, dict[str, object]] = {}
for model in next(it for it in providers if it.id == "openrouter").models:
    prices = model.get_prices(datetime.now(UTC))
    row: dict[str, object] = {"litellm_provider": "openrouter", "mode": "chat", "supports_function_calling": True}
    row["max_input_tokens"] = model.context_window
    for theirs, name in RATES.items():
        if (rate := getattr(prices, theirs, None)) is not None:
            row[name] = float(getattr(rate, "base", rate)) / 1e6
            for tier in getattr(rate, "tiers", []):
                row[f"{name}_above_{tier.start // 1000}k_tokens"] = float(tier.price) / 1e6
    if "output_cost_per_token" in row and not model.deprecated:
        table[f"openrouter/{model.id}"] = row
print(json.dumps(table))
