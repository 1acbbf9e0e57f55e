agent:
  agent_id: support
  entrypoint: support:run
  tools: [get_order, get_refund_policy]   # these can answer from a recording
suite:
  name: incidents
  regression_suites: [regressions]
