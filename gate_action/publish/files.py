"""Report files. One that cannot be written is an error, and does not stop the others."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from gate_action.evidence.folder import COUNTERSIGNATURE, ENVELOPE, RunFolder
from gate_action.manifest.project import load_project
from gate_action.model.errors import InputError, ServiceError, as_problem
from gate_action.model.run import Outcome
from gate_action.publish.targets import Targets
from gate_action.reports.escape import json_text
from gate_action.reports.result import result_object
lazy from gate_action.reports import junit, markdown
lazy from gate_action.reports.artifacts import artifacts
lazy from gate_action.reports.html.report import render
lazy from gate_action.reports.html.run_view import Signatures


def plan(outcome: Outcome, targets: Targets) -> None:
    """Enters the paths in `outcome.reports` first, since the files themselves list them."""
    paths = {
        "step_summary": targets.step_summary and os.environ.get("GITHUB_STEP_SUMMARY"),
        "artifact_dir": targets.artifact_dir,
        "summary_file": targets.summary_file,
        "junit_file": targets.junit_file,
        "result_file": targets.result_file,
    }
    outcome.reports |= {kind: str(path) for kind, path in paths.items() if path}
    for kind in ("summary_file", "junit_file", "result_file"):
        _attempt(outcome, kind, lambda path: spare_inputs(path, outcome))


def spare_inputs(path: Path, outcome: Outcome) -> None:
    """Raises `InputError` if a report at `path` would replace the manifest or a file it names."""
    if not path.is_file():
        return
    inputs = [outcome.manifest_path, outcome.dataset_path or ""]
    with suppress(InputError, ValueError):  # The second: a fork's record can hold any path.
        project = load_project(outcome.manifest_path, dataset_path=outcome.dataset_path)
        inputs += [str(project.root / name) for name in project.named_files()]
    if any(path.samefile(name) for name in filter(os.path.isfile, inputs)):
        cause = "the gate reads this file, so no report is written over it."
        raise InputError(cause, fix="Give the report another path.", file=path)


def write(outcome: Outcome) -> None:
    """Safe to repeat. The step summary can only be appended to, so here it is only tried."""
    _attempt(outcome, "step_summary", lambda path: path.open("ab").close())
    _attempt(outcome, "artifact_dir", lambda path: _write_artifacts(outcome, path))
    _attempt(outcome, "summary_file", lambda path: save(path, [_summary(outcome)]))
    _attempt(outcome, "junit_file", lambda path: _write_junit(outcome, path))
    _attempt(outcome, "result_file", lambda path: _save_json(path, result_object(outcome)))


def write_page(outcome: Outcome) -> None:
    """Apart from `write`, since it costs more than all the other files together."""
    _attempt(outcome, "artifact_dir", lambda path: save(path / "report.html", [_page(outcome)]))


def append_step_summary(outcome: Outcome) -> None:
    def append(path: Path) -> None:
        with path.open("ab") as file:
            separator = "\n" if file.tell() else ""
            file.write((separator + _summary(outcome, used=file.tell())).encode())

    _attempt(outcome, "step_summary", append)


def _attempt(outcome: Outcome, kind: str, work: Callable[[Path], None]) -> None:
    if kind not in outcome.reports:
        return
    try:
        work(Path(outcome.reports[kind]))
    except OSError as error:
        failure = ServiceError(
            f"the {kind.replace('_', ' ')} could not be written: {error.strerror or error}.",
            fix="Check the path, its permissions and the free disk space.",
            file=outcome.reports.pop(kind),
            code="report_failed",
        )
        outcome.problems.append(failure.problem)
    except Exception as error:
        del outcome.reports[kind]
        outcome.problems.append(as_problem(error))


def _summary(outcome: Outcome, used: int = 0) -> str:
    """Takes half the room that is left: GitHub drops a step's whole summary when it is too big."""
    return markdown.render(outcome, (markdown.MAX_SUMMARY_BYTES - used) // 2)


def _write_artifacts(outcome: Outcome, folder: Path) -> None:
    for name, artifact in artifacts(outcome, datetime.now(UTC).replace(microsecond=0)).items():
        _save_json(folder / name, artifact)


def _page(outcome: Outcome) -> str:
    sealed = outcome.run.envelopes() if isinstance(outcome.run, RunFolder) else {}
    keys = {name: envelope.key_ids for name, envelope in sealed.items()}
    return render(outcome, Signatures(keys.get(ENVELOPE, ()), keys.get(COUNTERSIGNATURE, ())))


def _write_junit(outcome: Outcome, path: Path) -> None:
    save(path, junit.render(outcome))


def _save_json(path: Path, value: object) -> None:
    save(path, [json_text(value), "\n"])


def save(path: Path, pieces: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
