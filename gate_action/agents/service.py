"""The service behind a `url` agent, when the gate is the one to start it."""

import signal
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from subprocess import PIPE
from urllib.parse import urlsplit

from gate_action.agents.template import Template
from gate_action.manifest.project import Project
from gate_action.model.errors import AgentError
from gate_action.net.client import Client, NetError
from gate_action.process.child import Child, ChildFailed, Children, obituary, start_up_time

STOP_SECONDS = 3  # Between SIGTERM and SIGKILL. A cancelled job gives the gate ten in all.
_PROBE_SECONDS = 2
_POLL_SECONDS = 0.02


class Service:
    def __init__(self, child: Child) -> None:
        self._child = child

    def ending(self) -> ChildFailed | None:
        """How it ended, if it has. A script may exit and leave the server running behind it."""
        code = self._child.process.poll()
        if code is None or (code == 0 and self._child.signal(0)):
            return None
        self._child.log.wait(0.1)
        return obituary("the service", code, self._child.log.last_words())

    def await_ready(self, template: Template, seconds: float) -> None:
        started = time.monotonic()
        while obstacle := _obstacle(template):
            waited = time.monotonic() - started
            if ending := self.ending():
                fix = "Run the `start` command by hand. It must stay in the foreground."
                raise AgentError(f"before it was ready, {ending}", fix=fix)
            if waited > seconds:
                cause = f"the service was not ready after {seconds:g} s ({obstacle})"
                fix = "Check the port in `url` and `ready_url`, or raise `agent.timeout`."
                raise AgentError(str(ChildFailed(cause, self._child.log.last_words())), fix=fix)
            time.sleep(max(_POLL_SECONDS, waited / 20))

    def stop(self) -> None:
        self._child.signal(signal.SIGTERM)
        self._child.log.wait(STOP_SECONDS)
        self._child.end()


@contextmanager
def running_service(
    project: Project, template: Template, extra: Mapping[str, str]
) -> Iterator[Service]:
    settings = project.manifest.agent
    if not _obstacle(template):
        raise AgentError(
            "something already answers at the agent's address, and it may be another build.",
            fix="Stop it, or remove `start` to test the service that is running.",
        )
    with Children(project.folder, extra) as children:
        child = children.start(settings.start or "")
        service = Service(child)
        try:
            # Its input ends when the gate does, so even a gate that is killed leaves no service.
            children.start(f"read line; kill -9 -{child.process.pid}", stdin=PIPE)
            service.await_ready(template, start_up_time(settings.timeout))
            yield service
        finally:
            service.stop()


def _obstacle(template: Template) -> str | None:
    """Why the service is not ready. Without `ready_url`, an open port is enough."""
    url = urlsplit(template.url)
    try:
        if not template.ready_url:
            port = url.port or (443 if url.scheme == "https" else 80)
            socket.create_connection((url.hostname, port), _PROBE_SECONDS).close()
            return None
        same_host = urlsplit(template.ready_url)[:2] == url[:2]
        with Client(timeout=_PROBE_SECONDS, retries=0) as client:
            headers = template.headers if same_host else {}
            status = client.request("GET", template.ready_url, headers=headers).status
    except NetError as error:
        return str(error)
    except OSError as error:
        return f"could not connect to {url.hostname}:{port}: {error.strerror or error}"
    # 405 comes from a `ready_url` that is the agent's own, which takes only POST.
    return None if status < 400 or status == 405 else f"`ready_url` answered HTTP {status}"
