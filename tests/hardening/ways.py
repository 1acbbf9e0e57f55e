"""Ways in which a run can go unchecked. Each breaks one thing in a scene that would pass."""

import json
import resource
import shutil
import signal
from dataclasses import dataclass

from tests.hardening.scene import CASES
from tests.support import spans
from tests.support.agents import echoes, free_port, numbered
from tests.support.http import Reply, serve
from tests.support.models import fake_models, refusal, verdict
from tests.support.server import SOON

BASELINE = "gate-baseline.jsonl"
JUDGED = {
    "evaluators": [{"name": "RubricEvaluator", "args": {"rubric": "Repeats the question."}}],
    "judge": {"provider": "openai", "model": "test-model"},
}
ELSEWHERE = [{"id": "extra", "prompt": "question 9", "expected": "question 9"}]  # In shard 2 of 2.
WAYS = {}


@dataclass
class Way:
    happen: object  # Takes the scene; returns the options of the run, if it needs any.
    code: int
    cause: str
    kept: int  # Cases that finish, and must be on disk afterwards.
    resumes: bool
    resumed: int  # The exit code of `gate resume`, which is given no server.


def way(code, cause, kept=0, resumes=False, resumed=0):
    def register(happen):
        WAYS[happen.__name__] = Way(happen, code, cause, kept, resumes, resumed)

    return register


# Nothing to check


@way(3, "no cases")
def no_rows(scene):
    scene.setup([])


@way(3, "no cases")
def only_a_header(scene):
    scene.project.write("export.csv", "prompt,expected\r\n,\r\n")
    return {"dataset_path": "export.csv"}


@way(10, "golden.jsonl")
def no_dataset(scene):
    (scene.project.path / "golden.jsonl").unlink()


@way(10, "gate.yaml")
def no_manifest(scene):
    (scene.project.path / "gate.yaml").unlink()


@way(10, "golden.jsonl:4")
def dataset_cut_short(scene):
    path = scene.project.path / "golden.jsonl"
    path.write_bytes(path.read_bytes()[:-10])


@way(10, "Git LFS")
def dataset_left_in_git_lfs(scene):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 900\n"
    scene.project.write("export.csv", pointer)
    return {"dataset_path": "export.csv"}


@way(3, "no cases")
def selection_matches_nothing(scene):
    return {"where": "metadata.topic=none"}


@way(3, "no cases")
def every_scenario_disabled(scene):
    scene.project.write("talk.yaml", {"enabled": False, "turns": [{"user": "question 0"}]})
    scene.setup([], suite={"scenarios": ["talk.yaml"]})


@way(3, "No required check")
def only_advisory_checks(scene):
    scene.setup(evaluators=[{"name": "ExactMatchEvaluator", "required": False}])


@way(3, "`expected`", kept=CASES)
def nothing_to_compare_with(scene):
    scene.setup([*numbered(CASES), {"prompt": "question 9", "expected": None}])


@way(3, "no `response`")
def no_agent_and_no_responses(scene):
    scene.setup(agent={})


# Keys


@way(3, "OPENAI_API_KEY")
def no_key_for_the_judge(scene):
    scene.setup(**JUDGED)
    scene.env["OPENAI_BASE_URL"] = scene.enter(fake_models(lambda _: verdict(True))).env[
        "OPENAI_BASE_URL"
    ]


@way(10, "AGENT_KEY")
def no_key_for_the_agent(scene):
    scene.setup(agent={"url": scene.agent.url, "headers": {"X-Key": "${AGENT_KEY}"}})
    scene.env["AGENT_KEY"] = ""  # As a fork's job sees a secret.


@way(20, "signing key")
def damaged_signing_key(scene):
    scene.env["GATE_SIGNING_KEY"] = "-----BEGIN PRIVATE KEY-----"


# The agent


@way(31, "refused")
def dead_agent(scene):
    scene.setup(agent={"url": f"http://127.0.0.1:{free_port()}", "retries": 0})


@way(31, "no module named openai")
def crashing_agent_leaks_nothing(scene):
    command = "echo no module named openai >&2; exit 1"
    scene.setup(agent={"command": command}, evaluators=["PIIEvaluator"])


@way(31, "absent_library")
def agent_cannot_be_imported(scene):
    scene.project.write("advisor.py", "import absent_library\n")
    scene.setup(agent={"entrypoint": "advisor:run"})


@way(31, "answer")
def sign_in_page_in_place_of_the_agent(scene):
    scene.faults = dict.fromkeys(range(CASES), lambda: "<html>Sign in</html>")
    agent = {"url": scene.agent.url, "reply_path": "answer"}
    scene.setup(agent=agent, evaluators=["PIIEvaluator"])


@way(3, "503", kept=2)
def agent_dies_halfway(scene):
    scene.faults = dict.fromkeys((2, 3), lambda: Reply(status=503))


@way(3, "gate.max_tokens", kept=2)
def budget_spent(scene):
    usage = {"total_tokens": 50}
    scene.faults = {n: lambda n=n: {"output": f"question {n}", "usage": usage} for n in (0, 1)}
    scene.setup(gate={"max_tokens": 100})


# Evaluators


def _evaluate_with(scene, mishap):
    check = f"import os\ndef check(sample):\n    return sample.reply != 'question 3' or {mishap}\n"
    scene.project.write("checks.py", check)
    scene.setup(evaluators=["checks:check"])


@way(3, "ZeroDivisionError", kept=3)
def evaluator_raises(scene):
    _evaluate_with(scene, "1 / 0")


