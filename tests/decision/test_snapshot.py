import pytest
from msgspec import structs

from gate_action.decision.snapshot import NotABaseline, snapshot
from gate_action.model.attempt import Execution, Usage
from gate_action.model.baseline import BaselineCase, BaselineCheck
from gate_action.model.errors import RunStopped
from gate_action.model.policy import Waiver
from tests.support.results import TODAY, baseline, check, decided, record, result, results


def test_a_case_is_reduced_to_numbers():
    def trial(letter, score, size, **more):
        checks = [check(letter, score=score), check("P", "b"), check("F", "tone", required=False)]
        usage = Usage(total_tokens=size, cost=size / 1e6)
        spent = {"latency_ms": size + 0.123, "usage": usage, "execution": Execution("live")}
        return [result("a", letter, checks, **spent, **more)]

    found = baseline(trial("P", 1, 10), trial("F", 0, 90, error="lost"), trial("P", 1, 20))
    checks = (BaselineCheck("b"), BaselineCheck("exact", (1,), 0.666667))
    assert found.cases == {"a": BaselineCase("a", "in", "out", checks, "row", 1, 10.1, 20, 0.00002)}
    header = found.header
    assert (header.trials, header.cases) == (3, 1)
    assert header.pass_rate == header.manual_pass_rate == pytest.approx(2 / 3)


def test_the_order_of_trials_changes_nothing():
    assert baseline("PF", "FP", "PP").cases == baseline("FP", "PP", "PF").cases


def test_reruns_of_only_some_cases_are_left_out():
    assert snapshot(record(), results("PF"), [result(1, "P")] * 3) == baseline("PF")
    assert snapshot(record(), results("PF"), [*results("PP"), result(1, "F")]) == baseline(
        "PF", "PP"
    )


def test_advisory_cases_and_unchecked_waived_ones_are_left_out():
    cases = [*results("PFI"), result("proposed", "I", advisory=True)]
    waivers = tuple(Waiver(case, TODAY, "") for case in "12")
    found = snapshot(record(decided(cases, waivers=waivers)), cases, results("PFP"))
    assert (list(found.cases), found.header.trials) == (["0", "1"], 2)


def test_trials_of_proposed_cases_alone_are_no_baseline():
    proposed = [result("proposed", "P", advisory=True)]
    with pytest.raises(NotABaseline, match="it checked no case"):
        snapshot(record(decided(proposed)), proposed, proposed)


def test_a_failed_case_is_kept_though_another_check_was_unavailable():
    found = baseline([result(0, "F", [check("F"), check("I", "judge")])])
    assert [each.failed for each in found.cases["0"].checks] == [(1,), (1,)]


@pytest.mark.parametrize(
    ("run", "first", "later", "why"),
    [
        (record(partial="replay"), "P", "", "partial run"),
        (record(problem=RunStopped("timed out.").problem), "P", "", "did not finish"),
        (record(), "", "", "checked no case"),
        (record(), "PI", "", r"`1` was not checked in trial 1 \(no key\)"),
        (record(), "PU", "", "no required check applied"),
        (record(), "PP", "SP", "`0` was not checked"),
    ],
)
def test_what_cannot_be_a_baseline(run, first, later, why):
    with pytest.raises(NotABaseline, match=why):
        snapshot(run, results(first), results(later))


def test_shards_that_are_not_one_run_are_no_baseline():
    with pytest.raises(NotABaseline, match="shards"):
        snapshot(record(decided("P", gaps=["A shard is doubled."])), results("P"), [])


def test_nothing_advisory_is_recorded():
    row = result(0, "P", [check("P"), check("F", required=False)])
    [case] = baseline([row, result(1, "F", advisory=True)]).cases.values()
    assert [each.failed for each in case.checks] == [()]


def test_the_dataset_is_named_only_if_no_row_can_have_been_left_out():
    def dataset(*waivers):
        run = record(decided("PP", waivers=waivers))
        run = structs.replace(run, digests=structs.replace(run.digests, dataset="digest"))
        return snapshot(run, results("PP"), []).header.dataset

    assert (dataset(), dataset(Waiver("0", TODAY, ""))) == ("digest", None)
