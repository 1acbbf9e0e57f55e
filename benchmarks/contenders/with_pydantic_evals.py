import re
from dataclasses import dataclass

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected, Evaluator, EvaluatorContext
from task import PERSONAL, read_rows

_personal = re.compile(PERSONAL)


@dataclass
class NoPersonalData(Evaluator):
    def evaluate(self, ctx: EvaluatorContext) -> bool:
        return not _personal.search(ctx.output)


async def recorded(row: dict[str, str]) -> str:
    return row["response"]


cases = [Case(inputs=row, expected_output=row["expected"]) for row in read_rows()]
dataset = Dataset(name="golden", cases=cases, evaluators=[EqualsExpected(), NoPersonalData()])
report = dataset.evaluate_sync(recorded, max_concurrency=32, progress=False)
print(sum(all(check.value for check in case.assertions.values()) for case in report.cases))
