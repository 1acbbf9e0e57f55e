// A weather agent for Node, which streams from the chat API with nothing but fetch.
import { text } from "node:stream/consumers";

const messages = [{ role: "user", content: await text(process.stdin) }];
const tools = [{ type: "function", function: { name: "weather" } }];
const ran = [];
for (;;) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({ model: "test-model", stream: true, messages, tools }),
  });
  const events = (await response.text()).split("\n\n").filter((event) => event.includes("{"));
  const deltas = events.map((event) => JSON.parse(event.slice("data: ".length)).choices[0].delta);
  const calls = deltas.flatMap((delta) => delta.tool_calls ?? []);
  if (!calls.length) {
    const output = deltas.map((delta) => delta.content ?? "").join("");
    console.log(JSON.stringify({ output, tool_calls: ran }));
    break;
  }
  messages.push({ role: "assistant", tool_calls: calls });
  for (const { id, function: call } of calls) {
    ran.push(call);
    messages.push({ role: "tool", tool_call_id: id, content: `Rain in ${JSON.parse(call.arguments).city}` });
  }
}
