"""The comment and the summary: can I merge, what broke, and what do I do next."""

from collections.abc import Iterator, Sequence

from gate_action.decision.words import WEAKENED, counted
from gate_action.model.decision import Comparison, Decision
from gate_action.model.errors import Problem
from gate_action.model.run import Outcome, Run
from gate_action.reports import figures, markdown_cases
from gate_action.reports.advice import if_intended, reproduce_command
from gate_action.reports.escape import one_line
from gate_action.reports.findings import MAX_LISTED
from gate_action.reports.markup import MAX_PROSE, block, code, folded, link, prose, table
from gate_action.reports.standing import (
    MAX_NAME,
    cautions,
    grounds,
    partial_note,
    remarks,
    standing,
    subject,
    tally,
    untold_tally,
    warnings,
)

MAX_COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters; the rest is for hidden markers.
MAX_SUMMARY_BYTES = 1024 * 1024
MAX_NOTES = 20

_LEVEL_MARKS = {"warn": "⚠️ ", "fail": "❌ "}


def render(outcome: Outcome, max_bytes: int = MAX_SUMMARY_BYTES) -> str:
    """Lists are shortened until the report fits, and say so; the verdict is always kept."""
    limit = MAX_LISTED
    while limit:
        text = "\n\n".join(filter(None, _sections(outcome, limit))) + "\n"
        if (size := len(text.encode())) <= max_bytes:
            return text
        limit = min(limit * 4 // 5, limit * max_bytes // size + 1)
    return f"{_heading(outcome)}\n\n{_answer(outcome)}\n\nThe details are left out for size.\n"


def _sections(outcome: Outcome, limit: int) -> Iterator[str]:
    record = outcome.run.record if outcome.run else None
    yield _heading(outcome)
    yield _weakened(outcome, limit)
    yield _answer(outcome)
    for problem in outcome.problems[:limit]:
        yield from _problem(problem, deciding=problem == outcome.problem)
    if record:
        others = [f"⚠️ {prose(note.message)}" for note in cautions(outcome) if note.code != WEAKENED]
        warned = "<br>\n".join(_capped(others, limit))
        broke = _what_broke(outcome, record, limit)
        # Warnings are the news of a run that passes, and a side note to one that does not.
        yield from (warned, *broke) if record.decision.status == "PASS" else (*broke, warned)
        if command := reproduce_command(outcome, record):
            yield f"**Reproduce:** {code(command)}"
        yield if_intended(record)
        yield from _background(outcome, record, limit)
    yield _small_print(outcome, record, limit)


def _weakened(outcome: Outcome, limit: int) -> str:
    found = [prose(note.message) for note in warnings(outcome) if note.code == WEAKENED]
    items = "".join(f"\n- {line}" for line in _capped(found, limit))
    return items and f"⚠️ **This change weakens the gate** (`{WEAKENED}`){items}"


def _heading(outcome: Outcome) -> str:
    now = standing(outcome)
    marks = {"pass": "✅", "warn": "⚠️", "skipped": "⏭️"}
    mark = "❌" if now.blocks else marks.get(outcome.gate_verdict, "")
    partial = f" ({prose(outcome.partial, MAX_NAME)})" if outcome.partial else ""
    return f"### {mark} {prose(subject(outcome))}{partial} · {now.label}"


def _answer(outcome: Outcome) -> str:
    now = standing(outcome)
    verb = "merge" if outcome.ci.is_proposal else "ship"
    if outcome.problem:
        return f"**Do not {verb} yet.** {_progress(outcome)}"
    if outcome.run is None:
        return prose(now.reason)
    if outcome.partial:
        lead = prose(partial_note(outcome))
    elif now.blocks:
        lead = f"Do not {verb}."
    elif any(note.code == WEAKENED for note in warnings(outcome)):
        lead = f"OK to {verb} only if you accept a weaker gate."
    else:
        lead = f"OK to {verb}{', after reading the warnings' if warnings(outcome) else ''}."
    reason, scope = prose(grounds(outcome.run.record)), untold_tally(outcome.run.record)
    scope = scope and (f"In all, {scope}." if reason else f"{scope}.")
    return " ".join(filter(None, (f"**{lead}**", reason, scope)))


def _progress(outcome: Outcome) -> str:
    """How far a gate got that ended in an error."""
    if outcome.run is None:
        return "The gate could not run, so nothing was checked."
    record = outcome.run.record
    if record.problem:
        return f"The run did not complete: {tally(record.decision.counts)}."
    verdict = f"{record.decision.status}, {tally(record.decision.counts)}"
    return f"The run's verdict is {verdict}, but the gate could not finish its work."


def _problem(problem: Problem, deciding: bool) -> Iterator[str]:
    """Lines after the first are an agent's error output or YAML, whose layout matters."""
    cause_title = "Error" if deciding else "Also an error"
    for title, text in ((cause_title, problem.summary), ("Fix", problem.fix)):
        first, _, rest = text.partition("\n")
        if text:
            yield f"**{title}:** {prose(first)}"
        if rest:
            yield block(rest[-MAX_PROSE * 2 :])


def _what_broke(outcome: Outcome, record: Run, limit: int) -> Iterator[str]:
    decision = record.decision
    if decision.comparison:
        yield _comparison(decision.comparison, record.baseline.label, outcome, limit)
    yield from markdown_cases.open_sections(outcome, record, limit)
    if decision.controls:
        yield _controls(decision, limit)


def _background(outcome: Outcome, record: Run, limit: int) -> Iterator[str]:
    decision = record.decision
    yield from markdown_cases.folded_sections(outcome, record, limit)
    if decision.waivers:
        rows = [(waiver.case, str(waiver.until), waiver.reason) for waiver in decision.waivers]
        yield _table(("Waived", "Until", "Reason"), rows, limit)
    if checks := [figures.check_row(check) for check in figures.own_checks(decision)]:
        yield folded("Pass rate by check", _table(figures.CHECK_HEADERS, checks, limit, (1, 2)))


def _comparison(comparison: Comparison, baseline: str, outcome: Outcome, limit: int) -> str:
    rows = [
        (*cells, _LEVEL_MARKS.get(level, "") + change)
        for level, (*cells, change) in figures.comparison_rows(comparison)
    ]
    candidate = "this PR" if outcome.ci.pull_request else "this run"
    return _table(("", baseline, candidate, ""), rows, limit, (1, 2)) if rows else ""


def _controls(decision: Decision, limit: int) -> str:
    marks = {"met": "✅", "missed": "❌"}
    controls = sorted(decision.controls, key=lambda control: control.met)
    rows = [
        (*cells, f"{marks.get(result, '⚠️')} {result}")
        for *cells, result in map(figures.control_row, controls)
    ]
    return _table(figures.CONTROL_HEADERS, rows, limit, (2, 3, 4))


def _table(
    headers: Sequence[str], rows: Sequence[Sequence[str]], limit: int, numeric: Sequence[int] = ()
) -> str:
    """Of plain text."""
    head, *body = ([prose(cell, 200) for cell in row] for row in (headers, *rows[:limit]))
    more = f"\n\n{counted(len(rows) - limit, 'more row')} left out." if len(rows) > limit else ""
    return table(head, body, numeric) + more


def _capped(lines: list[str], limit: int) -> list[str]:
    limit = min(limit, MAX_NOTES)
    return lines[:limit] + [f"{len(lines) - limit:,} more left out."] * (len(lines) > limit)


def _small_print(outcome: Outcome, record: Run | None, limit: int) -> str:
    comparison = record.decision.comparison if record else None
    lines = [figures.explanation(comparison)] if comparison else []
    lines += _capped([note.message for note in remarks(outcome)], limit)
    shown = filter(None, [*map(prose, lines), _footer(outcome, record)])
    return "<br>\n".join(f"<sub>{line}</sub>" for line in shown)


def _footer(outcome: Outcome, record: Run | None) -> str:
    ci = outcome.ci
    facts = [link("Full report", outcome.report_url)] if outcome.report_url else []
    facts += [link("Job log", ci.workflow_run_url)] if ci.workflow_run_url else []
    facts += [f"suite {prose(outcome.suite, MAX_NAME)}"] if outcome.suite else []
    facts += [f"commit {code(one_line(ci.commit[:7], 7))}"] if ci.commit else []
    if record:
        facts += [f"run {code(one_line(record.run_id, 120))}"]
        facts += map(prose, figures.run_facts(outcome, record.decision))
    return " · ".join(facts)
