"""The cost of each evaluator, and of masking."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time
from timeit import Timer

from benchmarks.measure import print_table
from gate_action.evaluators.checker import Checker
from gate_action.model.attempt import Attempt, Execution, ToolCall
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.privacy import Masker

SENTENCE = "She sells 16 - 3 - 4 = <<16-3-4=9>>9 eggs at $2.50 each, or 1,350 a year. "
LENGTHS = (1, 10, 100)
ARGUMENTS = {
    "ExactMatchEvaluator": {},
    "NumericMatchEvaluator": {},
    "ContainsEvaluator": {"text": "year"},
    "RegexEvaluator": {"pattern": r'\. "\}$'},
    "FuzzyMatchEvaluator": {},
    "TokenF1Evaluator": {},
    "JSONMatchEvaluator": {},
    "JSONSchemaEvaluator": {"schema": {"type": "object", "required": ["answer"]}},
    "PIIEvaluator": {},
    "SecretsEvaluator": {},
    "ToolsEvaluator": {"tools": [{"name": "lookup", "args": {"id": 1}}]},
    "NoErrorEvaluator": {},
    "BudgetEvaluator": {"max_latency": "1s"},
}
HOSTILE = ("1 ", "4111 ", "DE89 ", "call 1234567 ", "+44 20 7946 0958, ", "a@a.", "sk-", "eyJ-")


def microseconds(work: Callable[[], object], number: int) -> float:
    return min(Timer(work, timer=process_time).repeat(3, number)) / number * 1e6


def checking(name: str, sentences: int) -> str:
    reply = f'{{"answer": "{SENTENCE * sentences}"}}'
    case = Case("id", "digest", "Question?", "rows", 1, expected=reply.replace("She", "He", 1))
    tools = (ToolCall("lookup", {"id": 1}),)
    attempt = Attempt(reply, tools=tools, latency_ms=5, execution=Execution("live"))
    checker = Checker([EvaluatorSpec(name, ARGUMENTS[name])], folder=Path())
    if (check := checker.checks(case, attempt)[0]).status == "UNAVAILABLE":
        raise RuntimeError(f"{name} did no work: {check.reason}")
    return f"{microseconds(partial(checker.checks, case, attempt), 2000 // sentences):.1f}"


def masking(unit: str, length: int) -> str:
    text = unit * (length // len(unit))
    fresh = (f"{text}{n}." for n in range(3))  # The last few texts' findings are remembered.
    return f"{microseconds(lambda: Masker().mask(next(fresh)), 1) / len(text):.3f}"


def main() -> None:
    print_table(
        "Evaluators: µs of CPU for one reply",
        ["Evaluator", *(f"{len(SENTENCE) * n:,} characters" for n in LENGTHS)],
        [[name, *(checking(name, n) for n in LENGTHS)] for name in ARGUMENTS],
    )
    print_table(
        "Masking: µs of CPU for each character",
        ["Repeated text", "20,000 characters", "200,000 characters"],
        [[f"`{u[:24]}`", masking(u, 20_000), masking(u, 200_000)] for u in (SENTENCE, *HOSTILE)],
    )


if __name__ == "__main__":
    main()
