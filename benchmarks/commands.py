"""Every command, dataset format and kind of agent, on a small input and on ten times a usual one.

Growth is the cost of a case between the two larger sizes, over its cost between the two smaller:
about 1 for work that grows no faster than its input.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from benchmarks.measure import GATE, Measurement, measure, print_table, scratch
from benchmarks.workload import support_rows
from tests.support import spans
from tests.support.models import fake_models, verdict
from tests.support.project import Project
from tests.support.server import running

Timings = Iterator[tuple[str, Measurement]]

_CHECKS = ("ExactMatchEvaluator", "PIIEvaluator")
_LOW_FLOOR = {"min_pass_rate": 0.5}
_SHARDS = 4


def _time(project: Project, command: str, env: dict[str, str] | None = None) -> Measurement:
    return measure([GATE, *command.split()], project.path, env=env, repeat=1)


def _commands(project: Project, size: int) -> Timings:
    yield "`init`", _time(project, "init")
    yield "`schema`", _time(project, "schema")
    yield "`keygen`", _time(project, "keygen")
    rows = list(support_rows(size))
    project.setup(rows, _CHECKS, gate=_LOW_FLOOR, trigger={"paths": ["prompts/**"]}).commit()
    for row in rows[:2_000]:
        project.write(f"prompts/{row['id']}.txt", row["prompt"])
    project.commit()
    key = {"GATE_SIGNING_KEY": (project.path / "gate.key").read_text()}
    yield "`validate`", _time(project, "validate")
    yield "`should-run`", _time(project, "should-run --base HEAD~1")
    yield "`run`", _time(project, "run")
    yield "`run --promote`", _time(project, "run --run-id whole --promote", key)
    yield "`run --case`", _time(project, f"run --case {rows[0]['id']}")
    yield "`runs`", _time(project, "runs")
    yield "`report`", _time(project, "report whole --artifact-dir artifacts")
    yield "`verify`", _time(project, "verify whole --public-key gate.pub")
    yield "`verify --case`", _time(project, f"verify whole --case {rows[-1]['id']}")
    for part in range(1, _SHARDS + 1):
        shard = _time(project, f"run --shard {part}/{_SHARDS} --run-id part{part}")
    yield "`run --shard`", shard
    parts = " ".join(f".gate/runs/part{part + 1}" for part in range(_SHARDS))
    yield "`merge`", _time(project, f"merge {parts}")
    yield "`baseline update`", _time(project, "baseline update")
    yield "`baseline`", _time(project, "baseline")
    project.commit()
    yield "`run --base`", _time(project, "run --base HEAD")
    with running(project.path.parent / "server") as server:
        yield "`run`, uploaded", _time(project, "run", server.client_env)
        yield "`validate --remote`", _time(project, "validate --remote", server.client_env)


def _formats(project: Project, size: int) -> Timings:
    rows = list(support_rows(size))
    project.setup(rows, _CHECKS, gate=_LOW_FLOOR).write("golden.json", rows)
    for name, dialect in (("golden.csv", "excel"), ("golden.tsv", "excel-tab")):
        with (project.path / name).open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.DictWriter(file, rows[0], dialect=dialect)
            writer.writeheader()
            writer.writerows(rows)
    for suffix in ("jsonl", "json", "csv", "tsv"):
        yield f"`.{suffix}`", _time(project, f"run --dataset-path golden.{suffix}")


def _agents(project: Project, size: int) -> Timings:
    """benchmarks.live times `url`, `command` and `entrypoint`, and benchmarks.replay recordings."""
    rows = [{**row, "expected": row["prompt"]} for row in support_rows(size)]
    rubric = [{"name": "RubricEvaluator", "args": {"rubric": "Answers the question."}}]
    with ExitStack() as stack:
        echo = stack.enter_context(fake_models(lambda asked: asked.prompt))
        judge = stack.enter_context(fake_models(lambda asked: verdict(True)))
        project.write("agent.json", {"provider": "openai", "model": "m", "prompt": "Help."})
        project.setup(rows, agent={"spec_file": "agent.json"})
        yield "`spec_file`", _time(project, "run", echo.env)
        project.setup(rows, rubric, judge={"provider": "anthropic", "model": "m"})
        yield "A judge", _time(project, "run", judge.env)
        yield "A judge, cached", _time(project, "run", judge.env)
    project.write("agent.py", "def run(prompt): return prompt")
    project.write("checks.py", "def same(output, expected): return output == expected")
    project.setup(rows, ["checks:same"], {"entrypoint": "agent:run"})
    yield "A user's evaluator", _time(project, "run")
    yield from _case_files(project, rows)


def _case_files(project: Project, rows: Sequence[dict[str, str]]) -> Timings:
    for row in rows:
        turn = {"user": row["prompt"], "expect": {"contains": [row["prompt"][:9]]}}
        project.write(f"scenarios/{row['id']}.yaml", {"id": row["id"], "turns": [turn] * 2})
        case = {"id": row["id"], "input": row["prompt"], "expect": {"tools": ["lookup"]}}
        project.write(f"cases/{row['id']}.yaml", case)
    project.setup(None, [], {"entrypoint": "agent:run"}, {"scenarios": ["scenarios"]})
    yield "`simulate`", _time(project, "simulate")
    traces = [spans.answered(row["prompt"], row["response"], spans.tool("lookup")) for row in rows]
    project.write("traces.jsonl", traces)
    project.setup(None, [], {"traces": "traces.jsonl"}, {"regression_suites": ["cases"]})
    yield "`traces`", _time(project, "traces traces.jsonl")
    yield "`agent.traces`", _time(project, "run")
    yield "`cases list`", _time(project, "cases list")
    last = traces[-1]["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"]
    promote = f"cases promote traces.jsonl --trace {last} --expect-tool refund"
    yield "`cases promote`", _time(project, promote)


def _table(title: str, work: Callable[[Project, int], Timings], sizes: tuple[int, ...]) -> None:
    columns = []
    for size in sizes:
        with scratch() as folder:
            columns.append(dict(work(Project(folder / "repository"), size)))
    rows = []
    for name in columns[0]:
        small, usual, large = (column[name].cpu_seconds for column in columns)
        first = (usual - small) / (sizes[1] - sizes[0])
        second = (large - usual) / (sizes[2] - sizes[1])
        growth = f"{second / first:.1f}" if usual > 1.25 * small else ""  # Else it is noise.
        times = (f"{column[name].seconds:.2f} s" for column in columns)
        rows.append((name, *times, f"{columns[-1][name].peak_mib:.0f}", growth))
    print_table(title, ("", *(f"{size:,} cases" for size in sizes), "MiB", "Growth"), rows)


def main() -> None:
    _table("Commands", _commands, (3, 5_000, 50_000))
    _table("Dataset formats", _formats, (3, 5_000, 50_000))
    _table("Agents, judges and case files", _agents, (3, 200, 2_000))


if __name__ == "__main__":
    main()
