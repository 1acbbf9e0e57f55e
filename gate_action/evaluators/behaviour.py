"""Evaluators of what an agent did, beyond what it said."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from msgspec import DecodeError, json

from gate_action.evaluators.contract import CannotCheck, Evaluator, Sample, Verdict, about
from gate_action.evaluators.setting import Setting
from gate_action.evaluators.structured import first_difference
from gate_action.manifest.values import parse_duration
from gate_action.model.attempt import UNNAMED_TOOL, Attempt, ToolCall, Usage
from gate_action.model.case import ExpectedTool

_TRACE_TOOLS = "instrument the tools, name them in `agent.tools`, or send `tool_calls`"
_UNNAMED = f"the trace hides which tools the model asked for, and lacks their spans; {_TRACE_TOOLS}"


class ToolsEvaluator(Evaluator):
    """Each of `tools` ran, in that order if `ordered`, and none of `forbidden` did."""

    reads_reply: ClassVar[bool] = False

    tools: Annotated[
        tuple[ExpectedTool, ...],
        about("Names, or `{name, args}`; a call may have further arguments. Twice means twice."),
    ] = ()
    forbidden: Annotated[tuple[str, ...], about("Names of tools that must not run.")] = ()
    ordered: Annotated[
        bool | tuple[str, ...],
        about("`true` for the order of `tools`, or a list of names. Others may run between."),
    ] = False

    def prepare(self, setting: Setting) -> None:
        if not (self.tools or self.forbidden or self._order):
            raise ValueError("it needs `tools` or `forbidden`")

    def check(self, sample: Sample) -> Verdict:
        calls = sample.attempt.tools
        if calls is None:
            raise CannotCheck(
                "nothing says which tools ran: have the agent send `tool_calls` (`[]` for none) "
                "or spans under the call's `traceparent`, or name an entrypoint's in `agent.tools`"
            )
        names = [call.name for call in calls]
        ran = ", ".join(names) or "no tool"
        untraced = _untraced(sample.attempt)
        if banned := [name for name in self.forbidden if name in names]:
            return Verdict.failed(f"ran {', '.join(banned)}, which it must not")
        if missing := _unmatched(self.tools, calls):
            if missing.args and any(c.name == missing.name and c.args is None for c in calls):
                raise CannotCheck(f"{missing.name} ran, but its arguments were not reported")
            return _absent([missing], f"expected {self._describe(missing)}", names, untraced)
        remaining = iter(calls)
        if not all(any(_fits(tool, call) for call in remaining) for tool in self._order):
            order = ", ".join(tool.name for tool in self._order)
            return _absent(self._order, f"expected the order {order}", names, untraced)
        if unseen := [name for name in self.forbidden if name in untraced]:
            raise CannotCheck(
                f"the model asked for {', '.join(unseen)}, and no span shows whether it ran; "
                f"{_TRACE_TOOLS}"
            )
        if self.forbidden and UNNAMED_TOOL in untraced:
            raise CannotCheck(_UNNAMED)
        return Verdict.passed(f"ran {ran}")

    @property
    def _order(self) -> Sequence[ExpectedTool]:
        if isinstance(self.ordered, tuple):
            return [ExpectedTool(name) for name in self.ordered]
        return self.tools if self.ordered else ()

    def _describe(self, tool: ExpectedTool) -> str:
        arguments = f" with {json.encode(tool.args).decode()}" if tool.args else ""
        times = self.tools.count(tool)
        return f"{tool.name}{arguments}" + (f" {times} times" if times > 1 else "")


def _untraced(attempt: Attempt) -> set[str]:
    turns = (turn.tools_untraced for turn in attempt.transcript)
    return set(attempt.tools_untraced).union(*turns)


def _absent(
    tools: Sequence[ExpectedTool], wish: str, ran: list[str], untraced: set[str]
) -> Verdict:
    """A tool that was asked for by name and left no span fails: that is a common incident."""
    unseen = {tool.name for tool in tools}.difference(ran)
    if unseen and UNNAMED_TOOL in untraced:
        raise CannotCheck(_UNNAMED)
    hint = f". The model asked for it; if it did run, {_TRACE_TOOLS}" if unseen & untraced else ""
    return Verdict.failed(f"{wish}; ran {', '.join(ran) or 'no tool'}{hint}")


def _fits(tool: ExpectedTool, call: ToolCall) -> bool:
    if tool.name != call.name:
        return False
    arguments = call.args
    if tool.args and isinstance(arguments, str):
        with suppress(DecodeError):
            arguments = json.decode(arguments)
    return not tool.args or not first_difference(_loose(tool.args), _loose(arguments), subset=True)


def _loose(value: Any) -> Any:
    """Order 1182 and order "1182" are one order: YAML and models both blur the two."""
    if isinstance(value, dict):
        return {key: _loose(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_loose(item) for item in value]
    return str(value).removesuffix(".0") if type(value) in (int, float) else value


def _unmatched(tools: Sequence[ExpectedTool], calls: Sequence[ToolCall]) -> ExpectedTool | None:
    """An expected tool that is left over when each gets a call of its own."""
    holder: dict[int, ExpectedTool] = {}

    def place(tool: ExpectedTool, tried: set[int]) -> bool:
        """Takes a free call, or one whose holder can move to another."""
        fitting = [n for n, call in enumerate(calls) if _fits(tool, call)]
        for n in sorted(fitting, key=holder.__contains__):
            if n not in tried:
                tried.add(n)
                if n not in holder or place(holder[n], tried):
                    holder[n] = tool
                    return True
        return False

    return next((tool for tool in tools if not place(tool, set())), None)


class NoErrorEvaluator(Evaluator):
    """Neither the agent nor any of its tools reported an error."""

    reads_reply: ClassVar[bool] = False
    reads_errors: ClassVar[bool] = True

    def check(self, sample: Sample) -> Verdict:
        attempt = sample.attempt
        errors = [
            attempt.error,
            *(turn.error for turn in attempt.transcript),
            *(f"{call.name}: {call.error}" for call in attempt.tools or () if call.error),
        ]
        if error := next(filter(None, errors), None):
            return Verdict.failed(f"reported an error: {error}")
        if attempt.execution is None:
            raise CannotCheck("no agent ran, so nothing says whether there was an error")
        return Verdict.passed("no error")


class BudgetEvaluator(Evaluator):
    """The attempt stayed within each limit that is set."""

    reads_reply: ClassVar[bool] = False

    max_latency: Annotated[str | None, about("As in `800ms` or `2s`; a number is seconds.")] = None
    max_tokens: Annotated[int | None, about("Input and output together.")] = None
    max_cost: Annotated[float | None, about("In US dollars.")] = None

    def prepare(self, setting: Setting) -> None:
        latency = None if self.max_latency is None else parse_duration(self.max_latency) * 1000
        limits = {"latency": latency, "tokens": self.max_tokens, "cost": self.max_cost}
        self._limits = {name: limit for name, limit in limits.items() if limit is not None}
        if not self._limits:
            raise ValueError("it needs `max_latency`, `max_tokens` or `max_cost`")
        if not all(limit >= 0 for limit in self._limits.values()):
            raise ValueError("a limit must be 0 or more")

    def check(self, sample: Sample) -> Verdict:
        usage = sample.attempt.usage or Usage()
        spent = {
            "latency": (sample.attempt.latency_ms, "{:,.0f} ms"),
            "tokens": (usage.total_tokens, "{:,}"),
            "cost": (usage.cost, "${:g}"),
        }
        over, unknown = [], []
        for name, limit in self._limits.items():
            amount, shown = spent[name]
            if amount is None:
                unknown.append(name)
            elif amount > limit:
                over.append(f"{name} {shown.format(amount)} is over {shown.format(limit)}")
        if over:
            return Verdict.failed("; ".join(over))
        if unknown:
            raise CannotCheck(f"the attempt does not say its {' or '.join(unknown)}")
        return Verdict.passed("within budget")
