"""Recorded rows, exact match and personal data: the gate beside other tools, whole process.

pydantic-evals always runs. `--all` installs promptfoo (needs Node.js 26), DeepEval and
Inspect into .tools/ and runs them too, without a network, and only up to 10,000 rows.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.contenders.task import PERSONAL
from benchmarks.measure import GATE, Measurement, measure, print_table, scratch, write_rows
from benchmarks.workload import long_rows, short_rows, support_rows

ROUNDS = {3: 9, 10_000: 3, 100_000: 3}  # By rows.
SLOW_PEERS_UP_TO = 10_000
VERSIONS = {"deepeval": "4.3.1", "inspect-ai": "0.3.299", "promptfoo": "0.126.0"}

_SCRIPTS = Path(__file__).parent / "contenders"
_TOOLS = Path(__file__).parents[1] / ".tools" / "peers"
_MANIFEST = """\
agent: {agent_id: bench}
suite: {dataset: golden.jsonl, evaluators: [ExactMatchEvaluator, PIIEvaluator]}
gate: {min_pass_rate: 0.5}
"""
# promptfoo reports that its telemetry is off, unless it has no network to do so.
_OFFLINE = ("unshare", "--map-root-user", "--net")
_QUIET = dict.fromkeys(
    (
        "DEEPEVAL_TELEMETRY_OPT_OUT",
        "PROMPTFOO_DISABLE_TELEMETRY",
        "PROMPTFOO_DISABLE_UPDATE",
        "PROMPTFOO_DISABLE_DEBUG_LOG",
    ),
    "1",
)

Rows = list[dict[str, str]]
Contender = Callable[[Path, Rows], tuple[Measurement, int]]  # Also gives the rows passed.


def _gate(folder: Path, rows: Rows) -> tuple[Measurement, int]:
    (folder / "gate.yaml").write_text(_MANIFEST)
    found = measure([GATE, "run", "--json"], folder, repeat=1)
    return found, json.loads(found.stdout)["counts"]["passed"]


def _pydantic_evals(folder: Path, rows: Rows) -> tuple[Measurement, int]:
    found = measure([sys.executable, _SCRIPTS / "with_pydantic_evals.py"], folder, repeat=1)
    return found, int(found.stdout)


def _in_own_environment(package: str, script: str) -> Contender:
    home = _TOOLS / package
    if not home.exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
    requirement = f"{package}=={VERSIONS[package]}"
    subprocess.run([home / "bin/pip", "install", "--quiet", requirement], check=True)

    def run(folder: Path, rows: Rows) -> tuple[Measurement, int]:
        command = [*_OFFLINE, home / "bin/python", _SCRIPTS / script]
        found = measure(command, folder, env={**_QUIET, "HOME": str(folder)}, repeat=1)
        return found, int(found.stdout.split()[-1])

    return run


def _promptfoo() -> Contender:
    home = _TOOLS / "promptfoo"
    install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", home]
    subprocess.run([*install, f"promptfoo@{VERSIONS['promptfoo']}"], check=True)

    def run(folder: Path, rows: Rows) -> tuple[Measurement, int]:
        checks = [
            {"type": "equals", "value": "{{expected}}"},
            {"type": "not-regex", "value": PERSONAL},
        ]
        config = {
            "prompts": ["{{response}}"],
            "providers": ["echo"],
            "defaultTest": {"assert": checks},
            "tests": [{"vars": row} for row in rows],
        }
        (folder / "promptfoo.json").write_text(json.dumps(config))
        flags = "eval -c promptfoo.json -j 32 --no-cache --no-write --no-table --no-progress-bar"
        command = [*_OFFLINE, home / "node_modules/.bin/promptfoo", *flags.split()]
        env = {**_QUIET, "HOME": str(folder)}
        found = measure(command, folder, env=env, repeat=1, exit_codes=(0, 100))
        return found, _number(r"(\d+) passed", found)

    return run


def _number(pattern: str, found: Measurement) -> int:
    return int(re.findall(pattern, found.stdout.replace(",", ""))[-1])


def _once(name: str, contender: Contender, rows: Rows) -> Measurement:
    with scratch() as folder:
        write_rows(folder / "golden.jsonl", rows)
        found, passed = contender(folder, rows)
    if passed != sum(row["response"] == row["expected"] for row in rows):
        raise RuntimeError(f"{name} passed {passed} of {len(rows)} rows, which is wrong")
    return found


def _compare(contenders: dict[str, Contender], rows: Rows, rounds: int) -> Iterator[list[str]]:
    """The tools take turns, so that a change in the machine's speed meets them all."""
    turns = [[_once(*each, rows) for each in contenders.items()] for _ in range(rounds)]
    ours = median(turn[0].seconds for turn in turns)
    for name, taken in zip(contenders, zip(*turns, strict=True), strict=True):
        seconds, memory = median(m.seconds for m in taken), median(m.peak_mib for m in taken)
        yield [f"{len(rows):,}", name, f"{seconds:.2f}", f"{memory:.0f}", f"{seconds / ours:.1f}x"]


def main() -> None:
    quick: dict[str, Contender] = {"Gate Action": _gate, "pydantic-evals": _pydantic_evals}
    slow: dict[str, Contender] = {}
    if "--all" in sys.argv:
        slow["promptfoo"] = _promptfoo()
        slow["DeepEval"] = _in_own_environment("deepeval", "with_deepeval.py")
        slow["Inspect"] = _in_own_environment("inspect-ai", "with_inspect.py")
    headers = ("Rows", "Tool", "Seconds", "MiB", "Against the gate")
    table: list[list[str]] = []
    for size, rounds in ROUNDS.items():
        contenders = quick | slow if size <= SLOW_PEERS_UP_TO else quick
        table += _compare(contenders, list(short_rows(size)), rounds)
    print_table("Beside other tools", headers, table)
    # The gate allows an address that `expected` has too, and the peers' pattern does not.
    tickets = [row for row in support_rows(11_000) if "@" not in row["expected"]][:10_000]
    others = [*_compare(quick, tickets, 3), *_compare(quick, list(long_rows(10_000)), 3)]
    print_table("Help-desk tickets, then long replies", headers, others)


if __name__ == "__main__":
    main()
