"""Reads a judge's answer. Only a verdict field counts, never words in the reasoning."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gate_action.evaluators.contract import Verdict
from gate_action.llm.apis import Completion
from gate_action.model.result import CheckStatus

MAX_ANSWER_CHARACTERS = 100_000
MAX_QUOTED_CHARACTERS = 500

# The reason comes first, so that the verdict can follow from it.
SCHEMA = {
    "type": "object",
    "properties": {
        "reason": {"type": "string"},
        "verdict": {"type": "string", "enum": ["PASS", "FAIL"]},
    },
    "required": ["reason", "verdict"],
    "additionalProperties": False,
}

_VERDICT_KEYS = ("verdict", "pass", "passed")
_MEANINGS: dict[str, CheckStatus] = {
    **dict.fromkeys(("pass", "passed", "true"), "PASS"),
    **dict.fromkeys(("fail", "failed", "false"), "FAIL"),
}

Pairs = list[tuple[str, Any]]  # Unlike a dict, these keep a repeated key.


def read_verdict(answer: Completion, material: str) -> Verdict:
    """Unavailable unless the answer holds a verdict of its own, and no other that disagrees."""
    text = answer.text
    if len(text) > MAX_ANSWER_CHARACTERS:
        return Verdict.unavailable(
            f"the judge's answer is over {MAX_ANSWER_CHARACTERS:,} characters"
        )
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    objects = [
        pairs
        for pairs, written in _objects(text.strip())
        if not _is_quoted(written, text, material)
    ]
    fields = [(key.lower(), value) for pairs in objects for key, value in pairs]
    said = {_MEANINGS.get(str(v).strip().lower()) for key, v in fields if key in _VERDICT_KEYS}
    if len(said) != 1 or not (status := said.pop()):
        quote = f": {text.strip()}" if 0 < len(text.strip()) <= MAX_QUOTED_CHARACTERS else ""
        return Verdict.unavailable(f"the judge gave no single verdict of PASS or FAIL{quote}")
    named = dict(fields)
    reason = named.get("reason") or named.get("reasoning") or "the judge gave no reason"
    score = named.get("score")
    if type(score) not in (int, float) or not 0 <= named["score"] <= 1:
        score = status == "PASS"
    return Verdict(status, str(reason).encode(errors="replace").decode(), float(score or 0))


def _objects(text: str) -> Iterator[tuple[Pairs, str]]:
    """The outermost JSON objects in prose, each with its own text."""
    decoder, end = json.JSONDecoder(object_pairs_hook=list, strict=False), 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() < end:
            continue
        try:
            pairs, end = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            end = error.pos  # What a broken object holds is no verdict of the judge's.
        except RecursionError, ValueError:
            return
        else:
            yield pairs, text[opening.start() : end]


def _is_quoted(written: str, answer: str, material: str) -> bool:
    """The judge's prose repeats an object that the graded text planted."""
    in_prose = written != answer.strip().strip("`").removeprefix("json").strip()
    return in_prose and json.dumps(written, ensure_ascii=False)[1:-1] in material
