# Splits a suite over four runners. Require the `gate` job: it alone decides and reports.
name: gate
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  pull-requests: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: gate
        uses: gate-action/gate-action@v0
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          fail-on-gate-failure: false
          pr-comment: false
          commit-status: false
      - if: ${{ !cancelled() && steps.gate.outputs.run-dir }}
        uses: actions/upload-artifact@v4
        with:
          name: gate-shard-${{ matrix.shard }}
          path: ${{ steps.gate.outputs.run-dir }}
          include-hidden-files: true
          overwrite: true # A job that is run again replaces its shard.

  gate:
    needs: shard
    if: always() # A skipped job would count as a passed check.
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: gate-shard-*
          path: shards
      # A live agent's re-runs are made here, so give this step the same `env` as the shards.
      - uses: gate-action/gate-action@v0
        with:
          merge: shards
