import pytest
from msgspec import json

from gate_action.model.result import Check, Result
from gate_action.pipeline.conceal import MAX_TEXT_BYTES, conceal
from gate_action.privacy import Masker

PLACES = ["prompt", "output", "expected", "reason", "check.reason", "check.got", "check.expected"]


def stored(place, text):
    """A plain result with `text` in one place, as it would be written."""
    owner, _, field = place.rpartition(".")
    check = {"name": "Check", "required": True, "status": "FAIL", "score": 0, "reason": "differs"}
    own = {"prompt": "Question?", "output": "wrong", "expected": "right"}
    (check if owner else own)[field] = text
    result = Result("case", "FAIL", [Check(**check)], "a", "b", "golden.jsonl", 1, **own)
    return json.encode(conceal(result, Masker(["open sesame"])))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("value", ["ada@example.com", "4111 1111 1111 1111", "open sesame"])
def test_one_value_in_one_text_is_enough_to_be_masked(place, value):
    line = stored(place, f"It is {value}.")
    assert b"It is " in line
    assert value.encode() not in line


@pytest.mark.parametrize("place", PLACES)
def test_each_text_is_shortened(place):
    assert MAX_TEXT_BYTES - 100 < len(stored(place, "word " * 100_000)) < MAX_TEXT_BYTES + 1000


def test_a_long_text_that_masking_shrinks_is_filled_and_holds_no_cut_value():
    line = stored("output", f"ghp_{'Qw7Er5' * 15} " * 20_000)
    assert len(line) > MAX_TEXT_BYTES
    assert b"ghp_" not in line
