"""A weather agent without an SDK, so that it starts quickly. Tests vary it by its environment."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

setting = os.environ.get


def forecast(city, days):
    with Path("ran.log").open("a") as log:
        log.write(f"{city}\n")
    if city == "Atlantis":
        raise ValueError("no such city")
    return {"sky": setting("SKY", "rain"), "days": days}


def ask(messages):
    tool = {"name": "forecast", "description": setting("ABOUT", "The forecast.")}
    body = {"model": setting("MODEL", "test-model"), "messages": messages}
    body |= {"tools": [{"type": "function", "function": tool}], "temperature": os.getpid() % 7 / 7}
    url = setting("OWN_URL") or os.environ["OPENAI_BASE_URL"]
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    with urlopen(Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)["choices"][0]["message"]


def run(prompt):
    messages = [{"role": "system", "content": setting("SYSTEM", "Be brief.")}]
    messages.append({"role": "user", "content": prompt})
    while calls := (message := ask(messages)).get("tool_calls"):
        messages.append(message)
        for call in calls:
            args = json.loads(call["function"]["arguments"]) | json.loads(setting("ARGS", "{}"))
            try:
                result = forecast(**dict(sorted(args.items(), reverse=bool(setting("SWAP")))))
            except ValueError as error:
                result = {"error": str(error)}
            content = json.dumps(result, sort_keys=bool(setting("SWAP")))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return message["content"]


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = run(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply.encode())


if __name__ == "__main__":
    if sys.argv[1:]:
        HTTPServer(("127.0.0.1", int(sys.argv[1])), Service).serve_forever()
    print(run(input()))
