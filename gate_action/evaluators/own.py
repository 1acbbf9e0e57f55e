"""Users' own evaluators, named as `module:name` or by an entry point."""

from importlib.metadata import entry_points
from typing import Any, Self

from gate_action.evaluators.arguments import suggestion
from gate_action.evaluators.catalog import BUILT_IN
from gate_action.evaluators.contract import CannotCheck, Evaluator, Sample, Verdict
from gate_action.evaluators.setting import Setting
from gate_action.manifest.values import parse_duration

ENTRY_POINTS = "gate_action.evaluators"
DEFAULT_TIMEOUT = "30s"


class OwnEvaluator(Evaluator):
    target: str
    args: dict[str, Any]
    timeout: float

    @classmethod
    def named(cls, name: str, args: dict[str, Any]) -> Self:
        """`args.timeout` is the gate's, and is not passed on."""
        if ":" not in name:
            installed = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
            if name not in installed:
                close = suggestion(name, [*BUILT_IN, *installed])
                raise ValueError(f"there is no such evaluator{close}")
            name = installed[name]
        if not (timeout := parse_duration(str(args.get("timeout", DEFAULT_TIMEOUT)))):
            raise ValueError("`timeout` must be more than 0")
        return cls(name, {key: value for key, value in args.items() if key != "timeout"}, timeout)

    def prepare(self, setting: Setting) -> None:
        self._workers = setting.workers()
        try:
            self._workers.load(self.target, self.args)
        except CannotCheck as error:
            raise ValueError(str(error)) from None

    def check(self, sample: Sample) -> Verdict:
        return self._workers.check(self.target, self.args, sample, self.timeout)
