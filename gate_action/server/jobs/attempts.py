"""Where a job's attempts come from: scenarios from the endpoint, and other cases from traces."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy

from msgspec import structs

from gate_action.agents.exported import exported_attempts
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case
from gate_action.pipeline.attempts import Attempter, Listener, open_attempts
from gate_action.pipeline.plan import Plan
from gate_action.traces.trace import Trace

_NO_ENDPOINT = "no endpoint is registered; an administrator adds one with `gate agents endpoint`"


@contextmanager
def job_attempts(plan: Plan, traced: Attempter, on_reply: Listener) -> Iterator[Attempter]:
    with open_attempts(plan, "", on_reply) if plan.live else nullcontext(_nowhere) as live:
        yield lambda case: live(case) if case.scenario else traced(case)


def _nowhere(_case: Case) -> Attempt:
    return Attempt(state="skipped", reason=_NO_ENDPOINT)


class Newest:
    """Pairs a case with its newest trace, of whichever run.

    Nothing then says that the trace is of the build in question, so the pairing is never `run`.
    """

    def __init__(self, traces: list[Trace]) -> None:
        self._by_id = {trace.id: trace for trace in traces}
        # A pairer prefers a trace that names its case, however old, so those are searched apart.
        self._searches = [
            exported_attempts([_unscoped(t) for t in traces if bool(t.case_id) == named], "")
            for named in (False, True)
        ]
        runs = defaultdict[str | None, list[Trace]](list)
        for trace in traces:
            runs[trace.run_id].append(trace)
        self._runs = {run: exported_attempts(own, run) for run, own in runs.items() if run}

    def attempt(self, case: Case) -> Attempt:
        attempt = max((search(case) for search in self._searches), key=self._start)
        trace = self._trace(attempt)
        if not (trace and trace.run_id and trace.case_id):
            return attempt
        attempt = self._runs[trace.run_id](case)  # It joins the traces that one call left.
        if attempt.execution and attempt.execution.pairing:
            attempt.execution = structs.replace(attempt.execution, pairing="explicit-unscoped")
        return attempt

    def _trace(self, attempt: Attempt) -> Trace | None:
        return self._by_id.get(attempt.execution.trace_id or "") if attempt.execution else None

    def _start(self, attempt: Attempt) -> int:
        return trace.start if (trace := self._trace(attempt)) else -1


def _unscoped(trace: Trace) -> Trace:
    unscoped = copy(trace)
    unscoped.run_id = None
    return unscoped
