"""Times whole processes, and prints what it found as Markdown."""

import compileall
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from tabulate import tabulate

import gate_action

GATE = str(Path(sys.executable).parent / "gate")

# A child's peak memory starts at its parent's size, so a bare interpreter stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    code, cpu = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
    print(code, time.perf_counter() - start, cpu, usage.ru_maxrss / 1024, file=file)
"""


@dataclass(frozen=True)
class Measurement:
    seconds: float  # Medians, where a command ran several times.
    cpu_seconds: float
    peak_mib: float
    stdout: str


@cache
def compile_sources() -> None:
    """Both sides run from bytecode, as after `pip install`, whatever the environment says."""
    for folder in (Path(gate_action.__file__).parent, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)


def measure(
    command: Sequence[object],
    cwd: Path,
    *,
    env: Mapping[str, str] | None = None,
    repeat: int = 3,
    exit_codes: Iterable[int] = (0,),
) -> Measurement:
    """A command that ends in another way than expected has not done the work, and is an error."""
    compile_sources()
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    samples = []
    for _ in range(repeat):
        with tempfile.NamedTemporaryFile("r") as report:
            done = subprocess.run(
                [sys.executable, "-S", "-c", _LAUNCHER, report.name, *map(str, command)],
                cwd=cwd,
                env={**kept, **(env or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=True,
            )
            code, *sample = map(float, report.read().split())
        if code not in exit_codes:
            raise RuntimeError(f"{command} exited {code:.0f}:\n{done.stdout[-2000:]}{done.stderr}")
        samples.append(sample)
    seconds, cpu, memory = map(median, zip(*samples, strict=True))
    return Measurement(seconds, cpu, memory, done.stdout)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gate-bench-") as folder:
        yield Path(folder)


def write_rows(path: Path, rows: Iterable[object]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(
        f"\n### {title}\n\n{tabulate(rows, headers, 'github', disable_numparse=True)}", flush=True
    )
