"""Each page with 10,000 runs and a run of 100,000 cases stored, on both databases."""

import time
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks.measure import GATE, measure, print_table, scratch, write_rows
from benchmarks.workload import short_rows
from gate_action.evidence.folder import RunFolder, list_runs
from gate_action.server.store.tables import metadata
from tests.support.pages import Reader
from tests.support.postgres import postgres
from tests.support.project import Project
from tests.support.server import Server, result, running, sealed_run

RUNS, CASES, CASES_OF_A_SMALL_RUN = 10_000, 100_000, 20
TARGET_MS = 200
REPEAT = 7

# The worst for a case's history and for the plots: one agent made nearly all of the runs.
_VARIED = {
    "run_id": "'copy-' || n",
    "finished_at": "finished_at - n * 600",
    "agent_id": "CASE WHEN n % 50 = 0 THEN 'other-' || n ELSE agent_id END",
    "branch": "'topic-' || n",
    "pull_request": "n",
}


def _large_run(folder: Path) -> RunFolder:
    """Half of its cases newly fail, so its record names 50,000."""
    project = Project(folder).setup(agent={"agent_id": "large"}, suite={"dataset": "rows.jsonl"})
    rows = list(short_rows(CASES, failing=0.5))
    write_rows(folder / "rows.jsonl", ({**row, "response": row["expected"]} for row in rows))
    project.gate("baseline", "update")
    write_rows(folder / "rows.jsonl", rows)
    plain, report = (
        measure([GATE, "run", "--json", *options], folder, repeat=1, exit_codes=(1,))
        for options in ([], ["--artifact-dir", "out"])
    )
    size = (folder / "out/report.html").stat().st_size
    figures = [f"{CASES:,}", f"{size / 1024:.0f}", f"{report.cpu_seconds / plain.cpu_seconds:.2f}x"]
    print_table("report.html", ["Cases", "KiB", "CPU with all artifacts, against none"], [figures])
    return list_runs(folder / ".gate/runs")[0]


def _many_runs(server: Server, folder: Path) -> None:
    """One is uploaded and the others are copied from its rows, which is far quicker."""
    server.upload(sealed_run(folder, [result(n) for n in range(CASES_OF_A_SMALL_RUN)]))
    [(first,)] = server.sql("SELECT id FROM runs")
    names = [name for name in metadata.tables["runs"].c.keys() if name != "id"]  # noqa: SIM118
    columns = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(_VARIED.get(name, f'"{name}"') for name in names)
    numbers = f"numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {RUNS - 1})"
    server.sql(
        f"WITH RECURSIVE {numbers} INSERT INTO runs ({columns}) SELECT {values} FROM runs, numbers"
    )
    for table in ("run_files", "cases", "lines"):
        rest = ", ".join(f"one.{name}" for name in metadata.tables[table].c.keys()[1:])
        target = f"{table} ({', '.join(metadata.tables[table].c.keys())})"
        source = f"{table} AS one, runs WHERE one.run = {first} AND runs.id <> {first}"
        server.sql(f"INSERT INTO {target} SELECT runs.id, {rest} FROM {source}")


def _pages(large: RunFolder) -> dict[str, str]:
    run, last = f"/runs/{large.record.run_id}", list(large.results())[-1]
    return {
        "List": "/",
        "List, an agent with its plots": "/?agent_id=advisor",
        "List, the last page": f"/?page={RUNS // 50}",
        "List, the oldest pull request": f"/?pull_request={RUNS - 1}",
        "List, a filter that nothing matches": "/?status=UNGRADED&repository=none",
        "A small run": "/runs/copy-1",
        "A case that 10,000 runs have": "/runs/copy-1/case?id=case-1",
        "The large run": run,
        "The large run, its last page": f"{run}?page={CASES // 50}",
        "The large run, newly failing": f"{run}?only=newly-failing&page=900",
        "The large run, by check": f"{run}?check=ExactMatchEvaluator&page=900",
        "The large run, searched": f"{run}?{urlencode({'search': last.prompt})}",
        "A case of the large run": f"{run}/case?{urlencode({'id': last.id})}",
    }


def _timings(folder: Path, large: RunFolder, env: dict[str, str]) -> dict[str, list[float]]:
    with running(folder / "server", **env) as server:
        _many_runs(server, folder)
        server.upload(large)
        reader = Reader(server).sign_in()
        return {
            name: [_milliseconds(reader, path) for _ in range(REPEAT)]
            for name, path in _pages(large).items()
        }


def _milliseconds(reader: Reader, path: str) -> float:
    start = time.perf_counter()
    reply = reader.call("GET", path)
    taken = time.perf_counter() - start
    if reply.status_code != 200 or ("No case matches" in reply.text):
        raise RuntimeError(f"{path} answered {reply.status_code}, or showed no case")
    return taken * 1000


def main() -> None:
    with scratch() as folder, postgres() as cluster:
        large = _large_run(folder / "large")
        sqlite = _timings(folder / "a", large, {})
        postgresql = _timings(folder / "b", large, {"GATE_DATABASE_URL": cluster.new_database()})
    rows = [
        [
            name,
            *(f"{median(ms):.0f} ({max(ms):.0f})" for ms in (sqlite[name], postgresql[name])),
            f"{max(*sqlite[name], *postgresql[name]) / TARGET_MS:.2f}x",
        ]
        for name in sqlite
    ]
    headers = ["Page", "SQLite", "PostgreSQL", f"Slowest against {TARGET_MS} ms"]
    print_table(f"Pages: median (slowest) of {REPEAT}, in ms", headers, rows)


if __name__ == "__main__":
    main()
