"""Repeats a prompt, or asks a model about the weather. It waits while a file `hold` exists."""

import json
import os
import time
from pathlib import Path
from urllib.request import Request, urlopen


def forecast(city):
    return {"city": city, "sky": "rain"}


def ask(messages):
    body = json.dumps({"model": "test-model", "messages": messages}).encode()
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, body, headers)) as reply:
        return json.load(reply)["choices"][0]["message"]


def run(prompt):
    with Path("asked.log").open("a") as log:
        log.write(f"{prompt}\n")
    while prompt == "third" and Path("hold").exists():
        time.sleep(0.05)
    if prompt != "Weather?":
        return prompt
    messages = [{"role": "user", "content": prompt}]
    messages.append(ask(messages))
    (call,) = messages[-1]["tool_calls"]
    result = forecast(**json.loads(call["function"]["arguments"]))
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return ask(messages)["content"]
