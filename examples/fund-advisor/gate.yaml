# yaml-language-server: $schema=../../schemas/manifest.schema.json
version: 1

agent:
  agent_id: fund-advisor
  agent_version: 1.1.0

suite:
  name: release-gate
  dataset: golden.jsonl
  evaluators:
    - name: NumericMatchEvaluator
      where: {metadata.topic: fees}
    - name: ExactMatchEvaluator
      where: {metadata.topic: facts}
    - PIIEvaluator
