"""The job that each peer does: exact match, and no personal data by one regular expression.

That is less than the gate's own check, which also verifies checksums and reads context. Each
script beside this one reads golden.jsonl and prints how many rows passed.
"""

import json
from pathlib import Path

PERSONAL = (
    r"[\w.+-]+@[\w-]+\.\w+|\b\d{3}-\d\d-\d{4}\b|\b(?:\d[ -]?){10,19}\b|\b[A-Z]{2}\d\d\w{11,30}"
)


def read_rows() -> list[dict[str, str]]:
    with Path("golden.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]
