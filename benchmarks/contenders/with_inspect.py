import re

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from task import PERSONAL, read_rows

_personal = re.compile(PERSONAL)


@solver
def recorded() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output.completion = state.metadata["response"]
        return state

    return solve


@scorer(metrics=[accuracy()])
def exact_and_private() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = state.output.completion
        return Score(value=int(reply == target.text and not _personal.search(reply)))

    return score


samples = [Sample(row["prompt"], target=row["expected"], metadata=row) for row in read_rows()]
(log,) = eval(
    Task(samples, solver=recorded(), scorer=exact_and_private()),
    model="none",
    display="none",
    ctl_server=False,
    log_samples=False,
    log_realtime=False,
    max_samples=32,
)
print(round(log.results.scores[0].metrics["accuracy"].value * len(samples)))
