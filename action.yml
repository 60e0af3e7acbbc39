name: Git+
description: Trace an agent in one job, and sign its run into Git in another.
inputs:
  run:
    description: A shell command that starts an agent. With it, this action traces. Without it, it signs and checks.
  key:
    description: The secret that `git+ hub ci-key` made. Never give it to a job that runs an agent.
  verify:
    description: Fail if the records are damaged.
    default: 'true'
  policy:
    description: Fail if a commit of the pull request or push breaks the repository's policy.
    default: 'true'
  comment:
    description: Keep one comment on the pull request that says which sessions wrote it.
    default: 'false'
  token:
    description: The token for that comment.
    default: ${{ github.token }}
  program:
    description: The path of a git+ that is already installed.
outputs:
  session:
    description: The id of the session that was signed.
    value: ${{ steps.record.outputs.session }}
runs:
  using: composite
  steps:
    - id: install
      shell: sh
      env:
        PROGRAM: ${{ inputs.program }}
        MISPLACED: ${{ inputs.run != '' && inputs.key != '' }}
      run: |
        if [ "$MISPLACED" = true ]; then
          echo "::error::An agent's job may not hold the key. Use this action again, without run, in a job of its own."
          exit 2
        fi
        venv="$RUNNER_TEMP/gitplus/venv"
        if [ -n "$PROGRAM" ]; then
          echo "program=$PROGRAM" >> "$GITHUB_OUTPUT"
        elif python3 -I -m venv "$venv" && "$venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"; then
          echo "program=$venv/bin/git+" >> "$GITHUB_OUTPUT"
        else
          echo "::warning::Git+ could not be installed. It needs Python 3.11."
        fi
    - id: setup
      if: inputs.run != '' && steps.install.outputs.program != ''
      continue-on-error: true
      shell: sh
      env:
        GITPLUS: ${{ steps.install.outputs.program }}
      run: '"$GITPLUS" workflow job setup'
    - if: inputs.run != ''
      shell: sh
      env:
        GITPLUS: ${{ steps.install.outputs.program }}
        GITPLUS_COMMAND: ${{ inputs.run }}
      run: |
        set -- sh -ec "$GITPLUS_COMMAND"
        if [ -n "$GITPLUS" ]; then set -- "$GITPLUS" workflow job agent -- "$@"; fi
        exec "$@"
      id: agent
    - id: conclude
      if: always() && inputs.run != '' && steps.install.outputs.program != ''
      continue-on-error: true
      shell: sh
      env:
        GITPLUS: ${{ steps.install.outputs.program }}
        GITPLUS_JOB_STATUS: ${{ steps.agent.outcome }}
      run: '"$GITPLUS" workflow job conclude'
    - if: always() && steps.conclude.outputs.artifact-path != ''
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.conclude.outputs.artifact-name }}
        path: ${{ steps.conclude.outputs.artifact-path }}
    - if: inputs.run == ''
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: otel-*
        path: ${{ runner.temp }}/gitplus-mirrors
    - id: record
      if: inputs.run == ''
      shell: sh
      env:
        GITPLUS: ${{ steps.install.outputs.program }}
        GITPLUS_KEY: ${{ inputs.key }}
        GH_TOKEN: ${{ inputs.token }}
        VERIFY: ${{ inputs.verify }}
        POLICY: ${{ inputs.policy }}
        COMMENT: ${{ inputs.comment }}
      run: |
        set -- "$RUNNER_TEMP/gitplus-mirrors"
        on() { case "$1" in [Ff][Aa][Ll][Ss][Ee] | "") return 1 ;; esac; }
        if on "$VERIFY"; then set -- "$@" --verify; fi
        if on "$POLICY"; then set -- "$@" --policy; fi
        if on "$COMMENT"; then set -- "$@" --comment; fi
        if [ -n "$GITPLUS" ]; then exec "$GITPLUS" workflow record "$@"; fi
        ! on "$VERIFY" && ! on "$POLICY"
