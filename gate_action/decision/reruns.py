"""Says which cases a live agent must run again before the verdict can be decided."""

from gate_action.decision.facts import Facts
from gate_action.decision.tally import Tally
from gate_action.decision.verdict import FAIL, first_rule
from gate_action.model.baseline import BaselineResolution


def reruns_needed(tally: Tally) -> dict[str, int]:
    """How many more attempts each case needs now. Ask again after making them, until none does."""
    if not tally.live:
        return {}
    facts = Facts(tally, BaselineResolution())
    if _fails(facts):
        return {}
    # The case test goes first: it is cheaper, and if it fails the floor no longer matters.
    return (facts.compared and facts.compared.owed) or facts.floor_owed


def has_failed(tally: Tally) -> bool:
    """No further attempt can save the run."""
    return _fails(Facts(tally, BaselineResolution()))


def _fails(facts: Facts) -> bool:
    rule, _ = first_rule(facts)
    return rule.ending is FAIL
