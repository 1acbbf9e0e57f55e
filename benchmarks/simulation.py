"""How often the whole gate blocks simulated agents: the real floor, tests and re-runs, seeded.

An agent is a pass chance for each case, and attempts are independent. Each run draws a new agent
and a new baseline.
"""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.measure import print_table
from gate_action.decision.floor import LIVE_TRIALS
from gate_action.model.baseline import Baseline
from gate_action.model.decision import Decision
from gate_action.model.result import Result
from tests.support import results as made
from tests.support.needs import PUBLIC_DATA

SIZES = (50, 200, 500)
RUNS = 1000
WORSE = 0.9  # What each pass chance is multiplied by.
_TAU_BENCH = PUBLIC_DATA / "trials" / "tau_bench_airline.csv"

Agent = Callable[[Random], float]  # Draws one case's pass chance.


@dataclass(frozen=True)
class Setup:
    trials: int = LIVE_TRIALS  # Of the baseline; 0 is none.
    floor: str | None = None


@dataclass(frozen=True)
class Rates:
    unchanged: float  # Shares of runs that were blocked.
    broken: float
    worse: float
    extra_calls: float  # Re-runs of the unchanged agent, as a share of the cases.
    any_flip: float  # Unchanged runs with a failure that passed the baseline's first trial.


def mostly_stable(rng: Random) -> float:
    """85% of cases always pass, 5% never do, and the rest pass 50 to 100% of the time."""
    return rng.choices((1.0, 0.0, rng.uniform(0.5, 1)), (85, 5, 10))[0]


def nearly_perfect(rng: Random) -> float:
    """97.5% overall, so that the default floor is in reach."""
    return 1.0 if rng.random() < 0.9 else rng.uniform(0.5, 1)


def tau_bench(path: Path) -> dict[str, Agent]:
    """As measured, and as uncertain as four trials leave it, so that no case is quite steady."""
    passes, trials = Counter[str](), Counter[str]()
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            passes[row["task_id"]] += int(row["passed"])
            trials[row["task_id"]] += 1
    measured = [passes[task] / trials[task] for task in trials]
    shapes = [(passes[task] + 0.5, trials[task] - passes[task] + 0.5) for task in trials]
    return {
        "τ-bench airline": lambda rng: rng.choice(measured),
        "τ-bench, smoothed": lambda rng: rng.betavariate(*rng.choice(shapes)),
    }


def simulate(agent: Agent, cases: int, setup: Setup, runs: int = RUNS) -> Rates:
    rng = Random(cases)
    samples = [_one_run(agent, cases, setup, rng) for _ in range(runs)]
    return Rates(*(sum(column) / runs for column in zip(*samples, strict=True)))


def _one_run(agent: Agent, cases: int, setup: Setup, rng: Random) -> Sequence[float]:
    chances = [1.0, *(agent(rng) for _ in range(cases - 1))]  # The first is the one to break.
    trials = [_attempts(chances, rng) for _ in range(setup.trials)]
    baseline = made.baseline(*trials) if trials else None
    first = _attempts(chances, rng)
    unchanged = _gate(first, chances, baseline, setup, rng)
    changed = ([0.0, *chances[1:]], [chance * WORSE for chance in chances])
    broken, worse = (_gate(_attempts(now, rng), now, baseline, setup, rng) for now in changed)
    pairs = zip(trials[0] if trials else first, first, strict=True)
    flipped = any((then.verdict, now.verdict) == ("PASS", "FAIL") for then, now in pairs)
    blocked = (decision.exit_code != 0 for decision in (unchanged, broken, worse))
    return *blocked, unchanged.reruns / cases, flipped


def _gate(
    first: list[Result], chances: list[float], baseline: Baseline | None, setup: Setup, rng: Random
) -> Decision:
    def again(case: str) -> str:
        return "P" if rng.random() < chances[int(case)] else "F"

    floor = setup.floor and Fraction(setup.floor)
    decision: Decision = made.decided(first, baseline, again=again, min_pass_rate=floor)
    return decision


def _attempts(chances: list[float], rng: Random) -> list[Result]:
    return [_result(case, rng.random() < chance) for case, chance in enumerate(chances)]


@cache
def _result(case: int, passed: bool) -> Result:
    result: Result = made.result(case, "P" if passed else "F")
    return result


def _rows(name: str, agent: Agent, setup: Setup, runs: int) -> Iterator[Sequence[object]]:
    for cases in SIZES:
        rates = simulate(agent, cases, setup, runs)
        blocked = (f"{share:.1%}" for share in (rates.unchanged, rates.broken, rates.worse))
        flips = f"{rates.any_flip:.0%}" if setup.trials else ""
        yield name, cases, *blocked, f"+{rates.extra_calls:.0%}", flips


def main() -> None:
    columns = ("Cases", "Unchanged", "One case broken", "10% worse", "Extra calls", "Any flip")
    agents: dict[str, Agent] = {"Mostly stable": mostly_stable}
    if _TAU_BENCH.exists():
        agents |= tau_bench(_TAU_BENCH)
    else:
        print(f"Leaving out {_TAU_BENCH.name}; set GATE_TEST_DATA to the folder of public data.")
    rows = (row for name, agent in agents.items() for row in _rows(name, agent, Setup(), RUNS))
    print_table(f"Runs blocked, of {RUNS:,}, with default settings", ("Agent", *columns), rows)
    setups = {
        "No baseline": Setup(0),
        "1 trial": Setup(1),
        "5 trials, floor set to 95%": Setup(floor="0.95"),
    }
    runs = RUNS // 4
    rows = (row for name, each in setups.items() for row in _rows(name, nearly_perfect, each, runs))
    print_table(f"Runs blocked, of {runs}, for an agent at 97.5%", ("Baseline", *columns), rows)


if __name__ == "__main__":
    main()
