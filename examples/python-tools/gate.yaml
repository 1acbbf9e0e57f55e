# With `openai` installed and OPENAI_API_KEY set:
#   gate run --manifest examples/python-tools/gate.yaml
agent:
  agent_id: python-tools
  entrypoint: advisor:run
  tools: [get_fee]  # The gate sees these calls without any change to the agent.
suite:
  name: fees
  dataset: golden.jsonl
  evaluators:
    - ContainsEvaluator
    - name: ToolsEvaluator
      args: {tools: [get_fee]}
    - name: BudgetEvaluator
      args: {max_tokens: 2000}
