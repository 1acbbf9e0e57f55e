name: Gate Action
description: Decides whether a pull request's build of an AI agent may ship.
branding:
  icon: shield
  color: green

runs:
  using: docker
  image: Dockerfile # A release replaces this with its published image.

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
  gate-status:
    description: '`PASS`, `FAIL`, `INCOMPLETE`, `NO_COVERAGE` or `UNGRADED`; without a verdict, `SKIPPED` or `ERROR`.'
  passed:
    description: '`true` only when the gate ran and does not block.'
  score:
    description: The pass rate, from 0 to 1; empty when no case ran.
  regression:
    description: '`true` when the comparison with the baseline fails, or a regression case does.'
  should-run:
    description: '`false` when the gate skipped, else `true`.'
  skip-reason:
    description: Why the gate skipped; empty when it did not.
  run-id:
    description: The run's id; empty without a run.
  run-dir:
    description: The run's folder; empty without a run.
  exit-code:
    description: The gate's exit code, which `fail-on-gate-failure` does not change.
  result-file:
    description: The file with the result object.
  artifact-dir:
    description: The folder with the reports.
  report_url:
    description: The run's page on the server; without one, the comment or the workflow run.
# end generated
