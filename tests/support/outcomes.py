"""Sealed runs made from chosen results by the real decision code, for testing renderers."""

import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

from gate_action.decision.tally import Tally
from gate_action.decision.verdict import decide
from gate_action.evidence.writer import RunWriter
from gate_action.model.baseline import (
    Baseline,
    BaselineCase,
    BaselineCheck,
    BaselineHeader,
    BaselineResolution,
)
from gate_action.model.ci import CiContext
from gate_action.model.policy import Policy
from gate_action.model.result import Check, Result
from gate_action.model.run import Digests, Outcome, Run
from tests.support.github import HEAD, PULL, REPOSITORY

NOW = datetime(2027, 1, 5, tzinfo=UTC)
EXACT = "ExactMatchEvaluator"
PULL_REQUEST = CiContext(
    provider="github_actions",
    repository=REPOSITORY,
    pull_request=PULL,
    commit=HEAD,
    server_url="https://github.com",
    workflow_run_url=f"https://github.com/{REPOSITORY}/actions/runs/1",
)


def result(case, output="right", expected="right", **more):
    """A row under exact match; `more` replaces any field."""
    status, score = ("PASS", 1.0) if output == expected else ("FAIL", 0.0)
    fields = {
        "verdict": status,
        "checks": [Check(EXACT, True, status, score, "the reply differs" * (not score))],
        "input_digest": "0" * 16,
        "expect_digest": "1" * 16,
        "file": "golden.jsonl",
        "line": 1,
        "prompt": f"Question {case}?",
    }
    return Result(id=case, output=output, expected=expected, **fields | more)


def passing(count):
    return [result(f"ok-{number}") for number in range(count)]


def baseline(results, failed_trials=None, trials=1, latency_ms=None):
    """Of the same cases, which all passed except in the trials given by id."""
    cases = {
        each.id: BaselineCase(
            each.id,
            each.input_digest,
            each.expect_digest,
            (BaselineCheck(EXACT, (failed_trials or {}).get(each.id, ())),),
            latency_ms=latency_ms,
        )
        for each in results
    }
    rates = {"pass_rate": 1, "manual_pass_rate": 1}
    header = BaselineHeader(
        format=1, run_id="earlier", recorded_at=NOW, trials=trials, cases=len(cases), **rates
    )
    return Baseline(header, cases)


def outcome(folder, results, against=None, warnings=(), agent="advisor", partial=None, **policy):
    tally = Tally(Policy(**policy), against, live=False, today=date(2027, 1, 5))
    for each in results:
        tally.add(each)
    resolution = BaselineResolution(strategy="file", found=bool(against), label="main")
    record = Run(
        gate_version="0",
        run_id="20270105-000000-0a1b2c3d",
        started_at=NOW,
        finished_at=NOW,
        agent_id=agent,
        agent_version="1.1.0",
        agent_kind="command",
        suite="release",
        manifest_path="gate.yaml",
        partial=partial,
        ci=PULL_REQUEST,
        digests=Digests("", ""),
        baseline=resolution,
        decision=decide(tally, resolution, warnings),
    )
    writer = RunWriter(Path(tempfile.mkdtemp(dir=folder)))
    writer.write(results)
    return Outcome.of(writer.seal(record, None))
