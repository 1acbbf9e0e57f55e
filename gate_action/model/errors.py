"""Exit codes, and the errors that front doors show without a traceback."""

from enum import IntEnum
from pathlib import PurePath
from typing import ClassVar
lazy import traceback

from msgspec import Struct


class Exit(IntEnum):
    """In order of precedence: when several apply, the first listed wins."""

    BAD_INPUT = 10
    FAILED = 1
    AGENT_DOWN = 31
    TIMED_OUT = 30
    SERVICE = 20
    UPLOAD_UNFINISHED = 21
    INSUFFICIENT_EVIDENCE = 3
    WARNED = 2
    PASSED = 0

    @classmethod
    def worst(cls, *codes: Exit) -> Exit:
        return next((code for code in cls if code in codes), cls.PASSED)

    @property
    def is_error(self) -> bool:
        """Errors are about the gate's own work; the other codes are verdicts on the agent."""
        return self >= Exit.BAD_INPUT


class Problem(Struct, frozen=True, omit_defaults=True):
    """An error as a value, for reports and stored runs."""

    exit_code: Exit
    code: str
    cause: str
    fix: str = ""
    file: str = ""
    line: int = 0

    @property
    def summary(self) -> str:
        """`file:line: cause`, leaving out what is unknown."""
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return f"{place}: {self.cause}" if place else self.cause

    def __str__(self) -> str:
        return f"{self.summary}\nFix: {self.fix}" if self.fix else self.summary


class GateError(Exception):
    """A failure that the user can act on. `cause` and `fix` are plain sentences."""

    exit_code: ClassVar[Exit]
    code: ClassVar[str]

    def __init__(
        self, cause: str, *, fix: str = "", file: object = "", line: int = 0, code: str = ""
    ) -> None:
        self.problem = Problem(self.exit_code, code or self.code, cause, fix, str(file), line)
        super().__init__(str(self.problem))


class InputError(GateError):
    exit_code = Exit.BAD_INPUT
    code = "bad_input"


class ServiceError(GateError):
    """The server, authentication, signing or writing a file failed."""

    exit_code = Exit.SERVICE
    code = "service_failed"


class UploadError(GateError):
    exit_code = Exit.UPLOAD_UNFINISHED
    code = "upload_unfinished"


class RunStopped(GateError):
    """The run timed out or was cancelled."""

    exit_code = Exit.TIMED_OUT
    code = "timed_out"


class AgentError(GateError):
    """A live agent never started, or answered no case."""

    exit_code = Exit.AGENT_DOWN
    code = "agent_unavailable"


def as_problem(error: Exception) -> Problem:
    """Any exception as something to show. A crash of ours must not read as a verdict."""
    if isinstance(error, GateError):
        return error.problem
    if isinstance(error, OSError):
        return ServiceError(
            f"a file could not be read or written: {error.strerror or error}.",
            fix="Check the free disk space and the permissions, then run again.",
            file=error.filename or "",
            code="file_failed",
        ).problem
    if isinstance(error, MemoryError):
        fix = "Use a larger runner, or split the suite with `--shard`."
        return ServiceError("the gate ran out of memory.", fix=fix, code="out_of_memory").problem
    places = traceback.extract_tb(error.__traceback__)[-3:]
    trail = " > ".join(f"{PurePath(place.filename).name}:{place.lineno}" for place in places)
    return ServiceError(
        f"the gate met an unexpected error at {trail}: {error!r}",
        fix="This is a bug in Gate Action. Please report it with this message.",
        code="internal_error",
    ).problem
