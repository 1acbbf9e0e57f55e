"""Whatever a text holds, each sink shows it as text."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gate_action.reports import markup
from gate_action.reports.escape import (
    json_text,
    log_text,
    one_line,
    printable,
    xml_attribute,
    xml_text,
)
from tests.support.markdown import Page

PIECES = [
    *"\\`|*_[]()<>&~#!-+=:$@.1a \n\r\t\0\x1b\x85\xa0\u2028\u202e\ud800\uffff\"'%語😀",
    *("::", "##[", "##vso[", "##VSO[", "]]>", "<!--", "</details>", "<img src=x>", "&amp;", "---"),
    *("@octocat", "#12", "GH-3", "https://example.com", "www.example.com", "a@example.com"),
    *("__init__", "```", "\x1b[31m", ":+1:", "![a](b)", "1. ", "    ", "mailto:", "\\|"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
thorough = settings(max_examples=400)


def assert_no_command(text):
    assert not re.search(r"(?i)##(vso)?\[|[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    text.encode()


@thorough
@given(texts)
def test_log_text_holds_no_command(text):
    assert_no_command(log_text(text))


@pytest.mark.parametrize("text", ["std::vector [1] ## Title", "naïve 語 👩‍🔬\n\tindented"])
def test_ordinary_text_is_logged_as_it_is(text):
    assert log_text(text) == text


@thorough
@given(texts)
def test_json_is_safe_to_print_and_loses_nothing(text):
    printed = json_text({text: [text]})
    assert_no_command(printed)
    assert json.loads(printed) == {text: [text]}


@thorough
@given(texts)
def test_xml_is_safe_to_print_and_parses(text):
    printed = f'<a b="{xml_attribute(text)}">\n{xml_text(text)}</a>'
    assert_no_command(printed)
    element = ElementTree.fromstring(printed)
    assert (element.get("b"), element.text) == (printable(text), f"\n{printable(text)}")


@given(texts, st.integers(1, 20))
def test_one_line_keeps_to_its_limit(text, limit):
    line = one_line(text, limit)
    assert len(line) <= limit
    assert "\n" not in line


def test_a_cut_is_always_marked():
    assert one_line("a b c d", 3) == "a…"
    assert one_line("\x1b[31mx" * 100, 50) == "x" * 49 + "…"


@thorough
@given(texts)
@example("\\|")
def test_a_value_fills_its_own_cell_exactly(text):
    line = one_line(f"a{text}", 1000)[1:].strip() or "x"
    page = Page(markup.table(("A", "B"), [(markup.code(line), "next")]))
    assert page.rows[1:] == [[line, "next"]]


@thorough
@given(texts)
def test_prose_makes_no_markup_and_pings_nobody(text):
    sentence = markup.prose(text)
    cells = markup.table(("A", "B"), [(sentence, "next")])
    page = Page(f"first\n{sentence}\n\n{sentence}\n\n{cells}")
    assert set(page.tags) <= {"p", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert not re.search(r"@|#\d|GH-\d|://|:\+1:", page.live)
    (shown, after), *others = page.rows[1:]
    assert (after, others) == ("next", [])
    assert re.sub("[` ]", "", shown) == re.sub("[` ]", "", one_line(text, 1000))


@given(texts)
def test_a_folded_block_cannot_be_left(text):
    page = Page(markup.folded(text, markup.block(text)) + "\n\nafter")
    assert set(page.tags) <= {"details", "summary", "pre", "code", "p"}
    assert page.visible.rstrip().endswith("after")
    assert "@" not in page.live
