import os
import signal

import pytest

from tests.support.agents import assert_ended, eventually, free_port, numbered, verdicts

AGENT = """
    import http.server, json, os, sys, time

    def run(prompt):
        with open("asked", "a") as asked, open("pids", "a") as pids:
            print(prompt, file=asked)
            print(os.getpid(), file=pids)
        while prompt == "question 3" and not os.path.exists("resumed"):
            time.sleep(600)
        return prompt

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            reply = run(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply.encode())

    if __name__ == "__main__" and sys.argv[1:]:
        http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
    elif __name__ == "__main__":
        print(run(input()))
"""


@pytest.mark.parametrize(
    ("kind", "number"),
    [
        ("command", signal.SIGINT),
        ("entrypoint", signal.SIGTERM),
        ("entrypoint", signal.SIGKILL),
        ("url", signal.SIGINT),
        ("url", signal.SIGKILL),
    ],
)
def test_a_stopped_run_ends_its_agent_and_resumes_without_paying_twice(project, kind, number):
    port = free_port()
    agent = {
        "command": {"command": "python advisor.py"},
        "entrypoint": {"entrypoint": "advisor:run"},
        "url": {"url": f"http://127.0.0.1:{port}", "start": f"python advisor.py {port}"},
    }[kind]
    project.write("advisor.py", AGENT)
    asked = project.write("asked", "")
    project.setup(numbered(6), agent={**agent, "concurrency": 2, "timeout": "10m"})
    running = project.start("run", "--json", start_new_session=True)

    def journalled():
        journals = project.path.glob(".gate/runs/*/journal*")
        return sum(path.read_text().count('"PASS","checks"') for path in journals)

    eventually(lambda: journalled() == 5 and "question 3" in asked.read_text())
    os.killpg(running.pid, number)  # As a terminal sends Ctrl-C.

    assert project.finish(running).code == (-9 if number == signal.SIGKILL else 30)
    assert_ended(project.path / "pids")

    project.write("resumed", "")
    [folder] = project.path.glob(".gate/runs/*")
    done = project.gate("resume", folder.name, "--json")

    assert (done.code, verdicts(done)) == (0, ["PASS"] * 6)
    assert asked.read_text().splitlines()[6:] == ["question 3"]
