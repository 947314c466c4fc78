mkdir "$HOME/.codex"
cat > "$HOME/.codex/config.toml" <<END
model = "$MODEL"
model_provider = "eval"
model_context_window = $MODEL_WINDOW
check_for_update_on_startup = false
analytics.enabled = false
model_providers.eval = { name = "eval", base_url = "$MODEL_URL", wire_api = "responses", env_key = "MODEL_KEY" }
END
CODEX_HOME=$HOME/.codex exec "${CODEX:-codex}" exec --skip-git-repo-check --sandbox danger-full-access -- "$TASK"
