"""GitHub-flavoured Markdown in which foreign text can only ever be text."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from urllib.parse import quote

lazy from tabulate import tabulate

from gate_action.reports.escape import entities, one_line, printable

MAX_PROSE = 1000

# What GitHub links, notifies or draws even when it is escaped: mentions and addresses, issue
# numbers, URLs, emoji names and formulas. Only a code span stops these.
_LIVE = re.compile(r"(?i)@|#\d|gh-\d|://|www\.|:[\w+-]+:|\$\D|\S\$")
_TOKEN = re.compile(r"`[^`]+`|[^`\s]+|.")
_SYNTAX = re.compile(r"[\\`*\[\]<>&~#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]+(?: |$)))")


def code(text: str) -> str:
    """A code span of one line's text."""
    ticks = _fence(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "text") -> str:
    ticks = _fence(text, 3)
    return f"{ticks}{language}\n{printable(text)}\n{ticks}"


def prose(text: str, limit: int = MAX_PROSE) -> str:
    """A sentence that may quote foreign text. What it has in backticks becomes code."""
    pieces = []
    for is_code, tokens in groupby(_TOKEN.findall(one_line(text, limit)), _is_code):
        if is_code:
            pieces.append(code("".join(token.strip("`") for token in tokens)))
        else:
            pieces.append(_SYNTAX.sub(r"\\\g<0>", "".join(tokens)).replace("|", "&#124;"))
    return _LIST_OR_RULE.sub(r"\1\\", "".join(pieces))


def link(label: str, url: str) -> str:
    """`label` is Markdown already. Without a web address it stays as it is."""
    if not url.startswith(("https://", "http://")):
        return label
    return f"[{label}]({quote(url, safe=':/?#=%', errors='replace')})"


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[int] = ()
) -> str:
    """Cells are Markdown already. Text columns are not padded: a comment's size is limited."""
    head, *body = ([cell.replace("|", "\\|") for cell in row] for row in (headers, *rows))
    align = ["right" if column in numeric else None for column in range(len(head))]
    return tabulate(body, head, "pipe", colalign=align, stralign=None, disable_numparse=True)


def folded(summary: str, body: str, opened: bool = False) -> str:
    """`summary` is plain text."""
    text = entities(one_line(summary, MAX_PROSE))
    text = f"<code>{text}</code>" if _LIVE.search(summary) else text
    return f"<details{' open' * opened}><summary>{text}</summary>\n\n{body}\n\n</details>"


def _is_code(token: str) -> bool:
    return (token.startswith("`") and len(token) > 1) or bool(_LIVE.search(token))


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))
