"""Attempts from spans that an earlier step exported."""

import glob
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from gate_action.agents.traced import trace_attempt
from gate_action.manifest.paths import shown_path, walk_files
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt, Execution, Pairing
from gate_action.model.case import Case
from gate_action.privacy import environment_masker
from gate_action.traces.files import read_spans
from gate_action.traces.span import CASE_ID, RUN_ID, Span
from gate_action.traces.trace import Trace, collect

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".pb", ".binpb")  # Of the files read from a folder.
_UNNAMED = "unknown_service"  # How OpenTelemetry's default `service.name` starts.


def exported_spans(project: Project) -> Iterator[Span]:
    """A pattern that matches no file is no error: the cases then have no coverage."""
    for pattern in project.manifest.agent.traces:
        for name in sorted(glob.iglob(pattern, root_dir=project.folder, recursive=True)):  # noqa: PTH207
            found = project.folder / name
            inside = (path for path in walk_files(found) if path.suffix in _SUFFIXES)
            for path in sorted(inside) if found.is_dir() else [found]:
                yield from read_spans(project.resolve(path, ("agent", "traces")), shown_path(path))


def read_exported(project: Project) -> list[Trace]:
    return own_traces(collect(exported_spans(project)), project.manifest.agent.agent_id)


def own_traces(traces: list[Trace], agent_id: str) -> list[Trace]:
    """Leaves out other agents', which may answer the same cases under the same run id.

    A service's name tells only where some trace shows that this agent exports under its id.
    """
    named = any(agent_id in trace.services for trace in traces)

    def is_own(trace: Trace) -> bool:
        if trace.agents:
            return agent_id in trace.agents
        if not named or agent_id in trace.services:
            return True
        # A trace without an input may be that of a tool, which runs as a service of its own.
        return all(name.startswith(_UNNAMED) for name in trace.services) or not trace.input

    return list(filter(is_own, traces))


def exported_attempts(traces: Iterable[Trace], run_id: str) -> Callable[[Case], Attempt]:
    return _Pairer(traces, run_id).attempt


class _Pairer:
    def __init__(self, traces: Iterable[Trace], run_id: str) -> None:
        self._run_id = run_id
        self._by_case = defaultdict[str, list[Trace]](list)
        self._by_input = defaultdict[str, list[Trace]](list)
        for trace in traces:
            if trace.case_id:
                self._by_case[trace.case_id].append(trace)
            elif asked := trace.input:
                self._by_input[asked.strip()].append(trace)

    def attempt(self, case: Case) -> Attempt:
        if case.scenario:
            return Attempt(state="skipped", reason="a scenario needs a live agent, not traces")
        candidates = self._by_case.get(case.id, []) + self._with_input_of(case)
        if not candidates:
            reason = f"no trace of this agent has this input, or `{CASE_ID}` set to this case's id"
            return Attempt(state="skipped", reason=reason)
        trace = _whole(max(candidates, key=self._strength), candidates)
        if reason := self._objection(trace, case):
            execution = Execution("trace", completed=False, trace_id=trace.id)
            return Attempt(state="incomplete", reason=reason, execution=execution)
        return trace_attempt(trace, Execution("trace", pairing=self._pairing(trace)))

    def _with_input_of(self, case: Case) -> list[Trace]:
        if found := self._by_input.get(case.prompt.strip()):
            return found
        # Stand-ins may have changed the input, yet a case is still about its own source.
        source = case.regression and self._by_id.get(case.regression.source.get("trace", ""))
        if not source:
            return []
        mask = environment_masker().mask
        return [source] if mask(source.input or "").strip() == mask(case.prompt).strip() else []

    @cached_property
    def _by_id(self) -> dict[str, Trace]:
        return {trace.id: trace for traces in self._by_input.values() for trace in traces}

    def _strength(self, trace: Trace) -> tuple[int, ...]:
        """This run's trace first and another run's last; then an explicit one; then the latest."""
        scope = trace.run_id == self._run_id, not trace.run_id
        return *scope, trace.shows_agent, bool(trace.case_id), trace.start

    def _pairing(self, trace: Trace) -> Pairing:
        if trace.run_id:
            return "run"
        return "explicit-unscoped" if trace.case_id else "digest-fallback"

    def _objection(self, trace: Trace, case: Case) -> str:
        if trace.run_id and trace.run_id != self._run_id:
            return (
                f"its trace comes from another run: `{RUN_ID}` is `{trace.run_id}`, and this run "
                f"is `{self._run_id}`. Give both steps the same GATE_RUN_ID"
            )
        if trace.case_id and trace.input and trace.input.strip() != case.prompt.strip():
            return f"its trace has another input: {trace.input!r}"
        if not trace.shows_agent and trace.output is None:
            return "its trace has no agent, model or tool span"
        if trace.cut_short:
            return "its trace stops after a request for a tool, and lacks its top span"
        return ""


def _whole(trace: Trace, others: list[Trace]) -> Trace:
    """With no span around the whole agent, each model and tool call is a trace of its own."""
    if trace.has_agent_span or not trace.run_id:
        return trace
    whole = Trace(trace.id)
    whole.run_id, whole.case_id = trace.run_id, trace.case_id
    for part in others:
        if (part.run_id, part.case_id) == (trace.run_id, trace.case_id) and not part.has_agent_span:
            whole.add_steps(part.steps)
    return whole
