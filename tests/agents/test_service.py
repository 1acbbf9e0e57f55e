import signal

import pytest

from tests.support.agents import assert_ended, echoes, eventually, free_port, numbered, verdicts
from tests.support.http import serve

SERVICE = """
    import json, os, signal, sys, time
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        probes = 0

        def answer(self, status, text=""):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_GET(self):
            Handler.probes += 1
            self.answer(200 if Handler.probes > 2 else 503)

        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["prompt"]
            if prompt == "crash":
                print("out of memory", flush=True)
                os._exit(7)
            if prompt == "hang":
                open("hanging", "w").close()
                time.sleep(600)
            self.answer(200, str(Handler.probes) if prompt == "probes?" else prompt)

    if "--stubborn" in sys.argv:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(os.getpid(), file=open("pids", "w"), flush=True)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def setup(project, rows, start="python service.py {port}", ready=False, **agent):
    port = free_port()
    project.write("service.py", SERVICE)
    agent |= {"url": f"http://127.0.0.1:{port}/chat", "start": start.format(port=port)}
    if ready:
        agent["ready_url"] = f"http://127.0.0.1:{port}/health"
    return project.setup(rows, agent=agent)


def test_the_service_is_awaited_used_and_stopped(project):
    done = setup(project, [{"prompt": "probes?", "expected": "3"}], ready=True).run()

    assert done.code == 0
    assert_ended(project.path / "pids")


def test_a_service_in_the_background_that_ignores_sigterm_is_still_stopped(project):
    done = setup(project, numbered(2), "python service.py {port} --stubborn &").run()

    assert done.code == 0
    assert_ended(project.path / "pids")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_cancelling_ends_the_call_and_the_service(project, number):
    running = setup(project, echoes("hang"), timeout="10m").start("run", "--json")
    eventually((project.path / "hanging").exists)
    running.send_signal(number)

    assert project.finish(running).code == 30
    assert_ended(project.path / "pids")


def test_a_crash_halfway_keeps_what_was_answered_and_shows_the_service_s_words(project):
    done = setup(project, echoes("first", "crash", "last"), concurrency=1, retries=1).run()

    assert (done.code, verdicts(done)) == (3, ["PASS", "INCOMPLETE", "INCOMPLETE"])
    assert "exited with code 7" in done.results[2]["reason"]
    assert "out of memory" in done.results[2]["reason"]


def test_a_service_that_dies_on_start_gives_its_error(project):
    done = setup(project, numbered(1), "echo no database >&2; exit 4").run()

    assert done.code == 31
    assert "exited with code 4: no database" in done.stdout


def test_a_port_that_never_opens(project):
    start = "echo $$ > pids; echo listening on 9; exec sleep 600"
    done = setup(project, numbered(1), start, timeout="1s").run()

    assert done.code == 31
    assert "not ready after 10 s" in done.stdout
    assert "listening on 9" in done.stdout
    assert_ended(project.path / "pids")


def test_another_build_on_the_port_is_not_graded(project):
    with serve(lambda request: request.json["prompt"]) as stale:
        done = project.setup(numbered(1), agent={"url": stale.url, "start": "sleep 600"}).run()

    assert (done.code, stale.requests) == (31, [])
    assert "already answers" in done.stdout
