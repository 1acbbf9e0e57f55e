agent:
  agent_id: advisor
  entrypoint: advisor:run
  tools:
  - forecast
  concurrency: 1
suite:
  name: release
  evaluators:
  - ExactMatchEvaluator
  dataset: golden.jsonl
  regression_suites:
  - regressions
