"""A fund advisor on the official OpenAI SDK. It looks fees up, and does not guess them."""

import json
import os

from openai import OpenAI

MODEL = os.environ.get("ADVISOR_MODEL", "gpt-4o-mini")
MAX_STEPS = 5
SYSTEM = "You answer questions about funds. Look every fee up, and answer in one sentence."
FEES = {"A": "0.25%", "Z": "0.90%"}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_fee",
            "description": "The yearly fee of a fund.",
            "parameters": {
                "type": "object",
                "properties": {"fund": {"type": "string", "description": "Its letter, as in A."}},
                "required": ["fund"],
            },
        },
    }
]

client = OpenAI()


def get_fee(fund: str) -> str:
    return FEES.get(fund, "There is no such fund.")


def run(prompt: str) -> dict:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt}]
    usage = {"model": MODEL, "input_tokens": 0, "output_tokens": 0}
    for _ in range(MAX_STEPS):
        answer = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
        usage["input_tokens"] += answer.usage.prompt_tokens
        usage["output_tokens"] += answer.usage.completion_tokens
        message = answer.choices[0].message
        if not message.tool_calls:
            return {"output": message.content, "usage": usage}
        messages.append(message)
        for call in message.tool_calls:
            fee = get_fee(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": fee})
    raise RuntimeError(f"no answer after {MAX_STEPS} steps")