@way(3, "exit", kept=3)
def evaluator_ends_its_process(scene):
    _evaluate_with(scene, "os._exit(0)")


def _judge_last_with(scene, answer):
    models = fake_models(lambda asked: answer if "question 3" in asked.prompt else verdict(True))
    scene.env |= scene.enter(models).env
    scene.setup(**JUDGED)


@way(3, "429", kept=3)
def judge_is_rate_limited_for_ever(scene):
    _judge_last_with(scene, refusal(429, Retry_After="0.01"))


@way(3, "verdict", kept=3)
def judge_gives_no_verdict(scene):
    _judge_last_with(scene, '{"reason": "unsure"}')


# Baselines


def _merge_baseline(scene, edit=lambda header: None):
    """Records a baseline, and puts it on the base branch with the files that it came from."""
    assert scene.project.gate("baseline", "update", "--trials", 1).code == 0
    shutil.rmtree(scene.project.path / ".gate")
    first, *cases = (scene.project.path / BASELINE).read_text().splitlines()
    edit(header := json.loads(first))
    scene.project.write(BASELINE, "\n".join([json.dumps(header), *cases]))
    files = (path for path in scene.project.path.iterdir() if path.is_file())
    scene.github.base_files = {path.name: path.read_bytes() for path in files}


@way(3, "days old", kept=CASES)
def stale_baseline(scene):
    scene.setup(baseline={"max_age_days": 30})
    _merge_baseline(scene, lambda header: header.update(recorded_at="2020-01-01T00:00:00Z"))


@way(3, "shares no case", kept=CASES)
def baseline_of_other_cases(scene):
    _merge_baseline(scene)
    scene.setup([{"prompt": f"other {n}", "expected": f"other {n}"} for n in range(CASES)])


@way(10, BASELINE)
def baseline_lost_lines(scene):
    _merge_baseline(scene, lambda header: header.update(cases=CASES + 1))


@way(3, "no baseline", kept=CASES)
def required_baseline_is_missing(scene):
    scene.setup(gate={"fail_on": "insufficient_evidence"})


# Shards, traces and recordings


@way(3, "shard missing", kept=2)
def missing_shard(scene):
    scene.setup([*numbered(2), *ELSEWHERE])
    shard = scene.project.run("--shard", "1/2")
    shutil.move(shard.run_dir, scene.project.path / "shard")
    return {"merge": "shard"}


def _export_traces(scene, count):
    scene.setup(agent={"traces": "traces/*.jsonl"})
    exports = [spans.answered(row["prompt"], row["expected"]) for row in numbered(count)]
    return scene.project.write("traces/spans.jsonl", exports)


@way(3, "no trace", kept=3)
def lost_trace(scene):
    _export_traces(scene, 3)


@way(3, "no trace")
def no_trace_file(scene):
    _export_traces(scene, CASES).unlink()


@way(10, "traces/spans.jsonl:4")
def trace_file_cut_short(scene):
    path = _export_traces(scene, CASES)
    path.write_bytes(path.read_bytes()[:-10])


@way(10, "recording is missing")
def lost_recording(scene):
    case = {**echoes("question 9")[0], "id": "incident", "recording": "incident.recording.json"}
    case["input"] = case.pop("prompt")
    scene.project.write("incident.yaml", case)
    scene.setup(agent={"command": "cat"}, suite={"regression_suites": ["incident.yaml"]})


# Stops


def _interrupt(scene, number):
    scene.when_two_are_done(lambda gate: (gate.send_signal(number), scene.hang()))


@way(30, "timed out", kept=2, resumes=True)
def timeout(scene):
    """The timer's own signal, so that a slow machine cannot stop the run before two are done."""
    _interrupt(scene, signal.SIGALRM)


@way(30, "timed out after 0.5 s")
def timeout_before_any_answer(scene):
    scene.faults[0] = scene.hang
    return {"timeout": "500ms"}


@way(30, "cancelled", kept=2, resumes=True)
def cancelled(scene):
    _interrupt(scene, signal.SIGINT)


@way(30, "cancelled", kept=2, resumes=True)
def terminated(scene):
    _interrupt(scene, signal.SIGTERM)


@way(-signal.SIGKILL, "", kept=2, resumes=True)
def killed(scene):
    _interrupt(scene, signal.SIGKILL)


# The disk


@way(20, "File too large", kept=2, resumes=True)
def full_disk(scene):
    scene.when_two_are_done(lambda gate: resource.prlimit(gate.pid, resource.RLIMIT_FSIZE, (0, 0)))


@way(20, ".gate")
def nowhere_to_keep_the_run(scene):
    scene.project.write(".gate", "a file in the folder's place")


@way(20, "could not be written", kept=CASES, resumes=True)
def nowhere_to_write_reports(scene):
    return {"artifact_dir": "gate.yaml/reports"}


# The server


def _use_server(scene, url):
    scene.env |= {"GATE_API_URL": url, "GATE_API_TOKEN": "token-for-tests-0123456789"}


@way(21, "not uploaded", kept=CASES, resumes=True, resumed=3)
def dead_server(scene):
    _use_server(scene, f"http://127.0.0.1:{free_port()}")


@way(20, "401", kept=CASES, resumes=True, resumed=3)
def server_refuses_the_token(scene):
    _use_server(scene, scene.enter(serve(lambda _: Reply(status=401))).url)


@way(21, "502", kept=CASES)
def server_with_the_baseline_is_down(scene):
    _use_server(scene, scene.enter(serve(lambda _: Reply(status=502, headers=SOON))).url)
    scene.setup(baseline={"branch": "main"})
