"""The part of the Markdown report that says what broke."""

from collections.abc import Iterator
from urllib.parse import quote

from gate_action.decision.words import counted
from gate_action.model.ci import CiContext
from gate_action.model.run import Outcome, Run
from gate_action.reports.figures import group_titles
from gate_action.reports.findings import PRESSING, Finding, Group, groups, pressing, telling
from gate_action.reports.markup import block, code, folded, link, prose, table

MAX_OPEN = 5  # Rows of a group that show without a click.
MAX_EVIDENCE = 5


def open_sections(outcome: Outcome, record: Run, limit: int) -> Iterator[str]:
    """The groups that this change must answer for, each with its first rows in sight."""
    titles = group_titles(record)
    for name, group in groups(outcome).items():
        if name in PRESSING:
            cases = group.first(limit)
            first = telling(cases)[:MAX_OPEN]
            rest = [case for case in cases if case not in first]
            yield _table(f"{titles[name]} ({group.total:,})", first, outcome.ci)
            if rest:
                body = _table(titles[name], rest, outcome.ci) + _left_out(group, cases)
                yield folded(f"{group.total - len(first):,} more {titles[name].lower()}", body)
            else:
                yield _left_out(group, cases).strip()
    for place, case in enumerate(_with_evidence(outcome)[: min(limit, MAX_EVIDENCE)]):
        yield from _evidence(case, opened=not place)


def folded_sections(outcome: Outcome, record: Run, limit: int) -> Iterator[str]:
    """The groups that are not this change's doing. They leave most of the room to the others."""
    limit = max(limit // 10, min(limit, MAX_OPEN))
    for name, group in groups(outcome).items():
        if name not in PRESSING:
            verb = "also fails" if group.total == 1 else "also fail"
            summaries = {
                "old": f"{counted(group.total, 'case')} {verb} on {record.baseline.label}",
                "flaky": f"{counted(group.total, 'flaky case')}, passing in some trials",
                "advisory": f"{counted(group.total, 'waived or proposed case')}, not deciding",
            }
            cases = group.first(limit)
            body = _table("Case", cases, outcome.ci) + _left_out(group, cases)
            yield folded(summaries[name], body)


def _left_out(group: Group, shown: list[Finding]) -> str:
    if more := group.total - len(shown):
        return f"\n\n{more:,} more left out; the run's `results.jsonl` has them all."
    return ""


def _table(title: str, cases: list[Finding], ci: CiContext) -> str:
    """Columns that are empty in every row are dropped."""
    rows = [
        (prose(title), "Check" if any(c.check for c in cases) else "Why", "Expected", "Got"),
        *((_name(c, ci), _check(c), _value(c.expected), _value(c.got)) for c in cases),
    ]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    headers, *body = zip(*columns, strict=True)
    return table(headers, body)


def _name(case: Finding, ci: CiContext) -> str:
    name = link(prose(case.label) or code("?"), _address(case, ci))
    own_id, tag = case.own_id and code(case.own_id), case.tag and f"**{case.tag}**"
    return " ".join(filter(None, (name, own_id, tag)))


def _address(case: Finding, ci: CiContext) -> str:
    """The case's line at the commit; `plain=1` makes GitHub show a CSV file by lines."""
    if not (ci.server_url and ci.repository and ci.commit and case.file):
        return ""
    path = quote(case.file, errors="replace")
    if ci.provider == "gitlab":
        return f"{ci.server_url}/{ci.repository}/-/blob/{ci.commit}/{path}#L{case.line}"
    view = "?plain=1" if path.lower().endswith((".csv", ".tsv")) else ""
    return f"{ci.server_url}/{ci.repository}/blob/{ci.commit}/{path}{view}#L{case.line}"


def _check(case: Finding) -> str:
    check, remark = prose(case.check), prose(case.remark)
    if check and remark:
        return f"{check}<br><sub>{remark}</sub>" if case.got is not None else f"{check}: {remark}"
    return check or remark


def _value(text: str | None) -> str:
    return "" if text is None else code(text) if text else "*(empty)*"


def _with_evidence(outcome: Outcome) -> list[Finding]:
    return [case for case in pressing(outcome, 100) if case.transcript or case.divergence]


def _evidence(case: Finding, opened: bool) -> Iterator[str]:
    if case.transcript:
        lines = (f"{who:<6}{text}" for who, text in case.transcript)
        yield folded(f"Transcript of {case.label}", block("\n".join(lines)), opened)
    if case.divergence:
        yield folded(f"Where {case.label} left its recording", block(case.divergence), opened)
