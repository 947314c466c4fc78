name: dsh
description: Run one task with the dsh coding agent. Give the provider's key in `env`.

inputs:
  task:
    description: What the agent is to do
    required: true
  model:
    description: The model, as PROVIDER/NAME
    default: ""
  permission:
    description: read-only, workspace-write or danger-full-access
    default: workspace-write
  max-usd:
    description: The most that the run may cost, in US dollars
    default: ""
  bundles:
    description: The sources of the bundles to install, one on each line
    default: ""
  project-files:
    description: >-
      What to do with the checkout's own patch, hooks and MCP servers. `trust` uses them and `skip`
      goes on without them. With `stop`, a patch fails the step. Never trust a stranger's pull request.
    default: stop

outputs:
  answer:
    description: The agent's answer
    value: ${{ steps.task.outputs.answer }}

runs:
  using: composite
  steps:
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/dsh
        key: dsh-${{ runner.os }}-${{ runner.arch }}-${{ github.action_ref || github.sha }}

    - name: Build dsh
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/crates/dsh" --root "$RUNNER_TEMP/dsh" --target-dir "$RUNNER_TEMP/dsh-build"

    - name: Allow the namespaces that the sandbox uses
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0

    - id: task
      name: Run the task
      shell: bash
      # Inputs travel as variables, so that none is read as shell code.
      env:
        DSH: ${{ runner.temp }}/dsh/bin/dsh
        TASK: ${{ inputs.task }}
        MODEL: ${{ inputs.model }}
        PERMISSION: ${{ inputs.permission }}
        MAX_USD: ${{ inputs.max-usd }}
        BUNDLES: ${{ inputs.bundles }}
        PROJECT_FILES: ${{ inputs.project-files }}
      run: |
        while read -r -a source; do
          if ((${#source[@]})); then "$DSH" plugin add "${source[@]}" </dev/null; fi
        done <<<"$BUNDLES"
        case $PROJECT_FILES in
          trust) "$DSH" trust --yes ;;
          skip) "$DSH" trust --skip ;;
          stop) ;;
          *) echo "project-files must be trust, skip or stop" >&2; exit 1 ;;
        esac
        answer=$("$DSH" headless --permission "$PERMISSION" ${MODEL:+--model "$MODEL"} ${MAX_USD:+--max-usd "$MAX_USD"} -- "$TASK")
        end=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        printf 'answer<<%s\n%s\n%s\n' "$end" "$answer" "$end" >>"$GITHUB_OUTPUT"
        # The runner must not take a line of the answer for one of its own commands.
        printf '::stop-commands::%s\n%s\n::%s::\n' "$end" "$answer" "$end"
