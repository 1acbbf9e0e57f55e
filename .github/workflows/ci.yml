name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  workflow_call:

permissions: {}

jobs:
  test:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version-file: .python-version
      - name: Install what .ci/install-tools cannot on this runner
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$PWD/.tools" \
            --override-channels --channel conda-forge act actionlint micromamba nodejs=26
          sudo apt-get update -qq
          sudo apt-get install -qq debian-archive-keyring
      - name: Lint and test, as root for the container's tests
        run: |
          sudo git config --system --add safe.directory '*'
          sudo env "PATH=$PATH" .ci/run

  example:
    name: Example, ${{ matrix.variant }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # The comment.
      statuses: write # The status.
    strategy:
      fail-fast: false
      matrix:
        variant: [container, host]
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - if: matrix.variant == 'host'
        uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version-file: .python-version
      - id: container
        if: matrix.variant == 'container'
        uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/`.
        with:
          manifest: examples/fund-advisor/gate.yaml
          skip-if-unmatched: false
          key: example in the container
      - id: host
        if: matrix.variant == 'host'
        uses: ./.github/actions/host # zizmor: ignore[self-repository]
        with:
          manifest: examples/fund-advisor/gate.yaml
          skip-if-unmatched: false
          key: example on the host
          pr-comment: false
      - name: The gate passed, and the job may change its files
        env:
          PASSED: ${{ steps[matrix.variant].outputs.passed }}
        run: |
          test "$PASSED" = true
          rm -r .gate gate-artifacts gate-result.json
