"""Runs an `entrypoint`, one call at a time, in the user's own interpreter.

Gate Action is not installed there, so this script uses the standard library of Python 3.8 alone.
Its standard input is a socket that carries lines of JSON both ways. The first names the function.
Then come calls, or requests for copies of this process, which spare loading the agent again.
"""

# Importing pathlib would add to every start.
# ruff: noqa: PTH109, PTH110, PTH118, PTH120, PTH208

from __future__ import annotations

import array
import functools
import gc
import importlib
import inspect
import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
import types
from contextlib import contextmanager, suppress

TYPE_CHECKING = False  # Importing `typing` would add to every start.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

EXTRAS = ("messages", "session_id", "context_docs")
NOT_ARGUMENTS = ("self", "cls", "ctx")

# Its closure has the size of the tool's own, which `__code__` insists on.
DETOUR = """
def enclose({cells}):
    {prefix}def detour(*args, _gate_tool, **kwargs):
        [{cells}]
        return {wait}_gate_tool(*args, **kwargs)
    return detour
"""


class BadTool(Exception):
    """An entry of `agent.tools` names no function."""


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)
        self.lines = self.socket.makefile("rb")

    def send(self, **message: Any) -> None:
        text = json.dumps(message, ensure_ascii=False)
        self.socket.sendall(text.encode(errors="replace") + b"\n")

    def receive(self) -> Any:
        return json.loads(self.lines.readline() or "null")

    def close(self) -> None:
        self.lines.close()
        self.socket.close()


def plain(value: Any) -> Any:
    """What JSON can hold of a value that it cannot hold as it is."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__ if name[0] != "_"}
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if str(value) == object.__repr__(value):
        raise TypeError(f"a value of the type {type(value).__name__} is neither text nor JSON")
    return str(value)


def snapshot(value: Any) -> Any:
    """A copy that later changes do not reach. Reporting a value must never fail the tool."""
    try:
        return json.loads(json.dumps(value, default=plain))
    except Exception:
        return f"<{type(value).__name__}>"


def describe(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}"
    places = traceback.extract_tb(error.__traceback__)
    own = [p for p in places if p.filename.startswith(FOLDER) and "-packages" not in p.filename]
    own = [place for place in own if place.filename != __file__]
    return f"{text} ({own[-1].filename[len(FOLDER) :]}:{own[-1].lineno})" if own else text


@functools.lru_cache
def restorer() -> Any:
    """`worker_types.py`, which only a replay needs. Its folder is not on the agent's path."""
    util = importlib.import_module("importlib.util")
    path = os.path.join(os.path.dirname(__file__), "worker_types.py")
    spec = util.spec_from_file_location("gate_worker_types", path)
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def signature_of(function: Any) -> inspect.Signature:
    """From 3.14, reading an annotation fails if it names a type that only a checker imports."""
    if sys.version_info < (3, 14):
        return inspect.signature(function)
    lenient = importlib.import_module("annotationlib").Format.FORWARDREF
    return inspect.signature(function, annotation_format=lenient)


def is_context(value: Any) -> bool:
    """The OpenAI Agents SDK passes its context by type, under any name."""
    return any(kind.__name__ == "RunContextWrapper" for kind in type(value).__mro__)


def find(target: str, home: str = "") -> Any:
    """`module:name`, `path/to/file.py:name`, or a name in the module `home`."""
    module, _, path = target.rpartition(":")
    module = module or home
    if module.endswith(".py"):
        folder, module = os.path.split(os.path.normpath(os.path.join(FOLDER, module[:-3])))
        sys.path.insert(0, folder)
        while os.path.exists(os.path.join(folder, "__init__.py")):  # For its relative imports.
            folder, package = os.path.split(folder)
            module = f"{package}.{module}"
        sys.path.insert(0, folder)
    found = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    return found


