// A shipping assistant that streams in the AI SDK's UI message format. It needs only Node.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const PARCELS = { 1182: "arrives on Friday", 2040: "was delivered yesterday" };

function* answer(question) {
  const order = question.match(/\d+/)?.[0];
  let text = "Which order do you mean?";
  if (order) {
    const status = PARCELS[order] ?? "is not in our records";
    yield { type: "tool-input-available", toolCallId: "1", toolName: "track", input: { order } };
    yield { type: "tool-output-available", toolCallId: "1", output: status };
    text = `Order ${order} ${status}.`;
  }
  yield { type: "text-start", id: "reply" };
  for (const delta of text.split(/(?= )/)) yield { type: "text-delta", id: "reply", delta };
  yield { type: "text-end", id: "reply" };
}

createServer(async (request, response) => {
  if (request.method !== "POST") return response.end("ready");
  const { messages } = await json(request);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const part of [{ type: "start" }, ...answer(messages.at(-1).content), { type: "finish" }]) {
    response.write(`data: ${JSON.stringify(part)}\n\n`);
  }
  response.end("data: [DONE]\n\n");
}).listen(process.env.PORT, "127.0.0.1");
