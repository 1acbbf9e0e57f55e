"""JUnit XML with exactly one `testcase` for each case, produced piece by piece."""

from collections.abc import Iterator

from gate_action.model.result import Result
from gate_action.model.run import FinishedRun, Outcome
from gate_action.reports import findings
from gate_action.reports.escape import one_line, xml_attribute, xml_text
from gate_action.reports.standing import notices, standing, subject, warnings

MAX_TEXT = 2000
MAX_DETAILED = 1000  # Later failures carry only their message: GitLab reads up to 30 MB.

_COUNTED_AS = {"unchecked": "errors", "advisory": "skipped"}


def render(*outcomes: Outcome) -> Iterator[str]:
    """One `testsuite` for each outcome. Pieces have their line ends, and are safe to print."""
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {_totals(*outcomes)}>\n'
    for outcome in outcomes:
        yield from _testsuite(outcome)
    yield "</testsuites>\n"


def _testsuite(outcome: Outcome) -> Iterator[str]:
    name = ".".join(filter(None, (outcome.agent_id, outcome.suite))) or outcome.manifest_path
    suite = xml_attribute(name or "gate")
    yield f'<testsuite name="{suite}" {_totals(outcome)}>\n'
    yield from _properties(outcome)
    if outcome.run:
        yield from _testcases(outcome.run, suite)
    if blocker := _blocker(outcome):
        error = _element("error", standing(outcome).reason, blocker)
        yield f'<testcase classname="{suite}" name="(gate)" time="0">{error}</testcase>\n'
    yield f"<system-out>{xml_text(_account(outcome))}</system-out>\n</testsuite>\n"


def _totals(*outcomes: Outcome) -> str:
    records = [outcome.run.record for outcome in outcomes if outcome.run]
    blockers = sum(bool(_blocker(outcome)) for outcome in outcomes)
    tests = blockers + sum(record.decision.counts.total for record in records)
    totals = {"tests": tests, "failures": 0, "errors": blockers, "skipped": 0}
    for outcome in outcomes:
        for name, group in findings.groups(outcome).items():
            totals[_COUNTED_AS.get(name, "failures")] += group.total
    seconds = sum((record.finished_at - record.started_at).total_seconds() for record in records)
    return "".join(f'{name}="{total}" ' for name, total in totals.items()) + f'time="{seconds:.3f}"'


def _blocker(outcome: Outcome) -> str:
    """Why the gate blocks, where the cases alone would look all green."""
    now = standing(outcome)
    shown_by_a_case = any(name != "advisory" for name in findings.groups(outcome))
    return str(outcome.problem or now.reason) if now.blocks and not shown_by_a_case else ""


def _properties(outcome: Outcome) -> Iterator[str]:
    properties = {
        "gate_verdict": outcome.gate_verdict,
        "status": standing(outcome).status,
        "run_id": outcome.run.record.run_id if outcome.run else "",
        "partial": outcome.partial,
    }
    yield "<properties>\n"
    for name, value in properties.items():
        if value:
            yield f'<property name="{name}" value="{xml_attribute(value)}"/>\n'
    yield "</properties>\n"


def _testcases(run: FinishedRun, suite: str) -> Iterator[str]:
    waived = {waiver.case for waiver in run.record.decision.waivers}
    unpassed = 0
    for result in run.results():
        name = result.id if result.id.isalnum() else xml_attribute(result.id)
        seconds = f"{result.latency_ms / 1000:.3f}" if result.latency_ms else "0"
        start = f'<testcase classname="{suite}" name="{name}" time="{seconds}"'
        if result.verdict == "PASS":
            yield f"{start}/>\n"
            continue
        unpassed += 1
        tag = "failure" if result.verdict == "FAIL" else "error"
        message = f"{result.verdict}: {findings.why(result)}"
        if result.advisory or result.id in waived:
            tag, message = "skipped", f"{'Proposed' if result.advisory else 'Waived'}. {message}"
        details = _details(result) if unpassed <= MAX_DETAILED else ""
        yield f"{start}>{_element(tag, message, details)}</testcase>\n"


def _element(tag: str, message: str, details: str) -> str:
    message = one_line(message, findings.MAX_REASON)
    return f'<{tag} message="{xml_attribute(message)}">{xml_text(details or message)}</{tag}>'


def _details(result: Result) -> str:
    expected, got = findings.compared(result)
    texts = [("prompt", result.prompt), ("expected", expected), ("got", got)]
    parts: list[tuple[str, str | None]] = [
        ("at", f"{result.file}:{result.line}"),
        (result.verdict, result.reason or None),
        *((check.name, check.reason) for check in findings.faults(result)),
        ("divergence", result.execution.divergence if result.execution else None),
        *findings.transcript(result, findings.MAX_TURNS),
        *([] if result.transcript else texts),
    ]
    return "\n".join(
        f"{name}: {text[:MAX_TEXT]}{'…' * (len(text) > MAX_TEXT)}"
        for name, text in parts
        if text is not None
    )


def _account(outcome: Outcome) -> str:
    now = standing(outcome)
    notes = (note.message for note in (*warnings(outcome), *notices(outcome)))
    return "\n".join([f"{now.label} {subject(outcome)}: {now.reason}", *notes])
