"""Finds the failure that `gate cases promote` was pointed at, in a trace file or a past run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gate_action.agents.exported import exported_spans
from gate_action.agents.replay.from_spans import recording_of
from gate_action.agents.replay.recording import Recording
from gate_action.agents.traced import trace_attempt
from gate_action.cases.load import load_cases
from gate_action.evidence.folder import RECORD, find_run
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case
from gate_action.model.errors import InputError
from gate_action.model.result import Result
from gate_action.traces.files import read_spans
from gate_action.traces.span import Span
from gate_action.traces.trace import collect

_LISTED = 5


@dataclass(frozen=True)
class Failure:
    source: dict[str, str]
    input: str | None
    attempt: Attempt
    recording: Recording | None = None
    row: Case | None = None  # What was being checked, for a failure in a run.
    failed_checks: tuple[str, ...] = ()  # In that run.


def find_failure(project: Project, source: str, wanted: str | None) -> Failure:
    """`wanted` is the start of a trace's id or, in a run, a case's id."""
    path = Path(source)
    if path.name != RECORD and (path.is_file() or (path.suffix and not _is_run(source))):
        return _in_file(path, wanted)
    return _in_run(project, source, wanted)


def _is_run(source: str) -> bool:
    try:
        return bool(find_run(source))
    except InputError:
        return False


def _in_file(path: Path, wanted: str | None) -> Failure:
    """Reads the file twice, so that only one trace's spans are ever held."""
    traces = [trace for trace in collect(read_spans(path)) if trace.shows_agent]
    if wanted:
        traces = [trace for trace in traces if trace.id.startswith(wanted.lower())]
    traces.sort(key=lambda trace: not trace.error)
    what = f"traces of an agent with the id `{wanted}`" if wanted else "traces of an agent"
    chosen = _only(traces, what, str(path), lambda trace: trace.id)
    return _of_spans([span for span in read_spans(path) if span.trace_id == chosen.id])


def _of_spans(spans: list[Span]) -> Failure:
    [trace] = collect(spans)
    recording = recording_of(trace, spans)
    held = recording if recording.model_calls or recording.tool_calls else None
    return Failure({"trace": trace.id}, trace.input, trace_attempt(trace), held)


def _in_run(project: Project, run_id: str, wanted: str | None) -> Failure:
    run = find_run(run_id)
    source = {"run": run.record.run_id}
    if wanted:
        results = [result for result in run.results() if result.id == wanted] or [
            result for result in run.results() if _trace_id(result).startswith(wanted.lower())
        ]
    else:
        results = [result for result in run.unpassed() if result.verdict == "FAIL" or result.error]
    what = f"cases or traces with the id `{wanted}`" if wanted else "failed cases"
    rows = [result for result in results if result.kind == "row"]
    result = _only(rows, f"{what} among its dataset rows", run.location, lambda result: result.id)
    row = _row(load_cases(project), result, run.location)
    failed = tuple(c.name for c in result.checks if c.required and c.status == "FAIL")
    source["case"] = result.id
    if spans := [span for span in exported_spans(project) if span.trace_id == _trace_id(result)]:
        traced = _of_spans(spans)
        source |= traced.source
        return Failure(source, row.prompt, traced.attempt, traced.recording, row, failed)
    attempt = Attempt(
        result.output, error=result.error, tools=result.tools, execution=result.execution
    )
    return Failure(source, row.prompt, attempt, None, row, failed)


def _row(cases: Iterable[Case], result: Result, location: str) -> Case:
    """The result's own text is masked, so the input comes from the dataset."""
    same = [case for case in cases if case.input_digest == result.input_digest]
    if not same:
        raise InputError(
            f"the dataset no longer has the input of `{result.id}`.",
            fix="Run the gate again, and promote from that run.",
            file=location,
        )
    return next((case for case in same if case.id == result.id), same[0])


def _trace_id(result: Result) -> str:
    return (result.execution and result.execution.trace_id) or ""


def _only[T](found: list[T], what: str, file: str, name: Callable[[T], str]) -> T:
    if len(found) == 1:
        return found[0]
    fix = "`gate traces FILE` shows what a file holds, and `gate runs ID` what a run does."
    if found:
        more = ", …" if len(found) > _LISTED else ""
        fix = f"Choose one with `--trace ID`: {', '.join(map(name, found[:_LISTED]))}{more}"
    raise InputError(f"this holds {len(found) or 'no'} {what}.", fix=fix, file=file)
