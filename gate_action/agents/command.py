"""An agent that is a command: the prompt on standard input, the reply on standard output."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from tempfile import NamedTemporaryFile
from typing import IO

import msgspec

from gate_action.agents.contract import Agent, Call
from gate_action.agents.reply import MAX_REPLY_BYTES, NoAnswer, excerpt, read_printed, unanswered
from gate_action.manifest.models import AgentSettings
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt
from gate_action.net.pace import Pace
from gate_action.process.child import ChildFailed, Children, Pipe, hand_over, obituary, too_large


@contextmanager
def open_command(project: Project, extra: Mapping[str, str]) -> Iterator[Agent]:
    if re.search(r"\{\{\s*prompt\s*\}\}", project.manifest.agent.command or ""):
        fix = 'Read it from standard input, or write `"$(cat)"` to pass it as an argument.'
        raise project.error(("agent", "command"), "`command` does not fill in `{{prompt}}`.", fix)
    with Children(project.folder, extra) as children:
        yield Command(project.manifest.agent, children)


class Command:
    def __init__(self, settings: AgentSettings, children: Children) -> None:
        self._command, self._timeout = settings.command or "", settings.timeout
        self._children = children
        self._pace = Pace(settings.requests_per_minute, children.closed)

    def send(self, call: Call) -> Attempt:
        self._pace.wait()
        try:
            with ExitStack() as files:
                return self._run(call, files)
        except (NoAnswer, ChildFailed) as failure:
            return unanswered(failure, crashed=failure.crashed)

    def _run(self, call: Call, files: ExitStack) -> Attempt:
        # From a file, a long prompt cannot block us when the command does not read it.
        prompt = files.enter_context(_holding(call.prompt.encode()))
        env = self._variables(call)
        for name, value in (
            ("GATE_MESSAGES_FILE", call.conversation and call.messages),
            ("GATE_CONTEXT_FILE", call.case.context_docs),
        ):
            if value:
                env[name] = files.enter_context(_holding(msgspec.json.encode(value))).name
        output = Pipe(MAX_REPLY_BYTES, on_overflow=lambda: child.signal())
        with output as stdout:
            child = self._children.start(self._command, env, stdin=prompt, stdout=stdout)
        started = time.perf_counter()
        code = child.finish(self._timeout)
        seconds = time.perf_counter() - started
        output.wait()
        if output.overflowed:
            raise too_large(MAX_REPLY_BYTES)
        if code is None:
            cause = f"the command timed out after {self._timeout:g} s"
            raise ChildFailed(cause, child.log.last_words())
        if code:
            said = child.log.last_words() or excerpt(output.text())
            raise obituary("the command", code, said)
        attempt = read_printed(output.text())
        attempt.latency_ms = seconds * 1000
        return attempt

    def _variables(self, call: Call) -> dict[str, str]:
        env = {"GATE_SESSION_ID": call.session_id}
        if call.traceparent:
            # Most OpenTelemetry SDKs ignore TRACEPARENT, but all read the resource's attributes.
            theirs = self._children.environment.get("OTEL_RESOURCE_ATTRIBUTES")
            ours = f"gate.call_id={call.traceparent.split('-')[1]}"
            env["OTEL_RESOURCE_ATTRIBUTES"] = f"{theirs},{ours}" if theirs else ours
            env["TRACEPARENT"] = call.traceparent
        return env


@contextmanager
def _holding(data: bytes) -> Iterator[IO[bytes]]:
    with NamedTemporaryFile(prefix="gate-") as file:
        file.write(data)
        file.seek(0)
        hand_over(file.fileno())
        yield file
