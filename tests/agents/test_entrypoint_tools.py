from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from gate_action.agents.worker import fitted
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
