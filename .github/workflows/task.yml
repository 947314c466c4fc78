name: Task

on:
  workflow_dispatch:
    inputs:
      task:
        description: A question about this repository
        required: true

permissions:
  contents: read

jobs:
  ask:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: dsh
        uses: ./
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        with:
          task: ${{ inputs.task }}
          permission: read-only
          max-usd: "1"
      - env:
          ANSWER: ${{ steps.dsh.outputs.answer }}
        run: echo "$ANSWER" >>"$GITHUB_STEP_SUMMARY"
