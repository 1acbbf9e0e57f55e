# For `baseline: {refresh: propose}`: a run on main rewrites the baseline, and a person merges it.
name: gate baseline
on:
  push:
    branches: [main]
    paths-ignore: [gate-baseline.jsonl] # Or merging one proposal would open the next.
  schedule:
    - cron: "17 5 * * 1" # Keeps a quiet repository's baseline under `max_age_days`.
  workflow_dispatch:

concurrency: gate-baseline

permissions:
  contents: write
  pull-requests: write
  statuses: write

jobs:
  propose:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: gate-action/gate-action@v0
        with:
          default-branch: main
      - name: Open or update the pull request
        if: ${{ !cancelled() }} # A stale baseline blocks the run that replaces it.
        env:
          # A pull request opened with the job's own token starts no workflow, so no required check.
          GH_TOKEN: ${{ secrets.GATE_BASELINE_TOKEN || github.token }}
        run: |
          [ -n "$(git status --porcelain gate-baseline.jsonl)" ] || exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch -c gate/baseline
          git add gate-baseline.jsonl
          git commit -m "Refresh the gate's baseline"
          gh auth setup-git
          git push --force origin gate/baseline
          if [ -z "$(gh pr list --head gate/baseline --json number --jq '.[].number')" ]; then
            gh pr create --head gate/baseline --title "Refresh the gate's baseline" \
              --body "Recorded by a run on main that did not fail."
          fi
