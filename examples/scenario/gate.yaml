# gate simulate --manifest examples/scenario/gate.yaml
agent:
  agent_id: refund-desk
  entrypoint: refunds:run
  tools: [verify_identity, issue_refund]
suite:
  name: refunds
  scenarios: [scenarios]
judge: {provider: openai, model: gpt-4o-mini}  # Used only by scenarios/pushy-customer.yaml.
