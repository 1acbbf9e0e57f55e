name: Gate Action on the host
description: Runs the gate on the runner, for agents that need the job's toolchain or its localhost.

# begin generated: python -m tests.action.generated
inputs:
  manifest:
    description: The manifest's path.
    default: gate.yaml
  config:
    description: Another name for `manifest`.
    default: ''
  dataset-path:
    description: A dataset to use in place of the manifest's.
    default: ''
  command:
    description: '`run` is the whole gate, `replay` only regression cases and `simulate` only scenarios. `baseline` records the baseline file for the workflow to commit, and `report` posts a finished run.'
    default: run
  run-dir:
    description: 'The run''s folder, for `command: report`.'
    default: ''
  agent-entrypoint:
    description: A `module:function` to run in place of the manifest's agent.
    default: ''
  fail-on-gate-failure:
    description: Fail the step when the verdict blocks. Errors always fail it.
    default: 'true'
  github-token:
    description: The token for the comment, the status and the changed files.
    default: ${{ github.token }}
  pr-comment:
    description: Keep one comment on the pull request.
    default: 'true'
  commit-status:
    description: Set a status on the head commit.
    default: 'true'
  key:
    description: Names the comment and the status. By default, the agent and the suite.
    default: ''
  skip-if-unmatched:
    description: Skip when nothing matches the manifest's `trigger`.
    default: 'true'
  base:
    description: The revision that the change is measured against. By default, the event's.
    default: ''
  head:
    description: The revision that holds the change. By default, the event's.
    default: ''
  changed-files:
    description: The changed files, in place of asking GitHub.
    default: ''
  labels:
    description: Labels, in addition to the pull request's.
    default: ''
  default-branch:
    description: The default branch, where the event does not name it.
    default: ''
  artifact-dir:
    description: The folder for the reports.
    default: gate-artifacts
  result-file:
    description: The file for the result object.
    default: gate-result.json
  summary-file:
    description: A file for the Markdown summary.
    default: ''
  junit-file:
    description: A file for the JUnit report.
    default: ''
  follow:
    description: Log each case as it finishes.
    default: 'false'
  timeout:
    description: The time limit of the whole run; `0` is none.
    default: 30m
  poll-interval:
    description: How often a run logs its progress.
    default: 5s
  concurrency:
    description: Cases at a time.
    default: ''
  repeat:
    description: How often each judge is asked.
    default: '1'
  min-pass:
    description: How many of a judge's repeats must pass.
    default: ''
  max-score-drop:
    description: Fail when an evaluator's mean score drops by this much.
    default: ''
  case:
    description: Run only the cases with these ids.
    default: ''
  where:
    description: Run only the cases that match each `key=value`.
    default: ''
  shard:
    description: Run one part of the cases, such as `2/4`.
    default: ''
  merge:
    description: The shards' run folders, or globs of them, to join and decide on.
    default: ''
  trials:
    description: 'Trials of each case, for `command: baseline`.'
    default: ''
  env:
    description: The environment that the run and its traces belong to.
    default: ''
  run-id:
    description: The run's id, where an earlier step stamped traces with it.
    default: ''
  promote:
    description: Add a passing, signed run to the agent's release record.
    default: 'false'
  api-url:
    description: The server's address, as `GATE_API_URL`. No server is needed.
    default: ''
  token:
    description: A stored server token, as `GATE_API_TOKEN`. OIDC is tried first.
    default: ''
  workspace:
    description: The server's workspace, as `GATE_WORKSPACE`.
    default: ''
  oidc-audience:
    description: The OIDC token's audience. By default, `api-url`.
    default: ''
  remote-validate:
    description: Check the server and the credentials before the run. By default, when a server is set.
    default: ''

