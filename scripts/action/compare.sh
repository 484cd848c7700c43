#!/bin/bash
# The GitHub Action's main step. It succeeds whatever the verdict, so that the comment and the cache are still written.
set -euo pipefail

if [ -z "$AGAINST" ]; then
  echo '::error::This event has no pull request. Name a commit in the input "against".'
  exit 2
fi
# A checkout has one commit by default. Where the fetch fails, Petri says what to do.
if ! git rev-parse --quiet --verify --end-of-options "$AGAINST^{commit}" >/dev/null; then
  depth=()
  [ "$(git rev-parse --is-shallow-repository)" = false ] || depth=(--depth=1)
  git fetch --quiet --no-tags "${depth[@]}" -- origin "$AGAINST" && AGAINST=$(git rev-parse FETCH_HEAD)
fi

out=$(mktemp -d "$RUNNER_TEMP/petri-XXXXXX")
flags=("--against=$AGAINST" "--margin=$MARGIN" "--time-limit=$TIME_LIMIT" "--results=$out/results" "--markdown=$out/comment.md")
while read -r line; do [ -z "$line" ] || flags+=("--metric=$line"); done <<<"$METRICS"
while read -r line; do [ -z "$line" ] || flags+=("--fail-if=$line"); done <<<"$RULES"

# The runner would obey a line of an app's log that looks like one of its commands.
resume=$(head -c 16 /dev/urandom | sha256sum | cut -c 1-32)
echo "::stop-commands::$resume"
code=0
mkdir -p "$PETRI_CACHE"
# GitHub's Ubuntu forbids the lab to an ordinary user.
sudo --preserve-env env "PATH=$PATH" "PETRI_HOME=$out/hub" node "$GITHUB_ACTION_PATH/bin/petri.js" run "${flags[@]}" -- "$MANIFEST" || code=$?
echo "::$resume::"
sudo chown -R "$(id -u):$(id -g)" "$out" "$PETRI_CACHE"

[ -s "$out/comment.md" ] || printf '### ⚠️ No result\n\nPetri ended with exit code %s. The log of the job says why.\n' "$code" >"$out/comment.md"
cat "$out/comment.md" >>"$GITHUB_STEP_SUMMARY"
printf '%s\n' "exit-code=$code" "results=$out/results" "comment=$out/comment.md" >>"$GITHUB_OUTPUT"
