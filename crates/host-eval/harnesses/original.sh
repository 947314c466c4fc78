cat > "$HOME/patch.yml" <<END
- { id: agent-default-model, config: { provider: deepseek-official, model: "$MODEL" } }
END
export DSH_HOME=$HOME/.dsh DEEPSEEK_BASE_URL=$MODEL_URL DEEPSEEK_API_KEY=$MODEL_KEY
export DSH_PERMISSION_MODE=danger-full-access DSH_TELEMETRY_MODE=DISABLED
# Its command is called dsh too, so only ORIGINAL can say where it is.
exec "${ORIGINAL:?set ORIGINAL to the program of DeepSeek Harness}" --profile headless --patch "$HOME/patch.yml" "$TASK"
