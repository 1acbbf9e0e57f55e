"""Seeded datasets for the benchmarks."""

import random
from collections.abc import Iterator

_TOPICS = ("management fee", "minimum deposit", "yearly return", "notice period", "risk class")
_PROSE = (
    "the fund invests in bonds and shares of large companies across several regions while its "
    "manager reviews each holding every quarter to keep costs low and returns steady"
)
_WORDS = _PROSE.split()


def short_rows(count: int, failing: float = 0.02) -> Iterator[dict[str, str]]:
    """A question and a one-sentence answer, wrong in a share of the rows after the first few."""
    rng = random.Random(count)
    for number in range(count):
        topic = rng.choice(_TOPICS)
        expected = f"The {topic} of fund {number} is {rng.randrange(1, 300) / 100:.2f}%."
        wrong = number > 10 and rng.random() < failing
        yield {
            "prompt": f"What is the {topic} of fund {number}?",
            "response": f"I could not find the {topic}." if wrong else expected,
            "expected": expected,
        }


def long_rows(count: int) -> Iterator[dict[str, str]]:
    """About 1 KB a reply, with figures and accents, as a chat model writes."""
    rng = random.Random(count)
    for number in range(count):
        sentences = (
            f"{' '.join(rng.choices(_WORDS, k=14))} at €{rng.randrange(10**5):,} in {2000 + n}."
            for n in range(10)
        )
        reply = " ".join(sentences)
        yield {"prompt": f"Describe fund {number} in détail.", "response": reply, "expected": reply}


def support_rows(count: int) -> Iterator[dict[str, str]]:
    """A help desk's tickets: ids, dates, order numbers, quotes, several lines, some addresses."""
    rng = random.Random(count)
    for number in range(count):
        order, day = rng.randrange(10**5, 10**6), f"2026-{rng.randrange(1, 13):02}-14"
        contact = f"\nWrite to desk{number}@shop.example." if rng.random() < 0.05 else ""
        expected = (
            f'Order #{order} left our Köln depot on {day}; it is "in transit".\n'
            f"Refund: €{rng.randrange(100, 50_000) / 100:.2f}, within 5–7 days.{contact}"
        )
        wrong = number > 10 and rng.random() < 0.1
        yield {
            "id": f"ticket-{number}",
            "prompt": f"Ticket {number}: where is my order #{order}? I need it by {day}.",
            "response": "Sorry, I cannot find that order." if wrong else expected,
            "expected": expected,
        }