class Tools:
    """Reports calls of the named functions, and lets the gate answer in their place."""

    def __init__(self) -> None:
        self.calls: list[dict[str, Any]] = []
        self.inexact: list[str] = []  # Those whose result a recording could not give back.
        self.gate: Channel | None = None  # Set while the gate may answer.
        self.lock = threading.Lock()
        self.known: set[str] = set()
        self.guarded: set[str] = set()  # Reported, and never answered.

    def guard(self, name: str, modules: list[str]) -> None:
        """A tool that a check forbids must be seen to run, even if the manifest leaves it out."""
        for module in modules if name not in self.known else ():
            with suppress(AttributeError, ImportError, TypeError):
                self.watch(name, find(f"{module}:{name}"))
                self.guarded.add(name)
                break
        self.known.add(name)

    def watch(self, name: str, tool: Any) -> None:
        """Changes the function itself: by now tables and decorators hold references to it."""
        if hasattr(tool, "on_invoke_tool"):  # The OpenAI Agents SDK's `@function_tool`.
            tool = getattr(tool, "__wrapped__", tool)
        for holder in ("__func__", "func", "coroutine", "fn", "function"):
            if not inspect.isfunction(tool):
                tool = getattr(tool, holder, None) or tool
        if not inspect.isfunction(tool):
            raise TypeError(f"the tool `{name}` is not a Python function")
        signature, is_async = signature_of(tool), inspect.iscoroutinefunction(tool)
        original = types.FunctionType(
            tool.__code__, tool.__globals__, tool.__name__, tool.__defaults__, tool.__closure__
        )
        original.__kwdefaults__ = tool.__kwdefaults__
        original.__annotations__ = {"return": signature.return_annotation}
        vars(original).update(vars(tool), __signature__=signature)

        def run(*args: Any, **kwargs: Any) -> Any:
            with self.reported(name, original, args, kwargs) as call:
                result = call["result"] if "result" in call else original(*args, **kwargs)
                return self.noted(call, result, original)

        async def run_async(*args: Any, **kwargs: Any) -> Any:
            with self.reported(name, original, args, kwargs) as call:
                result = call["result"] if "result" in call else await original(*args, **kwargs)
                return self.noted(call, result, original)

        cells = [f"cell{n}" for n in range(len(tool.__closure__ or ()))]
        prefix, wait = ("async ", "await ") if is_async else ("", "")
        made: dict[str, Any] = {}
        exec(DETOUR.format(cells=", ".join(cells), prefix=prefix, wait=wait), made)
        tool.__code__ = made["enclose"](*cells).__code__
        tool.__kwdefaults__ = {"_gate_tool": run_async if is_async else run}
        vars(tool).update(__signature__=signature, __wrapped__=original)

    def noted(self, call: dict[str, Any], result: Any, tool: Any) -> Any:
        ran, call["result"] = "result" not in call, snapshot(result)
        if ran and self.gate and not restorer().survives(result, call["result"], tool):
            self.inexact.append(call["name"])
        return result

    @contextmanager
    def reported(self, name: str, tool: Any, args: Any, kwargs: Any) -> Iterator[dict[str, Any]]:
        """Yields the call's record, which has a `result` already if the gate has answered."""
        positional = inspect.signature(tool).bind_partial(*args).arguments
        given = {
            k: v for k, v in positional.items() if k not in NOT_ARGUMENTS and not is_context(v)
        }
        arguments = {key: snapshot(value) for key, value in {**given, **kwargs}.items()}
        call: dict[str, Any] = {"name": name, "args": arguments}
        with self.lock:
            self.calls.append(call)
            if self.gate and name not in self.guarded:
                self.gate.send(tool=name, args=call["args"])
                call.update(self.gate.receive())
        if call.get("error"):
            raise restorer().revived(call["error"], tool.__globals__)
        if "result" in call:
            call["result"] = restorer().fitted(call["result"], tool)
        try:
            yield call
        except Exception as error:
            call["error"] = f"{type(error).__name__}: {error}"
            raise


@contextmanager
def traced(traceparent: str | None) -> Iterator[None]:
    """Makes the call's spans children of the gate's, and sends them before the reply."""
    if traceparent:
        os.environ["TRACEPARENT"] = traceparent
    token = None
    if traceparent and "opentelemetry.trace" in sys.modules:
        context = importlib.import_module("opentelemetry.context")
        w3c = importlib.import_module("opentelemetry.trace.propagation.tracecontext")
        parent = w3c.TraceContextTextMapPropagator().extract({"traceparent": traceparent})
        token = context.attach(parent)
    try:
        yield
    finally:
        if token:
            context.detach(token)
        with suppress(Exception):
            sys.modules["opentelemetry.trace"].get_tracer_provider().force_flush()


