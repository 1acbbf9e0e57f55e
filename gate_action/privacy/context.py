"""What the words around a number say that it is."""

import re
from collections.abc import Iterator

_REACH_BEFORE = 60  # Characters.
_REACH_AFTER = 25

# A number starts after anything but a letter or digit; in JSON text, also after `\n`.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?<![0-9]\.)"
END = r"(?![A-Za-z0-9]|\.[0-9])"

_LABEL = re.compile(
    r"(?<![a-z])(?:order|invoice|ticket|case|ref|reference|confirmation|booking|reservation|"
    r"tracking|serial|part|model|item|sku|isbn|issn|imei|upc|ean|account|policy|claim|"
    r"parcel|package|shipment|barcode|product|licen[cs]e|session|job|commit|error|issue|"
    r"transaction|receipt|id|code|pin|passcode|version|build|timestamp|zip|seed)s?"
    r"(?:[\W_]{1,4}(?:number|no|nr|id|code|is|was)){0,3}[\s:=#*`\"'(]{1,6}$"
    r"|/[\w-]*[a-z][/-]$",  # In the path of a URL.
    re.IGNORECASE,
)
# In `the phone on your account is 123`, the number is the phone's.
_ASIDE = re.compile(
    r" (?:for|on|of|with|to|in|under) (?:the|this|that|your|my|his|her|their|our) \w+(?= is| was|:)"
)
_AMOUNT_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|JPY|INR)|[0-9)] ?[*×÷^=]|<<) ?$")
_AMOUNT_AFTER = re.compile(
    r"(?! \+[0-9])"  # Not a sum: the country code of the next number.
    r" ?(?:[%€=]|[*×÷^+] ?[$(]?[0-9]|>>)|(?<![0-9]{4}),[0-9]{3}\b"
    r"| (?:dollars|euros|pounds|yen|rupees|cents|usd|eur|gbp|[kmg]i?b|bytes|ms|milliseconds|"
    r"seconds|minutes|hours|times|units|tokens|rows|records|results|items|users|people|customers|"
    r"subscribers|views|points|pixels|miles|meters|km|calls|phones|messages)\b",
    re.IGNORECASE,
)


def before(text: str, start: int) -> str:
    return text[max(0, start - _REACH_BEFORE) : start]


def after(text: str, end: int) -> str:
    return text[end : end + _REACH_AFTER]


def cells_under(heading: re.Pattern[str], text: str) -> Iterator[int]:
    """Where the value of each cell starts, in the columns of Markdown tables with that heading."""
    if "|" not in text:
        return
    start, columns = 0, set[int]()
    for line in text.split("\n"):
        if len(cells := line.split("|")) == 1:
            columns.clear()
        for column, cell in enumerate(cells):
            if column in columns:
                yield start + len(cell) - len(cell.lstrip(" *`"))
            elif len(cells) > 1 and heading.fullmatch(cell.lower()):
                columns.add(column)
            start += len(cell) + 1


def is_labelled(text: str, start: int) -> bool:
    """It is introduced as an identifier of a thing: `order no. 123`."""
    return bool(_LABEL.search(_ASIDE.sub("", before(text, start)).replace(". ", " ")))


def is_amount(text: str, start: int, end: int) -> bool:
    """It has a currency or a unit, or is part of a calculation."""
    return bool(
        _AMOUNT_BEFORE.search(text, max(0, start - 6), start) or _AMOUNT_AFTER.match(text, end)
    )
