"""Passes the agent's exports on to the collector that its own settings name."""

import sys
from queue import SimpleQueue
from threading import Thread

from gate_action.agents.loopback import Incoming
from gate_action.net.client import Client, NetError

RELAY_TIMEOUT = 5  # Seconds: for one export, and for those left when the run ends.


class Relay:
    """Works in the background, so that a slow collector holds up no case."""

    def __init__(self, collector: str) -> None:
        self._collector = collector
        self._client = Client(timeout=RELAY_TIMEOUT, retries=1)
        self._exports: SimpleQueue[Incoming | None] = SimpleQueue()
        self._failure = ""
        self._thread = Thread(target=self._work, daemon=True)
        self._thread.start()

    def pass_on(self, export: Incoming) -> None:
        self._exports.put(export)

    def close(self) -> None:
        self._exports.put(None)
        self._thread.join(RELAY_TIMEOUT)
        failure = self._failure or ("it is too slow" if self._thread.is_alive() else "")
        self._client.close()
        if failure:
            print(f"Not all spans reached your own OTLP collector: {failure}.", file=sys.stderr)

    def _work(self) -> None:
        while export := self._exports.get():
            try:
                answer = self._client.request(
                    "POST", self._collector, headers=export.onward_headers, data=export.body
                )
                if not answer.ok:
                    self._failure = f"it answered {answer.status}"
            except NetError as error:
                self._failure = str(error)
