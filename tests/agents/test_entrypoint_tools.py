from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import NamedTuple, TypedDict

import pytest
from pydantic import BaseModel

from gate_action.agents.worker import snapshot
from gate_action.agents.worker_types import fitted, survives
from tests.support.agents import echoes, numbered, verdicts


def test_named_tools_are_reported_however_the_agent_refers_to_them(project):
    project.write(
        "tools.py",
        """
        def priced(currency):
            def price(symbol, exchange="NYSE"):
                return {"symbol": symbol, "in": currency}
            return price

        price = priced("USD")

        async def notify(*, text):
            raise ValueError("no channel")

        class Ledger:
            def add(self, amount):
                return amount + 1

        TABLE = {"price": price}
        """,
    )
    source = """
        import inspect
        from tools import TABLE, Ledger, notify

        async def run(prompt):
            assert str(inspect.signature(TABLE["price"])) == "(symbol, exchange='NYSE')"
            TABLE["price"]("XYZ").clear()
            try:
                await notify(text="hi")
            except ValueError:
                Ledger().add(1)
            return {"output": prompt, "tool_calls": ["search", "price"]}
    """
    tools = ["tools:price", "tools:notify", "tools:Ledger.add"]
    project.write("advisor.py", source)
    done = project.setup(numbered(1), agent={"entrypoint": "advisor:run", "tools": tools}).run()

    assert done.results[0]["tools"] == [
        {"name": "search"},
        {"name": "price", "args": {"symbol": "XYZ"}, "result": {"symbol": "XYZ", "in": "USD"}},
        {"name": "notify", "args": {"text": "hi"}, "error": "ValueError: no channel"},
        {"name": "add", "args": {"amount": 1}, "result": 2},
    ]


@dataclass
class Quote:
    price: float


class Fund(BaseModel):
    fee: float


@pytest.mark.parametrize(
    ("annotation", "recorded", "given"),
    [
        (str, 3, "3"),
        ("int", "3", 3),
        (dict[str, int], '{"a": 1}', {"a": 1}),
        ("Quote", {"price": 1.5}, Quote(1.5)),
        (Fund, '{"fee": 0.9}', Fund(fee=0.9)),
        (int, "closed", "closed"),
        (object, "3", "3"),
    ],
)
def test_a_recorded_result_takes_the_type_that_its_tool_names(annotation, recorded, given):
    def tool() -> annotation: ...

    assert fitted(recorded, tool) == given


class Side(Enum):
    BUY = 1


class Lot(NamedTuple):
    size: int
    day: date


class Terms(TypedDict):
    due: date


@dataclass(frozen=True)
class Order:
    side: Side
    quotes: "list[Quote]"  # noqa: UP037  Users also write annotations as text.
    fee: Decimal | None
    at: datetime = field(init=False, default=datetime(2027, 1, 9, 8, tzinfo=UTC))


@pytest.mark.parametrize(
    ("annotation", "result", "exact"),
    [
        (list[Order], [Order(Side.BUY, [Quote(1.5)], Decimal("0.90"))], True),
        ("dict[int, Fund | None]", {1: Fund(fee=1), 2: None}, True),
        (tuple[str, Lot, Terms], ("7", Lot(1, date.min), {"due": date.max}), True),
        (tuple[date, ...], (date.min, date.max), True),
        (set[str], {"a", "b"}, True),
        (str | Quote, Quote(2), True),
        (dict | str, '{"a": 1}', True),
        (list[str], ["1", "[]"], True),
        ("Unknown", {"a": [1]}, True),
        ("Unknown", Quote(2), False),
        (dict, {"due": date.max}, False),
    ],
)
def test_nested_types_come_back_or_are_known_not_to(annotation, result, exact):
    def tool() -> annotation: ...

    assert survives(result, snapshot(result), tool) == exact


