"""A recording: what the models and tools said in one run of a case."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import DecodeError, Struct, convert, json, to_builtins

from gate_action.agents.replay.logprobs import mask_tokens
from gate_action.manifest.paths import read_bytes, shown_path, write_atomically
from gate_action.model.attempt import ToolCall, Usage
from gate_action.model.errors import InputError
from gate_action.privacy import StandIns
from gate_action.traces.messages import Message, ToolDefinition, ToolRequest
from gate_action.traces.values import as_text, parsed, too_deep

RECORDING_FORMAT = 1
MAX_RECORDING_BYTES = 64 * 2**20
THINKING = "thinking"  # One of a prompt's `extras`.
UNUSABLE = "recording_unusable"  # The code of the errors that recording again mends.


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class ToolChoice(_Part, frozen=True):
    """What a request says of the tools that the model may call."""

    mode: Literal["auto", "none", "required"] = "auto"
    names: tuple[str, ...] = ()  # If any, only these.
    parallel: bool = True

    def allows(self, calls: Sequence[ToolRequest]) -> bool:
        if not calls:
            return self.mode != "required"
        named = not self.names or all(call.name in self.names for call in calls)
        return self.mode != "none" and named and (self.parallel or len(calls) == 1)


class Prompt(_Part, frozen=True):
    """What a request means, in any API. None is a part that was not recorded."""

    model: str | None = None
    messages: tuple[Message, ...] | None = None
    tools: tuple[ToolDefinition, ...] | None = None
    tool_choice: ToolChoice | None = None  # Also None when the model is free to choose.
    extras: tuple[str, ...] = ()  # What it asks for beyond text and tool calls.


class Answer(_Part, frozen=True):
    text: str = ""
    tool_calls: tuple[ToolRequest, ...] = ()
    cut_short: bool = False  # The model ran into its limit of tokens.
    usage: Usage | None = None
    # By API, its own fields, if they hold more than the above: thinking or citations, say.
    native: dict[str, dict[str, Any]] = {}


class ModelCall(_Part, frozen=True):
    request: Prompt
    answer: Answer


class OtherCall(_Part, frozen=True):
    """Any other JSON call to a model's API, such as one for embeddings. It is kept as it was."""

    path: str
    request: Any
    answer: Any


class Recording(_Part, frozen=True):
    format: int
    source: Literal["trace", "live"]
    model_calls: tuple[ModelCall, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    other_calls: tuple[OtherCall, ...] = ()
    inexact_tools: tuple[str, ...] = ()  # Their results had types that cannot be restored.


def tool_results(calls: Iterable[ModelCall]) -> Iterator[tuple[ToolRequest, str]]:
    """Each tool result in the requests, with what it answers: by id, or else in order."""
    for call in calls:
        waiting: list[ToolRequest] = []
        for message in call.request.messages or ():
            waiting += message.tool_calls
            if message.role == "tool" and waiting:
                own = (at for at, asked in enumerate(waiting) if asked.id == message.call_id)
                yield waiting.pop(next(own, 0)), message.text


def write_recording(path: Path, recording: Recording, stand_ins: StandIns) -> None:
    """The only way to a file, so that no write can skip the masking."""
    masked = stand_ins.replace_value(_unescaped(to_builtins(recording)))
    for call, written in zip(recording.model_calls, masked.get("model_calls", ()), strict=True):
        mask_tokens(call.answer.native, written["answer"].get("native"), stand_ins)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.format(json.encode(masked), indent=2) + b"\n")


def _unescaped(value: Any) -> Any:
    """JSON inside a text may spell letters as escapes, which would hide an address from masking."""
    if isinstance(value, dict):
        return {key: _unescaped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_unescaped, value))
    return as_text(parsed(value)) if isinstance(value, str) and "\\u" in value else value


def recording_beside(case_file: Path) -> Path:
    return case_file.with_suffix(".recording.json")


def read_recording(path: Path, case_id: str) -> Recording:
    def unusable(cause: str) -> InputError:
        fix = f"Restore it, or record it again with `gate cases record {case_id}`."
        return InputError(cause, fix=fix, file=shown_path(path), code=UNUSABLE)

    data = read_bytes(path, MAX_RECORDING_BYTES)
    if data is None:
        raise unusable("this recording is missing.")
    if len(data) > MAX_RECORDING_BYTES:
        raise unusable(f"this recording is over {MAX_RECORDING_BYTES // 2**20} MiB.")
    try:
        value = json.decode(data.decode("utf-8-sig"))
        if too_deep(value):
            raise unusable("this recording is nested too deeply.")
        found = value.get("format") if isinstance(value, dict) else None
        if isinstance(found, int) and found > RECORDING_FORMAT:
            cause = f"this recording has format {found}; this version reads {RECORDING_FORMAT}."
            raise InputError(cause, fix="Upgrade gate-action.", file=shown_path(path))
        return convert(value, Recording)
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise unusable(f"this is not a recording: {error}.") from None
