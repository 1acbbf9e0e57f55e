"""Results, baselines and decisions made in memory, for tests and simulations of the rules."""

from datetime import UTC, date, datetime

from gate_action.decision.reruns import reruns_needed
from gate_action.decision.snapshot import snapshot
from gate_action.decision.tally import Tally
from gate_action.decision.verdict import decide
from gate_action.model.baseline import BaselineResolution
from gate_action.model.policy import Policy
from gate_action.model.result import Check, Result
from gate_action.model.run import Digests, Run

TODAY = date(2030, 6, 1)
_VERDICTS = {"P": "PASS", "F": "FAIL", "I": "INCOMPLETE", "S": "SKIP", "U": "UNGRADED"}
_STATUSES = {"P": "PASS", "F": "FAIL", "I": "UNAVAILABLE", "S": "UNAVAILABLE"}


def check(letter, name="exact", score=None, required=True, **more):
    return Check(name, required, _STATUSES[letter], score, "no key", **more)


def result(case, letter, checks=None, input_digest="in", expect_digest="out", **more):
    """`letter` is the verdict's first; by default one check goes with it."""
    if checks is None:
        checks = [] if letter == "U" else [check(letter)]
    place = ("golden.jsonl", 1, "Question?")
    return Result(str(case), _VERDICTS[letter], checks, input_digest, expect_digest, *place, **more)


def results(letters, **more):
    """Cases `0`, `1`, ... with these verdicts."""
    return [result(case, letter, **more) for case, letter in enumerate(letters)]


def record(decision=None, **more):
    now = datetime(2030, 5, 1, tzinfo=UTC)
    return Run(
        gate_version="0",
        run_id="earlier",
        started_at=now,
        finished_at=now,
        agent_id="advisor",
        agent_kind="command",
        manifest_path="gate.yaml",
        digests=Digests("", ""),
        decision=decision or decided(""),
        **more,
    )


def baseline(*trials):
    """Each trial is a list of results, or their letters."""
    first, *later = (results(each) if isinstance(each, str) else each for each in trials)
    return snapshot(record(), first, [each for trial in later for each in trial])


def tallied(first, against=None, *, live=False, partial=False, shard=False, **policy):
    tally = Tally(Policy(**policy), against, live=live, today=TODAY, partial=partial, shard=shard)
    for each in results(first) if isinstance(first, str) else first:
        tally.add(each)
    return tally


def decided(first, against=None, *, again=None, resolution=None, warnings=(), gaps=(), **options):
    """With `again`, which gives a case's next letter, the agent is live and is re-run as asked."""
    tally = tallied(first, against, **{"live": again is not None, **options})
    while again and (owed := reruns_needed(tally)):
        for case, times in owed.items():
            for _ in range(times):
                tally.add_rerun(result(case, again(case)))
    return decide(tally, resolution or BaselineResolution(), warnings, gaps)


def codes(decision):
    return [warning.code for warning in decision.warnings]
