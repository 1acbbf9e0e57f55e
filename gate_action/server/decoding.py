"""Reads uploaded JSON so that whatever is stored can later be read and shown."""

import re
from collections.abc import Callable
from itertools import accumulate

from msgspec import DecodeError, json

from gate_action.server.errors import invalid

MAX_NESTING = 200


_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(set(range(256)) - set(_STEPS))


def decode[T](
    data: bytes, kind: type[T], name: str, hook: Callable[..., object] | None = None
) -> T:
    try:
        value = json.decode(data, type=kind, dec_hook=hook)
        if not _too_deep(data):
            return value
    except (DecodeError, UnicodeDecodeError) as error:
        raise invalid(f"{name} cannot be read ({error}).") from None
    except RecursionError:
        pass
    raise invalid(f"{name} is nested more than {MAX_NESTING} levels deep.")


def _too_deep(valid_json: bytes) -> bool:
    if valid_json.count(b"[") + valid_json.count(b"{") <= MAX_NESTING:
        return False
    brackets = _STRING.sub(b"", valid_json).translate(None, _NOT_BRACKETS)
    return max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > MAX_NESTING
