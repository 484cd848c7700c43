name: Petri
description: Measures whether a pull request makes a service slower, and says so in one comment.
inputs:
  path:
    description: The Experiment's file or folder.
    default: petri.yaml
  against:
    description: The commit to compare with. By default the pull request's base.
    default: ${{ github.event.pull_request.base.sha }}
  metric:
    description: What to judge, one name on each line.
  fail-if:
    description: Rules that fail the job, such as "rps < -2%", one on each line.
  margin:
    description: A change within this does not matter.
    default: 1%
  time-limit:
    description: When to stop with what is known.
    default: 10m
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  artifact:
    description: The name of the uploaded results. Each use of the action in one workflow needs its own, and gets its own comment.
    default: petri-results
  token:
    description: Needs to write pull requests, for the comment.
    default: ${{ github.token }}
outputs:
  exit-code:
    description: That of petri run.
    value: ${{ steps.compare.outputs.exit-code }}
  results:
    description: The result folder.
    value: ${{ steps.compare.outputs.results }}
runs:
  using: composite
  # Every input reaches a script as an environment variable, so that the shell reads none of it as code.
  steps:
    - id: install
      name: Install Petri
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        npm ci --loglevel=error
        echo "pins=$(sha256sum src/local-hub/tools/pins.ts | cut -c 1-16)" >>"$GITHUB_OUTPUT"

    - name: Cache the lab
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/petri-cache
        key: petri-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.pins }}-${{ hashFiles(inputs.path) }}
        restore-keys: petri-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.pins }}-

    - id: compare
      name: Compare with the base
      shell: bash
      env:
        MANIFEST: ${{ inputs.path }}
        AGAINST: ${{ inputs.against }}
        METRICS: ${{ inputs.metric }}
        RULES: ${{ inputs.fail-if }}
        MARGIN: ${{ inputs.margin }}
        TIME_LIMIT: ${{ inputs.time-limit }}
        PETRI_CACHE: ${{ runner.temp }}/petri-cache
      run: bash "$GITHUB_ACTION_PATH/scripts/action/compare.sh"

    - name: Upload the results
      if: ${{ !cancelled() && steps.compare.outputs.results }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.compare.outputs.results }}
        if-no-files-found: ignore

    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.compare.outputs.comment && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        COMMENT_FILE: ${{ steps.compare.outputs.comment }}
        COMMENT_KEY: ${{ inputs.artifact }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/node_modules/.bin/tsx" "$GITHUB_ACTION_PATH/scripts/action/comment.ts"'

    - name: Give the verdict
      shell: bash
      env:
        EXIT_CODE: ${{ steps.compare.outputs.exit-code }}
      run: exit "$EXIT_CODE"
