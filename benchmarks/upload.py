"""What keeping a run costs: signing it, and uploading it to `gate serve` on both databases."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measure import GATE, measure, print_table, scratch, write_rows
from benchmarks.workload import short_rows
from gate_action.evidence.keys import SigningKey
from tests.support.postgres import postgres
from tests.support.project import Project
from tests.support.server import running

SIZES = (3, 10_000, 100_000)
SIGNING_PAIRS = 9


def _project(folder: Path, size: int) -> Path:
    Project(folder).setup(suite={"dataset": "golden.jsonl"})
    write_rows(folder / "golden.jsonl", short_rows(size))
    return folder


def _signing(project: Path) -> Iterator[list[str]]:
    """The two kinds of run take turns, so that a change in the machine's load meets both."""
    signed = {"GATE_SIGNING_KEY": SigningKey.generate().pem.decode()}
    pairs = [
        [measure([GATE, "run"], project, env=env, repeat=1) for env in ({}, signed)]
        for _ in range(SIGNING_PAIRS)
    ]
    for name, field in (("Wall", "seconds"), ("CPU", "cpu_seconds")):
        times = [[getattr(run, field) for run in pair] for pair in pairs]
        added = median(with_key / without - 1 for without, with_key in times)
        yield [
            name,
            *(f"{median(side):.2f} s" for side in zip(*times, strict=True)),
            f"{added:+.1%}",
        ]


def _uploads(database: str, folder: Path, env: dict[str, str]) -> Iterator[list[str]]:
    with running(folder / database, **env) as server:
        for size in SIZES:
            project = folder / str(size)
            run = measure([GATE, "run", "--json"], project, repeat=1)
            run_id = json.loads(run.stdout)["candidate"]["run_id"]
            before = _cpu_seconds(server.process.pid)
            upload = measure([GATE, "resume", run_id], project, env=server.client_env, repeat=1)
            spent = _cpu_seconds(server.process.pid) - before
            if len(server.lines(run_id)) != size:
                raise RuntimeError(f"the server does not hold all {size} rows")
            yield [
                database,
                f"{size:,}",
                f"{upload.seconds:.2f} s",
                f"{upload.seconds / run.seconds:.1f}x",
                f"{upload.cpu_seconds:.2f} s, {upload.peak_mib:.0f} MiB",
                f"{spent:.2f} s, {_peak_mib(server.process.pid):.0f} MiB",
            ]


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_mib(pid: int) -> float:
    [peak] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak) / 1024


def main() -> None:
    with scratch() as folder, postgres() as cluster:
        *_, largest = [_project(folder / str(size), size) for size in SIZES]
        env = {"GATE_DATABASE_URL": cluster.new_database()}
        print_table(
            "Uploading a run",
            [
                "Database",
                "Rows",
                "Upload",
                "Against the run",
                "Client: CPU, peak",
                "Server: CPU, peak",
            ],
            [*_uploads("SQLite", folder, {}), *_uploads("PostgreSQL", folder, env)],
        )
        print_table(
            f"Signing a run of {SIZES[-1]:,} rows",
            ["Time", "Unsigned", "Signed", "Added"],
            _signing(largest),
        )


if __name__ == "__main__":
    main()
