# The provider keeps its name, so that what dsh knows of its ways still applies.
echo '[]' > "$HOME/patch.yml"
[ "$MODEL_PROVIDER" = deepseek-official ] || cat > "$HOME/patch.yml" <<END
- id: llm-pi-ai
  merge: { providers: { "$MODEL_PROVIDER": { baseURL: "$MODEL_URL", apiKeyEnv: MODEL_KEY } } }
END
export DSH_HOME=$HOME/.dsh DEEPSEEK_BASE_URL=$MODEL_URL DEEPSEEK_API_KEY=$MODEL_KEY
exec "$DSH_PROGRAM" headless --patch "$HOME/patch.yml" --model "$MODEL_PROVIDER/$MODEL" \
  --permission danger-full-access -- "$TASK"
