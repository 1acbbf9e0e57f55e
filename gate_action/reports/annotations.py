"""Marks on the lines at fault, as GitHub's workflow commands or Azure's logging commands."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gate_action.model.run import Outcome
from gate_action.reports.escape import log_text
from gate_action.reports.findings import Finding, pressing
from gate_action.reports.standing import UNSIGNED, cautions, standing, subject

MAX_PER_LEVEL = 10  # What GitHub keeps of one step.
MAX_MESSAGE = 4000  # GitHub cuts at 4,096.

Level = Literal["error", "warning", "notice"]


class Annotation(NamedTuple):
    level: Level
    title: str
    message: str
    file: str = ""
    line: int = 0


def annotations(outcome: Outcome) -> list[Annotation]:
    """The verdict and errors first, so that cases never crowd them out."""
    kept: list[Annotation] = []
    for annotation in _candidates(outcome):
        if sum(other.level == annotation.level for other in kept) < MAX_PER_LEVEL:
            kept.append(annotation._replace(message=annotation.message[:MAX_MESSAGE]))
    return kept


def github_commands(outcome: Outcome) -> list[str]:
    """Lines to print as they are."""
    lines = []
    for level, title, message, file, line in annotations(outcome):
        named = {"file": file, "line": str(line or ""), "title": title}.items()
        properties = ",".join(f"{k}={_encode(v, '%25', ':,')}" for k, v in named if v)
        lines.append(f"::{level} {properties}::{_encode(message, '%25')}")
    return lines


def azure_commands(outcome: Outcome) -> list[str]:
    """Lines to print as they are. Azure has no notices; the terminal report shows those."""
    lines = []
    for level, title, message, file, line in annotations(outcome):
        if level != "notice":
            named = {"type": level, "sourcepath": file, "linenumber": str(line or "")}.items()
            properties = "".join(f"{k}={_encode(v, '%AZP25', ';]')};" for k, v in named if v)
            text = _encode(f"{title}: {message}", "%AZP25")
            lines.append(f"##vso[task.logissue {properties}]{text}")
    return lines


def _encode(text: str, percent: str, reserved: str = "") -> str:
    codes = {ord(character): f"%{ord(character):02X}" for character in "\n" + reserved}
    return log_text(text).translate({ord("%"): percent, **codes})


def _candidates(outcome: Outcome) -> Iterator[Annotation]:
    now = standing(outcome)
    for problem in outcome.problems:
        message = f"{problem.cause}\nFix: {problem.fix}" if problem.fix else problem.cause
        yield Annotation("error", "Gate error", message, problem.file, problem.line)
    if now.blocks and not outcome.problem:
        yield Annotation("error", f"{now.label} {subject(outcome)}", now.reason)
    yield from (Annotation("warning", note.code, note.message) for note in cautions(outcome))
    for note in outcome.notices:
        if note != UNSIGNED:
            yield Annotation("notice", note.code, note.message)
    for case in pressing(outcome, MAX_PER_LEVEL):
        title = f"{case.verdict} {case.label}"
        level: Level = "error" if now.blocks else "warning"
        yield Annotation(level, title, _describe(case), case.file, case.line)


def _describe(case: Finding) -> str:
    parts = [(case.check or "Reason", case.reason), ("Expected", case.expected), ("Got", case.got)]
    return "\n".join(f"{name}: {text}" for name, text in parts if text is not None)
