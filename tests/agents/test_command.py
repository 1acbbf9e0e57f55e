import json

import pytest

from tests.support.agents import assert_ended, echoes, eventually, free_port, numbered, verdicts


def test_the_prompt_goes_in_as_data_and_the_reply_comes_out(project):
    rows = echoes("$(touch made); `x` 'y'\nline two", "日本語", "x " * 200_000 + "x")
    done = project.setup(rows, agent={"command": "echo a log line >&2; cat; echo"}).run()

    assert verdicts(done) == ["PASS"] * 3
    assert not (project.path / "made").exists()


def test_it_runs_in_the_manifest_s_folder_and_may_reply_with_an_object(project):
    project.write(
        "bot/reply.json", {"output": "hi", "tool_calls": [], "usage": {"total_tokens": 9}}
    )
    suite = {"sample_input": echoes("hi")[0], "evaluators": ["ExactMatchEvaluator"]}
    agent = {"agent_id": "bot", "command": ["cat", "reply.json"]}
    project.write("bot/gate.yaml", {"agent": agent, "suite": suite})
    done = project.run("--manifest", "bot/gate.yaml")

    assert (done.code, done.results[0]["usage"]) == (0, {"total_tokens": 9})


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo KeyError: model >&2; exit 1", "exited with code 1: KeyError: model"),
        ("no-such-agent", "not found"),
        ("echo half an answer; kill -9 $$", "signal 9: half an answer"),
        ("yes", "over the limit of 32 MiB"),
    ],
)
def test_a_command_that_always_fails_passes_no_check(project, command, said):
    done = project.setup(numbered(2), ["PIIEvaluator"], {"command": command}).run()

    assert (done.code, verdicts(done)) == (31, ["INCOMPLETE"] * 2)
    assert said in done.stdout


def test_a_timeout_ends_the_command_and_its_child(project):
    command = 'p=$(cat); if [ $p = hang ]; then sleep 600 & echo $! $$ > pids; wait; fi; echo "$p"'
    done = project.setup(echoes("hang", "fine"), agent={"command": command, "timeout": "2s"}).run()

    assert (done.code, verdicts(done)) == (3, ["INCOMPLETE", "PASS"])
    assert "timed out after 2 s" in done.results[0]["reason"]
    assert_ended(project.path / "pids")


def test_a_child_left_behind_does_not_hold_up_the_reply(project):
    done = project.setup(numbered(1), agent={"command": "sleep 600 & echo $! > pids; cat"}).run()

    assert done.code == 0
    assert_ended(project.path / "pids")


def test_cancelling_ends_the_commands_under_way(project):
    agent = {"command": "sleep 600 & echo $! $$ >> pids; wait", "timeout": "10m"}
    running = project.setup(numbered(3), agent=agent).start("run", "--json")
    pids = project.path / "pids"
    eventually(lambda: pids.exists() and len(pids.read_text().split()) == 6)
    running.terminate()

    assert project.finish(running).code == 30
    assert_ended(pids)


SPY = """
    import json, os

    def run(prompt=None):
        with open("seen.json", "w") as file:
            json.dump({"own": dict(os.environ), "gate": parent_environment()}, file)
        return "question 0"

    def parent_environment():
        pid = os.getpid()
        while b"\\0run\\0--json" not in open(f"/proc/{pid}/cmdline", "rb").read():
            pid = open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[1]
        try:
            return open(f"/proc/{pid}/environ").read()
        except PermissionError:
            return ""

    if __name__ == "__main__":
        print(run())
"""


@pytest.mark.parametrize("kind", ["command", "entrypoint", "start"])
def test_no_credential_of_the_gate_s_reaches_the_agent(project, kind):
    names = ["GITHUB_TOKEN", "GATE_API_TOKEN", "ACTIONS_RUNTIME_TOKEN", "INPUT_GITHUB-TOKEN"]
    env = {name: f"planted-{name.lower()}" for name in names}
    env["COPY"] = f"https://x:{env['GITHUB_TOKEN']}@example.com"
    env["GITHUB_ENV"] = str(project.path / "planted-commands")
    agent = {
        "command": {"command": "python spy.py"},
        "entrypoint": {"entrypoint": "spy:run"},
        "start": {"url": f"http://127.0.0.1:{free_port()}", "start": "python spy.py"},
    }[kind]
    project.write("spy.py", SPY)
    project.setup(numbered(1), agent=agent).run(env={**env, "OPENAI_API_KEY": "its own"})

    seen = (project.path / "seen.json").read_text()
    assert "planted" not in seen
    assert json.loads(seen)["own"]["OPENAI_API_KEY"] == "its own"


def test_logs_and_odd_bytes_do_not_spoil_a_reply(project):
    source = r"""
        import os, sys
        os.write(2, b"\xff" * 200_000)
        os.write(1, {
            "logged": b'[dotenv] 2 variables\n{"level": 30}\n{"output": "logged"}\r\n',
            "marked": b'\xef\xbb\xbf{\n"output": "marked"\n}\n',
            "half ?": rb'{"output": "half \ud83d", "usage": {"cost": NaN}}',
            "odd \ufffd\0": b"odd \xff\0\n",
            'two\n{"lines": 2}': b'two\n{"lines": 2}\n',
            "doc": open(os.environ.get("GATE_CONTEXT_FILE", os.devnull), "rb").read()[2:-2],
        }[sys.stdin.buffer.read().decode()])
    """
    project.write("agent.py", source)
    rows = echoes("logged", "marked", "half ?", "odd \ufffd\0", 'two\n{"lines": 2}', "doc")
    rows[-1]["context_docs"] = ["doc"]
    done = project.setup(rows, agent={"command": "python -S agent.py"}).run()

    assert [result["output"] for result in done.results] == [row["prompt"] for row in rows]


@pytest.mark.parametrize(
    ("said", "code"),
    [("", 3), ('{"error": "no key"}', 31), ('{"output": "", "error": "no key"}', 31), ("hi", 0)],
)
def test_an_agent_that_fails_quietly_passes_no_safety_check(project, said, code):
    project.write("said", said)

    assert project.setup(numbered(2), ["PIIEvaluator"], {"command": "cat said"}).run().code == code


def test_an_empty_reply_passes_where_it_is_expected(project):
    rows = [{"prompt": "Say nothing.", "expected": ""}]
    project.setup(rows, ["ExactMatchEvaluator", "PIIEvaluator"], {"command": "exit 0"})

    assert project.run().code == 0


def test_the_prompt_as_an_argument_is_explained(project):
    done = project.setup(numbered(1), agent={"command": "echo {{prompt}}"}).run()

    assert done.code == 10 and "$(cat)" in done.stderr
    assert project.setup(numbered(1), agent={"command": 'echo "$(cat)"'}).run().code == 0
