# PORT=8787 gate run --manifest examples/node-streaming/gate.yaml
agent:
  agent_id: node-streaming
  start: node server.mjs
  ready_url: http://127.0.0.1:${PORT}/health
  url: http://127.0.0.1:${PORT}/chat
  body: {messages: "{{messages}}"}
  stream: ai-sdk
suite:
  name: parcels
  dataset: golden.jsonl
  evaluators:
    - ExactMatchEvaluator
    - name: ToolsEvaluator
      args: {tools: [track]}
      where: {metadata.topic: tracking}
