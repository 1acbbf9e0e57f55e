"""Log probabilities spell a reply out token by token, where masking sees no whole value."""

from collections.abc import Iterator
from typing import Any

from gate_action.model.text import shared_start
from gate_action.privacy import StandIns

Tokens = list[dict[str, Any]]


def mask_tokens(raw: Any, masked: Any, stand_ins: StandIns) -> None:
    """Changes `masked`, a copy of `raw`, so that its tokens spell the masked text."""
    for tokens, written in zip(_token_lists(raw), _token_lists(masked), strict=True):
        text = "".join(entry["token"] for entry in tokens)
        if (safe := stand_ins.replace(text)) == text:
            continue
        start = shared_start(text, safe)
        end = len(text) - shared_start(text[start:][::-1], safe[start:][::-1])
        at, rest = 0, None
        for entry, new in zip(tokens, written, strict=True):
            began, at = at, at + len(entry["token"])
            if at < start or began > end:
                continue
            # The last token that touches the change takes all of it.
            if rest is None:
                rest = began
            is_last = at > end or entry is tokens[-1]
            token = safe[rest : len(safe) - (len(text) - at)] if is_last else ""
            new.update(token=token, bytes=list(token.encode()), top_logprobs=[])


def _token_lists(value: Any) -> Iterator[Tokens]:
    if isinstance(value, list) and value and all(map(_is_token, value)):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _token_lists(item)


def _is_token(entry: Any) -> bool:
    return isinstance(entry, dict) and "logprob" in entry and isinstance(entry.get("token"), str)