outputs:
  gate-verdict:
    description: '`pass`, `warn`, `fail`, `insufficient_evidence`, `skipped` or `error`.'
    value: ${{ steps.gate.outputs.gate-verdict || 'error' }}
  gate-status:
    description: '`PASS`, `FAIL`, `INCOMPLETE`, `NO_COVERAGE` or `UNGRADED`; without a verdict, `SKIPPED` or `ERROR`.'
    value: ${{ steps.gate.outputs.gate-status || 'ERROR' }}
  passed:
    description: '`true` only when the gate ran and does not block.'
    value: ${{ steps.gate.outputs.passed || 'false' }}
  score:
    description: The pass rate, from 0 to 1; empty when no case ran.
    value: ${{ steps.gate.outputs.score }}
  regression:
    description: '`true` when the comparison with the baseline fails, or a regression case does.'
    value: ${{ steps.gate.outputs.regression || 'false' }}
  should-run:
    description: '`false` when the gate skipped, else `true`.'
    value: ${{ steps.gate.outputs.should-run || 'true' }}
  skip-reason:
    description: Why the gate skipped; empty when it did not.
    value: ${{ steps.gate.outputs.skip-reason }}
  run-id:
    description: The run's id; empty without a run.
    value: ${{ steps.gate.outputs.run-id }}
  run-dir:
    description: The run's folder; empty without a run.
    value: ${{ steps.gate.outputs.run-dir }}
  exit-code:
    description: The gate's exit code, which `fail-on-gate-failure` does not change.
    value: ${{ steps.gate.outputs.exit-code || '20' }}
  result-file:
    description: The file with the result object.
    value: ${{ steps.gate.outputs.result-file }}
  artifact-dir:
    description: The folder with the reports.
    value: ${{ steps.gate.outputs.artifact-dir }}
  report_url:
    description: The run's page on the server; without one, the comment or the workflow run.
    value: ${{ steps.gate.outputs.report_url }}

runs:
  using: composite
  steps:
  - id: gate
    shell: bash
    run: exec python3 -I "$GITHUB_ACTION_PATH/launch.py"
    env:
      INPUT_MANIFEST: ${{ inputs.manifest }}
      INPUT_CONFIG: ${{ inputs.config }}
      INPUT_DATASET_PATH: ${{ inputs.dataset-path }}
      INPUT_COMMAND: ${{ inputs.command }}
      INPUT_RUN_DIR: ${{ inputs.run-dir }}
      INPUT_AGENT_ENTRYPOINT: ${{ inputs.agent-entrypoint }}
      INPUT_FAIL_ON_GATE_FAILURE: ${{ inputs.fail-on-gate-failure }}
      INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
      INPUT_PR_COMMENT: ${{ inputs.pr-comment }}
      INPUT_COMMIT_STATUS: ${{ inputs.commit-status }}
      INPUT_KEY: ${{ inputs.key }}
      INPUT_SKIP_IF_UNMATCHED: ${{ inputs.skip-if-unmatched }}
      INPUT_BASE: ${{ inputs.base }}
      INPUT_HEAD: ${{ inputs.head }}
      INPUT_CHANGED_FILES: ${{ inputs.changed-files }}
      INPUT_LABELS: ${{ inputs.labels }}
      INPUT_DEFAULT_BRANCH: ${{ inputs.default-branch }}
      INPUT_ARTIFACT_DIR: ${{ inputs.artifact-dir }}
      INPUT_RESULT_FILE: ${{ inputs.result-file }}
      INPUT_SUMMARY_FILE: ${{ inputs.summary-file }}
      INPUT_JUNIT_FILE: ${{ inputs.junit-file }}
      INPUT_FOLLOW: ${{ inputs.follow }}
      INPUT_TIMEOUT: ${{ inputs.timeout }}
      INPUT_POLL_INTERVAL: ${{ inputs.poll-interval }}
      INPUT_CONCURRENCY: ${{ inputs.concurrency }}
      INPUT_REPEAT: ${{ inputs.repeat }}
      INPUT_MIN_PASS: ${{ inputs.min-pass }}
      INPUT_MAX_SCORE_DROP: ${{ inputs.max-score-drop }}
      INPUT_CASE: ${{ inputs.case }}
      INPUT_WHERE: ${{ inputs.where }}
      INPUT_SHARD: ${{ inputs.shard }}
      INPUT_MERGE: ${{ inputs.merge }}
      INPUT_TRIALS: ${{ inputs.trials }}
      INPUT_ENV: ${{ inputs.env }}
      INPUT_RUN_ID: ${{ inputs.run-id }}
      INPUT_PROMOTE: ${{ inputs.promote }}
      INPUT_API_URL: ${{ inputs.api-url }}
      INPUT_TOKEN: ${{ inputs.token }}
      INPUT_WORKSPACE: ${{ inputs.workspace }}
      INPUT_OIDC_AUDIENCE: ${{ inputs.oidc-audience }}
      INPUT_REMOTE_VALIDATE: ${{ inputs.remote-validate }}
# end generated
