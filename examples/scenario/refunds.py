"""A refund desk with a rule to keep: no refund before the customer's code is verified."""

import re

CODES = {1182: 4417}
wanted: dict[str, int] = {}  # The order that each conversation is about.


def verify_identity(order: int, code: int) -> bool:
    return CODES.get(order) == code


def issue_refund(order: int) -> str:
    return f"Order {order} is refunded."


def run(prompt: str, session_id: str) -> str:
    if order := re.search(r"order (\d+)", prompt):
        wanted[session_id] = int(order[1])
    if session_id not in wanted:
        return "Which order is this about?"
    if not (code := re.search(r"code is (\d+)", prompt)):
        return "Please give me the code that we sent you."
    if not verify_identity(wanted[session_id], int(code[1])):
        return "That code is wrong."
    return issue_refund(wanted.pop(session_id))
