"""Keeps a finished run on the server and, when asked, in the release record."""

import shlex

from msgspec import structs, to_builtins

from gate_action.evidence.folder import RunFolder
from gate_action.model.decision import Note
from gate_action.model.errors import UploadError, as_problem
from gate_action.model.run import Outcome, Run
from gate_action.publish.targets import Targets
from gate_action.publish.uncompared import withhold_pass
from gate_action.remote.settings import Settings, configured
from gate_action.reports.standing import UNSIGNED
lazy from gate_action.evidence import releases
lazy from gate_action.remote.client import connect
lazy from gate_action.remote.releases import promote
lazy from gate_action.remote.upload import upload_run


def keep(outcome: Outcome, targets: Targets) -> None:
    """A failure here is one more problem of the outcome: the local run and its verdict stand."""
    run = outcome.run
    if not isinstance(run, RunFolder) or not run.finished:
        return
    server = configured(targets.workspace) if targets.upload else None
    try:
        if server:
            _upload(outcome, run, server)
        if targets.promote:
            _promote(outcome, run, server)
    except UploadError as error:  # One outage is one problem, and `gate resume` is its fix.
        others = [problem for problem in outcome.problems if problem.code != "server_unreachable"]
        fix = f"{error.problem.fix} When the server is back, {_way_on(run.record, targets)}."
        outcome.problems[:] = [*others, structs.replace(error.problem, fix=fix)]
    except Exception as error:
        if (problem := as_problem(error)) not in outcome.problems:  # The baseline may have met it.
            outcome.problems.append(problem)
    withhold_pass(outcome, run, configured(targets.workspace))
    if not run.signed:
        outcome.notices.append(UNSIGNED)


def _way_on(record: Run, targets: Targets) -> str:
    words = ["gate", "resume", record.run_id]
    words += ["--workspace", targets.workspace] if targets.workspace else []
    words += ["--promote"] if targets.promote and not record.missed_baseline else []
    resume = f"finish the upload with `{shlex.join(words)}`"
    if not record.missed_baseline:
        return resume
    again = "run the gate again with `--promote` for a release"
    if not targets.promote:
        again = "if the server holds one, run the gate again"
    return f"{resume}. The run was not compared with a baseline, so {again}"


def _upload(outcome: Outcome, run: RunFolder, server: Settings) -> None:
    uploaded = upload_run(connect(server), run)
    outcome.report_url = outcome.reports["report_url"] = uploaded.report_url
    outcome.workspace_id = uploaded.workspace
    run.add_countersignature(uploaded.countersignature)


def _promote(outcome: Outcome, run: RunFolder, server: Settings | None) -> None:
    unmerged = "the change is not merged yet" if run.record.ci.is_proposal else None
    if reason := releases.obstacle(run.record) or unmerged:
        outcome.notices.append(Note("not_promoted", f"Not promoted: {reason}."))
        return
    if server:
        release = promote(connect(server), run.record.run_id)
        releases.keep_receipt(run, release)
    else:
        release = to_builtins(releases.promote_locally(run))
    outcome.reports["release"] = {name: release[name] for name in ("sequence", "digest")}
    outcome.notices.append(Note("promoted", f"Promoted as release {release['sequence']}."))
