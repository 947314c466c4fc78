cat > "$HOME/patch.yml" <<END
- id: llm-pi-ai
  merge: { providers: { eval: { api: openai-completions, baseURL: "$MODEL_URL", apiKeyEnv: MODEL_KEY } } }
END
DSH_HOME=$HOME/.dsh exec "$DSH_PROGRAM" headless --patch "$HOME/patch.yml" --model "eval/$MODEL" \
  --permission danger-full-access -- "$TASK"
