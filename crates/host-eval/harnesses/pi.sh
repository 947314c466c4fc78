cat > "$HOME/models.json" <<END
{"providers": {"eval": {"api": "openai-completions", "baseUrl": "$MODEL_URL", "apiKey": "$MODEL_KEY",
  "models": [{"id": "$MODEL", "contextWindow": $MODEL_WINDOW}]}}}
END
PI_CODING_AGENT_DIR=$HOME PI_OFFLINE=1 exec "${PI:-pi}" --provider eval --model "$MODEL" --print <<< "$TASK"
