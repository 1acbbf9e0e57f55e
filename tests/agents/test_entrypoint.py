import subprocess
import sys
import zipfile

import pytest

from tests.support.agents import assert_ended, echoes, eventually, numbered, verdicts

# An agent that holds a file once it is loaded cannot be copied, and gets new interpreters.
BOTH_WAYS = pytest.mark.parametrize("holding", ["", "held = open(__file__)"], ids=["copied", "new"])
COUNT_LOADS = "import os\nwith open('loads', 'a') as f: print(os.getpid(), file=f)\n"


def setup(project, source, rows, before="", **agent):
    path = project.write("advisor.py", source)
    path.write_text(f"{before}\n{path.read_text()}")
    return project.setup(rows, agent={"entrypoint": "advisor:run", **agent})


def test_the_return_value_is_graded_whatever_the_function_prints_or_reads(project):
    source = """
        import os, sys
        print('{"error": "on import"}')

        def run(prompt):
            print('{"reply": "wrong"}', "x" * 200_000)
            os.write(1, b"raw\\xff\\n")
            return prompt + sys.stdin.read()
    """
    done = setup(project, source, echoes("one", 'two\n"2"')).run()

    assert (done.code, done.json["counts"]["passed"]) == (0, 2)
    assert "on import" not in done.output


def test_each_kind_of_return_value(project):
    source = """
        import asyncio, dataclasses

        @dataclasses.dataclass
        class Run:
            output: str

        loops = set()

        async def later(text):
            loops.add(asyncio.get_running_loop())
            return text * len(loops)

        async def pieces():
            yield "async "
            yield "stream"

        def run(prompt):
            return {
                "first": lambda: later("first"),
                "again": lambda: later("again"),
                "async stream": pieces,
                "stream": lambda: (piece for piece in ("str", "eam")),
                "object": lambda: Run("object"),
                "42": lambda: 42,
                '{"a":[true]}': lambda: {"a": [True]},
                "half ?": lambda: "half \\ud83d",
                "nothing": lambda: None,
                "unknown": object,
            }[prompt]()
    """
    prompts = ["first", "again", "async stream", "stream", "object", "42", '{"a":[true]}', "half ?"]
    done = setup(project, source, echoes(*prompts, "nothing", "unknown"), concurrency=1).run()

    assert verdicts(done) == ["PASS"] * 8 + ["INCOMPLETE"] * 2


@BOTH_WAYS
def test_a_call_that_raises_crashes_or_hangs_costs_only_its_own_case(project, holding):
    source = """
        import os, subprocess, sys

        def run(prompt):
            if prompt == "raise":
                raise KeyError("fund")
            if prompt == "exit":
                sys.exit(3)
            if prompt == "crash":
                print("last words")
                os._exit(9)
            if prompt == "hang":
                os.system(f"sleep 600 & echo $! {os.getpid()} > pids; wait")
            return "x" * 2**25 if prompt == "huge" else prompt
    """
    rows = echoes("raise", "exit", "crash", "hang", "huge", "a", "b", "c")
    done = setup(project, source, rows, holding, timeout="4s", concurrency=2).run()

    assert (done.code, verdicts(done)) == (3, ["INCOMPLETE"] * 5 + ["PASS"] * 3)
    assert [result["reason"] for result in done.results[:5]] == [
        "the entrypoint raised KeyError: 'fund' (advisor.py:7)",
        "the entrypoint raised SystemExit: 3 (advisor.py:9)",
        "the entrypoint's process exited with code 9: last words",
        "the entrypoint timed out after 4 s",
        "the reply is over the limit of 32 MiB",
    ]
    assert_ended(project.path / "pids")


@pytest.mark.parametrize(
    ("source", "agent", "said"),
    [
        ("import no_such_sdk", {}, "No module named 'no_such_sdk' (advisor.py:2)"),
        ("def other(prompt): pass", {}, "has no attribute 'run'"),
        ("import os; print('no licence'); os._exit(2)", {}, "code 2: no licence"),
        ("def run(prompt): pass", {"python": "python0.1"}, "no interpreter `python0.1`"),
        ("def run(prompt): pass", {"tools": ["lookup"]}, "has no attribute 'lookup'"),
    ],
)
def test_an_agent_that_cannot_start_gives_its_own_error(project, source, agent, said):
    done = setup(project, source, numbered(2), **agent).run()

    assert done.code == 31
    assert said in done.stdout


@BOTH_WAYS
def test_calls_run_side_by_side_in_processes_of_their_own(project, holding):
    source = """
        import os, time

        def run(prompt):
            open(f"in-{os.getpid()}", "w").close()
            while sum(name.startswith("in-") for name in os.listdir()) < 4:
                time.sleep(0.01)
            return prompt
    """
    done = setup(project, source, numbered(12), COUNT_LOADS + holding, concurrency=4).run()

    assert done.code == 0
    assert len(list(project.path.glob("in-*"))) == 4
    assert len((project.path / "loads").read_text().split()) == (4 if holding else 1)


