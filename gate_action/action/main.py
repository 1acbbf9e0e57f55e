"""One step of a workflow, from its inputs to its exit code."""

import os
import signal
import sys
from pathlib import Path

from msgspec import structs

from gate_action.action.inputs import Inputs, read_inputs
from gate_action.action.outputs import outputs_of
from gate_action.action.ownership import hand_over
from gate_action.action.step import Step
from gate_action.github.runner import set_outputs
from gate_action.model.ci import CiContext
from gate_action.model.errors import InputError, RunStopped, as_problem
from gate_action.model.run import Outcome
from gate_action.pipeline.ci import ci_context
from gate_action.pipeline.stop import Stopped, stoppable
from gate_action.privacy.secret_values import hide_from_log
from gate_action.publish import Targets, publish
from gate_action.reports import terminal
from gate_action.reports.annotations import github_commands
from gate_action.reports.escape import log_text
from gate_action.reports.standing import remarks

_CANCELLATION = {signal.SIGINT, signal.SIGTERM}
_SECRETS = ("GITHUB_TOKEN", "GATE_API_TOKEN", "GATE_CI_OIDC_TOKEN", "GATE_SLACK_WEBHOOK_URL")
_KILLED = RunStopped("the step was ended before it could report.", code="cancelled").problem
_WRONG_EVENT = InputError(
    "the gate does not run on `pull_request_target`. That event checks out the default branch, so "
    "the wrong code would be graded, and checking out the head would give a fork your secrets.",
    fix="Use `on: pull_request`. To comment on forks too, use `command: report` on `workflow_run`.",
    code="unsafe_event",
).problem


def main() -> int:
    os.chdir(os.environ.get("GITHUB_WORKSPACE") or ".")
    inputs, problems = read_inputs(os.environ)
    os.environ.update(inputs.variables)
    for secret in {inputs.github_token, *(os.environ.get(name, "") for name in _SECRETS)}:
        hide_from_log(secret)
    ci = _context(inputs)
    refused = ci.event == "pull_request_target"
    step = Step(inputs, ci, _targets(inputs, posts=not refused))
    step.outcome.problems += [_WRONG_EVENT] if refused else problems
    # Later values replace these, so that even a step that is killed has outputs, and no pass.
    _set_outputs(Outcome("", ci, problems=[_KILLED]), step.outcome)
    if not refused:
        _guarded(step)
    _report(step)
    return step.outcome.process_exit(inputs.fail_on_gate_failure and inputs.command != "baseline")


def _context(inputs: Inputs) -> CiContext:
    ci = ci_context(os.environ)
    default_branch = inputs.default_branch or ci.default_branch
    return structs.replace(ci, labels=ci.labels + inputs.labels, default_branch=default_branch)


def _targets(inputs: Inputs, posts: bool) -> Targets:
    decides = inputs.command != "baseline"  # Recording one is no verdict on the commit.
    posts = posts and decides
    return Targets(
        artifact_dir=inputs.artifact_dir,
        result_file=inputs.result_file,
        summary_file=inputs.summary_file,
        junit_file=inputs.junit_file,
        step_summary=decides,
        pr_comment=posts and inputs.pr_comment,
        commit_status=posts and inputs.commit_status,
        github_token=inputs.github_token,
        key=inputs.key,
        upload=inputs.command != "report",  # That run may be a fork's.
        promote=inputs.promote,
    )


def _guarded(step: Step) -> None:
    """A cancellation ends the gate's work, but not the reporting that follows it."""
    for number in _CANCELLATION:
        signal.signal(number, lambda *_: None)
    try:
        with stoppable(0):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _CANCELLATION)
            step.work()
    except Stopped as stop:
        step.outcome.problems.append(stop.problem)
    except Exception as error:
        step.outcome.problems.append(as_problem(error))


def _report(step: Step) -> None:
    outcome = step.outcome
    try:
        publish(outcome, step.targets)
    except Exception as error:
        outcome.problems.append(as_problem(error))
    _set_outputs(outcome, outcome)
    hand_over(step.written(), Path.cwd())
    if "baseline" in outcome.reports and not outcome.problems:  # Failing cases are no failure here.
        lines = [log_text(note.message) for note in remarks(outcome)]
    else:
        lines = [terminal.render(outcome), *github_commands(outcome)]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


def _set_outputs(source: Outcome, reported: Outcome) -> None:
    try:
        set_outputs(outputs_of(source))
    except OSError as error:
        if (problem := as_problem(error)) not in reported.problems:
            reported.problems.append(problem)
