"""A decision's figures as rows of plain text, for the terminal and Markdown alike."""

from gate_action.decision.words import counted, listed
from gate_action.model.decision import (
    CheckTotals,
    Comparison,
    ControlTotals,
    Decision,
    Dimension,
)
from gate_action.model.run import Outcome, Run
from gate_action.reports.escape import one_line
from gate_action.reports.findings import short_name
from gate_action.reports.standing import MAX_NAME, UNSIGNED, percent

CHECK_HEADERS = ("Check", "Passed", "Pass rate", "Mean score", "")
CONTROL_HEADERS = ("Control", "Reference", "Passed", "Pass rate", "Needs", "Result")

_DIMENSIONS = {
    "correctness": "Pass rate",
    "reliability": "Reliability",
    "latency": "Median latency",
    "tokens": "Median tokens",
    "cost": "Median cost",
}


def group_titles(record: Run) -> dict[str, str]:
    return {
        "broken": "Newly failing",
        "failing": "Failing",
        "unchecked": "Not checked",
        "old": f"Also failing on {one_line(record.baseline.label, MAX_NAME)}",
        "flaky": "Flaky",
        "advisory": "Waived or proposed",
    }


def comparison_rows(comparison: Comparison) -> list[tuple[str, list[str]]]:
    """Each row with its level. Reliability is left out while nothing is wrong with it."""
    rows: list[tuple[str, list[str]]] = []
    for dimension in comparison.dimensions:
        name, before, after = dimension.name, dimension.baseline, dimension.candidate
        if before is after is None or (name == "reliability" and before == after == 1):
            continue
        change = _flips(comparison) if name == "correctness" else _change(dimension)
        cells = [_DIMENSIONS[name], amount(name, before), amount(name, after), change]
        if name == "correctness" and comparison.new_failed_checks:
            cells[0] += " on shared checks"
        rows.append((dimension.level, cells))
    for drop in comparison.score_drops:
        scope = f" in {drop.scenario}" if drop.scenario else ""
        title = one_line(f"Mean {short_name(drop.check)} score{scope}", MAX_NAME)
        change = f"{drop.candidate - drop.baseline:+.2f}"
        rows.append((drop.level, [title, f"{drop.baseline:.2f}", f"{drop.candidate:.2f}", change]))
    return rows


def explanation(comparison: Comparison) -> str:
    """What the comparison found, and what it leaves out, if anything."""
    kinds = {
        "new": comparison.added,
        "edited": len(comparison.changed_ids),
        "removed": len(comparison.removed_ids),
    }
    left_out = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items() if number)
    scope = f"Compared on {counted(comparison.paired, 'case')}; left out: {left_out}."
    new = comparison.new_failed_checks
    lacking = listed(new, "check", "failed that the baseline lacks") if new else ""
    return " ".join(filter(None, (comparison.explanation, left_out and scope, lacking)))


def own_checks(decision: Decision) -> list[CheckTotals]:
    """Those that the table of controls does not show."""
    controls = {control.id for control in decision.controls}
    return [check for check in decision.checks if check.name not in controls]


def check_row(check: CheckTotals) -> list[str]:
    total = check.passed + check.failed + check.unavailable
    mean = "" if check.mean_score is None else f"{check.mean_score:.2f}"
    remarks = [] if check.required else ["advisory"]
    remarks += [f"{check.unavailable} unavailable"] if check.unavailable else []
    return [
        one_line(short_name(check.name), MAX_NAME),
        *_share(check.passed, total),
        mean and f"{mean} over {check.scored} of {total}",
        ", ".join(remarks),
    ]


def control_row(control: ControlTotals) -> list[str]:
    total = control.passed + control.failed + control.unavailable
    if not control.met:
        result = "missed" if total else "no case"
    else:
        result = f"{control.unavailable} not checked" if control.unavailable else "met"
    return [
        one_line(control.id, MAX_NAME),
        one_line(control.ref, MAX_NAME),
        *_share(control.passed, total),
        "all (critical)" if control.critical else percent(control.min_pass_rate),
        result,
    ]


def run_facts(outcome: Outcome, decision: Decision) -> list[str]:
    return ["unsigned"] * (UNSIGNED in outcome.notices) + effort(decision)


def effort(decision: Decision) -> list[str]:
    """What the run took, as far as that is known."""
    usage, latency = decision.usage, decision.median_latency_ms
    parts = [
        latency is not None and f"median latency {amount('latency', latency)}",
        usage.total_tokens and counted(usage.total_tokens, "token"),
        usage.cost and amount("cost", usage.cost),
        decision.retries
        and f"{decision.retries:,} {'retry' if decision.retries == 1 else 'retries'}",
        decision.reruns and counted(decision.reruns, "re-run"),
    ]
    return [part for part in parts if isinstance(part, str)]


def _share(passed: int, total: int) -> tuple[str, str]:
    return f"{passed}/{total}", percent(passed / total) if total else "–"


def _flips(comparison: Comparison) -> str:
    return f"{comparison.newly_failing:,} broke, {comparison.newly_passing:,} fixed"


def _change(dimension: Dimension) -> str:
    before, after = dimension.baseline, dimension.candidate
    if before is None or after is None:
        return "not compared"
    if dimension.name == "reliability":
        return f"{(after - before) * 100:+.1f} points"
    return f"{after / before - 1:+.0%}" if before else ""


def amount(dimension: str, value: float | None) -> str:
    if value is None:
        return "–"
    if dimension == "latency":
        return f"{value / 1000:.1f} s" if value >= 1000 else f"{value:.{int(value < 10)}f} ms"
    if dimension == "cost":
        return f"${value:,.2f}" if value >= 1 else f"${value:.4f}"
    return f"{value:,.0f}" if dimension == "tokens" else percent(value)