def test_a_quick_agent_that_cannot_be_copied_is_not_loaded_for_every_slot(project):
    before = COUNT_LOADS + "held = open(__file__)"
    done = setup(
        project, "run = lambda prompt: prompt", numbered(300), before, concurrency=32
    ).run()

    assert done.code == 0
    assert len((project.path / "loads").read_text().split()) < 16


def test_a_thread_started_on_import_still_serves_the_calls(project):
    source = """
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()

        def run(prompt):
            return pool.submit(str, prompt).result()
    """
    assert setup(project, source, numbered(4), timeout="20s").run().code == 0


@BOTH_WAYS
def test_cancelling_ends_the_calls_under_way(project, holding):
    source = "import os\ndef run(prompt): os.system(f'echo $$ {os.getpid()} >> pids; sleep 600')"
    running = setup(project, source, numbered(2), holding, timeout="10m").start("run", "--json")
    pids = project.path / "pids"
    eventually(lambda: pids.exists() and len(pids.read_text().split()) == 4)
    running.terminate()

    assert project.finish(running).code == 30
    assert_ended(pids)


def test_spans_reach_their_own_case(project):
    source = """
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        provider = TracerProvider()
        batches = BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=900_000)
        provider.add_span_processor(batches)
        trace.set_tracer_provider(provider)

        def run(prompt):
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": prompt}
            with trace.get_tracer("advisor").start_as_current_span("tool", attributes=attributes):
                return prompt
    """
    done = setup(project, source, echoes(*"abcdef"), COUNT_LOADS, concurrency=3).run()

    assert [result["tools"] for result in done.results] == [[{"name": name}] for name in "abcdef"]
    assert len((project.path / "loads").read_text().split()) == 1


def test_the_user_s_interpreter_needs_nothing_of_ours(project):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", project.path / "env"], check=True
    )
    source = """
        from importlib.util import find_spec

        def run(prompt, context_docs):
            return [find_spec(name) for name in ("gate_action", "yaml", "streams")] + context_docs
    """
    row = {"prompt": "?", "context_docs": ["doc"], "expected": '[null,null,null,"doc"]'}

    assert setup(project, source, [row], python="env/bin/python").run().code == 0


def test_requirements_are_installed_for_the_agent_alone(project):
    with zipfile.ZipFile(project.path / "fees-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("fees.py", "FEE = '0.9%'")
        wheel.writestr("fees-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: fees\nVersion: 1")
        wheel.writestr("fees-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("fees-1.dist-info/RECORD", "")
    project.write("requirements.txt", "--no-index\n-r more.txt\n")
    project.write("more.txt", "./fees-1-py3-none-any.whl\n")
    source = "import fees\ndef run(prompt): return fees.FEE"
    setup(project, source, echoes("0.9%"), requirements="requirements.txt")

    assert project.run().code == 0

    project.write("more.txt", "no-such-package\n")
    done = project.run()

    assert done.code == 31
    assert "no-such-package" in done.stdout


@pytest.mark.parametrize("target", ["shop.agent:run", "src/shop/agent.py:run"])
def test_a_package_under_src_is_used_before_an_installed_copy(project, target):
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/fees.py", "FEE = 'new'")
    project.write("src/shop/agent.py", "from .fees import FEE\nasync def run(prompt): return FEE")
    project.write("installed/shop/__init__.py", "")
    project.write("installed/shop/agent.py", "def run(prompt): return 'old'")
    project.setup(echoes("new"), agent={"entrypoint": target})

    assert project.run(env={"PYTHONPATH": str(project.path / "installed")}).code == 0


@BOTH_WAYS
def test_a_child_that_the_agent_forks_does_not_answer_for_it(project, holding):
    source = """
        import os, sys

        def run(prompt):
            if not os.fork():
                sys.exit()
            os.wait()
            return prompt
    """
    assert setup(project, source, numbered(6), holding, concurrency=2).run().code == 0


def test_a_stream_is_joined_only_from_text(project):
    source = """
        async def pieces(prompt):
            for piece in ("te", b"xt", None) if prompt == "text" else ({"delta": "x"},):
                yield piece

        async def run(prompt):
            return pieces(prompt)
    """
    done = setup(project, source, echoes("text", "chunks")).run()

    assert verdicts(done) == ["PASS", "INCOMPLETE"]
    assert "it yielded a dict" in done.results[1]["reason"]


def test_a_function_that_prints_its_reply_is_told_to_return_it(project):
    done = setup(project, "def run(prompt): print(prompt)", numbered(1)).run()

    assert done.code == 31
    assert "must return its reply" in done.stdout


@pytest.mark.parametrize("parameters", ["messages", "messages, prompt", "session_id, messages"])
def test_the_first_parameter_may_be_the_messages(project, parameters):
    project.write("chat.py", f"def respond({parameters}): return messages[-1]['content']")
    assert project.setup(echoes("Hi"), agent={"entrypoint": "chat:respond"}).run().code == 0
