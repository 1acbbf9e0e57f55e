"""What comparing with a baseline adds to a run of 100,000 recorded rows."""

import json
import subprocess
from pathlib import Path

from benchmarks.measure import GATE, Measurement, measure, print_table, scratch, write_rows
from benchmarks.workload import short_rows

MANIFEST = """
agent: {agent_id: bench}
suite: {dataset: rows.jsonl, evaluators: [ExactMatchEvaluator, PIIEvaluator]}
"""
ROWS = 100_000
BROKEN_EVERY = 100


def main() -> None:
    with scratch() as folder:
        taken = _measure_all(folder)
    alone, rows = taken["No baseline"], []
    for name, each in taken.items():
        added = (each.seconds / alone.seconds - 1, each.cpu_seconds / alone.cpu_seconds - 1)
        shares = (f"{share:+.0%}" for share in added)
        rows.append((name, f"{each.seconds:.2f}", *shares, f"{each.peak_mib:.0f}"))
    headers = ("Run", "Seconds", "Time added", "CPU added", "Peak MiB")
    print_table(f"Comparing {ROWS:,} rows", headers, rows)


def _measure_all(folder: Path) -> dict[str, Measurement]:
    (folder / "gate.yaml").write_text(MANIFEST)
    rows = list(short_rows(ROWS))
    write_rows(folder / "rows.jsonl", rows)
    taken = {"No baseline": _run(folder, paired=None)}
    measure([GATE, "baseline", "update"], folder, repeat=1)
    taken["Baseline, nothing changed"] = _run(folder)
    _commit(folder)
    taken["Pull request, dataset unchanged"] = _run(folder, "--base", "HEAD")
    for row in rows[::BROKEN_EVERY]:
        row["response"] = "I do not know."
    write_rows(folder / "rows.jsonl", rows)
    taken["Baseline, 1% broken"] = _run(folder)
    taken["Pull request, 1% broken"] = _run(folder, "--base", "HEAD")
    measure([GATE, "baseline", "update"], folder, repeat=1)
    taken["Pull request, new baseline too"] = _run(folder, "--base", "HEAD")
    return taken


def _run(folder: Path, *options: str, paired: int | None = ROWS) -> Measurement:
    taken = measure([GATE, "run", "--json", *options], folder, exit_codes=(0, 1))
    compared = (json.loads(taken.stdout)["comparison"] or {}).get("paired")
    if compared != paired:
        raise RuntimeError(f"{compared} rows were compared, not {paired}.")
    return taken


def _commit(folder: Path) -> None:
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Base"]):
        subprocess.run([*git, *step], cwd=folder, check=True)


if __name__ == "__main__":
    main()
