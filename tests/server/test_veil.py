"""What is hidden in a stored trace, and what grading sees in its place."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.privacy import find_personal_data, find_secrets
from gate_action.remote.veil import Unveiler, hide

VALUES = [
    *("ana@acme.com", "4111-1111-1111-1111", "DE89 3704 0044 0532 0130 00", "536-22-8145"),
    *("+1 415 555 0132", "ghp_" + "a1B2c3" * 6),
]


def kinds(text):
    return [found.kind for found in (*find_secrets(text), *find_personal_data(text))]


@pytest.mark.parametrize("value", VALUES)
def test_a_value_that_no_case_names_comes_back_as_another_of_its_kind(value):
    text = f"It is {value}, I think."
    hidden = hide(text)
    shown = Unveiler(list).show(hidden)
    assert value not in hidden + shown and kinds(hidden) == []
    assert kinds(shown) == kinds(text) != []


@given(st.lists(st.sampled_from([*VALUES, "and", "naïve", "\n", '"', "[x]", "order 1182,"])))
def test_text_that_a_case_holds_comes_back_exactly(words):
    text = " ".join(words)
    assert Unveiler(lambda: [{"prompt": text}]).show(hide(text)) == text


def test_a_number_is_known_without_the_words_that_gave_it_away():
    hidden = hide("My phone number is 4155550132.")
    assert "4155550132" not in hidden
    assert "4155550132" in Unveiler(lambda: [{"contains": ["4155550132"]}]).show(hidden)
