"""The Action against a fake GitHub: time and requests, then the image's size and build time."""

import gzip
import os
import shutil
import sys
import time
from pathlib import Path

from benchmarks.measure import GATE, measure, print_table, scratch, write_rows
from benchmarks.workload import short_rows
from tests.support import container
from tests.support.action import Runner
from tests.support.github import HEAD, fake_github, pull_request_event
from tests.support.needs import REPOSITORY
from tests.support.project import Project

RUNS = 5


def time_step(count: int) -> list[str]:
    """A second push to a pull request with a trigger and a baseline: the most requests."""
    with scratch() as folder, fake_github() as github:
        project = Project(folder / "repo").setup(
            evaluators=["ExactMatchEvaluator", "PIIEvaluator"],
            suite={"dataset": "golden.jsonl"},
            trigger={"paths": ["prompts/**"]},
            baseline={"file": "baseline.jsonl"},
        )
        write_rows(project.path / "golden.jsonl", short_rows(count))
        project.gate("baseline", "update")
        github.base_files = {path.name: path.read_bytes() for path in project.path.glob("*.*l")}
        github.changed = ["prompts/system.txt", "golden.jsonl"]
        runner = Runner(project, github)
        runner.run()
        github.head = "c" * 40
        pushed = pull_request_event(github.head) | {"before": HEAD}
        env = runner.environment(event=pushed, env={"GITHUB_RUN_ID": "101"})
        command = [sys.executable, REPOSITORY / "entrypoint.py"]
        github.requests.clear()
        measure(command, project.path, env=env, repeat=1)
        requests = len(github.requests)
        step = measure(command, project.path, env=env, repeat=RUNS)
        cli = measure([GATE, "run"], project.path, repeat=RUNS)
    times = [f"{step.seconds:.2f} s", f"{step.cpu_seconds:.2f} s", f"{step.peak_mib:.0f} MiB"]
    return [f"{count:,}", *times, str(requests), f"{step.seconds / cli.seconds:.1f}x"]


def layer_sizes(store: container.Store, image: str, folder: Path) -> list[tuple[int, int]]:
    """Each layer's bytes, unpacked and as a registry would send them."""
    store.call("push", "--disable-compression", image, f"dir:{folder}")
    layers = store.inspect(image)["OCIv1"]["rootfs"]["diff_ids"]
    packed = [(folder / layer.removeprefix("sha256:")).read_bytes() for layer in layers]
    return [(len(layer), len(gzip.compress(layer, 6))) for layer in packed]


def build_image() -> list[list[str]]:
    with scratch() as folder:
        store = container.Store(folder)
        store.add_base()
        start = time.perf_counter()
        store.build()
        seconds = time.perf_counter() - start
        base, own = layer_sizes(store, container.IMAGE, folder / "layers")
    return [
        ["Debian with Python", *(f"{size / 2**20:.0f} MiB" for size in base), ""],
        ["The gate", *(f"{size / 2**20:.0f} MiB" for size in own), f"{seconds:.0f} s"],
    ]


def main() -> None:
    headers = ["Rows", "Time", "CPU", "Memory", "API requests", "Beside `gate run`"]
    print_table("The Action, with comment and status", headers, map(time_step, (3, 1000, 10_000)))
    if os.geteuid() == 0 and all(map(shutil.which, ("buildah", "mmdebstrap", "micromamba"))):
        print_table("The image", ["Layer", "Unpacked", "Compressed", "Build"], build_image())
    else:
        print("\nThe image was not measured: that needs root, buildah, mmdebstrap and micromamba.")


if __name__ == "__main__":
    main()