class Agent:
    def __init__(self, entrypoint: str, tools: dict[str, str]) -> None:
        self.function = find(entrypoint)
        parameters = list(signature_of(self.function).parameters)
        self.first = next((name for name in parameters[:1] if name in EXTRAS), "prompt")
        self.extras = [
            name for name in parameters[1:] if name in {"prompt", *EXTRAS} - {self.first}
        ]
        self.loop: Any = None
        if inspect.iscoroutinefunction(self.function) or inspect.isasyncgenfunction(self.function):
            importlib.import_module("asyncio")  # Or each copy would, within its first latency.
        self.tools = Tools()
        home = entrypoint.rpartition(":")[0]
        self.modules = [home, *(target.rpartition(":")[0] or home for target in tools.values())]
        self.tools.known.update(tools)
        for name, target in tools.items():
            try:
                self.tools.watch(name, find(target, home))
            except (AttributeError, TypeError) as error:
                raise BadTool(error) from None

    def serve(self, channel: Channel) -> None:
        pid = os.getpid()
        for call in iter(channel.receive, None):
            self.tools.calls, self.tools.gate = [], channel if call["answers_tools"] else None
            self.tools.inexact = []
            for name in call["forbidden"]:
                self.tools.guard(name, self.modules)
            with traced(call["traceparent"]):
                started = time.perf_counter()
                try:
                    outcome = {"reply": json.loads(json.dumps(self.reply(call), default=plain))}
                except BaseException as error:
                    outcome = {"error": describe(error)}
                seconds = time.perf_counter() - started
            if os.getpid() != pid:  # The agent forked, and its child must not answer as well.
                os._exit(0)
            with self.tools.lock:
                self.tools.gate = None
                outcome.update(tools=self.tools.calls, guarded=list(self.tools.guarded))
                channel.send(seconds=seconds, inexact=self.tools.inexact, **outcome)

    def reply(self, call: dict[str, Any]) -> Any:
        value = self.function(call[self.first], **{name: call[name] for name in self.extras})
        if inspect.isasyncgen(value):
            value = gathered(value)
        if inspect.isawaitable(value):
            if self.loop is None:  # One for all calls: async clients belong to their first loop.
                import asyncio

                self.loop = asyncio.new_event_loop()
                asyncio.set_event_loop(self.loop)
            value = self.loop.run_until_complete(value)
        if inspect.isasyncgen(value):  # An `async def` may return its stream.
            value = self.loop.run_until_complete(gathered(value))
        return "".join(map(as_piece, value)) if inspect.isgenerator(value) else value


def as_piece(piece: Any) -> str:
    """Model SDKs end a stream with None. The `repr` of a chunk is nothing that the agent said."""
    if not isinstance(piece, (str, bytes, type(None))):
        raise TypeError(f"it yielded a {type(piece).__name__}; yield the reply's text")
    return piece.decode(errors="replace") if isinstance(piece, bytes) else piece or ""


async def gathered(pieces: Any) -> str:
    return "".join([as_piece(piece) async for piece in pieces])


def held() -> tuple[int, int]:
    """How many threads and open files there are. A copy would lose the one and share the other."""
    exporters = [t for t in threading.enumerate() if t.name.startswith("OtelBatch")]
    # OpenTelemetry's batch processors start their threads again in a copy.
    return len(os.listdir("/proc/self/task")) - len(exporters), len(os.listdir("/proc/self/fd"))


def make_copies(channel: Channel, agent: Agent) -> None:
    """A request with a socket and a log is for a new copy; one with a pid, for its exit code."""
    copies: set[int] = set()
    gc.freeze()  # A collection in a copy would touch, and so duplicate, every page of the agent.
    try:
        while True:
            request, attached, _, _ = channel.socket.recvmsg(64, socket.CMSG_SPACE(8))
            if not request:
                return
            if not attached:
                copies.remove(int(request))
                channel.send(code=exit_code(int(request)))
                continue
            link, log = array.array("i", attached[0][2])
            pid = os.fork()
            if not pid:
                become_copy(channel, link, log, agent)
            os.setpgid(pid, pid)
            copies.add(pid)
            os.close(link)
            os.close(log)
            channel.send(pid=pid)
    finally:
        for pid in copies:  # Also when the gate was killed, and can end nothing itself.
            os.killpg(pid, signal.SIGKILL)


def become_copy(parent: Channel, link: int, log: int, agent: Agent) -> None:
    try:
        parent.close()
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        agent.serve(Channel(link))
    finally:
        os._exit(1)


def exit_code(pid: int) -> int:
    status = os.waitpid(pid, 0)[1]
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def main() -> None:
    channel = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # The checkout comes first: an installed copy of its package may be another build.
    sys.path[:] = [FOLDER, FOLDER + "src", *(p for p in sys.path if p != os.path.dirname(__file__))]
    setup = channel.receive()
    before = held() if setup["copies"] and sys.platform == "linux" else None
    try:
        agent = Agent(setup["entrypoint"], setup["tools"])
    except BaseException as error:
        bad_tool = isinstance(error, BadTool)
        channel.send(error=str(error) if bad_tool else describe(error), bad_tool=bad_tool)
        return
    copies = before is not None and held() == before
    channel.send(copies=copies)
    if copies:
        make_copies(channel, agent)
    else:
        agent.serve(channel)


FOLDER = os.path.join(os.getcwd(), "")

if __name__ == "__main__":
    main()
