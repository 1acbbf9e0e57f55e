# For `baseline: {refresh: auto_on_main}` and `regressions: {promote_failures: auto_on_main}`:
# commits what a run on main wrote. The branch's rules must let this job push.
name: gate baseline
on:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * 1" # Keeps a quiet repository's baseline under `max_age_days`.
  workflow_dispatch:

concurrency: gate-baseline

permissions:
  contents: write
  statuses: write

jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: gate-action/gate-action@v0
        with:
          default-branch: main
      - name: Commit the baseline and promoted cases
        if: ${{ !cancelled() }} # A stale baseline blocks the run, and only a failed run promotes.
        env:
          GH_TOKEN: ${{ github.token }} # Its pushes start no workflow, so this cannot loop.
        run: |
          for path in gate-baseline.jsonl regressions; do
            if [ -e "$path" ]; then git add "$path"; fi
          done
          git diff --cached --quiet && exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit -m "Record the gate's run on main"
          gh auth setup-git
          git pull --rebase origin "$GITHUB_REF_NAME"
          git push origin "HEAD:$GITHUB_REF_NAME"