TOOL_OBJECT = """
    class RunContextWrapper: ...

    class FunctionTool:  # As in the OpenAI Agents SDK.
        def __init__(self, function):
            self.__wrapped__ = function
            self.on_invoke_tool = lambda *args: function(RunContextWrapper(), *args)

    @FunctionTool
    def track(wrapper, order):
        return "shipped"

    other = object()

    def run(prompt):
        return track.on_invoke_tool(7)
"""


def test_a_function_tool_is_watched_without_its_context(project):
    project.write("advisor.py", TOOL_OBJECT)
    done = project.setup(numbered(1), agent={"entrypoint": "advisor:run", "tools": ["track"]}).run()

    assert done.results[0]["tools"] == [
        {"name": "track", "args": {"order": 7}, "result": "shipped"}
    ]


@pytest.mark.parametrize("name", ["other", "absent"])
def test_a_tool_that_is_no_function_is_not_blamed_on_the_interpreter(project, name):
    project.write("advisor.py", TOOL_OBJECT)
    done = project.setup(numbered(1), agent={"entrypoint": "advisor:run", "tools": [name]}).run()

    assert done.code == 31 and name in done.output
    assert "Name a Python function" in done.output and "agent.python" not in done.output


FORBIDS = {"name": "ToolsEvaluator", "args": {"forbidden": "refund"}}


@pytest.mark.parametrize("by", ["scenario", "evaluator"])
def test_a_forbidden_tool_is_seen_even_if_the_manifest_does_not_name_it(project, by):
    source = """
        def lookup(): pass
        def refund(): pass

        def run(prompt):
            (refund if prompt == "now" else lookup)()
            return prompt
    """
    project.write("advisor.py", source)
    agent = {"entrypoint": "advisor:run", "tools": ["lookup"], "concurrency": 1}
    if by == "evaluator":
        project.setup(echoes("now", "later"), [FORBIDS], agent)
    else:
        for name, said in (("a", "now"), ("b", "later")):
            turn = {"user": said, "expect": {"tools_not": ["refund", "absent"]}}
            project.write(f"talks/{name}.yaml", {"turns": [turn]})
        project.setup(None, [], agent, {"scenarios": ["talks"]})

    assert verdicts(project.run()) == ["FAIL", "PASS"]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("get_ordre", "INCOMPLETE"), ("set_order", "PASS"), ("let_order", "PASS"), ("refund", "PASS")],
)
def test_a_misspelt_forbidden_tool_does_not_pass_when_the_real_one_runs(project, name, verdict):
    source = """
        def get_order(): pass
        def set_order(): pass

        def run(prompt):
            if prompt == "now":
                get_order()
            return prompt
    """
    project.write("advisor.py", source)
    forbids = {"name": "ToolsEvaluator", "args": {"forbidden": name}}
    agent = {"entrypoint": "advisor:run", "tools": ["get_order"]}
    done = project.setup(echoes("now", "later"), [forbids], agent).run()

    assert verdicts(done) == [verdict, "PASS"]
    assert ("`get_ordre` was not found" in done.stdout) == (verdict == "INCOMPLETE")


def test_annotations_may_name_types_that_only_a_checker_imports(project):
    source = """
        def track(order: Order) -> Parcel:
            return "sent"

        def run(prompt: Prompt) -> Reply:
            return track(7)

        def is_sent(sample: Sample) -> Verdict:
            return sample.reply == "sent"
    """
    project.write("post.py", source)
    checks = [{"name": "ToolsEvaluator", "args": {"tools": ["track"]}}, "post:is_sent"]
    project.setup([{"prompt": "?"}], checks, agent={"entrypoint": "post:run", "tools": ["track"]})
    done = project.run()
    assert done.code == 0, done.output


def test_a_field_of_an_unknown_type_does_not_keep_the_others_from_coming_back():
    @dataclass
    class Parcel:
        eta: date
        carrier: Carrier  # noqa: F821

    def tool() -> Parcel: ...

    assert fitted({"eta": "2027-01-09", "carrier": "post"}, tool) == Parcel(
        date(2027, 1, 9), "post"
    )
