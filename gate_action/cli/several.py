"""Delivers the verdicts of several manifests, as `--all` makes them, as one answer."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gate_action.cli.common import say, say_json
from gate_action.cli.publishing import Delivery, print_output, show
from gate_action.model.errors import Exit, InputError, as_problem
from gate_action.model.run import Outcome
from gate_action.publish import Targets, files, publish
from gate_action.reports import markdown
from gate_action.reports.escape import json_text
from gate_action.reports.result import result_object


def deliver_each(outcomes: Iterable[Outcome], count: int, delivery: Delivery) -> int:
    """The JSON is the worst run's object, with every run's under `runs`."""
    done: list[Outcome] = []
    for outcome in outcomes:
        publish(outcome, _own_targets(outcome, delivery.targets) if count > 1 else delivery.targets)
        if count > 1 and not delivery.as_json:
            say("\n" * bool(done) + f"== {outcome.manifest_path}", err=bool(delivery.output))
        show(outcome, delivery)
        done.append(outcome)
        if any(problem.code == "cancelled" for problem in outcome.problems):
            break
    code = Exit.worst(*(outcome.exit_code for outcome in done))
    worst = min(
        done, key=lambda outcome: (outcome.exit_code != code, outcome.gate_verdict != "warn")
    )
    result = {**result_object(worst), "runs": [result_object(outcome) for outcome in done]}
    codes = [Exit(outcome.process_exit(delivery.fail_on_gate_failure)) for outcome in done]
    if count > 1:
        codes.append(_save(delivery.targets.result_file, json_text(result), done))
        summary = "\n".join(map(markdown.render, done))
        codes.append(_save(delivery.targets.summary_file, summary, done))
    if delivery.as_json:
        say_json(result)
    print_output(done, delivery)
    return Exit.worst(*codes)


def _own_targets(outcome: Outcome, targets: Targets) -> Targets:
    """No manifest's reports may overwrite another's."""
    name = re.sub(r"[^\w.-]+", "-", outcome.manifest_path).strip(".-")
    return replace(
        targets,
        artifact_dir=targets.artifact_dir and Path(targets.artifact_dir, name),
        key=targets.key and f"{targets.key} {outcome.manifest_path}",
        result_file=None,
        summary_file=None,
    )


def _save(path: str | Path | None, text: str, outcomes: list[Outcome]) -> Exit:
    """A file that cannot be written must not hide a verdict."""
    try:
        if path:
            for outcome in outcomes:
                files.spare_inputs(Path(path), outcome)
            files.save(Path(path), [text, "\n"])
    except (OSError, InputError) as error:
        problem = as_problem(error)
        say(str(problem), err=True)
        return problem.exit_code
    return Exit.PASSED
