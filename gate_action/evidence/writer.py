"""Writes a run folder: results as they come, then the seal, and `run.json` last."""

import os
import re
import time
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path

from msgspec import json, structs

from gate_action.evidence import merkle
from gate_action.evidence.files import make_home, readable_json
from gate_action.evidence.folder import ENVELOPE, LEAVES, RECORD, RERUNS, RESULTS, RUNS, RunFolder
from gate_action.evidence.statement import seal
from gate_action.manifest.paths import write_atomically
from gate_action.model.errors import InputError
from gate_action.model.result import Result
from gate_action.model.run import RUN_ID, Run
lazy from gate_action.evidence.keys import SigningKey

_BATCH = 200
_encode = json.Encoder().encode


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(4).hex()}"


def new_run_folder(run_id: str | None = None, runs: Path = RUNS) -> Path:
    """An empty folder whose name is the run's id. An id that is taken gets a number added."""
    if run_id is None:
        run_id = new_run_id()
    elif not re.fullmatch(RUN_ID, run_id):
        raise InputError(
            f"`{run_id}` cannot be a run id.",
            fix="Use up to 100 letters, digits, dots, dashes and underscores.",
        )
    make_home(runs.parent)
    runs.mkdir(exist_ok=True)
    for number in count(1):
        path = runs / (run_id if number == 1 else f"{run_id}-{number}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path


class RunWriter:
    """Starts the folder's results afresh. Each is encoded once, to be written and hashed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._leaves = {RESULTS: bytearray(), RERUNS: bytearray()}
        (path / RESULTS).write_bytes(b"")
        (path / RERUNS).unlink(missing_ok=True)

    def write(self, results: Iterable[Result], name: str = RESULTS) -> None:
        """Appends to `results.jsonl` or `reruns.jsonl`."""
        encoded = map(_encode, results)
        with (self.path / name).open("ab") as file:
            while lines := list(islice(encoded, _BATCH)):
                file.write(b"\n".join(lines) + b"\n")
                self._leaves[name] += merkle.leaf_hashes(lines)

    def seal(self, run: Run, key: SigningKey | None) -> RunFolder:
        """Fills in the record's Merkle roots, signs it if there is a key, and finishes the run."""
        results, reruns = bytes(self._leaves[RESULTS]), bytes(self._leaves[RERUNS])
        digests = structs.replace(
            run.digests,
            results=merkle.root(results),
            reruns=merkle.root(reruns) if reruns else None,
        )
        run = structs.replace(run, digests=digests)
        record = readable_json(run)
        (self.path / LEAVES).write_bytes(results)
        (self.path / ENVELOPE).write_bytes(readable_json(seal(record, key)))
        write_atomically(self.path / RECORD, record)
        return RunFolder(self.path, run)
