"""The report for a terminal or a CI log. The verdict comes last, where the eye lands."""

from collections.abc import Iterator, Sequence

lazy from tabulate import tabulate

from gate_action.model.errors import RunStopped
from gate_action.model.run import Outcome, Run
from gate_action.reports import figures
from gate_action.reports.advice import if_intended, reproduce_command
from gate_action.reports.escape import log_text
from gate_action.reports.findings import Finding, groups, pressing, telling
from gate_action.reports.standing import (
    cautions,
    grounds,
    partial_note,
    remarks,
    standing,
    subject,
    tally,
)

MAX_CASES = 10
MAX_NAMED = 3  # Of a group whose cases are not explained.

PLAIN, BOLD, DIM, RED, GREEN, YELLOW = "", "1", "2", "1;31", "1;32", "1;33"

Line = tuple[str, str]  # A style, and text that is not escaped yet.


def render(outcome: Outcome, colour: bool = False) -> str:
    """Already safe to print: passing it through `log_text` again would drop its colours."""
    record = outcome.run.record if outcome.run else None
    sections = [*_cases(outcome, record), *_tables(record)] if record else []
    sections += [list(_remarks(outcome)), list(_verdict(outcome))]
    return "\n\n".join(
        "\n".join(_paint(style if colour else PLAIN, text) for style, text in section)
        for section in sections
        if section
    )


def _paint(style: str, text: str) -> str:
    return f"\x1b[{style}m{log_text(text)}\x1b[0m" if style else log_text(text)


def _cases(outcome: Outcome, record: Run) -> Iterator[list[Line]]:
    shown = {case.id for case in telling(pressing(outcome, MAX_CASES))}
    titles = figures.group_titles(record)
    for name, group in groups(outcome).items():
        cases = [case for case in group.first(MAX_CASES) if case.id in shown]
        lines = [(BOLD if cases else DIM, f"{titles[name]}: {group.total:,}")]
        lines += [line for case in cases for line in _case(case)]
        if cases and (more := group.total - len(cases)):
            lines.append((DIM, f"  … and {more:,} more, in the run's results.jsonl"))
        if not cases:
            lines += [(DIM, f"  {case.label}") for case in group.first(MAX_NAMED)]
            lines += [(DIM, "  …")] * (group.total > MAX_NAMED)
        yield lines


def _case(case: Finding) -> Iterator[Line]:
    failed = case.verdict == "FAIL"
    tag = f" ({case.tag})" if case.tag else ""
    yield RED if failed else YELLOW, f"  {case.verdict} {case.label}{tag}"
    place = [f"{case.file}:{case.line}", f"id {case.id}" * (case.id != case.label), case.check]
    yield DIM, f"    {' · '.join(filter(None, place))}"
    if case.remark:
        yield PLAIN, f"    {case.remark}"
    for who, text in case.transcript or [("expected", case.expected), ("got", case.got)]:
        if text is not None:
            yield PLAIN, f"    {who:<9}{text or '(empty)'}"
    yield from ((PLAIN, f"    {line}") for line in case.divergence.splitlines())


def _tables(record: Run) -> Iterator[list[Line]]:
    decision = record.decision
    if decision.controls:
        yield _table(figures.CONTROL_HEADERS, [*map(figures.control_row, decision.controls)])
    checks = figures.own_checks(decision)
    if len(checks) > 1 and any(check.failed or check.unavailable for check in checks):
        shares = (
            f"{name} {passed}" + (note and f" ({note})")
            for name, passed, *_, note in map(figures.check_row, checks)
        )
        yield [(PLAIN, "Checks passed: " + " · ".join(shares))]
    if comparison := decision.comparison:
        rows = [
            [*cells, level if level in ("warn", "fail") else ""]
            for level, cells in figures.comparison_rows(comparison)[:MAX_CASES]
        ]
        table = _table(("", record.baseline.label, "this run", "", ""), rows) if rows else []
        yield [*table, (PLAIN, figures.explanation(comparison))]


def _table(headers: Sequence[str], rows: list[list[str]]) -> list[Line]:
    head, *body = tabulate(rows, headers, "plain", disable_numparse=True).splitlines()
    return [(BOLD, head), *((PLAIN, line) for line in body)]


def _remarks(outcome: Outcome) -> Iterator[Line]:
    yield from ((DIM, f"Note: {notice.message}") for notice in remarks(outcome))
    for waiver in outcome.run.record.decision.waivers if outcome.run else ():
        yield DIM, f"Waived until {waiver.until}: {waiver.case} ({waiver.reason})"
    yield from ((YELLOW, f"Warning: {warning.message}") for warning in cautions(outcome))
    for problem in outcome.problems:
        if problem != outcome.problem:
            yield RED, f"Error: {problem}"


def _verdict(outcome: Outcome) -> Iterator[Line]:
    now, run = standing(outcome), outcome.run
    style = RED if now.blocks else GREEN if outcome.gate_verdict == "pass" else YELLOW
    counts = f"  {tally(run.record.decision.counts)}" if run else ""
    yield style, f"{now.label}  {subject(outcome)}{counts}"
    if reason := outcome.problem or (grounds(run.record) if run else now.reason):
        yield PLAIN, str(reason)
    if outcome.partial:
        yield YELLOW, partial_note(outcome)
    if run:
        if run.record.problem and run.record.problem.exit_code == RunStopped.exit_code:
            yield PLAIN, f"Finish it: gate resume {run.record.run_id}"
        elif command := reproduce_command(outcome, outcome):
            yield PLAIN, f"Reproduce: {command}"
        if advice := if_intended(run.record):
            yield PLAIN, advice
        facts = figures.run_facts(outcome, run.record.decision)
        place = "on the server" if outcome.remote else run.location
        yield DIM, " · ".join([f"Run: {place}", *facts])
    if outcome.report_url:
        yield PLAIN, f"Report: {outcome.report_url}"
