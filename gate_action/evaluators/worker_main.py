"""The child process that runs users' own evaluators."""

import asyncio
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Raw, json

from gate_action.evaluators.contract import CannotCheck, Sample, Verdict
from gate_action.evaluators.own_calls import as_verdict, load


@cache
def _loaded(target: str, written_args: bytes) -> Callable[[Sample], Any]:
    return load(target, json.decode(written_args))


def crash(error: BaseException, doing: str) -> Verdict:
    if isinstance(error, CannotCheck):
        return Verdict.unavailable(str(error))
    frames = traceback.extract_tb(error.__traceback__)[1:]
    theirs = [frame for frame in frames if Path(frame.filename).parent.is_relative_to(Path.cwd())]
    place = f" ({Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else ""
    said = f"{doing} raised {type(error).__name__}: {error}{place}"
    return Verdict.unavailable(said.encode(errors="replace").decode())


def answer(question: bytes, runner: asyncio.Runner) -> bytes:
    """A question without a sample asks only that the evaluator be loaded."""
    target, args, sample = json.decode(question, type=tuple[str, Raw, Sample | None])
    try:
        check = _loaded(target, bytes(args))
        if sample is None:
            return json.encode(Verdict.passed("loaded"))
        returned = check(sample)
        if inspect.iscoroutine(returned):
            returned = runner.run(returned)
        return json.encode(as_verdict(returned, sample.reply))
    except BaseException as error:
        return json.encode(crash(error, "the evaluator" if sample else "loading it"))


def main() -> None:
    # The socket moves aside, so that the evaluator's own reads meet nothing.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path[:0] = [str(Path.cwd()), str(Path.cwd() / "src")]
    sys.dont_write_bytecode = True
    runner = asyncio.Runner()
    for question in questions:
        answers.write(answer(question, runner) + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
    os._exit(0)  # Without waiting for threads that the evaluator left running.
